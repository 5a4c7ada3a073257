"""The public surface as lines of text, seen only from outside. A later release must give every line of an earlier."""

import base64
import dataclasses
import inspect
import json
import re
from pathlib import Path
from typing import get_args

import httpx

import ocrserve_client
from tests.support.commands import ocrserve

STORED = Path(__file__).parent / "stored"
FORM = STORED / "form.png"
MODEL_PATHS = ("/v2/models/sys", "/v2/models/sys/versions/1")
TYPES = {str: "text", bool: "boolean", int: "number", float: "number", list: "list", dict: "object"}


def commands(*command):
    """From --help: each argument and flag, with its kind of value, its variable and its default."""
    text, name = ocrserve(*command, "--help").stdout, " ".join(["ocrserve", *command])
    yield name
    for heading, section in re.findall(r"^(Arguments|Options|Commands):\n((?: .*\n)+)", text, re.MULTILINE):
        for place, entry in enumerate(re.split(r"^  (?=\S)", section, flags=re.MULTILINE)[1:]):
            head, words = re.split(r"  |\n", entry)[0], " ".join(entry.split())
            if heading == "Commands":
                yield from commands(*command, head)
            elif heading == "Arguments":
                yield f"{name} argument {place}{' takes several' if '...' in head else ''}"
            else:
                for flag in re.findall(r"(?<!\S)--?[\w-]+", head):
                    yield f"{name} {flag}{'' if head.split()[-1].startswith('-') else ' VALUE'}"
                    notes = dict(re.findall(r"(?:\[|; )(env var|default): ([^;\]]+)", words))
                    yield from (f"{name} {flag} {kind}: {note}" for kind, note in ({"default": "none"} | notes).items())


