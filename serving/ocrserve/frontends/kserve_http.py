"""KServe v2 over HTTP."""

import asyncio
from concurrent.futures import Executor

from pydantic import BaseModel, ValidationError
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from ocrserve.dataplane.plane import DataPlane, InferRequest
from ocrserve.errors import InputError, OcrServeError, UnavailableError, UnsupportedError
from ocrserve.frontends.http_codec import JSON_LENGTH_HEADER, decode_request, encode_reply


class IndexRequest(BaseModel):
    ready: bool = False


class KServeHttp:
    def __init__(self, plane: DataPlane, workers: Executor) -> None:
        self._plane, self._workers = plane, workers

    def app(self) -> Starlette:
        routes = [
            Route("/v2", self.server_metadata),
            Route("/v2/health/live", self.live),
            Route("/v2/health/ready", self.ready),
            Route("/v2/repository/index", self.index, methods=["POST"]),
        ]
        for model in ("/v2/models/{name}", "/v2/models/{name}/versions/{version:int}"):
            routes += [
                Route(model, self.model_metadata),
                Route(f"{model}/config", self.model_config),
                Route(f"{model}/ready", self.model_ready),
                Route(f"{model}/infer", self.infer, methods=["POST"]),
            ]
        app = Starlette(
            routes=routes,
            exception_handlers=dict.fromkeys((OcrServeError, HTTPException, ClientDisconnect, Exception), _error_reply),
        )
        app.router.redirect_slashes = False
        return app

    async def live(self, _: Request) -> Response:
        return Response()

    async def ready(self, _: Request) -> Response:
        if not self._plane.ready:
            raise UnavailableError("The models are still loading.")
        return Response()

    async def server_metadata(self, _: Request) -> Response:
        return JSONResponse(self._plane.server_metadata())

    async def model_ready(self, request: Request) -> Response:
        if not self._plane.model_ready(*_addressed(request)):
            raise InputError("This model or version is not ready. POST /v2/repository/index lists those that are.")
        return Response()

    async def model_metadata(self, request: Request) -> Response:
        return JSONResponse(self._plane.model_metadata(*_addressed(request)))

    async def model_config(self, request: Request) -> Response:
        return JSONResponse(self._plane.model_config(*_addressed(request)))

    async def index(self, request: Request) -> Response:
        try:
            asked = IndexRequest.model_validate_json(await self._body(request) or b"{}")
        except ValidationError:
            raise InputError('The body is not understood. Send none, or {"ready": true}.') from None
        return JSONResponse(self._plane.index(ready_only=asked.ready))

    async def infer(self, request: Request) -> Response:
        def answer(body: bytearray) -> Response:
            asked, inputs = decode_request(body, request.headers.get(JSON_LENGTH_HEADER))
            outputs = [output.name for output in asked.outputs]
            reply = self._plane.infer(InferRequest(*_addressed(request), inputs, outputs, asked.parameters))
            return encode_reply(asked, reply)

        with self._plane.admitted():
            return await asyncio.wrap_future(self._workers.submit(answer, await self._body(request)))

    async def _body(self, request: Request) -> bytearray:
        if (encoding := request.headers.get("Content-Encoding", "identity")) != "identity":
            raise UnsupportedError(f"Content-Encoding {encoding!r:.40} is not supported. Send the body uncompressed.")
        self._plane.limits.check_upload(int(request.headers.get("Content-Length", 0)))
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            self._plane.limits.check_upload(len(body))
        return body


def _addressed(request: Request) -> tuple[str, int | None]:
    return request.path_params["name"], request.path_params.get("version")


async def _error_reply(_: Request, error: Exception) -> Response:
    if isinstance(error, OcrServeError):
        return JSONResponse({"error": str(error)}, error.http_status)
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, ClientDisconnect):
        return JSONResponse({"error": "The body was cut off."}, 400)
    # Starlette raises it again after this reply, and so it is logged.
    return JSONResponse({"error": "Internal error. The server's log has the details."}, 500)
