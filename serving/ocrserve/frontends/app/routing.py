"""FastAPI parses and documents the app routes. This admits a request before its body is read."""

import asyncio
import io
import json
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any, TypeVar
from urllib.parse import urlencode

from fastapi import Depends, Security
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Message

from ocrserve.dataplane.admission import Ticket
from ocrserve.dataplane.calls import Call
from ocrserve.devices.live import LiveDevice
from ocrserve.errors import InputError
from ocrserve.frontends.access import Caller
from ocrserve.frontends.app import forms, replies
from ocrserve.frontends.app.choices import Choices
from ocrserve.frontends.app.metrics import Gauges
from ocrserve.frontends.http.bodies import STEP_BYTES, receive_settings, taken
from ocrserve.frontends.http.door import HEALTH_CHECKS, HttpDoor
from ocrserve.frontends.http.streams import Outlet, StreamedReply
from ocrserve.jobs.keeper import Keeper
from ocrserve.outputs import format_named
from ocrserve.repository.loading.snapshot import Model
from ocrserve.tasks import task_for

MAX_FILES = 100_000
UPLOADS = ("file", "document")
# It only documents the key, which the door has checked by then.
KEY = Security(HTTPBearer(scheme_name="key", auto_error=False))
FAILURE = {"default": {"model": replies.Error, "description": "The cause and the remedy."}}

# The body is in memory already, and a document must not be left on a disk.
MultiPartParser.spool_max_size = 1 << 62

Endpoint = TypeVar("Endpoint", bound=Callable[..., Awaitable[Response]])
Handler = Callable[[Request], Coroutine[Any, Any, Response]]


@dataclass(frozen=True)
class Services:
    door: HttpDoor
    device: LiveDevice
    about: Callable[[], replies.Server]
    jobs: Keeper
    gauges: Gauges
    choices: Choices = field(default_factory=Choices)


def _from_state(name: str) -> Any:
    async def take(request: Request) -> Any:
        return getattr(request.state, name)

    return Depends(take)


TheServices = Annotated[Services, _from_state("services")]
TheCaller = Annotated[Caller, _from_state("caller")]
TheCall = Annotated[Call, _from_state("call")]
TheBody = Annotated[io.BytesIO, _from_state("body")]
TheTicket = Annotated[Ticket, _from_state("ticket")]
TheOutlet = Annotated[Outlet, _from_state("outlet")]


class Route(APIRoute):
    """A queued endpoint runs on a worker thread, with a loop of its own, and so may block."""

    queued, task = False, ""

    def get_route_handler(self) -> Handler:
        return partial(self._admit, super().get_route_handler())

    async def _admit(self, endpoint: Handler, request: Request) -> Response:
        services = request.state.services = request.app.state.services
        plane = services.door.plane
        if not self.queued:
            body = await receive_settings(request, plane.queue) if self.body_field else io.BytesIO()
            return await self._answer(endpoint, request, body)

        def work(ticket: Ticket, body: io.BytesIO) -> Response:
            request.state.ticket, request.state.body = ticket, body
            request.state.call = ticket.model and plane.call(ticket.model, ticket)
            return asyncio.run(self._answer(endpoint, request, body))

        async def answer(outlet: Outlet) -> Response:
            request.state.outlet = outlet
            model = self._model(request, request.query_params) if self.task else None
            reply: Response = await services.door.answer(request, model, work)
            return reply

        return StreamedReply(answer)

    def _chosen(self, request: Request) -> dict[str, str | None]:
        """The query may overrule the route's task and its model, where the endpoint declares those."""
        query = {p.alias: request.query_params.get(p.alias) or None for p in self.dependant.query_params}
        return {"task": query.get("task") or self.task, "model": query.get("model")} if self.task else {}

    def _model(self, request: Request, fields: Mapping[str, str]) -> Model:
        """A format may need a task of its own."""
        services, chosen = request.state.services, self._chosen(request)
        named = [fields[p.alias] for p in self.dependant.query_params if p.alias == "format" and fields.get(p.alias)]
        task = task_for(map(format_named, named), chosen["task"] or self.task)
        model: Model = services.choices.model(services.door.plane.snapshot, task, chosen["model"])
        return model

    async def _answer(self, endpoint: Handler, request: Request, body: io.BytesIO) -> Response:
        """A field may come in the query, a form or JSON, and is put where the endpoint declares it."""
        received, plane = _Received({**request.scope}, body), request.state.services.door.plane
        if self.body_field:
            with plane.queue.unpacking(request.state.ticket) if self.queued else nullcontext(), body:
                texts, files = await received.fields()
            for name, chosen in self._chosen(request).items():
                if texts.pop(name, chosen) != chosen:
                    raise InputError(f"{name} is not a form field. Put it in the query, as in /read?{name}=det.")
            if self.task and texts.get("format") != request.query_params.get("format"):
                request.state.call = plane.call(self._model(request, texts), request.state.ticket)
            query = {p.alias: texts.pop(p.alias) for p in self.dependant.query_params if p.alias in texts}
            received = _Received({**request.scope, "query_string": urlencode(query, errors="replace").encode()}, body)
            received.sent = FormData([*texts.items(), *files])
        try:
            return await endpoint(received)
        except RequestValidationError as error:
            raise InputError(forms.explained(error)) from None


class _Received(Request):
    sent: FormData

    def __init__(self, scope: dict[str, Any], body: io.BytesIO) -> None:
        async def replay() -> Message:
            return {"type": "http.request", "body": (piece := body.read(STEP_BYTES)), "more_body": bool(piece)}

        super().__init__(scope, replay)
        self._whole = body

    async def form(self, **_: object) -> FormData:  # type: ignore[override]
        return self.sent

    async def fields(self) -> tuple[dict[str, str], list[tuple[str, UploadFile]]]:
        # With an app in the scope, Starlette would answer a fault itself.
        bare = Request({"type": "http", "headers": self.scope["headers"]}, self.receive)
        try:
            if self.headers.get("Content-Type", "").lower().startswith("application/json"):
                parts = list(dict(json.loads(taken(self._whole) or b"{}")).items())
            else:
                parts = (await bare.form(max_files=MAX_FILES)).multi_items()
        except (MultiPartException, ValueError, TypeError, RecursionError) as error:
            cause = f"The body does not fit its Content-Type ({error!s:.100})."
            raise InputError(f"{cause} Let your client set that.") from None
        files = [(name, value) for name, value in parts if isinstance(value, UploadFile)]
        # Any other file has no effect, and is reported as an unknown option.
        files = [(name if name in UPLOADS else f"{name} as a file", value) for name, value in files]
        texts = {**self.query_params, **{name: value for name, value in parts if not isinstance(value, UploadFile)}}
        # A browser sends the fields that were left empty too.
        return {str(name): str(value) for name, value in texts.items() if value not in ("", None)}, files


class Routes(list[APIRoute]):
    def add(self, line: str, reply: Any = None, task: str = "", **more: Any) -> Callable[[Endpoint], Endpoint]:
        """`line` is a method and a path. A route with a task is queued. The endpoint's docstring is its summary."""
        (method, path), queued = line.split(), more.pop("queued", bool(task))
        more |= {"methods": [method], "response_model": reply, "responses": FAILURE | more.get("responses", {})}
        more["dependencies"] = [] if HEALTH_CHECKS.fullmatch(path) else [KEY]

        def declare(endpoint: Endpoint) -> Endpoint:
            route = Route(path, endpoint, operation_id=endpoint.__name__, summary=endpoint.__doc__, **more)
            self.append(route)
            route.queued, route.task = queued, task
            return endpoint

        return declare