def keys(value, path):
    """Each key's path, and its type unless it is null."""
    yield path
    if value is not None:
        yield f"{path}: {TYPES[type(value)]}"
    if isinstance(value, dict):
        for key, item in value.items():
            yield from keys(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from keys(item, f"{path}[]")


def replies(server):
    """Call the routes, in ways that leave the server as it was."""
    picture = FORM.read_bytes()
    upload, encoded = {"files": {"file": ("form.png", picture)}}, base64.b64encode(picture).decode()
    document = httpx.post(f"{server.app}/read", **upload, timeout=120).content
    tensors = {"inputs": [{"name": "image", "datatype": "BYTES", "shape": [1], "data": [encoded]}], "id": "one"}
    operator = [
        *(("GET", f"{path}/stats", {}) for path in ("/v2/models", *MODEL_PATHS)),
        *(("GET", f"/v2/health/{what}", {}) for what in ("live", "ready")),
        *(("POST", f"/v2/repository/{path}", {}) for path in ("index", "models/sys/load")),
        # It is refused, but not as an unknown route.
        ("POST", "/v2/repository/models/sys/unload", {"content": b"nonsense"}),
    ]
    kserve = [
        ("GET", "/v2", {}),
        *(("GET", path + more, {}) for path in MODEL_PATHS for more in ("", "/config", "/ready")),
        *(("POST", f"{path}/infer", {"json": tensors}) for path in MODEL_PATHS),
    ]
    queries = ["task=det", "task=rec", "task=ser", "pictures=true", "stream=true", "pages=1&dpi=100&model=sys:1"]
    queries += [f"format={name}" for name in ("txt", "hocr", "pdf", "overlay", "unknown")]
    app = [
        *(("GET", path, {}) for path in ("/", "/get_status", "/models", "/server", "/health", "/device")),
        *(("POST", path, upload) for path in ("/detect", "/rec", "/sys", "/ser", "/read")),
        *(("POST", f"/read?{query}", upload) for query in queries),
        *(("POST", f"/set_task_model{end}", {"data": {"task": "sys", "model": "sys"}}) for end in ("", "/")),
        ("POST", "/searchable", {"files": upload["files"] | {"document": ("form.json", document)}}),
        ("POST", "/ocr", {"json": {"file": encoded, "fileType": 1}}),
    ]
    for port, url, calls in (("app", server.app, app + operator), ("kserve", server.url, kserve + operator)):
        with httpx.Client(base_url=url, timeout=120) as client:
            for method, path, content in calls:
                reply, name = client.request(method, path, **content), f"{port} {method} {path}"
                media_type = reply.headers.get("content-type", "nothing").partition(";")[0]
                yield f"{name} gives {reply.status_code} {media_type}"
                for line in reply.content.splitlines() if "json" in media_type else ():
                    yield from keys(json.loads(line), f"{name} $")


def descriptions(server):
    """From /openapi.json, which also has the routes that would change the server."""
    described = httpx.get(f"{server.app}/openapi.json").json()

    def fields(schema, path):
        if reference := schema.get("$ref"):
            schema = described["components"]["schemas"][reference.rpartition("/")[2]]
        for key, item in schema.get("properties", {}).items():
            yield f"{path}.{key}"
            yield from fields(item, f"{path}.{key}")
        for item in [*schema.get("anyOf", ()), *filter(None, [schema.get("items")])]:
            yield from fields(item, path)

    for path, operations in described["paths"].items():
        for method, operation in operations.items():
            yield (name := f"{method.upper()} {path}")
            yield from (f"{name} query {parameter['name']}" for parameter in operation.get("parameters", ()))
            reply = operation["responses"].get("200", {})
            for verb, body in (("takes", operation.get("requestBody", {})), ("gives", reply)):
                for media_type, content in body.get("content", {}).items():
                    yield from fields(content.get("schema", {}), f"{name} {verb} {media_type} $")


def tensors(server):
    with httpx.Client(base_url=server.url) as client:
        for name in {entry["name"] for entry in client.post("/v2/repository/index").json()}:
            metadata = client.get(f"/v2/models/{name}").json()
            for side in ("inputs", "outputs"):
                for tensor in metadata.get(side, ()):
                    yield f"{name} {side} {tensor['name']} {tensor['datatype']} {tensor['shape']}"


def metrics(server):
    """Those of the process are left out, as only Linux has them."""
    text = httpx.get(f"{server.app}/metrics").text
    yield from re.findall(r"^# TYPE ((?:nv|ocrserve)_.*)", text, re.MULTILINE)
    for name, labels in re.findall(r"^((?:nv|ocrserve)_\w+){(.*)}", text, re.MULTILINE):
        yield from (f"{name} label {label}" for label in re.findall(r'(\w+)="', labels))


def client():
    for name in ocrserve_client.__all__:
        exported = getattr(ocrserve_client, name)
        yield name
        if not inspect.isclass(exported):
            continue
        yield from (f"{name} is a {base.__name__}" for base in exported.__mro__[1:-1])
        if dataclasses.is_dataclass(exported):
            yield from (f"{name} field {n} {field.name}" for n, field in enumerate(dataclasses.fields(exported)))
        for member, value in inspect.getmembers(exported, lambda v: inspect.isfunction(v) or isinstance(v, property)):
            if not member.startswith("_") or member in ("__init__", "__enter__", "__exit__"):
                yield f"{name}.{member}"
                yield from _parameters(value, f"{name}.{member}") if callable(value) else ()


def _parameters(function, name):
    parameters = [p for p in inspect.signature(function).parameters.values() if p.kind != p.VAR_POSITIONAL]
    # The keywords that `**options: Unpack[Options]` names are optional, and None is their default.
    for kind in (kind for p in parameters if p.kind == p.VAR_KEYWORD for kind in get_args(p.annotation)):
        yield from (f"{name} takes {key}=None" for key in kind.__annotations__)
    yield f"{name} needs {[p.name for p in parameters if p.default is p.empty and p.kind != p.VAR_KEYWORD]}"
    for place, parameter in enumerate(parameters):
        yield f"{name} takes {parameter.replace(annotation=parameter.empty)}"
        if parameter.kind != parameter.KEYWORD_ONLY:
            yield f"{name} takes {parameter.name} in place {place}"


def surface(part, server):
    return set(part(server) if inspect.signature(part).parameters.keys() == {"server"} else part())


def listing(part):
    return STORED / "surface" / f"{part.__name__}.txt"


PARTS = [commands, replies, descriptions, tensors, metrics, client]
