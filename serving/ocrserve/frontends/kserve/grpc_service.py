"""KServe v2 over gRPC, on the messages that tritonclient ships."""

import threading
from collections.abc import Callable, Iterator
from typing import Any

import grpc
from google.protobuf.json_format import ParseDict
from tritonclient.grpc import service_pb2 as messages

from ocrserve.dataplane import descriptions
from ocrserve.dataplane.admission import Ticket
from ocrserve.dataplane.inference import InferRequest, infer
from ocrserve.dataplane.plane import DataPlane
from ocrserve.errors import InputError, OcrServeError, UnavailableError, unexpected_errors_logged
from ocrserve.frontends.access import Access
from ocrserve.frontends.keys import Role
from ocrserve.tasks.tensors import Input

SERVICE = messages.DESCRIPTOR.services_by_name["GRPCInferenceService"]
HEALTH_CHECKS = ("ServerLive", "ServerReady", "ModelReady")
READING = "ServerMetadata", "ModelMetadata", "ModelConfig", "RepositoryIndex", "ModelInfer", "ModelStreamInfer"
ROLES: dict[str, Role] = {"ModelStatistics": "metrics"} | dict.fromkeys(READING, "read")
CONTENTS_FIELDS = {"BYTES": "bytes_contents", "UINT8": "uint_contents"}
# Each open stream holds a thread.
MAX_STREAMS = 64

Message = Any
Context = grpc.ServicerContext


