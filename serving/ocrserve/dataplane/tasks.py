"""Each task, declared once: its tensors, and the function between them. Every door derives from this."""

import base64
import binascii
import io
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ocrserve.dataplane.admission import Ticket
from ocrserve.dataplane.scheduler import Progress, Reader
from ocrserve.dataplane.tensors import ANY, Array, TensorSpec
from ocrserve.document.tree import Document
from ocrserve.errors import InputError, blamed_on
from ocrserve.graphs.edits import TRAINED_HEIGHT
from ocrserve.inputs.decode import is_document, open_pages
from ocrserve.inputs.selection import PageOptions, SourcePage
from ocrserve.limits import Limits
from ocrserve.ocr.recognise.buckets import unpadded
from ocrserve.ocr.results import Line
from ocrserve.outputs.formats import to_json
from ocrserve.repository.folders import ModelFolder
from ocrserve.repository.loading.snapshot import Model

IMAGE = TensorSpec("image", "BYTES", (1,))
TEXTS = TensorSpec("texts", "BYTES", (ANY,))
SCORES = TensorSpec("scores", "FP32", (ANY,))
DOCUMENT = TensorSpec("document", "BYTES", (1,))
QUADS = (ANY, 4, 2)
URL = re.compile(rb"\s{0,9}[a-z][a-z0-9+.-]{1,19}://", re.IGNORECASE)

Values = Mapping[str, Any]


@dataclass(frozen=True)
class Call:
    """A request that has its place in the queue."""

    reader: Reader
    model: Model
    ticket: Ticket

    def read(self, content: bytes, source: str, options: PageOptions, progress: Progress | None = None) -> Document:
        self.ticket.items += 1
        file = io.BytesIO(_file_bytes(content, source))
        return self.reader.read(self.model, file, source, options, self.ticket, progress)

    def read_all(self, files: Sequence[tuple[str, bytes]], options: PageOptions) -> list[Document]:
        """The limit on pages is for all files together, and a file that does not open is found before any work."""
        limits, count = self.reader.limits, 0
        for name, content in files if len(files) > 1 else ():
            file = io.BytesIO(_file_bytes(content, name))
            with blamed_on(name), open_pages(file, options, limits) as pages:
                count += len(pages)
            if limits.max_pages and max(count, len(files)) > limits.max_pages:
                raise InputError(
                    f"The files have more than {limits.max_pages:,} pages together. Send fewer, or raise --max-pages."
                )
        return [self.read(content, name, options) for name, content in files]

    def lines(self, pages: Iterable[SourcePage]) -> list[Line]:
        results = self.reader.read_pages(self.model, pages, self.ticket)
        self.ticket.items += len(results)
        return [line for page, _ in results for line in page.lines]

    def lines_of_files(self, files: Iterable[tuple[str, bytes]], options: PageOptions) -> list[Line]:
        """Each file has the name that errors call it by, and one page."""
        with ExitStack() as opened:
            limits = self.reader.limits
            return self.lines(_only_page(opened, content, name, options, limits) for name, content in files)


@dataclass(frozen=True)
class Task:
    input: TensorSpec
    outputs: tuple[TensorSpec, ...]
    run: Callable[[Call, Array, PageOptions], Values]


def task_of(folder: ModelFolder) -> Task:
    match folder.task:
        case "det":
            return Task(IMAGE, (TensorSpec("polys", "FP32", QUADS), SCORES), _detect)
        case "rec":
            return Task(replace(IMAGE, shape=(ANY,)), (TEXTS, SCORES), _recognise_files)
        case "bucket":
            crops = TensorSpec("crops", "UINT8", (ANY, TRAINED_HEIGHT, folder.width or ANY, 3))
            return Task(crops, (TEXTS, SCORES), _recognise_crops)
        case "sys":
            boxes, pages = TensorSpec("boxes", "FP32", QUADS), TensorSpec("pages", "INT32", (ANY,))
            return Task(IMAGE, (boxes, TEXTS, SCORES, pages, DOCUMENT), _read)
        case "ser":
            return Task(IMAGE, (DOCUMENT,), _extract)


def _read(call: Call, files: Array, options: PageOptions) -> Values:
    document = call.read(files[0], IMAGE.name, options)
    lines = [line for page in document.pages for line in page.lines]
    return {
        "boxes": [line.box.round() for line in lines],
        "texts": [line.text.encode() for line in lines],
        "scores": [line.score for line in lines],
        "pages": [page.number for page in document.pages for _ in page.lines],
        "document": [to_json(document).rstrip()],
    }


def _extract(call: Call, files: Array, options: PageOptions) -> Values:
    return {"document": [to_json(call.read(files[0], IMAGE.name, options)).rstrip()]}


def _detect(call: Call, files: Array, options: PageOptions) -> Values:
    lines = call.lines_of_files([(IMAGE.name, files[0])], options)
    return {"polys": [line.box.round() for line in lines], "scores": [line.score for line in lines]}


def _recognise_files(call: Call, files: Array, options: PageOptions) -> Values:
    return _texts(call.lines_of_files(((f"{IMAGE.name}[{index}]", file) for index, file in enumerate(files)), options))


def _recognise_crops(call: Call, crops: Array, _: PageOptions) -> Values:
    return _texts(call.lines(SourcePage(1, crop.size // 3, partial(unpadded, crop)) for crop in crops))


def _texts(lines: list[Line]) -> Values:
    return {"texts": [line.text.encode() for line in lines], "scores": [line.score for line in lines]}


def _only_page(opened: ExitStack, element: bytes, label: str, options: PageOptions, limits: Limits) -> SourcePage:
    """For the tasks whose outputs cannot say which page a result is on."""
    file = io.BytesIO(_file_bytes(element, label))
    with blamed_on(label):
        pages = opened.enter_context(open_pages(file, options, limits))
        if len(pages) > 1:
            raise InputError(
                f"it has {len(pages)} pages, and this model reads one. Choose it with the parameter pages, or use sys."
            )
    return replace(pages[0], decode=blamed_on(label)(pages[0].decode))


def _file_bytes(element: bytes, label: str) -> bytes:
    """Undo base64, the only way that a file travels in JSON. The base64 of a file never passes for a file."""
    if URL.match(element):
        raise InputError(f"{label}: this is a URL, and the server fetches nothing. Send the file's content.")
    if not is_document(element):
        with suppress(binascii.Error):
            return base64.b64decode(element.translate(None, b" \t\r\n"), validate=True)
    return element
