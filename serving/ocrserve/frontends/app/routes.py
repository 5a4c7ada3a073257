"""The routes for curl and browsers. Each docstring is its summary in /openapi.json."""

import asyncio
import time
from collections.abc import Callable
from functools import partial

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ocrserve.dataplane.inference import page_options
from ocrserve.dataplane.tasks import Call
from ocrserve.devices.live import LiveDevice
from ocrserve.document.tree import Document, corners, score
from ocrserve.errors import InputError
from ocrserve.frontends.app import reading, schemas
from ocrserve.frontends.app.choices import Choices
from ocrserve.frontends.app.device import DeviceRoutes
from ocrserve.frontends.app.forms import Form, parse_form
from ocrserve.frontends.app.metrics import METRICS_TYPE, exposition
from ocrserve.frontends.app.openapi import Operation, describe
from ocrserve.frontends.app.page import page_routes
from ocrserve.frontends.compat import paddlex
from ocrserve.frontends.http.bodies import receive_settings
from ocrserve.frontends.http.door import HttpDoor, json_reply, reply_of
from ocrserve.frontends.http.streams import StreamedReply
from ocrserve.frontends.kserve.http_routes import KServeHttp
from ocrserve.ocr.results import Line
from ocrserve.outputs.fields import fields_json
from ocrserve.outputs.formats import times, versions
from ocrserve.repository.loading.states import version_states

READ_TYPES = (*schemas.MEDIA_TYPES.values(), schemas.ARCHIVE_TYPE, schemas.EVENTS_TYPE)
PDF_TYPE = schemas.MEDIA_TYPES["pdf"]


def app_for(door: HttpDoor, device: LiveDevice, about: Callable[[], schemas.Server]) -> Starlette:
    app, page = AppRoutes(door, device, about), page_routes()
    routes = [Route(operation.path, operation.handler, methods=[operation.method]) for operation in app.operations]
    # Many clients would not follow a redirect with the body.
    routes.append(Route("/set_task_model", app.set_task_model, methods=["POST"]))
    routes += [*KServeHttp(door).operator_routes(), *page]
    return door.app(routes, {"/ocr": paddlex.envelope}, public={route.path for route in page})