class KServeGrpc(grpc.GenericRpcHandler):
    """A method named after one of the service's calls answers it. gRPC reports the others as unimplemented."""

    def __init__(self, plane: DataPlane, access: Access) -> None:
        self._plane, self._access = plane, access
        self._streams = threading.BoundedSemaphore(MAX_STREAMS)
        self._methods = {f"/{SERVICE.full_name}/{m.name}": m for m in SERVICE.methods if hasattr(self, m.name)}

    def service(self, details: grpc.HandlerCallDetails) -> "grpc.RpcMethodHandler[Any, Any] | None":
        if (method := self._methods.get(details.method)) is None:
            return None
        try:
            if method.name not in HEALTH_CHECKS:
                caller = self._access.check_key({key: str(value) for key, value in details.invocation_metadata})
                caller.check_role(ROLES.get(method.name, "admin"))
        except OcrServeError as error:
            refusal = error.detached()
            # As a stream's handler, it is called before any message is read.
            return grpc.stream_unary_rpc_method_handler(lambda _, context: _abort(context, refusal))
        codec = getattr(messages, method.input_type.name).FromString, lambda reply: reply.SerializeToString()
        if method.name == "ModelStreamInfer":
            return grpc.stream_stream_rpc_method_handler(self.ModelStreamInfer, *codec)
        return grpc.unary_unary_rpc_method_handler(_with_status(getattr(self, method.name)), *codec)

    def ServerLive(self, _: Message, __: Context) -> Message:
        return messages.ServerLiveResponse(live=True)

    def ServerReady(self, _: Message, __: Context) -> Message:
        return messages.ServerReadyResponse(ready=self._plane.ready)

    def ServerMetadata(self, _: Message, __: Context) -> Message:
        return messages.ServerMetadataResponse(**descriptions.SERVER)

    def ModelReady(self, request: Message, _: Context) -> Message:
        return messages.ModelReadyResponse(ready=self._plane.model_ready(request.name, _version(request.version)))

    def ModelMetadata(self, request: Message, _: Context) -> Message:
        metadata = descriptions.metadata(self._plane.snapshot, request.name, _version(request.version))
        return messages.ModelMetadataResponse(**metadata)

    def ModelConfig(self, request: Message, _: Context) -> Message:
        model = self._plane.snapshot.model(request.name, _version(request.version))
        return ParseDict({"config": descriptions.config(model, self._plane.device)}, messages.ModelConfigResponse())

    def ModelStatistics(self, request: Message, _: Context) -> Message:
        statistics = self._plane.model_statistics(request.name or None, _version(request.version))
        return ParseDict(statistics, messages.ModelStatisticsResponse())

    def RepositoryIndex(self, request: Message, _: Context) -> Message:
        index = descriptions.index(self._plane.snapshot, ready_only=request.ready)
        return messages.RepositoryIndexResponse(models=index)

    def RepositoryModelLoad(self, request: Message, _: Context) -> Message:
        self._plane.load(request.model_name, request.parameters)
        return messages.RepositoryModelLoadResponse()

    def RepositoryModelUnload(self, request: Message, _: Context) -> Message:
        self._plane.unload(request.model_name)
        return messages.RepositoryModelUnloadResponse()

    def ModelInfer(self, request: Message, context: Context) -> Message:
        ticket = Ticket()
        if not context.add_callback(ticket.cancel):
            ticket.cancel()
        return self._infer(request, ticket)

    def ModelStreamInfer(self, requests: Iterator[Message], context: Context) -> Iterator[Message]:
        """Answer in order. A failure is a message, and ends the stream only if the client has asked for that."""
        if not self._streams.acquire(blocking=False):
            _abort(context, UnavailableError(f"{MAX_STREAMS} streams are open. Close one, or use ModelInfer."))
        errors_end_it = ("triton_grpc_error", "true") in [tuple(entry) for entry in context.invocation_metadata()]
        ticket = Ticket()
        context.add_callback(lambda: ticket.cancel())
        try:
            for request in requests:
                ticket = Ticket()
                ticket.cancelled |= not context.is_active()
                try:
                    with unexpected_errors_logged():
                        reply = self._infer(request, ticket)
                except OcrServeError as error:
                    if errors_end_it:
                        _abort(context, error)
                    yield messages.ModelStreamInferResponse(error_message=str(error), infer_response={"id": request.id})
                else:
                    reply.parameters["triton_final_response"].bool_param = True
                    yield messages.ModelStreamInferResponse(infer_response=reply)
        finally:
            self._streams.release()

    def _infer(self, request: Message, ticket: Ticket) -> Message:
        model = self._plane.snapshot.model(request.model_name, _version(request.model_version))
        with self._plane.call(model, ticket) as call:
            self._plane.queue.account(ticket, request.ByteSize())
            outputs, parameters = infer(call, _decoded(request))
        return messages.ModelInferResponse(
            id=request.id,
            model_name=model.name,
            model_version=str(model.version),
            parameters={name: {"string_param": text} for name, text in parameters.items()},
            outputs=[{"name": o.name, "datatype": o.datatype, "shape": o.array.shape} for o in outputs],
            raw_output_contents=[output.raw() for output in outputs],
        )


def _with_status(method: Callable[[Message, Context], Message]) -> Callable[[Message, Context], Message]:
    def handler(request: Message, context: Context) -> Message:
        try:
            with unexpected_errors_logged():
                return method(request, context)
        except OcrServeError as error:
            _abort(context, error)

    return handler


def _abort(context: Context, error: OcrServeError) -> None:
    context.abort(grpc.StatusCode[error.grpc_code], str(error))


def _decoded(request: Message) -> InferRequest:
    raw = list(request.raw_input_contents)
    inputs = []
    for index, tensor in enumerate(request.inputs):
        if raw and (tensor.HasField("contents") or index >= len(raw)):
            raise InputError("Send every input in raw_input_contents, or every input in its contents.")
        typed = getattr(tensor.contents, CONTENTS_FIELDS.get(tensor.datatype, "bytes_contents"))
        inputs.append(Input(tensor.name, tensor.datatype, tensor.shape, memoryview(raw[index]) if raw else list(typed)))
    parameters = {key: value for key, choice in request.parameters.items() for _, value in choice.ListFields()}
    return InferRequest(inputs, [output.name for output in request.outputs], parameters)


def _version(text: str) -> int | None:
    if text and not (text.isdecimal() and len(text) < 20):
        raise InputError(f"{text!r:.40} is not a version. Give its number, or none for the latest.")
    return int(text) if text else None
