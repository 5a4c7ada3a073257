"""A document as the bytes of each output format, and back from JSON."""

import base64
import io
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np

from ocrserve.document.tree import Document, Page, Rendered, corners, score
from ocrserve.errors import InputError, OcrServeError
from ocrserve.inputs.isolation import run_isolated
from ocrserve.inputs.selection import PageOptions
from ocrserve.inputs.signatures import HEAD_BYTES, kind_of
from ocrserve.limits import Limits
from ocrserve.ocr.results import Line, Word, Words
from ocrserve.outputs.fields import fields_from_json, fields_json, fields_text
from ocrserve.outputs.hocr import hocr_parts

PAGE_BREAK = b"\f"
OVERLAY = "overlay"
NO_TEXT = "its lines were found but not read, so the PDF got no text. Use the task sys."


def render(name: str, document: Document, file: BinaryIO, options: PageOptions, limits: Limits) -> Rendered:
    """`file` is the seekable original. A document and its copy through JSON give the same bytes."""
    if name != "pdf":
        return Rendered(TEXT_FORMATS[name](document))
    pages = document.pages
    pdf = run_isolated(_to_pdf, file, pages, options, limits, limits=limits, pages=len(pages))
    unread = any(page.lines for page in pages) and not any(page.text for page in pages)
    return replace(pdf, warnings=(*pdf.warnings, NO_TEXT)) if unread else pdf


def to_txt(document: Document) -> bytes:
    return PAGE_BREAK.join(page_txt(page).encode() for page in document.pages)


def page_txt(page: Page) -> str:
    text = fields_text(page.fields) if page.fields else page.text
    return f"{text}\n" if text else ""


def to_hocr(document: Document) -> bytes:
    return _joined(part.encode() for part in hocr_parts(document))


def to_json(document: Document) -> bytes:
    """Return one line of UTF-8, with its line feed."""
    return _joined(_json_parts(document))


def from_json(content: bytes) -> Document:
    try:
        found = json.loads(content, object_hook=_unpacked)
        models = {name: int(version) for name, version in found["models"].items()}
        return Document(found["source"], found["device"], models, found["time_profile"], found["pages"])
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise OcrServeError(f"the answer is not a document ({error!r:.100}). Check that ocrserve gave it.") from None


def json_bytes(content: object) -> bytes:
    # A file name that is not UTF-8 holds lone surrogates, which this writes as JSON's own escapes.
    return json.dumps(content, ensure_ascii=False).encode(errors="backslashreplace")


def versions(models: Mapping[str, int]) -> dict[str, str]:
    return {name: str(version) for name, version in models.items()}


def times(document: Document) -> dict[str, float]:
    return {stage: round(seconds, 4) for stage, seconds in document.time_profile.items()}


TEXT_FORMATS: dict[str, Callable[[Document], bytes]] = {"txt": to_txt, "json": to_json, "hocr": to_hocr}
# `render` makes all but the overlay, which is a picture for each page. Those names are also their files' suffixes.
FORMATS = (*TEXT_FORMATS, "pdf", OVERLAY)


def _to_pdf(file: BinaryIO, pages: Sequence[Page], options: PageOptions, limits: Limits) -> Rendered:
    # Imported here, so that only a decoder process loads qpdf.
    from ocrserve.outputs.searchable.from_images import from_images
    from ocrserve.outputs.searchable.from_pdf import from_pdf

    if not (kind := kind_of(file.read(HEAD_BYTES))):
        raise InputError("a PDF can be made only of the file that was read. Give that itself, and not its base64.")
    file.seek(0)
    return from_pdf(file, pages, options) if kind == "PDF" else from_images(file, kind, pages, options, limits)


def _joined(parts: Iterable[bytes]) -> bytes:
    # bytes.join would hold all the parts beside the result.
    buffer = io.BytesIO()
    buffer.writelines(parts)
    return buffer.getvalue()


def _json_parts(document: Document) -> Iterator[bytes]:
    head = {
        "source": document.source,
        "device": document.device,
        "models": versions(document.models),
        "time_profile": times(document),
        "pages": [],
    }
    yield json_bytes(head).removesuffix(b"]}")
    for index, page in enumerate(document.pages):
        yield (b", " if index else b"") + json_bytes(page_json(page))
    yield b"]}\n"


def page_json(page: Page) -> dict[str, Any]:
    return {
        "page": page.number,
        "width": page.width,
        "height": page.height,
        "rotation": page.rotation,
        "text": page.text,
        "lines": [_line(line) for line in page.lines],
        **(fields_json(page.fields) if page.fields else {}),
        **({"picture": base64.b64encode(page.picture).decode()} if page.picture else {}),
    }


def _line(line: Line) -> dict[str, Any]:
    words = [{"text": word.text, "box": corners(word.box)} for word in line.words]
    return {"text": line.text, "score": score(line), "box": corners(line.box), "words": words}


def _unpacked(found: dict[str, Any]) -> Any:
    """Turn each line and page into its packed form as soon as it is parsed. Model names, too, come by as keys."""
    if isinstance(found.get("words"), list):
        words = Words(Word(word["text"], word["box"]) for word in found["words"])
        return Line(found["text"], found["score"], np.array(found["box"], np.float32), words)
    if isinstance(found.get("lines"), list):
        picture = base64.b64decode(found["picture"]) if "picture" in found else None
        fields = fields_from_json(found) if "entities" in found else None
        return Page(found["page"], found["width"], found["height"], found["lines"], picture, found["rotation"], fields)
    return found
