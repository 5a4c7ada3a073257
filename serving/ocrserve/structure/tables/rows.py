"""Which lines of a table's body make one row."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from ocrserve.structure.sheet import Token
from ocrserve.structure.tables import kinds
from ocrserve.structure.tables.columns import Columns
from ocrserve.structure.tables.phrases import Line, Phrase
from ocrserve.structure.tables.rules import Rules

# Rules that part a body so often are between all its rows, unless the figures show otherwise.
MIN_BANDS = 3
# In word heights: by how much rows must stand further apart than a cell's lines for that to tell.
CLEAR_STEP = 0.14
# The step past a blank line, and that to a line which stands between two others.
BLANK_STEP, HALF_STEP = 1.45, 0.68


@dataclass(eq=False)
class Parted:
    """A line, by its columns."""

    middle: float
    cells: dict[int, Phrase]
    reach: dict[int, int]
    """The column after the last that each cell lies over."""
    figures: set[int]
    """The columns of figures in which it has one."""


def rows_of(body: Sequence[Line], columns: Columns, rules: Rules, size: float) -> list[list[Parted]]:
    dated = {at for at, column in enumerate(columns.each) if column.holds_dates}
    numeric = {at for at, column in enumerate(columns.each) if at and column.holds_figures} - dated
    lines = [_parted(line, columns, numeric) for line in body]
    bands = [lines[:1]]
    for above, line in pairwise(lines):
        if is_ruled(above.middle, line.middle, columns, rules):
            bands.append([])
        bands[-1].append(line)
    judge = _Judge(lines, columns, dated, size)
    crowded = [_holds_several(band, size) for band in bands]
    ruled = len(bands) >= (2 if all(columns.ruled) else MIN_BANDS) and sum(crowded) <= len(bands) / 3
    ruled |= all(columns.ruled) and len(lines) <= 4 and not any(crowded)
    rows = []
    for band, several in zip(bands, crowded, strict=True):
        rows += [band] if ruled and not several else judge.rows(band)
    return rows


def is_ruled(top: float, bottom: float, columns: Columns, rules: Rules) -> bool:
    between = Rules([rule for rule in rules.across if top < rule.at < bottom], [])
    if not between.across:
        return False
    under = [between.share_across(top, bottom, column.left, column.right) > 0.8 for column in columns.each]
    return under[-1] or sum(under) > 1 if any(columns.ruled) else sum(under) > len(under) / 2


def _parted(line: Line, columns: Columns, numeric: set[int]) -> Parted:
    groups: dict[int, list[Token]] = {}
    reach: dict[int, int] = {}
    for phrase in line.phrases:
        span, tokens = columns.under(phrase), sorted(phrase.tokens, key=lambda token: token.left)
        places = [columns.at(token.centre) for token in tokens]
        # A long label may come as close to its figure as to its own words.
        if len(span) > 1 and (line.phrases[1:] or kinds.is_figure(tokens[-1].text)) and _parts_cleanly(tokens, columns):
            for token, place in zip(tokens, places, strict=True):
                groups.setdefault(place, []).append(token)
        else:
            groups.setdefault(span.start, []).extend(tokens)
            reach[span.start] = span.stop
    cells = {at: Phrase(tokens) for at, tokens in sorted(groups.items())}
    reach = {at: min(reach.get(at, at + 1), after) for at, after in pairwise([*cells, len(columns.each)])}
    return Parted(line.middle, cells, reach, {at for at in numeric & cells.keys() if cells[at].figure})


def _parts_cleanly(tokens: Sequence[Token], columns: Columns) -> bool:
    """Whether each part but the first starts or ends where its column does."""
    starts = [at for at in range(1, len(tokens)) if columns.at(tokens[at].centre) != columns.at(tokens[at - 1].centre)]
    return bool(starts) and all(
        min(abs(tokens[start].left - column.left), abs(tokens[stop - 1].right - column.right)) < 0.4 * tokens[0].height
        or (column.holds_figures and kinds.is_figure(tokens[start].text))
        for start, stop in pairwise([*starts, len(tokens)])
        for column in [columns.each[columns.at(tokens[start].centre)]]
    )


def _holds_several(band: Sequence[Parted], size: float) -> bool:
    """Whether it has two labels, each with its figures, or one after a blank line."""
    labelled = [line for line in band if line.figures and line.cells.keys() - line.figures]
    restarts = any(
        line.middle - above.middle > BLANK_STEP * size and 0 in line.cells and len(line.cells) > 1
        for above, line in pairwise(band)
        if len(band) > 3
    )
    return restarts or len(labelled) > 1 or sum(bool(line.figures) for line in band) > 3


def _usual_steps(steps: Sequence[tuple[float, bool]], size: float) -> tuple[float, float]:
    """Return that within a cell and that between two rows. Take each with whether it is surely between rows."""
    sure, others = sorted(step for step, known in steps if known), sorted(step for step, known in steps if not known)
    if sure:
        row = sure[len(sure) // 2]
        # Boxes on a scan wobble, and the rows show by how much.
        shorter = [step for step in others if step < min(row - CLEAR_STEP * size, sure[len(sure) // 20])]
        return statistics.median(shorter or [row]), row
    if len(others) < 2:
        return (others or [size])[0], (others or [size])[0]
    cut = max(range(1, len(others)), key=lambda at: (others[at] - others[at - 1]) * min(at, len(others) - at, 4))
    return statistics.median(others[:cut]), statistics.median(others[cut:])


def _with_first_dates(lines: Sequence[Parted], column: set[int]) -> set[Parted]:
    """Return the lines with a date, but for the second of each pair where a row has two: of booking and of value."""
    dated = {n for n in lines if any(not kinds.TIME.fullmatch(n.cells[at].text) for at in column & n.cells.keys())}
    rows = sum(bool(line.figures) for line in lines)
    pairs = [(a, b) for a, b in pairwise(lines) if {a, b} <= dated and bool(a.figures) != bool(b.figures)]
    seconds = [{other for one, other in pairs if bool(one.figures) == first} for first in (True, False)]
    second = max(seconds, key=len)
    return dated - second if len(second) > max(0.7 * rows, 1) else dated


class _Judge:
    """Weighs the signs that a line starts a row."""

    def __init__(self, lines: Sequence[Parted], columns: Columns, dated: set[int], size: float) -> None:
        self._columns, self._dated, self._size = columns, set(sorted(dated)[:1]), size
        self._numeric = any(line.figures for line in lines)
        steps = [(line.middle - above.middle, self._is_sure_start(above, line)) for above, line in pairwise(lines)]
        self._line_step, self._row_step = _usual_steps(
            [pair for pair in steps if pair[0] > HALF_STEP * size or pair[1]], size
        )
        starts = [
            cell.text for line in lines if line.figures or line.cells.keys() >= {0, 1} for cell in line.cells.values()
        ]
        worded = [text for text in starts if text[0].isalpha()]
        self._capitalised = sum(map(kinds.runs_on, worded)) <= len(worded) / 2
        # Otherwise figures stand on a row's first line, or in its middle.
        self._opening = _with_first_dates(lines, self._dated)
        early = [at for at, line in enumerate(lines) if line in self._opening and not line.figures]
        late = sum(bool(lines[at - 1].figures) for at in early if at)
        self._figures_last = late > 0.6 * max(len(early) - 1, 1)

    def rows(self, band: Sequence[Parted]) -> list[list[Parted]]:
        scores = [0.0, *(self._score(above, line) for above, line in pairwise(band))]
        starts = [at for at in range(1, len(band)) if scores[at] > 0]
        with_figures = [at for at, line in enumerate(band) if line.figures]
        for one, other in pairwise(with_figures):
            apart = band[one].figures & band[other].figures or band[other].middle - band[one].middle > 0.7 * self._size
            if apart and not any(scores[at] > 0 for at in range(one + 1, other + 1)):
                starts.append(max(range(one + 1, other + 1), key=scores.__getitem__))
        return [list(band[start:stop]) for start, stop in pairwise([0, *sorted(starts), len(band)])]

    def _is_sure_start(self, above: Parted, line: Parted) -> bool:
        if self._numeric:
            return bool(above.figures & line.figures)
        full = 0 in line.cells and len(line.cells) > max(len(self._columns.each) / 2, 1)
        return full and not any(kinds.runs_on(cell.text) for cell in line.cells.values())

    def _score(self, above: Parted, line: Parted) -> float:
        step = line.middle - above.middle
        if step < HALF_STEP * self._size:
            return -9
        score = self._by_step(step)
        if line in self._opening:
            score += 4
        elif self._dated & line.cells.keys():
            score -= 4
        elif line.figures:
            score += -1.5 if self._figures_last else 0.8
        elif 0 not in line.cells:
            score -= 0.5 if self._figures_last and above.figures else 2.5
        elif not self._numeric:
            score += 2 if self._is_sure_start(above, line) else 1 if len(line.cells) > 1 else -0.5
        if self._figures_last and above.figures:
            score += 3
        texts = [at for at in line.cells if at in above.cells and not line.cells[at].figure and at not in self._dated]
        if texts:
            score += min(self._by_text(above, line, at) for at in texts)
        elif line.figures and line.cells.keys() == line.figures and not above.figures:
            score -= 2
        return score

    def _by_step(self, step: float) -> float:
        if self._row_step - self._line_step > CLEAR_STEP * self._size:
            between = (step - (self._row_step + self._line_step) / 2) / (self._row_step - self._line_step)
            return 14 * max(min(between, 0.5), -0.5)
        return 3.5 if step > self._row_step + 0.35 * self._size else 0

    def _by_text(self, above: Parted, line: Parted, at: int) -> float:
        before, cell = above.cells[at], line.cells[at]
        if before.text.endswith(":"):
            return 2
        if (self._capitalised and kinds.runs_on(cell.text)) or before.text.endswith(
            (",", "-", "/", "&", " and", " of", " or")
        ):
            return -2.5
        if at and not line.figures:
            return 0
        if cell.left < before.left - 0.25 * self._size and abs(cell.centre - before.centre) > 0.25 * self._size:
            return 1.5
        room = self._columns.each[at].right - before.right
        if room > cell.tokens[0].right - cell.tokens[0].left + 0.3 * self._size:
            return 1
        hangs = cell.left > before.left + 0.2 * self._size
        return -1.5 if not line.figures and (hangs or cell.text[0] == "(") else -0.5
