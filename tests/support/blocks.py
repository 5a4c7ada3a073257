"""Pages with known blocks."""

import numpy as np

from ocrserve.document.tree import Block, Cell, Page

ROW_HEIGHT, COLUMN_WIDTH = 40, 200


def box_at(x, y, width, height):
    return np.array([[x, y], [x + width, y], [x + width, y + height], [x, y + height]], np.float32)


def block(kind, text, level=None):
    return Block(kind, box_at(0, 0, 100, 20), text, level)


def table(rows, headers=1, continues=False, spans=None):
    """A row is a list of texts, or one text with bars between them. None lies under another cell's span."""
    cells = []
    for y, row in enumerate(rows):
        for x, text in enumerate(row.split("|") if isinstance(row, str) else row):
            down, across = (spans or {}).get((y, x), (1, 1))
            box = box_at(x * COLUMN_WIDTH, y * ROW_HEIGHT, across * COLUMN_WIDTH, down * ROW_HEIGHT)
            cells += [] if text is None else [Cell(y, x, down, across, y < headers, text, 1, box)]
    whole = box_at(0, 0, *np.max([cell.box[2] for cell in cells], axis=0))
    return Block("table", whole, " ".join(cell.text for cell in cells), cells=cells, continues=continues)


def pages_of(*pages):
    """Each is a block, or a list of blocks."""
    listed = [blocks if isinstance(blocks, list) else [blocks] for blocks in pages]
    return [Page(number, 1200, 1600, blocks=blocks) for number, blocks in enumerate(listed, 1)]
