"""KServe v2 over HTTP."""

import asyncio
import io
from typing import Any

from pydantic import BaseModel, ValidationError
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ocrserve.dataplane import descriptions
from ocrserve.dataplane.admission import Ticket
from ocrserve.dataplane.inference import InferRequest, checked, infer
from ocrserve.errors import InputError, UnavailableError
from ocrserve.frontends import journal
from ocrserve.frontends.http.bodies import compressed, receive_settings, taken
from ocrserve.frontends.http.door import HttpDoor, json_reply
from ocrserve.frontends.kserve.http_codec import JSON_LENGTH_HEADER, decode_request, encode_reply
from ocrserve.repository.loading.snapshot import Model

MODEL_PATHS = ("/v2/models/{name}", "/v2/models/{name}/versions/{version:int}")


class RepositoryRequest(BaseModel):
    ready: bool = False
    parameters: dict[str, Any] = {}


class KServeHttp:
    def __init__(self, door: HttpDoor) -> None:
        self._door, self._plane = door, door.plane

    def operator_routes(self) -> list[Route]:
        """The app port has these too, because Triton's own ports know nothing of the repository."""
        return [
            Route("/v2/health/live", self.live),
            Route("/v2/health/ready", self.ready),
            Route("/v2/repository/index", self.index, methods=["POST"]),
            Route("/v2/repository/models/{name}/load", self.load, methods=["POST"]),
            Route("/v2/repository/models/{name}/unload", self.unload, methods=["POST"]),
            *(Route(f"{path}/stats", self.statistics) for path in ("/v2/models", *MODEL_PATHS)),
        ]

    def routes(self) -> list[Route]:
        routes = [*self.operator_routes(), Route("/v2", self.server_metadata)]
        for model in MODEL_PATHS:
            routes += [
                Route(model, self.model_metadata),
                Route(f"{model}/config", self.model_config),
                Route(f"{model}/ready", self.model_ready),
                Route(f"{model}/infer", self.infer, methods=["POST"]),
            ]
        return routes

    async def live(self, _: Request) -> Response:
        return Response()

    async def ready(self, _: Request) -> Response:
        if not self._plane.running:
            raise UnavailableError("The server is starting or stopping.")
        if not self._plane.ready:
            raise UnavailableError("The model that reads is unloaded or gone. GET /models on the app port shows it.")
        return Response()

    async def server_metadata(self, _: Request) -> Response:
        return json_reply(descriptions.SERVER)

    async def model_ready(self, request: Request) -> Response:
        if not self._plane.model_ready(*_addressed(request)):
            raise InputError("This model or version is not ready. POST /v2/repository/index lists those that are.")
        return Response()

    async def model_metadata(self, request: Request) -> Response:
        return json_reply(descriptions.metadata(self._plane.snapshot, *_addressed(request)))

    async def model_config(self, request: Request) -> Response:
        return json_reply(descriptions.config(self._plane.snapshot.model(*_addressed(request)), self._plane.device))

    async def statistics(self, request: Request) -> Response:
        return json_reply(self._plane.model_statistics(*map(request.path_params.get, ("name", "version"))))

    async def index(self, request: Request) -> Response:
        asked = await self._repository_request(request)
        return json_reply(descriptions.index(self._plane.snapshot, ready_only=asked.ready))

    async def load(self, request: Request) -> Response:
        asked = await self._repository_request(request)
        await asyncio.to_thread(self._plane.load, request.path_params["name"], asked.parameters)
        return Response()

    async def unload(self, request: Request) -> Response:
        await self._repository_request(request)
        await asyncio.to_thread(self._plane.unload, request.path_params["name"])
        return Response()

    async def infer(self, request: Request) -> Response:
        return await self.infer_with(self._plane.snapshot.model(*_addressed(request)), request)

    async def infer_with(self, model: Model, request: Request) -> Response:
        def work(ticket: Ticket, body: io.BytesIO) -> Response:
            call = self._plane.call(model, ticket)
            with self._plane.queue.unpacking(ticket):
                sent, inputs = decode_request(taken(body), request.headers.get(JSON_LENGTH_HEADER))
                journal.note(id=sent.id or "")
                asked = checked(call, InferRequest(inputs, [output.name for output in sent.outputs], sent.parameters))
            return compressed(request, encode_reply(sent, model, *infer(call, asked)))

        return await self._door.answer(request, model, work)

    async def _repository_request(self, request: Request) -> RepositoryRequest:
        body = taken(await receive_settings(request, self._plane.queue))
        try:
            return RepositoryRequest.model_validate_json(body or b"{}")
        except ValidationError:
            raise InputError('The body is not understood. Send none, or for the index {"ready": true}.') from None


def _addressed(request: Request) -> tuple[str, int | None]:
    return request.path_params["name"], request.path_params.get("version")
