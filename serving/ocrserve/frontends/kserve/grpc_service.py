"""KServe v2 over gRPC, on the messages that tritonclient ships."""

import asyncio
import time
from dataclasses import replace
from functools import partial
from typing import Any

from google.protobuf.json_format import ParseDict
from starlette.types import Receive, Scope, Send
from tritonclient.grpc import service_pb2 as messages

from ocrserve.dataplane import descriptions
from ocrserve.dataplane.admission import Ticket
from ocrserve.dataplane.inference import InferRequest, checked, infer
from ocrserve.errors import (
    CancelledError,
    InputError,
    OcrServeError,
    UnavailableError,
    UnsupportedError,
    unexpected_errors_logged,
)
from ocrserve.frontends import journal
from ocrserve.frontends.http.bodies import check_settings
from ocrserve.frontends.http.door import HttpDoor
from ocrserve.frontends.http.pace import Pause, Upload
from ocrserve.frontends.keys import Role
from ocrserve.frontends.kserve.grpc_wire import Wire
from ocrserve.tasks.tensors import Input

SERVICE = messages.DESCRIPTOR.services_by_name["GRPCInferenceService"]
HEALTH_CHECKS = ("ServerLive", "ServerReady", "ModelReady")
READING = "ServerMetadata", "ModelMetadata", "ModelConfig", "RepositoryIndex", "ModelInfer", "ModelStreamInfer"
ROLES: dict[str, Role] = {"ModelStatistics": "metrics", **dict.fromkeys(READING, "read")}
CONTENTS_FIELDS = {"BYTES": "bytes_contents", "UINT8": "uint_contents"}
# The numbers of ModelInferRequest's first fields.
NAME, VERSION, ID = 1, 2, 3
# Each open stream holds a window of data outside the queue.
MAX_STREAMS = 64

Message = Any


