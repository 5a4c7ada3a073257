"""FastAPI parses and documents the app routes. These classes admit a request before it may read the body."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any, TypeVar
from urllib.parse import urlencode

from fastapi import Depends, Security
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Message

from ocrserve.dataplane.calls import Call
from ocrserve.devices.live import LiveDevice
from ocrserve.errors import InputError
from ocrserve.frontends.app import replies
from ocrserve.frontends.app.choices import Choices
from ocrserve.frontends.http.bodies import receive_settings
from ocrserve.frontends.http.door import HEALTH_CHECKS, HttpDoor
from ocrserve.frontends.http.streams import Outlet, StreamedReply

MAX_FILES = 100_000
# It only documents the key, which the door has checked by then.
KEY = Security(HTTPBearer(scheme_name="key", auto_error=False))

# The body is in memory already, and a document must not be left on a disk.
MultiPartParser.spool_max_size = 1 << 62

Endpoint = TypeVar("Endpoint", bound=Callable[..., Awaitable[Response]])
Handler = Callable[[Request], Coroutine[Any, Any, Response]]


@dataclass(frozen=True)
class Services:
    door: HttpDoor
    device: LiveDevice
    about: Callable[[], replies.Server]
    choices: Choices = field(default_factory=Choices)


def _from_state(name: str) -> Any:
    async def take(request: Request) -> Any:
        return getattr(request.app.state if name == "services" else request.state, name)

    return Depends(take)


TheServices = Annotated[Services, _from_state("services")]
TheCall = Annotated[Call, _from_state("call")]
TheOutlet = Annotated[Outlet, _from_state("outlet")]


class Route(APIRoute):
    """It takes no file, and so no place in the queue. A field may come in the query, a form or JSON."""

    task: str | None = None

    def get_route_handler(self) -> Handler:
        return partial(self._handle, super().get_route_handler())

    async def _handle(self, endpoint: Handler, request: Request) -> Response:
        if self.body_field:
            request = await self._parsed(
                request, await receive_settings(request, request.app.state.services.door.plane.limits)
            )
        return await endpoint(request)

    async def _parsed(self, request: Request, body: bytearray) -> Request:
        """Return the request with each field where the endpoint declares it."""

        async def replay() -> Message:
            return {"type": "http.request", "body": bytes(body)}

        fields: dict[str, Any] = dict(request.query_params)
        files: list[tuple[str, UploadFile]] = []
        try:
            if not self.body_field:
                return Request(request.scope, replay)
            if request.headers.get("Content-Type", "").lower().startswith("application/json"):
                fields |= dict(json.loads(body or b"{}"))
            else:
                parts = (
                    await Request({"type": "http", "headers": request.scope["headers"]}, replay).form(
                        max_files=MAX_FILES
                    )
                ).multi_items()
                fields |= {name: value for name, value in parts if not isinstance(value, UploadFile)}
                files = [(name, value) for name, value in parts if isinstance(value, UploadFile)]
        except (MultiPartException, ValueError, TypeError, RecursionError) as error:
            raise InputError(
                f"The body does not fit its Content-Type ({error!s:.100}). Let your client set that."
            ) from None
        # A browser sends the fields that were left empty too.
        texts = {str(name): str(value) for name, value in fields.items() if value not in ("", None)}
        self._check(request, texts)
        query = {p.alias: texts.pop(p.alias) for p in self.dependant.query_params if p.alias in texts}
        scope = {**request.scope, "query_string": urlencode(query, errors="replace").encode()}
        return _Parsed(scope, FormData([*texts.items(), *files]))

    def _check(self, request: Request, fields: dict[str, str]) -> None:
        return


class QueuedRoute(Route):
    """Its endpoint runs on a worker thread with a loop of its own, so it may block."""

    async def _handle(self, endpoint: Handler, request: Request) -> Response:
        services: Services = request.app.state.services

        async def parse_and_answer(body: bytearray) -> Response:
            return await endpoint(await self._parsed(request, body))

        def work(call: Call, body: bytearray) -> Response:
            request.state.call = call
            return asyncio.run(parse_and_answer(body))

        async def answer(outlet: Outlet) -> Response:
            request.state.outlet = outlet
            if not (chosen := self._chosen(request)):
                return await services.door.answer_without_model(
                    request, lambda body: asyncio.run(parse_and_answer(body))
                )
            return await services.door.answer(
                request, services.choices.model(services.door.plane.snapshot, *chosen), work
            )

        return StreamedReply(answer)

    def _chosen(self, request: Request) -> tuple[str, str | None] | None:
        """The query may overrule the route's task and its model, where the endpoint declares those."""
        query = {p.alias: request.query_params.get(p.alias) or None for p in self.dependant.query_params}
        return (query.get("task") or self.task, query.get("model")) if self.task else None

    def _check(self, request: Request, fields: dict[str, str]) -> None:
        for name, chosen in zip(("task", "model"), self._chosen(request) or (), strict=False):
            if fields.pop(name, chosen) != chosen:
                raise InputError(f"{name} is not a form field. Put it in the query, as in /read?{name}=det.")


class _Parsed(Request):
    def __init__(self, scope: dict[str, Any], form: FormData) -> None:
        super().__init__(scope)
        self._parsed_form = form

    async def form(self, **_: object) -> FormData:  # type: ignore[override]
        return self._parsed_form


class Routes(list[APIRoute]):
    def add(
        self,
        method: str,
        path: str,
        reply: Any = None,
        *,
        kind: type[Route] = Route,
        task: str | None = None,
        **more: Any,
    ) -> Callable[[Endpoint], Endpoint]:
        """A route with a task is queued. The endpoint's docstring is its summary in /openapi.json."""

        def declare(endpoint: Endpoint) -> Endpoint:
            failure = {"default": {"model": replies.Error, "description": "The cause and the remedy."}}
            settings = {"operation_id": endpoint.__name__, "summary": endpoint.__doc__, "response_model": reply, **more}
            settings["responses"] = failure | more.get("responses", {})
            settings["dependencies"] = [] if HEALTH_CHECKS.fullmatch(path) else [KEY]
            self.append(route := (QueuedRoute if task else kind)(path, endpoint, methods=[method], **settings))
            route.task = task
            return endpoint

        return declare
