"""The tree as JSON, and back."""

import io
import json
from dataclasses import replace
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from ocrserve.document.tree import Document, Page
from ocrserve.errors import OcrServeError


def plain(node: object) -> Any:
    """Return a node, or a dataclass that holds some, in JSON's types."""
    return _adapter(type(node)).dump_python(node, by_alias=True)  # type: ignore[arg-type]


def json_bytes(content: object) -> bytes:
    # A file name that is not UTF-8 holds lone surrogates, which this writes as JSON's own escapes.
    return json.dumps(content, ensure_ascii=False, default=plain).encode(errors="backslashreplace")


def to_json(document: Document, end: bytes = b"") -> bytes:
    """Return one line of UTF-8. Pages are unpacked one at a time."""
    head, buffer = plain(replace(document, pages=[])), io.BytesIO()
    head["pages"] = head.pop("pages")
    buffer.write(json_bytes(head).removesuffix(b"]}"))
    buffer.writelines((b", " if index else b"") + json_bytes(page) for index, page in enumerate(document.pages))
    buffer.write(b"]}" + end)
    return buffer.getvalue()


def from_json(content: bytes) -> Document:
    try:
        document: Document = _adapter(Document).validate_python(json.loads(content))
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise OcrServeError(f"the answer is not a document ({error!r:.100}). Check that ocrserve gave it.") from None
    return document


def page_from_json(content: bytes) -> Page:
    page: Page = _adapter(Page).validate_python(json.loads(content))
    return page


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
