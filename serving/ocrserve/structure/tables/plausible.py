"""Telling a table from what else has columns: lists, contents, addresses, running text and charts."""

import re
import statistics
from collections.abc import Callable, Sequence
from itertools import pairwise

from ocrserve.structure.sheet import Area, Sheet, text_of
from ocrserve.structure.tables import kinds
from ocrserve.structure.tables.columns import Column
from ocrserve.structure.tables.grid import Grid
from ocrserve.structure.tables.picture import Picture
from ocrserve.structure.tables.rules import Rules

# The least share of its cells that a table fills.
MIN_FILL = 0.3
# The width of the drawings among its words, as a share of theirs.
MAX_DRAWN = 0.25
# Before its town, after its state, or a British or Canadian one.
POSTCODE = re.compile(
    r"^(?:[A-Z]{1,2}-)?\d{4,5} [A-ZÀ-Ý]|\b[A-Z]{2,3} \d{4,5}\b|\b[A-Z]{1,2}\d[A-Z\d]? \d[A-Z][A-Z\d]\b"
)
ADDRESS_LINES = 7
# What stands over the numbers of a table of contents.
PAGE = re.compile("(?i:pages?|seite|p[áa]gina|页码?)|[a-z].*|")
# Its first entry, taken for a header since leaders look like rules. A year has more digits.
FIRST_PAGE = re.compile(r"[. ]*\d{1,3}")


def is_table(grid: Grid, rules: Rules, size: float, *, boxed: bool) -> bool:
    columns, rows = grid.columns.each, grid.rows
    filled = [{at for line in row for at in line.cells} for row in rows]
    paired = sum(len(cells) > 1 for cells in filled)
    if len(columns) < 2 or not paired or len(rows) + grid.header_rows < 2:
        return False
    if sum(map(len, filled)) < MIN_FILL * len(rows) * len(columns) * (0.6 if boxed else 1):
        return False
    used = [column for column in columns if column.phrases]
    if any(_is_axis(column) for column in (used[0], used[-1])) and (not grid.header_rows or paired < 0.8 * len(rows)):
        return False
    texts = [token.text for spot in grid.spots for token in spot.tokens]
    if all(map(kinds.is_figure, texts)) and sum(map(len, filled)) < 0.85 * len(rows) * len(columns):
        return False
    ragged = sum(not _is_aligned(column, size) for column in used)
    names = sum(spot.rows.start < grid.header_rows and bool(spot.tokens) for spot in grid.spots)
    if boxed:
        return not _is_drawing(grid, rules, size) and paired + (names >= 2) >= 2 and paired >= len(rows) / 4
    if ragged > len(used) / 3 or paired < len(rows) / 3 or _is_drawing(grid, rules, size):
        return False
    area = grid.area
    ruled = sum(rule.end - rule.start > 0.8 * (area.right - area.left) for rule in rules.across) >= 2
    named = names >= max(2, len(used) - 1)
    if len(used) == 2 and _share(used[0], kinds.ENUMERATOR.fullmatch) > 0.7 and not (named and ruled):
        return False
    if any(column.holds_figures for column in used[1:]):
        title = text_of(grid.spots[len(columns) - 1].tokens)
        if _is_contents(used) and (not named or FIRST_PAGE.fullmatch(title) or (PAGE.fullmatch(title) and not ruled)):
            return False
        return paired >= 3 or (named and (len(used) >= 3 or paired >= 2))
    labels = any(
        _share(column, lambda text: text.endswith((":", "\uff1a")) or text.startswith(":")) > 0.5 for column in used
    )
    prose = all(_is_prose(column) for column in used)
    if labels or prose or (not ruled and _are_addresses(used, len(rows))):
        return False
    return paired >= 2 and named if ruled else len(used) >= 3 and paired + grid.header_rows >= 4


