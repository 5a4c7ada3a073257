"""The cells of a later part of a table, in the columns of its first."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from ocrserve.document.tree import Block, Page
from ocrserve.structure.continuing.leaf import Leaf, tokens_in
from ocrserve.structure.continuing.pattern import Move, Pattern
from ocrserve.structure.sheet import around
from ocrserve.structure.tables.grid import Grid
from ocrserve.structure.tables.header import Spot
from ocrserve.structure.tables.phrases import Line
from ocrserve.structure.tables.rows import Parted, rows_of
from ocrserve.structure.tables.rules import Rules


def recast(leaf: Leaf, head: Sequence[Line], body: Sequence[Line], pattern: Pattern, move: Move) -> Page:
    moved = [move.line(line) for line in body]
    columns = pattern.widened(moved)
    # The first page's rows go before, as a few lines alone do not show how far apart rows stand.
    judged = rows_of([*pattern.body, *moved], columns, Rules([], []), pattern.size)
    lines = [(line, line is row[0]) for row in judged for line in row][len(pattern.body) :]
    # A table that took in the letterhead has wrong columns, and so wrong rows.
    spoilt = {leaf.table_of(line) for line in leaf.lines[: leaf.lines.index([*head, *body][0])]}
    found = [None if leaf.table_of(line) in spoilt else _row(line, leaf) for line in body]
    rows: list[list[Parted]] = []
    for (line, starts), (above, own) in zip(lines, pairwise([None, *found]), strict=True):
        # Rows that were found with the page's rules stay.
        if not rows or (own != above if above and own else starts):
            rows.append([])
        rows[-1].append(line)

    spots = _header(head, leaf, pattern, move) if head else []
    depth = max((spot.rows.stop for spot in spots), default=0)
    for number, row in enumerate(rows, depth):
        for at in range(len(columns.each)):
            tokens = [token for line in row if at in line.cells for token in line.cells[at].tokens]
            spots.append(Spot(range(number, number + 1), range(at, at + 1), tokens))
    back, area = move.back, around([line.area for line in (*head, *body)])
    left, right = min(area.left, back.x(pattern.area.left)), max(area.right, back.x(pattern.area.right))
    top = (head[-1].middle + body[0].middle) / 2 if head else area.top
    ys = [area.top + (top - area.top) * at / depth for at in range(depth)]
    ys += [top, *(back.y((above[-1].middle + row[0].middle) / 2) for above, row in pairwise(rows)), area.bottom]
    grid = Grid(spots, depth, columns, rows, [left, *map(back.x, columns.borders), right], ys)
    # Leaders and turned words, which are in no line.
    tables, lined = {leaf.table_of(line) for line in body}, set(tokens_in(leaf.lines))
    grid.take(token for token, block in leaf.blocks.items() if block in tables and token not in lined)
    table = _as_found(grid, leaf) or grid.block(leaf.sheet)
    return leaf.with_table(replace(table, continues=True), {token.place for spot in spots for token in spot.tokens})


def with_column(table: Block, at: int) -> Block:
    """Put an empty column of no width before another, or after the last."""
    cells = []
    for cell in table.cells or []:
        start, stop = cell.column, cell.column + cell.column_span
        cells.append(replace(cell, column=start + (start >= at), column_span=cell.column_span + (start < at < stop)))
        if stop == at or start == at == 0:
            box = cell.box[[1, 1, 2, 2] if at else [0, 0, 3, 3]]
            cells.append(replace(cell, column=at, column_span=1, text="", score=1.0, box=box))
    rows = [line.split("\t") for line in table.text.split("\n")]
    text = "\n".join("\t".join([*row[:at], "", *row[at:]]) for row in rows)
    return replace(table, text=text, cells=sorted(cells, key=lambda cell: (cell.row, cell.column)))


def _row(line: Line, leaf: Leaf) -> tuple[Block, int] | None:
    """Return where it was found, unless it was taken for a header."""
    cells = [leaf.cells[token] for token in tokens_in([line]) if token in leaf.cells]
    table = leaf.table_of(line)
    return (table, max(cell.row for cell in cells)) if table and not cells[0].header else None


def _header(head: Sequence[Line], leaf: Leaf, pattern: Pattern, move: Move) -> list[Spot]:
    """Each word goes where the first page has it."""
    spots = {
        cell: Spot(range(cell.row, cell.row + cell.row_span), range(cell.column, cell.column + cell.column_span))
        for cell in pattern.header
    }
    for line in head:
        known = tokens_in([pattern.header_line(line, leaf) or pattern.head[0]])
        for token in tokens_in([line]):
            misses = [abs(other.centre - move.x(token.centre)) for other in known]
            cell = pattern.leaf.cells[known[misses.index(min(misses))]]
            spots[cell].tokens.append(token)
    return list(spots.values())


def _as_found(grid: Grid, leaf: Leaf) -> Block | None:
    """Return the table that was found if it has this grid, since it also has the spans that its rules show."""
    places = {token.place: spot for spot in grid.spots for token in spot.tokens}
    found = leaf.blocks[leaf.sheet.tokens[next(iter(places))]]
    tokens = leaf.tokens_of(found)
    if not found.cells or {token.place for token in tokens} != places.keys():
        return None
    size = max((cell.row + cell.row_span, cell.column + cell.column_span) for cell in found.cells)
    if size != (len(grid.ys) - 1, len(grid.xs) - 1):
        return None
    for token in tokens:
        cell, spot = leaf.cells[token], places[token.place]
        if cell.column != spot.columns.start or not cell.row <= spot.rows.start < cell.row + cell.row_span:
            return None
    if any(cell.header and cell.row >= grid.header_rows and cell.column_span > 1 for cell in found.cells):
        return None
    return replace(found, cells=[replace(cell, header=cell.row < grid.header_rows) for cell in found.cells])
