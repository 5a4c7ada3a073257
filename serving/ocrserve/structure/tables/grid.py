"""From a table's lines to its cells."""

from bisect import bisect
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise, product

from ocrserve.document.tree import Block, Cell
from ocrserve.structure.sheet import Area, Sheet, Token, around, text_of
from ocrserve.structure.tables import kinds
from ocrserve.structure.tables.columns import Columns, columns_of
from ocrserve.structure.tables.header import Spot, header_cells, header_lines
from ocrserve.structure.tables.phrases import Line, parted_at_names
from ocrserve.structure.tables.rows import Parted, is_ruled, rows_of
from ocrserve.structure.tables.rules import Rules


@dataclass
class Grid:
    spots: list[Spot]
    """They fill it, row by row."""
    header_rows: int
    columns: Columns
    rows: list[list[Parted]]
    """Those of the body."""
    xs: list[float]
    ys: list[float]

    @property
    def area(self) -> Area:
        return Area(self.xs[0], self.ys[0], self.xs[-1], self.ys[-1])

    def take(self, tokens: Iterable[Token]) -> None:
        """Give each to the cell in which it starts."""
        places = {place: spot for spot in self.spots for place in product(spot.rows, spot.columns)}
        for token in tokens:
            x = token.left if token.level else token.centre
            own = places[bisect(self.ys[1:-1], token.middle), bisect(self.xs[1:-1], x)].tokens
            later = (at for at, other in enumerate(own) if other.line == token.line and other.place > token.place)
            own.insert(next(later, len(own)), token)

    def block(self, sheet: Sheet) -> Block:
        cells = []
        texts = [[""] * (len(self.xs) - 1) for _ in self.ys[1:]]
        for spot in self.spots:
            rows, columns = spot.rows, spot.columns
            box = sheet.quad(
                Area(self.xs[columns.start], self.ys[rows.start], self.xs[columns.stop], self.ys[rows.stop])
            )
            text = texts[rows.start][columns.start] = text_of(spot.tokens)
            score, header = min((token.score for token in spot.tokens), default=1.0), rows.start < self.header_rows
            cells.append(Cell(rows.start, columns.start, len(rows), len(columns), header, text, score, box))
        return Block("table", sheet.quad(self.area), "\n".join(map("\t".join, texts)), cells=cells, continues=False)


def grid_of(lines: Sequence[Line], rules: Rules, size: float, frame: Area | None = None) -> Grid:
    count = header_lines(lines, rules)
    head, body = parted_at_names(lines[:count], lines[count:])
    columns = columns_of(head, body, rules, size)
    spots = header_cells(head, columns, rules, body[0].middle)
    depth = max((spot.rows.stop for spot in spots), default=0)
    rows = rows_of(body, columns, rules, size)
    area = around([line.area for line in lines] + ([frame] if frame else []))
    ys = _levels(spots, depth, rows, area, rules)
    spots += _body_cells(rows, depth, columns, rules)
    xs = [area.left, *columns.borders, area.right]
    return Grid(_filled(spots, len(ys) - 1, len(xs) - 1), depth, columns, rows, xs, ys)


def _levels(
    head: Sequence[Spot], depth: int, rows: Sequence[Sequence[Parted]], area: Area, rules: Rules
) -> list[float]:
    """Return the top of each row, and the bottom of the last."""
    ends = [
        max((t.middle for s in head if s.rows.stop <= at + 1 for t in s.tokens), default=area.top)
        for at in range(depth)
    ]
    starts = [
        min((t.middle for s in head if s.rows.start >= at for t in s.tokens), default=ends[at]) for at in range(depth)
    ]
    ends, starts = ends + [row[-1].middle for row in rows], starts + [row[0].middle for row in rows]
    levels = [area.top]
    for end, start in zip(ends, starts[1:], strict=False):
        level = next((rule.at for rule in rules.across if end < rule.at < start), (end + start) / 2)
        levels.append(max(level, levels[-1]))
    return [*levels, area.bottom]


