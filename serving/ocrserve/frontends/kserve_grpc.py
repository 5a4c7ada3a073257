"""KServe v2 over gRPC, on the messages that tritonclient ships."""

import functools
import logging
from collections.abc import Callable
from typing import Any

import grpc
from google.protobuf.json_format import ParseDict
from tritonclient.grpc import service_pb2 as messages
from tritonclient.grpc.service_pb2_grpc import GRPCInferenceServiceServicer

from ocrserve.dataplane.plane import DataPlane, InferRequest
from ocrserve.dataplane.tensors import Input
from ocrserve.errors import InputError, OcrServeError

logger = logging.getLogger(__name__)

CONTENTS_FIELDS = {"BYTES": "bytes_contents", "UINT8": "uint_contents"}

Message = Any


def _rpc(method: Callable[[Any, Message], Message]) -> Callable[[Any, Message, grpc.ServicerContext], Message]:
    @functools.wraps(method)
    def handler(self: Any, request: Message, context: grpc.ServicerContext) -> Message:
        try:
            return method(self, request)
        except OcrServeError as error:
            context.abort(grpc.StatusCode[error.grpc_code], str(error))
        except Exception:
            logger.exception("%s failed.", method.__name__)
            context.abort(grpc.StatusCode.INTERNAL, "Internal error. The server's log has the details.")

    return handler


class KServeGrpc(GRPCInferenceServiceServicer):  # type: ignore[misc]
    def __init__(self, plane: DataPlane) -> None:
        self._plane = plane

    @_rpc
    def ServerLive(self, _: Message) -> Message:
        return messages.ServerLiveResponse(live=True)

    @_rpc
    def ServerReady(self, _: Message) -> Message:
        return messages.ServerReadyResponse(ready=self._plane.ready)

    @_rpc
    def ServerMetadata(self, _: Message) -> Message:
        return messages.ServerMetadataResponse(**self._plane.server_metadata())

    @_rpc
    def ModelReady(self, request: Message) -> Message:
        return messages.ModelReadyResponse(ready=self._plane.model_ready(request.name, _version(request.version)))

    @_rpc
    def ModelMetadata(self, request: Message) -> Message:
        return messages.ModelMetadataResponse(**self._plane.model_metadata(request.name, _version(request.version)))

    @_rpc
    def ModelConfig(self, request: Message) -> Message:
        config = self._plane.model_config(request.name, _version(request.version))
        return ParseDict({"config": config}, messages.ModelConfigResponse())

    @_rpc
    def RepositoryIndex(self, request: Message) -> Message:
        return messages.RepositoryIndexResponse(models=self._plane.index(ready_only=request.ready))

    @_rpc
    def ModelInfer(self, request: Message) -> Message:
        with self._plane.admitted():
            reply = self._plane.infer(_decoded(request))
        return messages.ModelInferResponse(
            id=request.id,
            model_name=reply.model,
            model_version=str(reply.version),
            outputs=[{"name": o.name, "datatype": o.datatype, "shape": o.array.shape} for o in reply.outputs],
            raw_output_contents=[output.raw() for output in reply.outputs],
        )


def _decoded(request: Message) -> InferRequest:
    raw = list(request.raw_input_contents)
    inputs = []
    for index, tensor in enumerate(request.inputs):
        if raw and (tensor.HasField("contents") or index >= len(raw)):
            raise InputError("Send every input in raw_input_contents, or every input in its contents.")
        typed = getattr(tensor.contents, CONTENTS_FIELDS.get(tensor.datatype, "bytes_contents"))
        inputs.append(Input(tensor.name, tensor.datatype, tensor.shape, memoryview(raw[index]) if raw else list(typed)))
    parameters = {key: value for key, choice in request.parameters.items() for _, value in choice.ListFields()}
    outputs = [output.name for output in request.outputs]
    return InferRequest(request.model_name, _version(request.model_version), inputs, outputs, parameters)


def _version(text: str) -> int | None:
    if text and not (text.isdecimal() and len(text) < 20):
        raise InputError(f"{text!r:.40} is not a version. Give its number, or none for the latest.")
    return int(text) if text else None
