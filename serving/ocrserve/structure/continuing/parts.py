"""Finding the part of a table that a page carries on, and giving it the columns of the part before."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile, pairwise, product, takewhile
from typing import NamedTuple

from ocrserve.document.tree import Block, Cell, Page
from ocrserve.structure.continuing.between import Surroundings, is_running, is_small_print, plain
from ocrserve.structure.continuing.leaf import Leaf
from ocrserve.structure.continuing.pattern import Move, Pattern
from ocrserve.structure.continuing.recasting import recast, with_column
from ocrserve.structure.tables.phrases import Line

# The lines by which a page is laid over the first.
SAMPLE = 14
# The least shares of a part's phrases that line up with the columns, and of its lines that fit them.
ALIGNED, FITTING = 0.6, 0.75
# In word heights: by how much a step to the next row may be longer than usual, and the longest step within a cell.
EXTRA_STEP, LINE_STEP = 1.5, 1.45
# The share of its page that a table reaches if it was cut off.
FULL = 0.75


@dataclass
class _Open:
    """A table that the next page may carry on."""

    pattern: Pattern
    letterheads: list[Surroundings]
    """Of its first page and its last."""
    parts: dict[int, int]
    """The place of each page, and of its block there."""
    leaf: Leaf
    last: Line
    below: list[Line]
    """What follows it on that page, and is neither a running foot nor a row."""


class _Part(NamedTuple):
    head: list[Line]
    body: list[Line]
    move: Move | None
    """How its page lies over the first, unless its columns have other widths."""


def with_continued_tables(pages: Sequence[Page]) -> list[Page]:
    done = list(pages)
    table: _Open | None = None
    for at, page in enumerate(pages):
        table = table if page.number == pages[at - 1].number + 1 else None
        may_go_on = at + 1 < len(pages) and any(block.cells for block in page.blocks or [])
        if not (page.blocks and page.text and (table or may_go_on)):
            table = None
            continue
        leaf, move = Leaf(page), None
        if table and (part := _part_of(table, leaf)):
            _join(done, at, table, leaf, part)
            leaf, move = Leaf(done[at]), part.move
        table = _left_open(leaf, at, table, move)
    return done


def _join(pages: list[Page], at: int, table: _Open, leaf: Leaf, part: _Part) -> None:
    if not part.move:
        found = leaf.table_of(part.body[0])
        blocks = [replace(block, continues=True) if block is found else block for block in leaf.page.blocks or []]
        pages[at] = replace(leaf.page, blocks=blocks)
    elif leaf.is_sure_of(part.head + part.body):
        added = table.pattern.add_columns([part.move.line(line) for line in part.body])
        for column, (number, place) in product(added, table.parts.items()):
            blocks = list(pages[number].blocks or [])
            blocks[place] = with_column(blocks[place], column)
            pages[number] = replace(pages[number], blocks=blocks)
        pages[at] = recast(leaf, part.head, part.body, table.pattern, part.move)


def _left_open(leaf: Leaf, at: int, before: _Open | None, move: Move | None) -> _Open | None:
    tables = [leaf.table_of(line) for line in leaf.lines]
    if not (block := next(filter(None, reversed(tables)), None)):
        return None
    own = [number for number, table in enumerate(tables) if table is block]
    above, last, below = leaf.lines[: own[0]], leaf.lines[own[-1]], leaf.lines[own[-1] + 1 :]
    letterheads = [Surroundings(leaf, [*above, *(line for line in below if is_running(line, leaf))])]
    parts = {at: (leaf.page.blocks or []).index(block)}
    if before and block.continues:
        letterheads, parts = before.letterheads[:1] + letterheads, before.parts | parts
    if before and block.continues and move:
        pattern = before.pattern
    else:
        pattern, move = Pattern(leaf, block), Move(1, 0, 0)
    if not pattern.body:
        return None
    rest = below[_reach([move.line(line) for line in (last, *below)], [None] * (len(below) + 1), pattern) - 1 :]
    rest = [n for n in rest if not is_running(n, leaf) and not is_small_print(n, leaf, pattern.size / move.scale)]
    return _Open(pattern, letterheads, parts, leaf, last, rest)


def _part_of(table: _Open, leaf: Leaf) -> _Part | None:
    pattern = table.pattern
    if table.below:
        foot = Surroundings(leaf, [line for line in leaf.lines if leaf.depth(line) > 0.5])
        if not all(foot.repeats(line, table.leaf) for line in table.below):
            return None

    def is_header(line: Line) -> bool:
        return bool(line.phrases[1:] and pattern.header_line(line, leaf))

    cut_off = table.leaf.depth(table.last) > FULL
    expected = cut_off and any(map(is_header, leaf.lines[:SAMPLE]))

    def is_letterhead(line: Line) -> bool:
        known = (each.repeats(line, leaf) or (expected and each.allows(line, leaf)) for each in table.letterheads)
        return not is_header(line) and (is_running(line, leaf) or any(known))

    lines = list(dropwhile(is_letterhead, leaf.lines))
    head = list(takewhile(lambda line: pattern.header_line(line, leaf), lines))
    body = list(takewhile(lambda line: leaf.table_of(line) or not is_running(line, leaf), lines[len(head) :]))
    if not body:
        return None
    move = pattern.move_for([line for line in (head + body)[:SAMPLE] if line.phrases[1:]] or body[:1], body[0], leaf)
    moved = [move.line(line) for line in body]
    count = _reach(moved, [leaf.table_of(line) for line in body], pattern)
    if _is_part(moved[:count], pattern, move, headed=bool(head), cut_off=cut_off):
        return _Part(head, body[:count], move)
    found = leaf.table_of(body[0])
    if head and found and _names(found.cells or []) == _names(pattern.header):
        return _Part(head, body, None)
    return None


def _reach(lines: Sequence[Line], tables: Sequence[Block | None], pattern: Pattern) -> int:
    """Count the lines that go on from the first: those of a table that was found, and those that fit the columns."""
    count = 1
    for at, (above, line) in enumerate(pairwise(lines), 1):
        step = line.middle - above.middle
        if not (tables[at] and tables[at] is tables[at - 1]):
            if step > pattern.step + EXTRA_STEP * pattern.size or line.is_caption or not pattern.fits(line):
                break
            # Text alone is a row's if it follows closely, or if a row follows it.
            close = count == at and step < LINE_STEP * pattern.size
            if not line.phrases[1:] and not ((close or line.phrases[0].figure) and any(pattern.aligned([line]))):
                continue
        count = at + 1
    return count


def _is_part(lines: Sequence[Line], pattern: Pattern, move: Move, *, headed: bool, cut_off: bool) -> bool:
    # The words for a balance brought forward may stand where dates do.
    brought_forward = cut_off and lines[0].holds_data and any(map(pattern.fits, lines[1:2]))
    if lines[0].is_caption or not (headed or brought_forward or pattern.fits(lines[0])):
        return False
    rows = [line for line in lines if line.phrases[1:]]
    if rows and pattern.is_another_header(rows[0]):
        return False
    # A title that stands where a row's first cell does is that of another table.
    if not headed and not lines[0].phrases[1:] and pattern.place(lines[0].phrases[0]) == 0 and not cut_off:
        return False
    places = pattern.aligned(lines)
    fitting = sum(map(pattern.fits, lines))
    if sum(at is not None for at in places) < ALIGNED * len(places) or fitting < max(FITTING * len(lines) - 1, 1):
        return False
    columns = [pattern.columns[at] for at in set(places) if at is not None]
    if headed:
        return True
    if len(columns) < 2:
        # The end of a wrapped cell, which any line would pass for once its page is shifted.
        worded = not any(column.holds_figures for column in columns)
        return cut_off and worded and 0 not in places and abs(move.across) < pattern.size / 4
    if any(column.holds_figures for column in pattern.columns[1:]):
        return any(phrase.figure for line in lines for phrase in line.phrases)
    return cut_off


def _names(cells: Sequence[Cell]) -> list[tuple[int, int, str]]:
    return [(cell.row, cell.column, plain(cell.text)) for cell in cells if cell.header]