def _body_cells(rows: Sequence[Sequence[Parted]], first: int, columns: Columns, rules: Rules) -> list[Spot]:
    spots: list[Spot] = []
    above: dict[int, Spot] = {}
    grouped = _grouped(rows, columns, rules)
    for number, row in enumerate(rows, first):
        current = {}
        for span in _spans(row, columns, rules):
            tokens = [token for line in row for at in span if at in line.cells for token in line.cells[at].tokens]
            spot = above.get(span.start)
            if (
                spot
                and spot.columns == span
                and (
                    (span == range(1) and number - first in grouped)
                    or _is_open(spot, tokens, rows[number - first - 1], row, columns, rules)
                )
            ):
                spot.rows, spot.tokens = range(spot.rows.start, number + 1), spot.tokens + tokens
            else:
                spots.append(spot := Spot(range(number, number + 1), span, tokens))
            current[span.start] = spot
        above = current
    return [spot for spot in spots if spot.tokens]


def _labels_groups(columns: Columns) -> bool:
    """Whether the first column may name groups of the rows that the second names."""
    return len(columns.each) > 2 and not columns.each[0].holds_dates and not columns.each[1].holds_figures


def _grouped(rows: Sequence[Sequence[Parted]], columns: Columns, rules: Rules) -> set[int]:
    """Return the rows that share the first cell of the row above: rules part the groups, and each has one label."""
    starts = [
        at
        for at, (one, other) in enumerate(pairwise(rows), 1)
        if is_ruled(one[-1].middle, other[0].middle, columns, rules)
    ]
    shared: set[int] = set()
    for start, stop in pairwise([0, *starts, len(rows)]) if starts and _labels_groups(columns) else ():
        label = [line.cells[0].text for row in rows[start:stop] for line in row if 0 in line.cells]
        if (
            label
            and all(map(kinds.runs_on, label[1:]))
            and all(any(1 in n.cells for n in row) for row in rows[start:stop])
        ):
            shared.update(range(start + 1, stop))
    return shared


def _spans(row: Sequence[Parted], columns: Columns, rules: Rules) -> list[range]:
    """A cell spans the borders that its text crosses, and those whose rule leaves it out."""
    filled = {at for line in row for at in line.cells}
    crossed = {border for line in row for at, stop in line.reach.items() for border in range(at + 1, stop)} - filled
    middle = (row[0].middle + row[-1].middle) / 2
    gaps = {
        border
        for border, (one, other) in enumerate(pairwise(columns.each), 1)
        if columns.ruled[border - 1] and not rules.down_between(one.centre, other.centre, middle)
    }
    spans = []
    for start, stop in pairwise([at for at in range(len(columns.each) + 1) if at not in gaps]):
        inside = filled & set(range(start, stop))
        if len(inside) == 1 and not any(line.figures & inside for line in row):
            crossed |= set(range(start + 1, stop))
    for start, stop in pairwise([at for at in range(len(columns.each) + 1) if at not in crossed]):
        spans.append(range(start, stop))
    return spans


def _is_open(
    spot: Spot, tokens: Sequence[Token], above: Sequence[Parted], row: Sequence[Parted], columns: Columns, rules: Rules
) -> bool:
    """Whether the rule between two rows of a ruled grid leaves a cell out."""
    if not (all(columns.ruled) or (_labels_groups(columns) and spot.columns == range(1))):
        return False
    # A label in the middle of its cell may lie on the rule's level.
    top = max((line.middle for line in above if line.cells.keys() - spot.columns), default=above[-1].middle)
    bottom = min((line.middle for line in row if line.cells.keys() - spot.columns), default=row[0].middle)
    shares = [rules.share_across(top, bottom, column.left, column.right) for column in columns.each]
    both = spot.tokens and tokens and any(line.figures & set(spot.columns) for line in row)
    return max(shares) > 0.8 and shares[spot.columns.start] < 0.3 and not both


def _filled(spots: Sequence[Spot], rows: int, columns: int) -> list[Spot]:
    """Add the empty cells. Of two that claim a place, the first takes the other's words."""
    owners: dict[tuple[int, int], Spot] = {}
    for spot in spots:
        places = list(product(spot.rows, spot.columns))
        if rival := next((owners[place] for place in places if place in owners), None):
            rival.tokens += spot.tokens
        else:
            owners.update(dict.fromkeys(places, spot))
    everywhere = product(range(rows), range(columns))
    return list(dict.fromkeys(owners.get((r, c)) or Spot(range(r, r + 1), range(c, c + 1)) for r, c in everywhere))