def is_in_picture(grid: Grid, sheet: Sheet, rules: Rules, picture: Picture) -> bool:
    """Whether its words label a chart or a photograph. Columns of figures stay a table, even under a stamp."""
    columns, size = grid.columns.each, sheet.size
    if any(column.holds_numbers and len(column.phrases) >= max(3, 0.4 * len(grid.rows)) for column in columns[1:]):
        return False
    phrases = [phrase for column in columns for phrase in column.phrases]
    near = rules.within(grid.area, size)
    # A legend has a sample of each line before its name.
    samples = [rule for rule in near.across if rule.end - rule.start < 5 * size]
    keyed = sum(any(abs(r.at - p.middle) < size / 3 and abs(r.end - p.left) < size for r in samples) for p in phrases)
    known = [Area(r.start, r.at, r.end, r.at) for r in near.across] + [
        Area(r.at, r.start, r.at, r.end) for r in near.down
    ]
    written = sum(token.right - token.left for spot in grid.spots for token in spot.tokens)
    return 2 * keyed > len(phrases) or picture.drawn(grid.area, [*known, *sheet.tokens]) > MAX_DRAWN * written


def _share(column: Column, test: Callable[[str], object]) -> float:
    return sum(bool(test(phrase.text)) for phrase in column.phrases) / len(column.phrases)


def _numbers(column: Column) -> list[float]:
    texts = [phrase.text.strip("$%€£ ").replace(",", "") for phrase in sorted(column.phrases, key=lambda p: p.middle)]
    return [float(text) for text in texts if text.isascii() and text.removeprefix("-").replace(".", "", 1).isdigit()]


def _is_axis(column: Column) -> bool:
    """Its numbers fall in even steps."""
    steps = [round(before - after, 6) for before, after in pairwise(_numbers(column))]
    usual = statistics.mode(steps) if steps else 0
    return (
        len(steps) >= 3
        and usual > 0
        and steps.count(usual) >= 0.7 * len(steps)
        and _numbers(column)[0] not in range(1900, 2100)
    )


def _is_contents(columns: Sequence[Column]) -> bool:
    pages = _numbers(columns[-1])
    # Several may follow each other.
    rising = sum(a > b for a, b in pairwise(pages)) <= len(pages) / 10 and all(page.is_integer() for page in pages)
    plain = _share(columns[-1], str.isdigit) > 0.7
    return plain and rising and len(columns) <= 3 and not columns[-2].holds_figures


def _is_aligned(column: Column, size: float) -> bool:
    if len(column.phrases) < 3:
        return True
    for edges in zip(*[(p.left, p.centre, p.right) for p in column.phrases], strict=True):
        usual = statistics.median_low(edges)
        if sum(abs(edge - usual) < 0.6 * size for edge in edges) >= 0.55 * len(edges):
            return True
    return False


def _are_addresses(columns: Sequence[Column], lines: int) -> bool:
    """Each has one postcode, where a table's column would have one in every row. Labelled values may stand beside."""
    addresses = sum(sum(bool(POSTCODE.search(p.text)) for p in column.phrases) == 1 for column in columns)
    labelled = sum(_share(column, kinds.LABELLED.search) > 0.5 for column in columns)
    return lines <= ADDRESS_LINES and addresses > 0 and addresses + labelled >= 2


def _is_prose(column: Column) -> bool:
    return _share(column, kinds.runs_on) > 0.4 and _share(column, lambda text: kinds.word_count(text) >= 3) > 0.6


def _is_drawing(grid: Grid, rules: Rules, size: float) -> bool:
    """A chart's bars and a diagram's boxes have edges that are no column's."""
    area = grid.area
    inner = [r for r in rules.down if area.left + size < r.at < area.right - size and r.end - r.start > size]
    walls = [x for x, ruled in zip(grid.columns.borders, grid.columns.ruled, strict=True) if ruled]
    stray = {round(r.at / size * 2) for r in inner if all(abs(r.at - x) > size for x in [*walls, *grid.xs])}
    return len(stray) > max(2, len(walls))
