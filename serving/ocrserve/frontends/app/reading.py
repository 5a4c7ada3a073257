"""The app routes that read files."""

import io
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Annotated, Any

from fastapi import Query
from starlette.responses import Response

from ocrserve.dataplane.calls import Call
from ocrserve.dataplane.scheduler import Progress
from ocrserve.document.codec import json_bytes, plain
from ocrserve.document.options import ReadOptions
from ocrserve.document.tree import Document, Page
from ocrserve.document.warnings import unknown_options, warning_line
from ocrserve.errors import InputError, blamed_on
from ocrserve.frontends.app.forms import (
    MULTIPART,
    ModelName,
    Upload,
    Uploads,
    or_json,
)
from ocrserve.frontends.app.routing import Routes, TheBody, TheCall, TheOutlet, TheServices
from ocrserve.frontends.compat import mindocr, paddlex
from ocrserve.frontends.http import bodies
from ocrserve.frontends.http.door import WARNING_HEADER, json_reply, reply_of, warning_header
from ocrserve.frontends.http.streams import Outlet
from ocrserve.outputs import FORMAT_NAMES, format_named
from ocrserve.outputs.base import ARCHIVE_TYPE, Format, Original
from ocrserve.outputs.txt import page_txt
from ocrserve.tasks import PUBLIC_TASKS

EVENTS_TYPE = "application/x-ndjson"
READ_TYPES = (*(format_named(name).media_type for name in FORMAT_NAMES), ARCHIVE_TYPE, EVENTS_TYPE)
PADDLEX_FAILURE = {"default": {"model": paddlex.Reply}}

routes = Routes()


def files_of(*media_types: str) -> dict[int, Any]:
    header = {"description": "Only with a warning, such as of a signature that is lost.", "schema": {"type": "string"}}
    return {200: {"content": {media_type: {} for media_type in media_types}, "headers": {WARNING_HEADER: header}}}


@routes.add("POST /detect", mindocr.Boxes, task="det")
async def detect(call: TheCall, form: Annotated[Upload, MULTIPART], model: ModelName = "") -> Response:
    """Find the lines of one page."""
    return _reply(read := call.read_one_page_each([form.only_file()], form.options), mindocr.boxes(read))


@routes.add("POST /rec", mindocr.Texts, task="rec")
async def rec(call: TheCall, form: Annotated[Uploads, MULTIPART], model: ModelName = "") -> Response:
    """Read images of one line each."""
    return _reply(read := call.read_one_page_each(form.files(), form.options), mindocr.texts(read))


@routes.add("POST /sys", mindocr.Lines, task="sys")
async def sys(call: TheCall, form: Annotated[Upload, MULTIPART], model: ModelName = "") -> Response:
    """Find and read the lines of an image or a PDF."""
    return _reply(read := call.read(*form.only_file(), form.options), mindocr.lines(read))


@routes.add("POST /ser", mindocr.Fields, task="ser")
async def ser(call: TheCall, form: Annotated[Uploads, MULTIPART], model: ModelName = "") -> Response:
    """Find the headers, questions and answers of forms, and pair them."""
    began, files = time.perf_counter(), call.read_all(form.files(), form.options)
    together = replace(files[0], pages=[page for file in files for page in file.pages])
    return _reply(together, mindocr.fields(files, time.perf_counter() - began))


@routes.add("POST /ocr", paddlex.Reply, "sys", responses=PADDLEX_FAILURE, openapi_extra=or_json(paddlex.OcrRequest))
async def ocr(services: TheServices, call: TheCall, body: TheBody) -> Response:
    """PaddleX's OCR call."""
    with services.door.plane.queue.unpacking(call.ticket):
        asked = paddlex.parsed(bodies.taken(body))
        with paddlex.invalid_file():
            content = paddlex.content_of(asked)
    with paddlex.invalid_file():
        document = call.read("file", content, paddlex.options_of(asked, call.model.pipeline))
    reply = paddlex.reply(asked, content, document, call.model.pipeline)
    return _reply(document, reply | {"warnings": mindocr.warnings_of(document)})


@routes.add("POST /read", Document, "sys", responses=files_of(*READ_TYPES))
async def read(
    call: TheCall,
    outlet: TheOutlet,
    form: Annotated[Upload, MULTIPART],
    model: ModelName = "",
    task: Annotated[str, Query(json_schema_extra={"enum": [*PUBLIC_TASKS]})] = "sys",
    format: Annotated[str, Query(json_schema_extra={"enum": [*FORMAT_NAMES]})] = "json",
    pictures: Annotated[bool, Query(description="Add each page's picture to the JSON.")] = False,
    stream: Annotated[bool, Query(description="Send a line of JSON for each page as soon as it is read.")] = False,
) -> Response:
    """Read a file as `ocrserve read` does."""
    format_, (name, content) = format_named(format), form.only_file()
    options = replace(form.options, pictures=pictures and format_.name == "json")
    if stream:
        if format_.name != "json":
            raise InputError(f"Only JSON comes as a stream. Leave out stream, or format={format_.name}.")
        return _stream_events(outlet, call, name, content, options)
    document = call.read(name, content, options)
    call.ticket.check()
    original = Original(partial(io.BytesIO, content), options, call.scheduler.limits)
    return delivered(format_, document, original, outlet, call.ticket.check)


def delivered(
    format_: Format, document: Document, original: Original, outlet: Outlet, check: Callable[[], None]
) -> Response:
    with blamed_on(document.source):
        pieces = format_.as_one_file(document, original)
        first, *second = islice(pieces, 1 if format_.per_page else 2)
        headers = warning_header(warning_line(document, first.warnings))
        if not second and not format_.per_page:
            return reply_of(first.content, format_.media_type, headers=headers)
        outlet.media_type = ARCHIVE_TYPE if format_.is_archive(document) else format_.media_type
        outlet.headers = headers
        for piece, _ in chain([first], second, pieces):
            check()
            outlet.write(piece)
    return Response()


def _reply(document: Document, content: object) -> Response:
    return json_reply(content, headers=warning_header(warning_line(document)))


def _stream_events(outlet: Outlet, call: Call, name: str, content: bytes, options: ReadOptions) -> Response:
    def opened(page_count: int) -> None:
        versions = {name: str(version) for name, version in call.model.versions_used.items()}
        about = {"source": name, "device": call.scheduler.engine.device, "models": versions}
        about["model_digests"] = call.model.digests_used
        outlet.write(event_line("start", **about, page_count=page_count, warnings=unknown_options(options)))

    def finished(page: Page) -> None:
        outlet.write(event_line("page", page=page, txt=page_txt(page)))

    outlet.media_type = EVENTS_TYPE
    outlet.last_words = lambda error: event_line("error", error=str(error))
    head = plain(replace(call.read(name, content, options, Progress(opened, finished)), pages=[]))
    outlet.write(event_line("end", time_profile=head["time_profile"], page_count=head["page_count"]))
    return Response()


def event_line(kind: str, **content: object) -> bytes:
    return json_bytes({"event": kind, **content}) + b"\n"
