"""The app routes that open a file, or take a document back, and read nothing."""

import io
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Annotated

from fastapi import Query, UploadFile
from starlette.responses import Response

from ocrserve.document.codec import from_json
from ocrserve.document.tables import tables_of
from ocrserve.document.tree import Document
from ocrserve.document.warnings import unknown_options
from ocrserve.errors import InputError, OcrServeError, blamed_on
from ocrserve.frontends.app import replies
from ocrserve.frontends.app.forms import (
    MULTIPART,
    REMEDIES,
    DocumentAlone,
    DocumentUpload,
    Upload,
    UploadAndDocument,
    taken,
)
from ocrserve.frontends.app.reading import READ_TYPES, delivered, files_of
from ocrserve.frontends.app.routing import Routes, TheOutlet, TheServices, TheTicket
from ocrserve.frontends.http.door import json_reply
from ocrserve.inputs.decode import open_pages
from ocrserve.limits import Limits
from ocrserve.outputs import FORMAT_NAMES, format_named
from ocrserve.outputs.base import Format, Original
from ocrserve.tasks.finishing import finished

# Of all tables as one grid. 2,000 pages with 100 rows of 25 columns have so many.
MAX_CELLS = 5_000_000

routes = Routes()


@routes.add("POST /pages", replies.Pages, queued=True)
async def count_pages(services: TheServices, form: Annotated[Upload, MULTIPART]) -> Response:
    """Count a file's pages, and list those that the options select."""
    name, content = form.only_file()
    with blamed_on(name), open_pages(io.BytesIO(content), form.options, services.door.plane.limits) as pages:
        return json_reply(replies.Pages(page_count=pages[0].pages_in_file, pages=[page.number for page in pages]))


@routes.add("POST /export", Document, queued=True, responses=files_of(*READ_TYPES))
async def export(
    services: TheServices,
    outlet: TheOutlet,
    ticket: TheTicket,
    form: Annotated[DocumentUpload, MULTIPART],
    format: Annotated[str, Query(json_schema_extra={"enum": [*FORMAT_NAMES]})] = "json",
) -> Response:
    """Give the JSON of /read in any format, without reading the file again."""
    format_ = format_named(format)
    return delivered(format_, *_received(format_, form, services.door.plane.limits), outlet, ticket.check)


@routes.add("POST /tables", replies.Tables, queued=True)
async def tables(form: Annotated[DocumentAlone, MULTIPART]) -> Response:
    """Give a document's tables as csv and xlsx have them, joined over their pages."""
    document = _document(form.document)
    with blamed_on(document.source):
        return json_reply({"tables": [table.rows for table in tables_of(document.pages)]})


@routes.add("POST /searchable", queued=True, response_class=Response, responses=files_of("application/pdf"))
async def searchable(
    services: TheServices, outlet: TheOutlet, ticket: TheTicket, form: Annotated[UploadAndDocument, MULTIPART]
) -> Response:
    """Make the searchable PDF of a file that has been read, without reading it again."""
    format_ = format_named("pdf")
    return delivered(format_, *_received(format_, form, services.door.plane.limits), outlet, ticket.check)


def _received(format_: Format, form: DocumentUpload | UploadAndDocument, limits: Limits) -> tuple[Document, Original]:
    if format_.needs_file and not form.file:
        raise InputError(f"The format {format_.name} shows the pages, so send the file too: curl -F file=@scan.pdf")
    document, options = _document(form.document), form.options
    name, content = form.only_file() if form.file else (document.source, b"")
    original = Original(partial(io.BytesIO, content), options, limits)
    if form.file:
        with blamed_on(name):
            with open_pages(original.open(), options, limits) as pages:
                chosen = {page.number for page in pages}
            numbers = [page.number for page in document.pages]
            if not numbers or len(chosen.intersection(numbers)) != len(numbers):
                raise InputError(
                    "the document's pages are not this file's. Send the file and the pages that were read."
                )
    return replace(document, source=name, warnings=unknown_options(options)), original


def _document(upload: UploadFile) -> Document:
    try:
        if _is_sound(document := from_json(taken(upload))):
            return finished(document)
    except (OcrServeError, LookupError):
        pass
    raise InputError(REMEDIES["document"])


def _is_sound(document: Document) -> bool:
    """The formats trust what a reading gives: pairs of entities that exist, and cells that lie side by side."""
    for page in document.pages:
        ids = {id for pair in page.pairs or () for id in (pair.question, pair.answer)}
        if not ids <= set(range(len(page.entities or ()))):
            return False
    tables = [block.cells for page in document.pages for block in page.blocks or () if block.cells]
    cells = [cell for table in tables for cell in table]
    if any(min(c.row, c.column, c.row_span - 1, c.column_span - 1) < 0 for c in cells):
        return False
    rows = sum(max(c.row + c.row_span for c in table) for table in tables)
    if rows * max((c.column + c.column_span for c in cells), default=0) > MAX_CELLS:
        return False
    for table in tables:
        covered: set[tuple[int, int]] = set()
        for c in table:
            own = set(product(range(c.row, c.row + c.row_span), range(c.column, c.column + c.column_span)))
            if not covered.isdisjoint(own):
                return False
            covered |= own
    return True