class AppRoutes:
    def __init__(self, door: HttpDoor, device: LiveDevice, about: Callable[[], schemas.Server]) -> None:
        self._door, self._plane, self._choices, self._about = door, door.plane, Choices(), about
        self.operations = [
            Operation("POST", "/detect", self.detect, schemas.Boxes, schemas.ModelQuery, form=schemas.Upload),
            Operation("POST", "/rec", self.rec, schemas.Texts, schemas.ModelQuery, form=schemas.Uploads),
            Operation("POST", "/sys", self.sys, schemas.Lines, schemas.ModelQuery, form=schemas.Upload),
            Operation("POST", "/ser", self.ser, schemas.Fields, schemas.ModelQuery, form=schemas.Uploads),
            Operation(
                "POST", "/read", self.read, schemas.Document, schemas.ReadQuery, form=schemas.Upload, formats=READ_TYPES
            ),
            Operation(
                "POST",
                "/searchable",
                self.searchable,
                form=schemas.UploadAndDocument,
                media_type=PDF_TYPE,
                formats=[PDF_TYPE],
            ),
            Operation("POST", "/set_task_model/", self.set_task_model, form=schemas.Choice, json=schemas.Choice),
            Operation("GET", "/get_status", self.get_status, schemas.Choice),
            Operation("GET", "/models", self.models, schemas.Models),
            Operation("GET", "/server", self.server, schemas.Server),
            Operation("POST", "/ocr", self.ocr, schemas.PaddleXReply, json=paddlex.OcrRequest),
            Operation("GET", "/health", self.health, schemas.PaddleXReply),
            *DeviceRoutes(device, door.plane.limits).operations,
            Operation("GET", "/metrics", self.metrics, media_type="text/plain"),
            Operation("GET", "/openapi.json", self.openapi),
        ]

    async def detect(self, request: Request) -> Response:
        """Find the lines of one page."""

        def work(call: Call, form: Form) -> Response:
            lines = call.lines_of_files([form.only_file], page_options(form.fields))
            return _result(call, polys=[corners(line.box) for line in lines], scores=list(map(score, lines)))

        return await self._upload(request, "det", work)

    async def rec(self, request: Request) -> Response:
        """Read images of one line each."""

        def work(call: Call, form: Form) -> Response:
            return _result(call, rec_res=_texts(call.lines_of_files(form.files, page_options(form.fields))))

        return await self._upload(request, "rec", work)

    async def sys(self, request: Request) -> Response:
        """Find and read the lines of an image or a PDF."""

        def work(call: Call, form: Form) -> Response:
            name, content = form.only_file
            document = call.read(content, name, page_options(form.fields))
            lines = [line for page in document.pages for line in page.lines]
            numbers = [page.number for page in document.pages for _ in page.lines]
            boxes = [corners(line.box) for line in lines]
            return _result(call, boxes=boxes, texts=_texts(lines), pages=numbers, time_profile=times(document))

        return await self._upload(request, "sys", work)

    async def ser(self, request: Request) -> Response:
        """Find the headers, questions and answers of forms, and pair them."""

        def work(call: Call, form: Form) -> Response:
            started = time.perf_counter()
            files = [_fields(document) for document in call.read_all(form.files, page_options(form.fields))]
            return _result(call, res=files, tot_time=round(time.perf_counter() - started, 4))

        return await self._upload(request, "ser", work)

    async def read(self, request: Request) -> Response:
        """Read a file as `ocrserve read` does."""
        task = request.query_params.get("task") or "sys"
        return StreamedReply(lambda outlet: self._upload(request, task, partial(reading.read, outlet)))

    async def searchable(self, request: Request) -> Response:
        """Make the searchable PDF of a file that has been read, without reading it again."""
        return await self._door.answer_without_model(
            request, lambda body: reading.searchable(parse_form(request, body), self._plane.limits)
        )

    async def set_task_model(self, request: Request) -> Response:
        """Choose the model that a task's route uses from now on."""
        body = await receive_settings(request, self._plane.limits)
        fields = (await asyncio.to_thread(parse_form, request, body)).fields
        if not fields.keys() >= {"task", "model"}:
            raise InputError("Give both task and model, in a form, the query or JSON: task=rec&model=rec:2")
        self._choices.choose(self._plane.snapshot, str(fields["task"]), str(fields["model"]))
        return json_reply(None)

    async def get_status(self, _: Request) -> Response:
        """The task and model that were last set."""
        return json_reply(self._choices.last)

    async def models(self, _: Request) -> Response:
        """Every model and version, with its state and the reason for a failure."""
        snapshot = self._plane.snapshot
        tasks = {name: folder.task for name, folder in snapshot.folders.items() if folder}
        entries = [
            schemas.ModelVersion(
                name=entry.name,
                task=tasks.get(entry.name),
                version=str(entry.version) if entry.version else None,
                state=entry.state,
                reason=entry.reason,
                note=entry.note,
            )
            for entry in version_states(snapshot)
        ]
        return json_reply(schemas.Models(device=self._plane.device, models=entries).model_dump())

    async def server(self, _: Request) -> Response:
        """The release, the ports and what a client needs to call them."""
        return json_reply(self._about().model_dump())

    async def ocr(self, request: Request) -> Response:
        """PaddleX's OCR call."""
        model = self._choices.model(self._plane.snapshot, "sys")
        return await self._door.answer(request, model, lambda call, body: json_reply(paddlex.answer(call, body)))

    async def health(self, _: Request) -> Response:
        """PaddleX's health check, which says only that the process is up."""
        return json_reply(paddlex.envelope(0, "Healthy"))

    async def metrics(self, _: Request) -> Response:
        """Prometheus metrics by model and version."""
        return reply_of(await asyncio.to_thread(exposition, self._plane), METRICS_TYPE)

    async def openapi(self, _: Request) -> Response:
        """This description."""
        return json_reply(describe(self.operations))

    async def _upload(self, request: Request, task: str, work: Callable[[Call, Form], Response]) -> Response:
        def parsed(call: Call, body: bytearray) -> Response:
            form = parse_form(request, body)
            # The model is chosen before the body is read.
            for key, chosen in (("task", task), ("model", request.query_params.get("model"))):
                if form.fields.get(key, chosen) != chosen:
                    raise InputError(f"{key} is not a form field. Put it in the query, as in /read?{key}=det.")
            return work(call, form)

        model = self._choices.model(self._plane.snapshot, task, request.query_params.get("model"))
        return await self._door.answer(request, model, parsed)


def _result(call: Call, **content: object) -> Response:
    return json_reply(content | {"models": versions(call.model.versions_used)})


def _fields(document: Document) -> dict[str, object]:
    """The ids run on from page to page."""
    entities: list[object] = []
    pairs: list[object] = []
    for page in document.pages:
        assert page.fields
        found = fields_json(page.fields, len(entities))
        entities += [entity | {"page": page.number} for entity in found["entities"]]
        pairs += found["pairs"]
    return {"image_path": document.source, "label": entities, "pairs": pairs}


def _texts(lines: list[Line]) -> list[tuple[str, float]]:
    return [(line.text, score(line)) for line in lines]
