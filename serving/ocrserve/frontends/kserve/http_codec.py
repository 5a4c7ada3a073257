"""Inference over HTTP: JSON, or JSON followed by raw tensors (the binary extension)."""

import json
from typing import Any

from pydantic import BaseModel, StrictInt, ValidationError
from starlette.responses import Response

from ocrserve.errors import InputError
from ocrserve.frontends.http.door import warning_header
from ocrserve.repository.loading.snapshot import Model
from ocrserve.tasks.tensors import Input, Output

JSON_LENGTH_HEADER = "Inference-Header-Content-Length"

Parameters = dict[str, bool | int | float | str]


class JsonInput(BaseModel):
    name: str
    datatype: str
    shape: list[StrictInt]
    parameters: Parameters = {}
    data: list[Any] | None = None


class JsonOutput(BaseModel):
    name: str
    parameters: Parameters = {}


class JsonRequest(BaseModel):
    id: str | None = None
    inputs: list[JsonInput]
    outputs: list[JsonOutput] = []
    parameters: Parameters = {}

    def wants_raw(self, name: str) -> bool:
        if not self.outputs:
            return self.parameters.get("binary_data_output") is True
        return any(output.name == name and output.parameters.get("binary_data") is True for output in self.outputs)


def decode_request(body: bytes, json_length: str | None) -> tuple[JsonRequest, list[Input]]:
    split = len(body) if json_length is None else _parse_length(json_length, len(body))
    if json_length is not None and split == 0:
        # The protocol's raw form: the body is the file, and every output is binary.
        image = Input("image", "BYTES", [1], [body])
        return JsonRequest(inputs=[], parameters={"binary_data_output": True}), [image]
    try:
        request = JsonRequest.model_validate_json(body[:split])
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "the body"
        raise InputError(
            f"This is not a KServe v2 request: {where:.100}: {first['msg']}. Send JSON like "
            '{"inputs": [{"name": "image", "datatype": "BYTES", "shape": [1], "data": ["BASE64"]}]}.'
        ) from None
    inputs, rest = [], memoryview(body)[split:]
    for tensor in request.inputs:
        data, rest = _take_data(tensor, rest)
        inputs.append(Input(tensor.name, tensor.datatype, tensor.shape, data))
    if len(rest):
        raise InputError(f"{len(rest)} bytes follow the last input. Check each input's binary_data_size.")
    return request.model_copy(update={"inputs": []}), inputs


def encode_reply(request: JsonRequest, model: Model, outputs: list[Output], parameters: dict[str, str]) -> Response:
    raw = {output.name: output.raw() for output in outputs if request.wants_raw(output.name)}
    content = {
        **({"id": request.id} if request.id else {}),
        "model_name": model.name,
        "model_version": str(model.version),
        **({"parameters": parameters} if parameters else {}),
        "outputs": [_described(output, raw.get(output.name)) for output in outputs],
    }
    header = json.dumps(content, ensure_ascii=False, separators=(",", ":")).encode()
    headers = warning_header(parameters.get("warning", ""))
    if not raw:
        return Response(header, headers=headers, media_type="application/json")
    headers |= {JSON_LENGTH_HEADER: str(len(header))}
    return Response(b"".join([header, *raw.values()]), headers=headers, media_type="application/octet-stream")


def _parse_length(text: str, available: int) -> int:
    if not (text.isdecimal() and len(text) < 20 and int(text) <= available):
        raise InputError(
            f"{JSON_LENGTH_HEADER} is {text!r:.40}. Give the JSON's length, at most the body's {available}."
        )
    return int(text)


def _take_data(tensor: JsonInput, rest: memoryview) -> tuple[memoryview | list[Any], memoryview]:
    size = tensor.parameters.get("binary_data_size")
    if size is None and tensor.data is not None:
        return tensor.data, rest
    if size is None or tensor.data is not None:
        raise InputError(f"Input {tensor.name!r:.80} needs either data or parameters.binary_data_size. Give one.")
    if not isinstance(size, int) or not 0 <= size <= len(rest):
        raise InputError(
            f"Input {tensor.name!r:.80} has binary_data_size {size!r:.40}, but {len(rest)} bytes are left in the body. "
            f"Check it and {JSON_LENGTH_HEADER}."
        )
    return rest[:size], rest[size:]


def _described(output: Output, raw: bytes | None) -> dict[str, Any]:
    data = {"data": output.values()} if raw is None else {"parameters": {"binary_data_size": len(raw)}}
    return {"name": output.name, "datatype": output.datatype, "shape": output.array.shape, **data}
