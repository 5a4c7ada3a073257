"""What Markdown and HTML share."""

import html
import re
from typing import NamedTuple

from ocrserve.document.tables import Table
from ocrserve.document.tree import Block, Cell

# XML has no way to write these, not even as references.
NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# A dash before a figure may be its sign, and stays. Word's bullets are in the area for private use.
BULLET = re.compile(r"[•◦▪▫■□●○‣\u2043∙·►▸➢❖◆\uf0a7\uf0b7]\s*(?=\S)|[-*\u2013\u2014]\s+(?![\d$¢-¥₠-₿.,])")
NUMBER = re.compile(r"(0|[1-9][0-9]{0,8})([.)])\s+")


class Item(NamedTuple):
    """Of a list. A marker that the format cannot draw, such as (a), is still in its text."""

    text: str
    number: int | None = None
    delimiter: str = ""


def item_of(block: Block) -> Item:
    text = one_line(block.text)
    if numbered := NUMBER.match(text):
        return Item(text[numbered.end() :], int(numbered[1]), numbered[2])
    return Item(text[bullet.end() :] if (bullet := BULLET.match(text)) else text)


def level_of(block: Block) -> int:
    return min(max(block.level or 1, 1), 6)


def one_line(text: str) -> str:
    return NOT_XML.sub("\ufffd", " ".join(text.split()))


def escaped(text: str) -> str:
    return html.escape(NOT_XML.sub("\ufffd", text), quote=False)


def html_table(table: Table) -> str:
    """It has no empty line, which would end it in Markdown."""
    rows = [f"<tr>{''.join(map(_cell, row))}</tr>" for row in table.rows]
    head = table.header_rows
    # A browser cuts a span short at the end of the head.
    if head and all(cell.row + cell.row_span <= head for row in table.rows[:head] for cell in row):
        rows = ["<thead>", *rows[:head], "</thead>", "<tbody>", *rows[head:], "</tbody>"]
    return "\n".join(["<table>", *rows, "</table>"])


def _cell(cell: Cell) -> str:
    tag, spans = "th" if cell.header else "td", {"rowspan": cell.row_span, "colspan": cell.column_span}
    attributes = "".join(f' {name}="{span}"' for name, span in spans.items() if span > 1)
    return f"<{tag}{attributes}>{escaped(one_line(cell.text))}</{tag}>"
