"""The blocks of a page, in reading order."""

from collections.abc import Sequence

import numpy as np

from ocrserve.document.joining import Joiner
from ocrserve.document.tree import Block
from ocrserve.ocr.network import Pixels
from ocrserve.structure.flow.columns import columns_of
from ocrserve.structure.flow.lettering import Lettering
from ocrserve.structure.flow.margins import ASIDE, split_margins
from ocrserve.structure.flow.paragraphs import Paragraph, paragraphs_of
from ocrserve.structure.flow.roles import mark_roles
from ocrserve.structure.flow.strips import rows_of, strips_of
from ocrserve.structure.sheet import Sheet, around
from ocrserve.structure.tables.finding import Table


def blocks_of(sheet: Sheet, tables: Sequence[Table], picture: Pixels) -> list[Block]:
    if not sheet.tokens:
        return []
    strips, body = strips_of(sheet, tables, picture)
    ends = _top_and_bottom(sheet)
    header, rest, footer = split_margins(strips, body, *ends)
    text = paragraphs_of(columns_of(rest, body.size), body)
    mark_roles(text, body, *ends)
    text.sort(key=lambda paragraph: paragraph.type == "footnote")
    above, below = (
        [Paragraph([row], -1, kind) for row in rows_of(part)]
        for kind, part in zip(ASIDE, (header, footer), strict=True)
    )
    joiner = Joiner([sheet.page.text])
    return [_block(paragraph, sheet, body, joiner) for paragraph in (*above, *text, *below)]


def _top_and_bottom(sheet: Sheet) -> tuple[float, float]:
    """Measured through the page's centre, as a skewed page's corners jut out."""
    size, down = np.array([sheet.page.width, sheet.page.height]), sheet.frame.axes[1]
    middle, reach = float(size @ down) / 2, float(size[np.abs(down).argmax()]) / 2
    return middle - reach, middle + reach


def _block(paragraph: Paragraph, sheet: Sheet, body: Lettering, joiner: Joiner) -> Block:
    if table := paragraph.rows[0].table:
        return table.block
    box = sheet.quad(around([token for row in paragraph.rows for token in row.tokens]))
    text = joiner.joined(row.text for row in paragraph.rows)
    if paragraph.type != "heading":
        return Block(paragraph.type, box, text)
    return Block(
        "heading", box, text, 1, size=round(paragraph.lettering.size, 1), bold=paragraph.lettering.is_bolder(body)
    )
