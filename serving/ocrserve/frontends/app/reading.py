"""The work of /read and /searchable, on a worker thread."""

import io
from collections.abc import Iterator
from dataclasses import replace

from starlette.responses import Response

from ocrserve.dataplane.inference import page_options
from ocrserve.dataplane.scheduler import Progress
from ocrserve.dataplane.tasks import Call
from ocrserve.document.tree import Document, Page
from ocrserve.errors import InputError, OcrServeError, blamed_on
from ocrserve.frontends.app import schemas
from ocrserve.frontends.app.forms import DOCUMENT_FIELD, Form
from ocrserve.frontends.http.door import reply_of
from ocrserve.frontends.http.streams import Outlet
from ocrserve.inputs.decode import open_pages
from ocrserve.inputs.selection import PageOptions
from ocrserve.limits import Limits
from ocrserve.outputs.formats import (
    FORMATS,
    OVERLAY,
    from_json,
    json_bytes,
    page_json,
    page_txt,
    render,
    times,
    to_txt,
    versions,
)
from ocrserve.outputs.overlay import overlays, write_overlays

SWITCH = {"true": True, "1": True, "on": True, "false": False, "0": False, "off": False}


def read(outlet: Outlet, call: Call, form: Form) -> Response:
    format_ = str(form.fields.get("format", "json")).lower()
    if format_ not in FORMATS:
        raise InputError(f"There is no format {format_!r:.40}. Choose from: {', '.join(FORMATS)}.")
    options = replace(page_options(form.fields), pictures=_switch(form, "pictures") and format_ == "json")
    name, content = form.only_file
    if _switch(form, "stream"):
        if format_ != "json":
            raise InputError(f"Only JSON comes as a stream. Leave out stream, or format={format_}.")
        return _stream_events(outlet, call, name, content, options)
    document = call.read(content, name, options)
    call.ticket.check()
    with blamed_on(name):
        if format_ == OVERLAY:
            return _stream_overlays(outlet, call, document, content, options)
        return _rendered(format_, document, content, options, call.reader.limits)


def searchable(form: Form, limits: Limits) -> Response:
    (name, content), options = form.only_file, page_options(form.fields)
    document = _uploaded_document(form)
    with blamed_on(name):
        with open_pages(io.BytesIO(content), options, limits) as pages:
            chosen = {page.number for page in pages}
        numbers = [page.number for page in document.pages]
        if not numbers or len(chosen.intersection(numbers)) != len(numbers):
            raise InputError("the document's pages are not this file's. Send the file and the pages that were read.")
        return _rendered("pdf", document, content, options, limits)


def _switch(form: Form, key: str) -> bool:
    if (value := str(form.fields.get(key, "false")).lower()) not in SWITCH:
        raise InputError(f"{key} is {value!r:.40}. Send true or false.")
    return SWITCH[value]


def _rendered(format_: str, document: Document, content: bytes, options: PageOptions, limits: Limits) -> Response:
    rendered = render(format_, document, io.BytesIO(content), options, limits)
    headers = {schemas.WARNING_HEADER: " ".join(rendered.warnings)} if rendered.warnings else {}
    return reply_of(rendered.content, schemas.MEDIA_TYPES[format_], headers=headers)


def _stream_events(outlet: Outlet, call: Call, name: str, content: bytes, options: PageOptions) -> Response:
    def opened(page_count: int) -> None:
        about = {"source": name, "device": call.reader.engine.device, "models": versions(call.model.versions_used)}
        outlet.write(_event("start", **about, page_count=page_count))

    def finished(page: Page) -> None:
        outlet.write(_event("page", page=page_json(page), txt=page_txt(page)))

    outlet.media_type = schemas.EVENTS_TYPE
    outlet.last_words = lambda error: _event("error", error=str(error))
    document = call.read(content, name, options, Progress(opened, finished))
    outlet.write(_event("end", time_profile=times(document)))
    return Response()


def _event(kind: str, **content: object) -> bytes:
    return json_bytes({"event": kind, **content}) + b"\n"


def _stream_overlays(outlet: Outlet, call: Call, document: Document, content: bytes, options: PageOptions) -> Response:
    def pictures() -> Iterator[bytes]:
        for picture in overlays(document.pages, io.BytesIO(content), options, call.reader.limits):
            call.ticket.check()
            yield picture

    outlet.media_type = schemas.MEDIA_TYPES[OVERLAY] if len(document.pages) == 1 else schemas.ARCHIVE_TYPE
    write_overlays(document.pages, pictures(), outlet.write)
    return Response()


def _uploaded_document(form: Form) -> Document:
    try:
        document = from_json(form.document or b"")
        # This meets what is of the wrong type.
        to_txt(document)
        if all(isinstance(page.number, int) and isinstance(page.text, str) for page in document.pages):
            return document
    except (OcrServeError, ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        pass
    raise InputError(
        f"The field {DOCUMENT_FIELD} must be a file with the JSON that /read gave: curl -F {DOCUMENT_FIELD}=@scan.json"
    )
