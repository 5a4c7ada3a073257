"""Where lines share their gutters, as those of a table without a grid do."""

import math
from collections.abc import Sequence

from ocrserve.structure.sheet import around
from ocrserve.structure.tables import kinds
from ocrserve.structure.tables.columns import columns_of
from ocrserve.structure.tables.phrases import Line, Phrase
from ocrserve.structure.tables.rules import Rules

# In word heights, from line to line: the longest step within a table, its header and a cell, and one past a blank.
MAX_STEP, HEADER_STEP, WRAP_STEP, BLANK_STEP = 4.2, 2.1, 1.35, 1.55
# Lines that may stand between two rows, and in a header.
MAX_BETWEEN, MAX_HEADER = 8, 12
# The share of a table's width that a rule across it covers.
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
    """Adds the lines above and below a seed that belong to its table. Lines are named by their places."""

    def __init__(self, lines: Sequence[Line], seed: range, rules: Rules, size: float) -> None:
        self._lines, self._rules, self._size = lines, rules, size
        self._start, self._stop = seed.start, seed.stop
        self._measure()

    def grown(self) -> range:
        while (last := self._last_row(range(self._stop, len(self._lines)))) is not None:
            self._stop = last + 1
            self._measure()
        while (first := self._last_row(range(self._start - 1, -1, -1))) is not None:
            self._start = first
            self._measure()
        if (names := self._line_of_names()) is not None:
            self._start = names
            while self._start > max(names - MAX_HEADER, 0) and self._tops_header(self._start - 1):
                self._start -= 1
        while self._stop < len(self._lines) and self._ends_last_row(self._stop):
            self._stop += 1
        return range(self._start, self._stop)

    def _measure(self) -> None:
        own = self._lines[self._start : self._stop]
        self._area = around([line.area for line in own])
        self._columns = columns_of([], own, Rules([], []), self._size)
        self._figures = {at for at, column in enumerate(self._columns.each) if at and column.holds_numbers}
        self._numeric = bool(self._figures)

    def _step(self, at: int) -> float:
        """From the line before."""
        return (self._lines[at].middle - self._lines[at - 1].middle) / self._size

    def _is_ruled(self, at: int) -> bool:
        """Before the line."""
        top = self._lines[at - 1].middle if at else -math.inf
        bottom = self._lines[at].middle if at < len(self._lines) else math.inf
        return self._rules.share_across(top, bottom, self._area.left, self._area.right) > FULL

    def _crossed(self, line: Line) -> int:
        return sum(len(self._columns.under(phrase)) > 1 for phrase in line.phrases)

    def _over_figures(self, line: Line) -> list[Phrase]:
        return [phrase for phrase in line.phrases if self._columns.at(phrase.centre) in self._figures]

    def _is_row(self, line: Line) -> bool:
        if not line.phrases[1:] or line.is_caption:
            return False
        each, crossed = self._columns.each, self._crossed(line)
        met = {at for p in line.phrases for at in self._columns.under(p) if p.shared(each[at].left, each[at].right) > 0}
        fits = len(met) >= max(2, len(line.phrases) / 2)
        if not self._numeric:
            return fits and not crossed
        placed = [p for p in line.phrases[1:] if self._columns.at(p.centre) in self._figures or p.figure]
        figures = [phrase for phrase in placed if phrase.figure and not kinds.YEAR.fullmatch(phrase.text)]
        aligned = any(at in self._figures for at in met) or ((fits or self._opens_column(line)) and not crossed)
        return aligned and crossed <= len(line.phrases) / 2 and 3 * len(figures) >= max(len(placed), 1)

    def _opens_column(self, line: Line) -> bool:
        """The first credit after many debits has only its description in a column that has shown so far."""
        text, figure = line.phrases[-2:]
        column = self._columns.each[min(self._figures) - 1]
        inside = column.right < figure.left < self._area.right and bool(kinds.DECIMALS.search(figure.text))
        return inside and abs(text.left - column.left) < 0.5 * self._size

    def _may_stand_between(self, at: int) -> bool:
        """A section's title, a line of a wrapped cell, or a row without figures."""
        line, width = self._lines[at], self._area.right - self._area.left
        if line.is_caption or self._opens_header(at):
            return False
        if line.phrases[1:]:
            return not self._crossed(line) and len(self._over_figures(line)) < max(len(self._figures) / 2, 1)
        return not self._crossed(line) or line.area.right - line.area.left < 0.75 * width

    def _opens_header(self, at: int) -> bool:
        """After a blank, it names all columns, or stands over the figures with a rule below the line after it."""
        line = self._lines[at]
        if not 0 < at < len(self._lines) - 2 or self._step(at) < BLANK_STEP or not self._numeric:
            return False
        if len(line.phrases) >= max(len(self._columns.each), 3) and not any(p.figure for p in line.phrases):
            return True
        ruled = self._is_ruled(at + 2) and not self._is_ruled(at + 1) and not self._is_ruled(at - 1)
        return ruled and bool(self._over_figures(line))

    def _repeats_names(self, at: int) -> bool:
        """The same header again starts another table, such as the next account's."""
        line = self._lines[at]
        if not (self._numeric and line.phrases[2:] and self._over_figures(line)) or any(map(str.isdigit, line.text)):
            return False
        named = len(line.phrases) >= len(self._columns.each) and not any(phrase.figure for phrase in line.phrases)
        return named and any(other.text == line.text for other in self._lines if other is not line)

    def _last_row(self, places: range) -> int | None:
        """Return the last of these lines that only rows, and what may stand between them, lead up to."""
        last, between, crossing = None, 0.0, 0
        for at in places:
            line, step = self._lines[at], self._step(at + (places.step < 0))
            if step > (MAX_STEP if self._numeric else 0.7 * MAX_STEP) or between > MAX_BETWEEN or crossing > 2:
                break
            if self._repeats_names(at):
                break
            if self._is_row(line):
                last, between, crossing = at, 0, 0
            elif self._may_stand_between(at):
                wraps = step < WRAP_STEP and not self._crossed(line) and kinds.runs_on(line.phrases[0].text)
                between, crossing = between + (0.3 if wraps else 1), crossing + self._crossed(line)
            elif places.step > 0 and step < BLANK_STEP and not self._crossed(line) and not line.is_caption:
                between += 1
            else:
                break
        return last

    def _line_of_names(self) -> int | None:
        """Return the header's last line. A title of a section, or the start of a wrapped cell, may follow it."""
        first = self._lines[self._start]
        ruled = [at for at in range(self._start + 1, self._stop) if self._is_ruled(at)]
        set_off = ruled[:1] == [self._start + 1] and len(ruled) < 3 and ruled[-1] < self._stop - 1
        if not self._numeric or not first.holds_data or set_off:
            return self._start
        for at in range(self._start - 1, max(self._start - MAX_BETWEEN, -1), -1):
            line = self._lines[at]
            if line.is_caption or self._step(at + 1) > MAX_STEP or self._is_letterhead(at):
                break
            last = line.phrases[-1]
            over_figures = self._columns.under(last)[-1] >= min(self._figures) and self._columns.at(last.left) > 0
            if over_figures and (line.phrases[1:] or len(self._figures) == 1 or self._is_ruled(at + 1)):
                return None if self._spreads_from_stub(line) and len(line.phrases) < 3 else at
            if not self._may_stand_between(at):
                break
        return None

    def _is_letterhead(self, at: int) -> bool:
        return self._step(at + 1) > BLANK_STEP and any(kinds.LABELLED.search(p.text) for p in self._lines[at].phrases)

    def _spreads_from_stub(self, line: Line) -> bool:
        span = self._columns.under(line.phrases[0])
        return span.start == 0 and len(span) > 1

    def _tops_header(self, at: int) -> bool:
        line, step, ruled = self._lines[at], self._step(at + 1), self._is_ruled(at + 1)
        outside = line.area.left > self._area.right or line.area.right < self._area.left - 3 * self._size
        if (
            line.is_caption
            or self._is_letterhead(at)
            or outside
            or self._spreads_from_stub(line)
            or step > HEADER_STEP + 0.6 * ruled
        ):
            return False
        in_stub = line.area.left < self._columns.each[0].right
        if line.phrases[1:]:
            foreign = line.holds_data or (not self._is_ruled(at) if ruled else in_stub and self._crossed(line) > 0)
            return step < BLANK_STEP or not foreign
        if in_stub:
            # The stub's name may be wrapped, but a title stands further off.
            wrapped = step < 0.8 or kinds.runs_on(self._lines[at + 1].phrases[0].text) or self._is_ruled(at)
            return (wrapped or self._starts_name(at)) and not ruled and step < 1.15
        if ruled:
            return self._is_ruled(at) and self._is_centred(line) and not self._lines[at - 1].is_caption
        below = self._rules.share_across(line.middle, self._lines[at + 1].middle, line.area.left, line.area.right)
        return step < WRAP_STEP or self._is_centred(line) or below > FULL

    def _starts_name(self, at: int) -> bool:
        """Whether it is in the type of the first name below, in a column with no room for both."""
        own, (name, *others) = self._lines[at].phrases[0], self._lines[at + 1].phrases
        if not others or not self._numeric or own.right > others[0].left or own.tokens[2:]:
            return False
        room = others[0].left - min(own.left, name.left) - self._size
        alike = abs(own.tokens[0].height / name.tokens[0].height - 1) < 0.08
        return alike and own.shared(name.left, name.right) > 0 and own.right - own.left + name.right - name.left > room

    def _is_centred(self, line: Line) -> bool:
        """Over the columns after the first."""
        left = self._columns.each[min(1, len(self._columns.each) - 1)].left
        return abs(line.area.left + line.area.right - left - self._area.right) < 4 * self._size

    def _is_total(self, line: Line) -> bool:
        """It may lack a label. A page's number has no decimals."""
        return self._over_figures(line) == line.phrases and all(
            p.figure and kinds.DECIMALS.search(p.text) for p in line.phrases
        )

    def _ends_last_row(self, at: int) -> bool:
        line = self._lines[at]
        if self._is_total(line) and self._step(at) < HEADER_STEP:
            return True
        if self._is_ruled(at) or self._step(at) > WRAP_STEP or line.is_caption or self._crossed(line):
            return False
        if line.phrases[1:] or self._columns.at(line.phrases[0].centre):
            return True
        closed = any(self._is_ruled(below) for below in range(at + 1, min(at + 4, len(self._lines) + 1)))
        return closed or kinds.runs_on(line.phrases[0].text) or self._step(at) < 0.8 or self._wraps_as_others(at)

    def _wraps_as_others(self, at: int) -> bool:
        """Whether it is indented, or the cell above had no room for its first word, and other rows wrap too."""
        above, own = self._lines[at - 1].phrases[0], self._lines[at].phrases[0]
        steps = [
            self._step(other) for other in range(self._start + 1, self._stop) if not self._lines[other].phrases[1:]
        ]
        full = above.right + own.tokens[0].right - own.left > self._columns.each[0].right - self._size
        hangs = own.left > self._columns.each[0].left + self._size and abs(own.left - above.left) < 3 * self._size
        wrapped = hangs or (full and abs(own.left - above.left) < self._size)
        return wrapped and any(abs(step - self._step(at)) < 0.1 for step in steps)
