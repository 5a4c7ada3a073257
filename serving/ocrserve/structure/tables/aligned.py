"""Where lines share their gutters, as those of a table without a grid do."""

from collections.abc import Sequence

from ocrserve.structure.sheet import around
from ocrserve.structure.tables import kinds
from ocrserve.structure.tables.columns import Columns, columns_of
from ocrserve.structure.tables.phrases import Line
from ocrserve.structure.tables.rules import Rules

# In word heights, from line to line: the longest step within a table, and within its header.
MAX_STEP, HEADER_STEP = 4.2, 2.1
# Lines of one phrase that may stand between two rows.
MAX_BETWEEN = 8
FULL = 0.8


def seeds_of(lines: Sequence[Line], size: float) -> list[range]:
    """Return the runs of lines that agree on their columns, the strongest first."""
    runs: list[list[int]] = []
    for at, line in enumerate(lines):
        if line.phrases[1:] and not line.is_caption:
            last = runs[-1][-1] if runs else None
            if last is None or not _follows(lines[last : at + 1], size):
                runs.append([])
            runs[-1].append(at)
    runs.sort(key=lambda run: -sum(len(lines[at].phrases) * (1 + lines[at].holds_data) for at in run))
    return [range(run[0], run[-1] + 1) for run in runs if run[1:] or lines[run[0]].holds_data]


def _follows(lines: Sequence[Line], size: float) -> bool:
    above, *between, line = lines
    if len(between) > 3 or line.middle - above.middle > (2.3 + 1.1 * len(between)) * size:
        return False
    if above.holds_data != line.holds_data or any(_crossings(other, above) or other.is_caption for other in between):
        return False
    matched = sum(any(p.shared(q.left, q.right) > 0 for q in above.phrases) for p in line.phrases)
    return matched >= 2 and not _crossings(line, above) and not _crossings(above, line)


def _crossings(line: Line, other: Line) -> int:
    return sum(sum(p.shared(q.left, q.right) > 0 for q in other.phrases) > 1 for p in line.phrases)


