"""Where a table's header ends, and its cells, which may span columns and rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from ocrserve.structure.sheet import Token, around
from ocrserve.structure.tables import kinds
from ocrserve.structure.tables.columns import Columns
from ocrserve.structure.tables.phrases import Line, Phrase
from ocrserve.structure.tables.rows import HALF_STEP
from ocrserve.structure.tables.rules import Rules

MAX_LINES = 14
# The share of a table's width that a rule below its header covers.
FULL = 0.9


@dataclass(eq=False)
class Spot:
    """A cell, before it has its box."""

    rows: range
    columns: range
    tokens: list[Token] = field(default_factory=list)


def header_lines(lines: Sequence[Line], rules: Rules) -> int:
    area = around([line.area for line in lines])
    ruled = [
        at
        for at, (above, below) in enumerate(pairwise(lines[: MAX_LINES + 1]), 1)
        if rules.share_across(above.middle, below.middle, area.left, area.right) > FULL
        and any(line.phrases[1:] for line in lines[:at])
    ]
    data = [at for at, line in enumerate(lines) if line.holds_data]
    if not data or data[0] > MAX_LINES:
        return _of_text(lines, ruled)
    # Figures may name the columns, as ages do.
    if (
        ruled
        and ruled[0] > data[0]
        and data[1:]
        and ruled[0] <= data[1]
        and (data[0] or not ruled[1:2] or ruled[1] > 3)
    ):
        named = data[0] and all(len(line.phrases) < len(lines[data[0]].phrases) - 1 for line in lines[: data[0]])
        if named or ruled[1:2] != [ruled[0] + 1]:
            return ruled[0]
    if before := [at for at in ruled if at <= data[0]]:
        return _of_text(lines, before)
    end = data[0]
    while end and _starts_body(lines, end - 1, data):
        end -= 1
    return end


def _of_text(lines: Sequence[Line], ruled: Sequence[int]) -> int:
    """The header goes on below a rule if it spans columns above it."""
    most = sorted(len(line.phrases) for line in lines)[-1]
    for start, end in pairwise([0, *ruled]):
        above = [phrase for line in lines[start:end] for phrase in line.phrases]
        below = lines[end : next((at for at in ruled if at > end), end + 1)]
        widest = max(len(line.phrases) for line in lines[start:end])
        if end == ruled[-1] or widest >= most - 1 or max(len(line.phrases) for line in below) <= widest:
            spanning = any(
                sum(p.shared(q.left, q.right) > 0 for q in line.phrases) > 1 for p in above for line in below
            )
            if end == ruled[-1] or not spanning or widest == most:
                return end
    steps = [below.middle - above.middle for above, below in pairwise(lines[:5])]
    return next((at for at, step in enumerate(steps[:3], 1) if step > 1.2 * min(steps)), 1) if steps else 0


def _starts_body(lines: Sequence[Line], at: int, data: Sequence[int]) -> bool:
    """A section's title and the start of a wrapped row name no column of figures."""
    line, rows = lines[at], [lines[place].phrases for place in data[:6]]
    figures = min(
        p.left for row in rows for p in row[1:] if (p.figure and not kinds.DATE.fullmatch(p.text)) or p is row[-1]
    )
    if kinds.DATE.fullmatch(line.phrases[0].text) and line.area.left < rows[0][0].right:
        return True
    # A wrapped cell of the first row may be centred on it.
    above, below = line.middle - lines[at - 1].middle, lines[at + 1].middle - line.middle
    if at and at + 1 == data[0] and below < min(HALF_STEP * (line.area.bottom - line.area.top), above / 2):
        return True
    if line.phrases[-1].centre > figures - (line.area.bottom - line.area.top) and line.area.left > rows[0][0].right:
        return False
    if not at or line.phrases[2:] or (line.phrases[1:] and line.area.right > figures):
        return not line.phrases[1:]
    return not kinds.runs_on(line.phrases[0].text) and above > 0.85 * below


def header_cells(head: Sequence[Line], columns: Columns, rules: Rules, end: float) -> list[Spot]:
    """`end` is the middle of the body's first line."""
    spots: list[Spot] = []
    lowest: dict[int, Spot] = {}
    for number, line in enumerate(head):
        parts = [part for phrase in line.phrases for part in _parted(phrase, columns, head[number + 1 :], rules)]
        ranges = [columns.under(part) for part in parts]
        for at, part in enumerate(parts):
            free = range(
                ranges[at - 1].stop if at else 0, ranges[at + 1].start if parts[at + 1 :] else len(columns.each)
            )
            ranges[at] = _widened(part, ranges[at], free, parts, head[number + 1 :], columns, rules, end)
        for part, span in zip(parts, ranges, strict=True):
            above = list(dict.fromkeys(lowest[column] for column in span if column in lowest))
            if len(above) == 1 and _is_same_cell(above[0], part, span, rules):
                spot = above[0]
                spot.columns = range(min(spot.columns.start, span.start), max(spot.columns.stop, span.stop))
            elif beside := [spot for spot in above if spot.tokens[-1].middle > part.top]:
                spot = beside[0]
            else:
                row = max((spot.rows.stop for spot in above), default=0)
                spots.append(spot := Spot(range(row, row + 1), span))
            spot.tokens += part.tokens
            lowest.update(dict.fromkeys(spot.columns, spot))
    depth = max((spot.rows.stop for spot in spots), default=0)
    for spot in spots:
        if all(lowest[column] is spot for column in spot.columns):
            spot.rows = _down_to(depth, spot, spots, columns, rules, end)
    return spots


