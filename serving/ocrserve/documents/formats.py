"""A document as the bytes of each output format."""

import json
from collections.abc import Callable
from typing import Any

from ocrserve.documents.document import Document, Page
from ocrserve.ocr.results import Line, Quad

PAGE_BREAK = b"\f"


def to_txt(document: Document) -> bytes:
    return PAGE_BREAK.join(f"{page.text}\n".encode() if page.text else b"" for page in document.pages)


def to_json(document: Document) -> bytes:
    """Return one line of UTF-8, with its line feed."""
    content = {
        "source": document.source,
        "device": document.device,
        "models": {name: str(version) for name, version in document.models.items()},
        "time_profile": {stage: round(seconds, 4) for stage, seconds in document.time_profile.items()},
        "pages": [_page(page) for page in document.pages],
    }
    # A file name that is not UTF-8 holds lone surrogates, which this writes as JSON's own escapes.
    return f"{json.dumps(content, ensure_ascii=False)}\n".encode(errors="backslashreplace")


FORMATS: dict[str, Callable[[Document], bytes]] = {"txt": to_txt, "json": to_json}


def _page(page: Page) -> dict[str, Any]:
    return {
        "page": page.number,
        "width": page.width,
        "height": page.height,
        "rotation": 0,
        "text": page.text,
        "lines": [_line(line) for line in page.lines],
    }


def _line(line: Line) -> dict[str, Any]:
    words = [{"text": word.text, "box": _box(word.box)} for word in line.words]
    return {"text": line.text, "score": round(line.score, 4), "box": _box(line.box), "words": words}


def _box(box: Quad) -> list[list[int]]:
    return [[round(x), round(y)] for x, y in box.tolist()]