class Growth:
    """Adds the lines above and below a seed that belong to its table."""

    def __init__(self, lines: Sequence[Line], seed: range, rules: Rules, size: float) -> None:
        self._lines, self._rules, self._size = lines, rules, size
        self.start, self.stop = seed.start, seed.stop
        self._numeric = sum(line.holds_data for line in lines[seed.start : seed.stop]) > 0
        self._measure()

    def grown(self) -> range:
        self._grow_down()
        if self._numeric:
            self._measure()
            self._grow_up()
        self._measure()
        self._add_header()
        self._add_last_lines()
        return range(self.start, self.stop)

    def _measure(self) -> None:
        own = self._lines[self.start : self.stop]
        self._area = around([line.area for line in own])
        self._columns: Columns = columns_of([], own, Rules([], []), self._size)
        self._figures = [column.holds_figures for column in self._columns.each]

    def _step(self, at: int) -> float:
        """From the line before."""
        return (self._lines[at].middle - self._lines[at - 1].middle) / self._size

    def _is_ruled(self, at: int) -> bool:
        """Before the line."""
        top = self._lines[at - 1].middle if at else self._lines[0].middle - 2 * self._size
        bottom = self._lines[at].middle if at < len(self._lines) else top + 2 * self._size
        return self._rules.share_across(top, bottom, self._area.left, self._area.right) > FULL

    def _crossed(self, line: Line) -> int:
        return sum(len(self._columns.under(phrase)) > 1 for phrase in line.phrases)

    def _is_row(self, line: Line) -> bool:
        if not line.phrases[1:] or line.is_caption:
            return False
        each = self._columns.each
        inside = {
            at for p in line.phrases for at in self._columns.under(p) if p.shared(each[at].left, each[at].right) > 0
        }
        fits = len(inside) >= 2 and len(inside) >= len(line.phrases) / 2
        if not self._numeric:
            return (fits and not self._crossed(line) and not line.holds_data) or (
                fits and not self._crossed(line) and len(inside) == len(line.phrases)
            )
        among = [p.figure for p in line.phrases if (at := self._columns.at(p.centre)) and self._figures[at]]
        crossed = self._crossed(line)
        return (
            (fits or (bool(among) and line.holds_data and not crossed))
            and 2 * crossed < len(line.phrases) + 1
            and (
                (line.holds_data and any(among))
                or (not among and not crossed and not line.holds_data)
                or (
                    sum(among) >= len(among) / 2 > 0 and not all(kinds.YEAR.fullmatch(p.text) for p in line.phrases[1:])
                )
            )
        )

    def _may_stand_between(self, line: Line) -> bool:
        """A section's title, or a line of a wrapped cell."""
        if line.is_caption or line.phrases[1:]:
            return False
        width = self._area.right - self._area.left
        return not self._crossed(line) or line.area.right - line.area.left < 0.75 * width

    def _grow(self, places: range) -> int | None:
        """Return the last of these lines that is a row, with only rows and what may stand between them before it."""
        last, between, crossing = None, 0, 0
        for at in places:
            line, step = self._lines[at], self._step(at + (places.step < 0))
            if step > (MAX_STEP if self._numeric else 0.7 * MAX_STEP) or between > MAX_BETWEEN or crossing > 2:
                break
            if self._is_row(line):
                if line.holds_data or not self._numeric:
                    last, between, crossing = at, 0, 0
            elif self._may_stand_between(line):
                between, crossing = between + 1, crossing + self._crossed(line)
            elif (
                step < 1.5
                and line.phrases[1:]
                and not line.is_caption
                and not self._crossed(line)
                and places.step > 0
                and not self._names_columns(line)
            ):
                between += 1
            else:
                break
        return last

    def _names_columns(self, line: Line) -> bool:
        return sum(self._figures[self._columns.at(p.centre)] for p in line.phrases[1:]) >= max(
            sum(self._figures[1:]), 1
        )

    def _grow_down(self) -> None:
        while (last := self._grow(range(self.stop, len(self._lines)))) is not None:
            self.stop = last + 1
            self._measure()

    def _grow_up(self) -> None:
        if (first := self._grow(range(self.start - 1, -1, -1))) is not None:
            self.start = first

    def _add_header(self) -> None:
        first, named = self._columns.each[0], not self._numeric
        for at in range(self.start - 1, max(self.start - 16, -1), -1):
            line, step, ruled = self._lines[at], self._step(at + 1), self._is_ruled(at + 1)
            spans = [self._columns.under(phrase) for phrase in line.phrases]
            outside = line.area.left > self._area.right or line.area.right < self._area.left - 3 * self._size
            from_stub = spans[0].start == 0 and len(spans[0]) > 1
            if line.is_caption or outside or step > (HEADER_STEP + 0.6 * ruled if named else MAX_STEP):
                break
            if not named:
                if (
                    line.phrases[1:]
                    and not line.is_caption
                    and (
                        (self._numeric and any(self._figures[s[-1]] for s in spans))
                        or line.area.right > self._area.right - self._size
                    )
                ):
                    if from_stub and len(line.phrases) < 3:
                        break
                    self.start, named = at, True
                elif not (self._may_stand_between(line) or self._is_row(line)):
                    break
                continue
            if from_stub or (line.holds_data and self._numeric and len(line.phrases) > 2 and step > 1.5):
                break
            if line.phrases[1:]:
                if (ruled and not self._is_ruled(at) and step > 1.6) or (
                    step > 1.6 and spans[0].start == 0 and not ruled and self._crossed(line)
                ):
                    break
            elif line.area.left < first.right:
                # The stub's name may be wrapped, but a title stands further off.
                if (
                    ruled
                    or step > 1.15
                    or not (step < 0.8 or kinds.runs_on(self._lines[at + 1].phrases[0].text) or self._is_ruled(at))
                ):
                    break
            elif (ruled and not (self._is_ruled(at) and len(spans[0]) > 1 and self._is_centred(line))) or (
                step > 1.35 and not ruled and not (self._is_centred(line) or self._is_underlined(at))
            ):
                break
            self.start = at

    def _is_centred(self, line: Line) -> bool:
        """Over the columns after the first."""
        left = self._columns.each[min(1, len(self._columns.each) - 1)].left
        return abs(line.area.left + line.area.right - left - self._area.right) < 4 * self._size

    def _is_underlined(self, at: int) -> bool:
        line = self._lines[at]
        return self._rules.share_across(line.middle, self._lines[at + 1].middle, line.area.left, line.area.right) > FULL

    def _add_last_lines(self) -> None:
        """The last row may be wrapped."""
        for at in range(self.stop, min(self.stop + MAX_BETWEEN, len(self._lines))):
            line = self._lines[at]
            if self._is_ruled(at) or self._step(at) > 1.35 or line.is_caption or self._crossed(line):
                break
            in_stub = self._columns.at(line.phrases[0].centre) == 0
            closed = any(self._is_ruled(below) for below in range(at + 1, min(at + 4, len(self._lines) + 1)))
            if (
                in_stub
                and not line.phrases[1:]
                and not (closed or kinds.runs_on(line.phrases[0].text) or self._step(at) < 0.8)
            ):
                break
            self.stop = at + 1