def _parted(phrase: Phrase, columns: Columns, below: Sequence[Line], rules: Rules) -> list[Phrase]:
    """The names of narrow columns may stand as close as words do."""
    span = columns.under(phrase)
    if len(span) == 1:
        return [phrase]
    tokens = sorted(phrase.tokens, key=lambda token: token.left)
    groups: dict[int, list[Token]] = {}
    for token in tokens:
        groups.setdefault(columns.at(token.centre), []).append(token)
    parts = [Phrase(group) for group in groups.values()]
    slack = 0.35 * tokens[0].height
    fitting = [
        len(columns.under(part)) == 1
        and min(abs(part.right - column.right), abs(part.left - column.left), abs(part.centre - column.centre)) < slack
        for part, column in zip(parts, (columns.each[at] for at in groups), strict=True)
    ]
    named_below = any(columns.under(other).start in span for line in below for other in line.phrases)
    if named_below and rules.share_across(phrase.middle, below[0].middle, phrase.left, phrase.right) > FULL:
        return [phrase]
    walled = any(columns.ruled[span.start : span.stop - 1])
    apart = all(fitting) or (not named_below and any(fitting))
    return parts if len(parts) == len(span) and apart and not walled else [phrase]


def _widened(
    phrase: Phrase,
    span: range,
    free: range,
    beside: Sequence[Phrase],
    below: Sequence[Line],
    columns: Columns,
    rules: Rules,
    end: float,
) -> range:
    """Return all columns that it names: those between its rules, over its underline, or around its centre."""
    start, stop = span.start, span.stop
    low, high = min(free.start, start), max(free.stop, stop)

    def is_open(border: int) -> bool:
        one, other = columns.each[border : border + 2]
        return not rules.down_between(one.centre, other.centre, phrase.middle)

    left, right = start, stop
    while left > low and is_open(left - 1):
        left -= 1
    while right < high and is_open(right - 1):
        right += 1
    if any(not is_open(border) for border in range(len(columns.ruled))) and all(columns.ruled[left : right - 1]):
        return range(left, right)
    named = {at for line in below for other in line.phrases for at in columns.under(other)}
    if not named.issuperset(span) and len(span) == 1:
        return span
    while left < start and left not in named:
        left += 1
    while right > stop and right - 1 not in named:
        right -= 1
    underlined = False
    following = [line.middle for line in below if any(columns.under(p).start in span for p in line.phrases)]
    for rule in rules.across:
        if phrase.middle < rule.at < min(following, default=end) and rule.start < phrase.centre < rule.end:
            under = [at for at, column in enumerate(columns.each) if rule.start < column.centre < rule.end]
            if under and sum(rule.start < other.centre < rule.end for other in beside) == 1:
                return range(min(max(under[0], left), start), max(min(under[-1] + 1, right), stop))
            underlined = len(under) > 1
            break
    if left == 0 and start > 0:
        left = 1
    choices = [range(a, b) for a in range(left, start + 1) for b in range(stop, right + 1)]
    height = phrase.bottom - phrase.top

    def miss(choice: range) -> float:
        return abs(columns.each[choice.start].left + columns.each[choice[-1]].right - 2 * phrase.centre) / 2 / height

    own = columns.each[start]
    if (
        len(span) == 1
        and not underlined
        and min(miss(span), abs(phrase.right - own.right) / height, abs(phrase.left - own.left) / height) < 0.4
    ):
        return span
    return min(choices, key=lambda choice: max(miss(choice), 0.8) - 0.01 * len(choice))


def _is_same_cell(spot: Spot, phrase: Phrase, span: range, rules: Rules) -> bool:
    last = spot.tokens[-1]
    if rules.share_across(last.middle, phrase.middle, phrase.left, phrase.right) > 0.5:
        return False
    return spot.columns == span


def _down_to(depth: int, spot: Spot, spots: Sequence[Spot], columns: Columns, rules: Rules, end: float) -> range:
    """A cell with nothing below it reaches the body, unless a rule sets off an empty one."""
    column, area = columns.each[spot.columns.start], around(spot.tokens)
    if spot.rows.stop == depth:
        return spot.rows
    top = min(token.middle for other in spots for token in other.tokens)
    if (
        not spot.rows.start
        and rules.share_across(top, area.top + 0.3 * spot.tokens[0].height, column.left, column.right) > FULL
    ):
        return range(depth - 1, depth)
    lowest = max(token.middle for other in spots for token in other.tokens)
    if rules.share_across(spot.tokens[-1].middle, lowest, column.left, column.right) > FULL:
        return spot.rows
    return range(spot.rows.start, depth)
