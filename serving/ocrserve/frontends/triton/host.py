"""The one callable that is bound to Triton. It hands the forwarders' calls to the data plane."""

import asyncio
import logging
import struct
from collections.abc import AsyncIterator, Mapping
from concurrent.futures import Executor
from contextvars import copy_context
from functools import lru_cache
from typing import Any

from pydantic import BaseModel

from ocrserve.dataplane.admission import Ticket
from ocrserve.dataplane.calls import Call
from ocrserve.dataplane.inference import InferRequest, checked, infer
from ocrserve.dataplane.plane import DataPlane
from ocrserve.errors import InputError, OcrServeError, UnavailableError, unexpected_errors_logged
from ocrserve.frontends import journal
from ocrserve.frontends.triton import envelope
from ocrserve.repository.loading.snapshot import Model
from ocrserve.tasks.tensors import Array, Input


class Forwarded(BaseModel):
    call: str
    id: str = ""
    model: str
    version: int
    shape: list[int]
    size: int
    parameters: dict[str, bool | int | float | str]


class Cancellation(BaseModel):
    cancel: list[str]


class Host:
    def __init__(self, plane: DataPlane, workers: Executor, key_name: str | None) -> None:
        """`key_name` is that of the one key that Triton lets in."""
        self.models: Mapping[tuple[str, int], Model] = {}
        """Every version that Triton may still route a request to."""
        self._plane, self._workers, self._key_name = plane, workers, key_name
        self._tickets: dict[str, Ticket] = {}

    async def __call__(self, requests: list[Any]) -> AsyncIterator[list[dict[str, Array]]]:
        # One response only. With more, a forwarder's threads can deadlock inside Triton's response iterator.
        yield [{"reply": await self._reply(request["call"])} for request in requests]

    def cancel_all(self) -> None:
        for ticket in list(self._tickets.values()):
            ticket.cancel()

    async def _reply(self, packed: Array) -> Array:
        # PyTriton would send an exception's traceback to the client.
        try:
            with unexpected_errors_logged():
                head, parts = _opened(packed)
                if isinstance(head, Forwarded):
                    return await self._answer(head, parts)
                for ticket in filter(None, map(self._tickets.get, head.cancel)):
                    ticket.cancel()
                return envelope.pack({})
        except OcrServeError as error:
            return envelope.pack({"code": error.grpc_code, "error": str(error)})

    async def _answer(self, head: Forwarded, parts: list[bytes]) -> Array:
        entry = journal.Entry(journal.request_id(head.id), "triton", f"infer {head.model}", key=self._key_name)
        entry.status, entry.ticket = 200, (ticket := Ticket())
        with journal.recording(entry, self._plane.statistics), unexpected_errors_logged():
            if not (model := self.models.get((head.model, head.version))):
                raise UnavailableError(f"Version {head.version} of {head.model!r:.80} is not served. Try again.")
            with self._plane.admitted(model, ticket):
                self._plane.queue.account(ticket, max(head.size, sum(map(len, parts))))
                self._tickets[head.call], call = ticket, self._plane.call(model, ticket)
                try:
                    return await asyncio.wrap_future(
                        self._workers.submit(copy_context().run, _infer, call, head, parts)
                    )
                finally:
                    self._tickets.pop(head.call, None)


def _opened(packed: Array) -> tuple[Forwarded | Cancellation, list[bytes]]:
    try:
        head, parts = envelope.unpack(packed)
        return (Cancellation if "cancel" in head else Forwarded).model_validate(head), parts
    except (ValueError, TypeError, KeyError, RecursionError, struct.error):
        raise InputError("This model is the server's own. Call det, rec, sys or a bucket.") from None


def _infer(call: Call, head: Forwarded, parts: list[bytes]) -> Array:
    spec = call.model.folder.declaration.input
    tensor = Input(
        spec.name, spec.datatype, head.shape, parts if spec.datatype == "BYTES" else memoryview(b"".join(parts))
    )
    outputs, parameters = infer(call, checked(call, InferRequest([tensor], [], head.parameters)))
    described = [(output.name, output.array.dtype.str, output.array.shape) for output in outputs]
    if "warning" in parameters and "document" not in (output.name for output in outputs):
        _warn_once(call.model.name, parameters["warning"])
    return envelope.pack({"outputs": described}, [part for o in outputs for part in envelope.parts_of(o.array)])


@lru_cache(64)
def _warn_once(model: str, warning: str) -> None:
    """This release of Triton lets a reply carry no parameter and no header."""
    logging.getLogger(__name__).warning("A request to %s: %s", model, warning)
