"""One request to a server, on its KServe ports or its app port."""

import ssl
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import httpx

from ocrserve.document.options import PART, ReadOptions
from ocrserve.tasks import public_task
from ocrserve_client import Client, OcrError, UnreachableError

# What a server's errors call a file.
UPLOAD_NAME = "image"
CONNECT_SECONDS = 10
# A request may wait in the queue behind many others.
REQUEST_SECONDS = 3600


@dataclass(frozen=True)
class Address:
    url: str
    key: str | None = field(default=None, repr=False)
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None


class Port(Protocol):
    def read(self, content: bytes, options: ReadOptions) -> bytes:
        """Return the document's JSON, or raise `OcrError`."""

    def close(self) -> None: ...


def open_port(address: Address, model: str) -> Port:
    """Raise `ValueError` or `OSError` for a wrong URL or certificate file, and `OcrError` as a request does."""
    kserve = KServePort(address, model)
    if address.url.lower().startswith("grpc"):
        return kserve
    app = AppPort(address, model)
    if app.is_there():
        return app
    app.close()
    return kserve


class KServePort:
    def __init__(self, address: Address, model: str) -> None:
        files = {"ca_file": address.ca_file, "cert_file": address.cert_file, "key_file": address.key_file}
        self._client = Client(address.url, api_key=address.key, timeout=REQUEST_SECONDS, retries=0, **files)
        self._model = model

    def read(self, content: bytes, options: ReadOptions) -> bytes:
        return self._client.read_json(content, model=self._model, part=options.part, **options.changed())

    def close(self) -> None:
        self._client.close()


class AppPort:
    def __init__(self, address: Address, model: str) -> None:
        context = ssl.create_default_context(cafile=address.ca_file)
        if address.cert_file:
            context.load_cert_chain(address.cert_file, address.key_file)
        self._http = httpx.Client(
            base_url=address.url,
            headers={"Authorization": f"Bearer {address.key}"} if address.key else None,
            verify=context,
            timeout=httpx.Timeout(REQUEST_SECONDS, connect=CONNECT_SECONDS),
            limits=httpx.Limits(max_keepalive_connections=0),
            # As on the KServe ports, no proxy is used.
            trust_env=False,
        )
        self._query = {"format": "json", "task": "sys", "model": model}

    def is_there(self) -> bool:
        try:
            models = self._request("GET", "/models", timeout=3 * CONNECT_SECONDS).json()["models"]
            tasks = {entry["name"]: entry["task"] for entry in models}
        except OcrError as error:
            # A KServe port has no such route.
            if error.status in (400, 404, 405):
                return False
            raise
        except (ValueError, KeyError, TypeError):
            return False
        self._query["task"] = public_task(tasks.get(self._query["model"]) or "sys")
        return True

    def read(self, content: bytes, options: ReadOptions) -> bytes:
        form = {name: str(value) for name, value in options.changed().items()}
        form |= {PART: "true"} if options.part else {}
        return self._request(
            "POST", "/read", params=self._query, data=form, files={"file": (UPLOAD_NAME, content)}
        ).content

    def close(self) -> None:
        self._http.close()

    def _request(self, method: str, path: str, **settings: Any) -> httpx.Response:
        try:
            reply = self._http.request(method, path, **settings)
        except httpx.HTTPError as error:
            raise UnreachableError(str(error) or type(error).__name__) from None
        if reply.is_success:
            return reply
        try:
            message = str(reply.json()["error"])
        except (ValueError, KeyError, TypeError):
            message = f"HTTP {reply.status_code} {reply.reason_phrase}."
        raise OcrError(message, reply.status_code)
