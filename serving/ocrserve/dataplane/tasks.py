"""Each task, declared once: its tensors, and the function between them. Every door derives from this."""

import base64
import binascii
import io
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ocrserve.backends.edits import TRAINED_HEIGHT
from ocrserve.dataplane.reader import Reader
from ocrserve.dataplane.tensors import ANY, Array, TensorSpec
from ocrserve.documents.decode import is_document, open_pages
from ocrserve.documents.formats import to_json
from ocrserve.documents.selection import PageOptions, SourcePage
from ocrserve.errors import InputError, blamed_on
from ocrserve.limits import Limits
from ocrserve.ocr.buckets import unpadded
from ocrserve.ocr.network import Pixels
from ocrserve.repository.layout import ModelFolder
from ocrserve.repository.models import Model

IMAGE = TensorSpec("image", "BYTES", (1,))
TEXTS = TensorSpec("texts", "BYTES", (ANY,))
SCORES = TensorSpec("scores", "FP32", (ANY,))
QUADS = (ANY, 4, 2)

Values = Mapping[str, Any]


@dataclass(frozen=True)
class Task:
    input: TensorSpec
    outputs: tuple[TensorSpec, ...]
    run: Callable[[Reader, Model, Array, PageOptions], Values]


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
            return Task(IMAGE, (boxes, TEXTS, SCORES, pages, TensorSpec("document", "BYTES", (1,))), _read)


def _read(reader: Reader, model: Model, files: Array, options: PageOptions) -> Values:
    document = reader.read(model, io.BytesIO(_file_bytes(files[0])), IMAGE.name, options)
    lines = [line for page in document.pages for line in page.lines]
    return {
        "boxes": [line.box.round() for line in lines],
        "texts": [line.text.encode() for line in lines],
        "scores": [line.score for line in lines],
        "pages": [page.number for page in document.pages for _ in page.lines],
        "document": [to_json(document).rstrip()],
    }


def _detect(reader: Reader, model: Model, files: Array, options: PageOptions) -> Values:
    ((page, _),) = reader.read_pages(model, [_only_page(files[0], IMAGE.name, options, reader.limits)])
    return {"polys": [line.box.round() for line in page.lines], "scores": [line.score for line in page.lines]}


def _recognise_files(reader: Reader, model: Model, files: Array, options: PageOptions) -> Values:
    pages = (_only_page(file, f"{IMAGE.name}[{index}]", options, reader.limits) for index, file in enumerate(files))
    return _recognise(reader, model, pages)


def _recognise_crops(reader: Reader, model: Model, crops: Array, _: PageOptions) -> Values:
    return _recognise(reader, model, (SourcePage(1, crop.size // 3, partial(unpadded, crop)) for crop in crops))


def _recognise(reader: Reader, model: Model, pages: Iterable[SourcePage]) -> Values:
    lines = [line for page, _ in reader.read_pages(model, pages) for line in page.lines]
    return {"texts": [line.text.encode() for line in lines], "scores": [line.score for line in lines]}


def _only_page(element: bytes, label: str, options: PageOptions, limits: Limits) -> SourcePage:
    """For the tasks whose outputs cannot say which page a result is on."""
    content = _file_bytes(element)

    def decode() -> Pixels:
        with blamed_on(label), open_pages(io.BytesIO(content), options, limits) as pages:
            return pages[0].decode()

    with blamed_on(label), open_pages(io.BytesIO(content), options, limits) as pages:
        if len(pages) > 1:
            raise InputError(
                f"it has {len(pages)} pages, and this model reads one. Choose it with the parameter pages, or use sys."
            )
        return replace(pages[0], decode=decode)


def _file_bytes(element: bytes) -> bytes:
    """Undo base64, the only way that a file travels in JSON. No file's own signature is valid base64."""
    if not is_document(element):
        with suppress(binascii.Error):
            return base64.b64decode(element.translate(None, b" \t\r\n"), validate=True)
    return element
