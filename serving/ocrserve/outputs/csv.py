"""The tables only, with an empty line between two."""

import re
from collections.abc import Iterator

from ocrserve.document.amounts import MINUS, readings
from ocrserve.document.tables import tables_of
from ocrserve.document.tree import Document
from ocrserve.outputs.base import NO_TABLES, Format, Original, Rendered
from ocrserve.outputs.markup import one_line

# The csv module would leave a semicolon unquoted, at which LibreOffice starts a cell, and so perhaps a formula.
NEEDS_QUOTES = re.compile('[",;]')


def _render(document: Document, _: Original) -> Iterator[Rendered]:
    tables = tables_of(document.pages)
    text = "\n".join("".join((",".join(map(_field, row)) or '""') + "\n" for row in t.texts()) for t in tables)
    # Excel takes a file for UTF-8 only by its byte order mark.
    yield Rendered(text.encode("ascii" if text.isascii() else "utf-8-sig"), () if tables else (NO_TABLES,))


def _field(text: str) -> str:
    text = one_line(text)
    if text.startswith(("=", "+", "-", "@")) and text.strip(f"{MINUS} ") and not readings(text):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if NEEDS_QUOTES.search(text) else text


FORMAT = Format("csv", "csv", "text/csv", _render, separator=b"\n", task="structure")