class KServeGrpc:
    """An ASGI app. A method named after one of the service's calls answers it, and the others are unimplemented."""

    def __init__(self, door: HttpDoor) -> None:
        self._door, self._plane, self._streams = door, door.plane, 0
        self._methods = {f"/{SERVICE.full_name}/{m.name}": m for m in SERVICE.methods if hasattr(self, m.name)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        wire = Wire(scope, receive, send, self._plane.queue)
        try:
            with unexpected_errors_logged():
                await self._answer(scope["path"], wire)
        except OcrServeError as error:
            journal.current().failed(error)
            await wire.end(error)
        else:
            await wire.end(None)

    def ServerLive(self, _: Message) -> Message:
        return messages.ServerLiveResponse(live=True)

    def ServerReady(self, _: Message) -> Message:
        return messages.ServerReadyResponse(ready=self._plane.ready)

    def ServerMetadata(self, _: Message) -> Message:
        return messages.ServerMetadataResponse(**descriptions.SERVER)

    def ModelReady(self, request: Message) -> Message:
        return messages.ModelReadyResponse(ready=self._plane.model_ready(request.name, _version(request.version)))

    def ModelMetadata(self, request: Message) -> Message:
        metadata = descriptions.metadata(self._plane.snapshot, request.name, _version(request.version))
        return messages.ModelMetadataResponse(**metadata)

    def ModelConfig(self, request: Message) -> Message:
        model = self._plane.snapshot.model(request.name, _version(request.version))
        return ParseDict({"config": descriptions.config(model, self._plane.device)}, messages.ModelConfigResponse())

    def ModelStatistics(self, request: Message) -> Message:
        statistics = self._plane.model_statistics(request.name or None, _version(request.version))
        return ParseDict(statistics, messages.ModelStatisticsResponse())

    def RepositoryIndex(self, request: Message) -> Message:
        index = descriptions.index(self._plane.snapshot, ready_only=request.ready)
        return messages.RepositoryIndexResponse(models=index)

    def RepositoryModelLoad(self, request: Message) -> Message:
        journal.note(model=request.model_name)
        self._plane.load(request.model_name, request.parameters)
        return messages.RepositoryModelLoadResponse()

    def RepositoryModelUnload(self, request: Message) -> Message:
        journal.note(model=request.model_name)
        self._plane.unload(request.model_name)
        return messages.RepositoryModelUnloadResponse()

    async def ModelInfer(self, wire: Wire) -> None:
        with wire.connection.dispensable():
            await self._find_only_message(wire)
            leading = await wire.leading_texts()
        await wire.write(await self._infer(wire, leading))

    async def ModelStreamInfer(self, wire: Wire) -> None:
        """Answer in order. A failure is a message, and ends the stream only if the client has asked for that."""
        if self._streams >= MAX_STREAMS:
            raise UnavailableError(f"{MAX_STREAMS} streams are open. Close one, or use ModelInfer.")
        self._streams += 1
        try:
            while await wire.next_message(Pause(self._plane.queue)):
                await wire.write(await self._streamed(wire))
        finally:
            self._streams -= 1

    async def _answer(self, path: str, wire: Wire) -> None:
        if not (method := self._methods.get(path)):
            raise UnsupportedError("This server has no such call.")
        if method.name in HEALTH_CHECKS:
            journal.current().event = "health"
        else:
            self._door.let_in(wire.metadata, ROLES.get(method.name, "admin"))
        answer = getattr(self, method.name)
        if method.input_type.name == "ModelInferRequest":
            await answer(wire)
            return
        with wire.connection.dispensable():
            await self._find_only_message(wire)
            check_settings(wire.size)
            request = wire.parsed(getattr(messages, method.input_type.name), await wire.read(), check_settings)
        await wire.write(answer(request) if method.name in HEALTH_CHECKS else await asyncio.to_thread(answer, request))

    async def _find_only_message(self, wire: Wire) -> None:
        if not await wire.next_message(Upload(self._plane.queue)):
            raise InputError("The call has no message. Send one.")

    async def _streamed(self, wire: Wire) -> Message:
        """Each request of a stream has its own line in the log."""
        leading = await wire.leading_texts()
        entry = replace(journal.current(), status=200, details={}, began=time.monotonic())
        try:
            with journal.recording(entry, self._plane.statistics), unexpected_errors_logged():
                reply = await self._infer(wire, leading)
        except OcrServeError as error:
            if isinstance(error, CancelledError) or wire.metadata.get("triton_grpc_error") == "true":
                # It has its line, and is not to be counted twice.
                journal.current().written = True
                raise
            return messages.ModelStreamInferResponse(error_message=str(error), infer_response={"id": leading.get(ID)})
        reply.parameters["triton_final_response"].bool_param = True
        return messages.ModelStreamInferResponse(infer_response=reply)

    async def _infer(self, wire: Wire, leading: dict[int, str]) -> Message:
        """The model is taken from the message's start where it stands there, so that a refusal counts for it."""
        journal.note(id=leading.get(ID, ""))
        snapshot, ticket = self._plane.snapshot, Ticket()
        named = snapshot.model(leading[NAME], _version(leading.get(VERSION, ""))) if leading.get(NAME) else None
        account = partial(self._plane.queue.account, ticket)

        def work() -> Message:
            with self._plane.queue.unpacking(ticket, compressed=wire.compressed):
                name, version, leading[ID], request = _decoded(wire.parsed(messages.ModelInferRequest, body, account))
                call = self._plane.call(snapshot.model(name, _version(version)), ticket)
                asked = checked(call, request)
            outputs, parameters = infer(call, asked)
            return messages.ModelInferResponse(
                id=leading[ID],
                model_name=call.model.name,
                model_version=str(call.model.version),
                parameters={name: {"string_param": text} for name, text in parameters.items()},
                outputs=[{"name": o.name, "datatype": o.datatype, "shape": o.array.shape} for o in outputs],
                raw_output_contents=[output.raw() for output in outputs],
            )

        with self._door.admitted(named, ticket):
            account(wire.size)
            with await wire.read() as body:
                return await self._door.on_worker(ticket, work, wire.left.wait)


def _decoded(request: Message) -> tuple[str, str, str, InferRequest]:
    """Return the model, its version, the id and the rest. None of them keeps the message alive."""
    raw = list(request.raw_input_contents)
    inputs = []
    for index, tensor in enumerate(request.inputs):
        if raw and (tensor.HasField("contents") or index >= len(raw)):
            raise InputError("Send every input in raw_input_contents, or every input in its contents.")
        typed = getattr(tensor.contents, CONTENTS_FIELDS.get(tensor.datatype, "bytes_contents"))
        data = memoryview(raw[index]) if raw else list(typed)
        inputs.append(Input(tensor.name, tensor.datatype, list(tensor.shape), data))
    parameters = {key: value for key, choice in request.parameters.items() for _, value in choice.ListFields()}
    outputs = [output.name for output in request.outputs]
    return request.model_name, request.model_version, request.id, InferRequest(inputs, outputs, parameters)


def _version(text: str) -> int | None:
    if text and not (text.isdecimal() and len(text) < 20):
        raise InputError(f"{text!r:.40} is not a version. Give its number, or none for the latest.")
    return int(text) if text else None
