"""Parting a page beside its running text and its ruled tables, so that a table's lines hold nothing of a neighbour."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise

from ocrserve.structure.sheet import Area, around
from ocrserve.structure.tables import kinds
from ocrserve.structure.tables.phrases import Line, Phrase, lines_of
from ocrserve.structure.tables.rules import Rules

# A paragraph has so many full lines of so many words. A line is full with this share of the one above.
MIN_LINES, MIN_WORDS, FULL = 3, 4, 0.78
# A wrapped cell has seldom more lines.
CELL_LINES = 6
# In word heights: the narrowest table that its rules set off.
MIN_WIDTH = 7
CHINESE_STOP = re.compile("[\u3001\u3002\uff0c\uff1b]")

Region = list[Phrase]


def regions_of(phrases: Region, rules: Rules, size: float) -> Iterator[Region]:
    waiting = [phrases]
    while waiting:
        region = waiting.pop()
        cuts = chain(
            _beside_paragraphs(region, rules, size),
            _beside_rules(region, rules, size),
            _between_captions(region, rules, size),
        )
        if not (cut := next(cuts, None)):
            yield region
            continue
        (x, top, bottom), parts = cut, list[Region]([] for _ in range(4))
        for phrase in region:
            parts[0 if phrase.middle < top else 3 if phrase.middle > bottom else 1 + (phrase.centre > x)].append(phrase)
        if parts[1] and parts[2]:
            waiting += filter(None, parts)
        else:
            yield region


def _beside_rules(region: Region, rules: Rules, size: float) -> Iterator[tuple[float, float, float]]:
    """Yield the side, top and bottom of a table with rules above and below it, and text beside it."""
    long = [rule for rule in rules.across if rule.end - rule.start > MIN_WIDTH * size]
    for start, end in {(round(rule.start / size), round(rule.end / size)): rule[1:] for rule in long}.values():
        levels = [rule.at for rule in long if abs(rule.start - start) + abs(rule.end - end) < size]
        for x in start - 0.3 * size, end + 0.3 * size:
            stops = _crossings(x, region, rules, 0.3 * size)
            for above, below in pairwise([-math.inf, *stops, math.inf]):
                if len(own := [at for at in levels if above + size < at < below - size]) < 2:
                    continue
                band = [phrase for phrase in region if own[0] < phrase.middle < own[-1]]
                inside = [phrase for phrase in band if start < phrase.centre < end]
                beside = any(phrase.left > x if x > end else phrase.right < x for phrase in band)
                rows = [line for line in lines_of(inside) if line.phrases[1:]] if beside else []
                # Rules under figures alone, or beside dates, belong to a wider table.
                if sum(not row.phrases[0].figure for row in rows) > max(2, len(rows) / 2) and not _are_dates(
                    band, x, end
                ):
                    yield x, max(above + 0.4 * size, own[0] - 4 * size), min(below - 0.4 * size, own[-1] + 2 * size)


def _between_captions(region: Region, rules: Rules, size: float) -> Iterator[tuple[float, float, float]]:
    """Two tables side by side may have nothing else to part them."""
    captions = [p for p in region if kinds.CAPTION.match(p.text) and kinds.word_count(p.text) >= MIN_WORDS]
    for line in lines_of(captions):
        for caption in line.phrases[1:]:
            x = caption.left - 0.5 * size
            stops = _crossings(x, region, rules, 0.3 * size)
            top = max((at + 0.4 * size for at in stops if at < caption.top), default=-math.inf)
            yield x, top, min((at - 0.4 * size for at in stops if at > caption.top), default=math.inf)


def _are_dates(band: Region, x: float, end: float) -> bool:
    beside = [phrase for phrase in band if (phrase.left > x if x > end else phrase.right < x)]
    return sum(phrase.figure or bool(kinds.DATE.fullmatch(phrase.text)) for phrase in beside) > 0.75 * len(beside)


def _beside_paragraphs(region: Region, rules: Rules, size: float) -> Iterator[tuple[float, float, float]]:
    for paragraph in sorted(_paragraphs(region, size), key=len, reverse=True):
        area = around(paragraph)
        for x in area.left - 0.5 * size, area.right + 0.3 * size:
            if _is_apart(paragraph, x, region, rules, size):
                yield x, *_extent(x, area, region, rules, size)


def _paragraphs(phrases: Region, size: float) -> list[Region]:
    stacks: list[Region] = []
    unfinished: list[Region] = []
    for phrase in sorted((p for p in phrases if kinds.word_count(p.text) >= MIN_WORDS), key=lambda p: p.middle):
        unfinished = [stack for stack in unfinished if phrase.middle - stack[-1].middle < 1.9 * size]
        for stack in unfinished:
            last = stack[-1]
            if phrase.shared(last.left, last.right) > FULL * max(phrase.right - phrase.left, last.right - last.left):
                stack.append(phrase)
                break
        else:
            stacks.append([phrase])
            unfinished.append(stacks[-1])
    return [stack for stack in stacks if len(stack) >= MIN_LINES and _reads_on(stack)]


def _reads_on(stack: Region) -> bool:
    """A column of labels is a stack too."""
    following = [phrase.text for phrase in stack[1:]]
    return sum(kinds.runs_on(text) or bool(CHINESE_STOP.search(text)) for text in following) >= len(following) / 2


def _is_apart(paragraph: Region, x: float, region: Region, rules: Rules, size: float) -> bool:
    """Whether the text beyond x goes its own way. Beside a wrapped cell there is one line, or another cell."""
    area = around(paragraph)
    band = [phrase for phrase in region if area.top < phrase.middle < area.bottom]
    beside = lines_of(phrase for phrase in band if (phrase.right < x if x < area.left else phrase.left > x))
    if len(beside) < max(MIN_LINES, 0.5 * len(paragraph)) or any(phrase.left < x < phrase.right for phrase in band):
        return False
    starts = [phrase for phrase in band if abs(phrase.middle - paragraph[0].middle) < 0.2 * size]
    if len(paragraph) <= CELL_LINES and starts[2:] and not any(kinds.runs_on(p.text) or p.figure for p in starts):
        return False
    crossing = [rule.at for rule in rules.across if rule.start < x - size and rule.end > x + size]
    near = [at for at in crossing if area.top - 2 * size < at < area.bottom + 3 * size]
    # Labels in lower case have a figure beside each line.
    figures = [phrase.middle for line in beside for phrase in line.phrases if phrase.figure]
    paired = all(any(abs(level - line.middle) < 0.1 * size for level in figures) for line in paragraph)
    return len(near) < 2 and (not paired or len(paragraph) > CELL_LINES)


def _crossings(x: float, region: Region, rules: Rules, reach: float) -> list[float]:
    levels = [phrase.middle for phrase in region if phrase.left < x - reach and phrase.right > x + reach]
    return sorted(levels + [rule.at for rule in rules.across if rule.start < x - reach and rule.end > x + reach])


def _extent(x: float, area: Area, region: Region, rules: Rules, size: float) -> tuple[float, float]:
    """The gutter runs until something crosses it, or until the rows of a table lie on both its sides."""
    stops = _crossings(x, region, rules, size)
    top = max((at + 0.4 * size for at in stops if at < area.top), default=-math.inf)
    bottom = min((at - 0.4 * size for at in stops if at > area.bottom), default=math.inf)
    lines = lines_of(phrase for phrase in region if top < phrase.middle < bottom)
    for at, (above, below) in enumerate(pairwise(lines), 1):
        if below.middle - above.middle > 1.8 * size:
            blank = (above.middle + below.middle) / 2
            if blank < area.top and _straddle(lines[max(at - 5, 0) : at], x):
                top = blank
            if blank > area.bottom and _straddle(lines[at : at + 5], x):
                return top, blank
    return top, bottom


def _straddle(lines: Sequence[Line], x: float) -> bool:
    rows = [line for line in lines if line.area.left < x < line.area.right and line.phrases[2:]]
    return sum(all(kinds.word_count(phrase.text) <= MIN_WORDS for phrase in row.phrases) for row in rows) >= 3
