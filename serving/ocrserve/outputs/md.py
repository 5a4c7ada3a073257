"""GitHub Markdown, without page headers and footers."""

import re
from collections.abc import Iterator

from ocrserve.document.tables import Table, contents
from ocrserve.document.tree import Document
from ocrserve.outputs.base import Format, Original, Rendered
from ocrserve.outputs.markup import Item, html_table, item_of, level_of, one_line

# An underscore inside a word, a lone ampersand and a dollar before a figure mean nothing, and stay easy to search for.
INLINE = re.compile(r"[\\`*\[\]|~]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|(?<=\S)\$(?![0-9])")
LINE_START = re.compile(r"^(?:(?=#|[-+](?:\s|$)|-[- ]*$)|[0-9]{1,9}(?=[.)](?:\s|$)))")
# Without it, a list is numbered anew when it is shown.
LIST_BREAK = "\n\n<!-- -->\n\n"


def markdown(document: Document) -> str:
    parts: list[str] = []
    before: Item | None = None
    for block in contents(document.pages):
        item = None
        if isinstance(block, Table):
            text = _table(block)
        elif block.type == "heading":
            text = "#" * level_of(block) + " " + _inline(block.text).replace("#", r"\#")
        elif block.type == "list_item":
            item = item_of(block)
            text = f"{'-' if item.number is None else item.number}{item.delimiter} {_line(item.text)}"
        else:
            text = _line(block.text)
        parts += [_between(before, item), text]
        before = item
    return "".join([*parts[1:], "\n"]) if parts else ""


def _between(before: Item | None, item: Item | None) -> str:
    if not before or not item or before.delimiter != item.delimiter:
        return "\n\n"
    return "\n" if before.number is None or item.number == before.number + 1 else LIST_BREAK


def _table(table: Table) -> str:
    if any(cell.row_span > 1 or cell.column_span > 1 for cell in table.cells):
        return html_table(table)
    # Markdown has exactly one header row.
    head, *body = (f"| {' | '.join(map(_inline, row))} |" for row in table.texts())
    return "\n".join([head, "|" + " --- |" * table.width, *body])


def _inline(text: str) -> str:
    return INLINE.sub(r"\\\g<0>", one_line(text)).replace("<", "&lt;").replace(">", "&gt;")


def _line(text: str) -> str:
    return LINE_START.sub(r"\g<0>\\", _inline(text), count=1)


def _render(document: Document, _: Original) -> Iterator[Rendered]:
    yield Rendered(markdown(document).encode())


FORMAT = Format("md", "md", "text/markdown", _render, separator=b"\n", task="structure")
