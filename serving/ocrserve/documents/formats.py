"""A document as the bytes of each output format."""

import base64
import json
from collections.abc import Callable, Mapping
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
        "models": versions(document.models),
        "time_profile": times(document),
        "pages": [_page(page) for page in document.pages],
    }
    return json_bytes(content) + b"\n"


def json_bytes(content: object) -> bytes:
    # A file name that is not UTF-8 holds lone surrogates, which this writes as JSON's own escapes.
    return json.dumps(content, ensure_ascii=False).encode(errors="backslashreplace")


def versions(models: Mapping[str, int]) -> dict[str, str]:
    return {name: str(version) for name, version in models.items()}


def times(document: Document) -> dict[str, float]:
    return {stage: round(seconds, 4) for stage, seconds in document.time_profile.items()}


FORMATS: dict[str, Callable[[Document], bytes]] = {"txt": to_txt, "json": to_json}


def _page(page: Page) -> dict[str, Any]:
    return {
        "page": page.number,
        "width": page.width,
        "height": page.height,
        "rotation": page.rotation,
        "text": page.text,
        "lines": [_line(line) for line in page.lines],
        **({"picture": base64.b64encode(page.picture).decode()} if page.picture else {}),
    }


def _line(line: Line) -> dict[str, Any]:
    words = [{"text": word.text, "box": corners(word.box)} for word in line.words]
    return {"text": line.text, "score": round(line.score, 4), "box": corners(line.box), "words": words}


def corners(box: Quad) -> list[list[int]]:
    return [[round(x), round(y)] for x, y in box.tolist()]
