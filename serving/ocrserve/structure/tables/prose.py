"""Parting a page beside its running text, so that a table's lines hold nothing of the next column."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from ocrserve.structure.sheet import Area, around
from ocrserve.structure.tables import kinds
from ocrserve.structure.tables.phrases import Phrase
from ocrserve.structure.tables.rules import Rules

# A paragraph has so many full lines of so many words. A line is full with this share of the one above.
MIN_LINES, MIN_WORDS, FULL = 3, 4, 0.78
CHINESE_STOP = re.compile("[\u3001\u3002\uff0c\uff1b]")


def regions_of(phrases: list[Phrase], rules: Rules, size: float) -> Iterator[list[Phrase]]:
    waiting = [(phrases, _paragraphs(phrases, size))]
    while waiting:
        region, paragraphs = waiting.pop()
        gutters = (
            (x, paragraph)
            for paragraph in sorted(paragraphs, key=len, reverse=True)
            for area in [around(paragraph)]
            for x in (area.left - 0.5 * size, area.right + 0.3 * size)
            if _is_apart(paragraph, x, region, rules, size)
        )
        if not (found := next(gutters, None)):
            yield region
            continue
        x, paragraph = found
        top, bottom = _extent(x, around(paragraph), region, paragraphs, rules, size)
        parts: list[list[Phrase]] = [[], [], [], []]
        for phrase in region:
            parts[0 if phrase.middle < top else 3 if phrase.middle > bottom else 1 + (phrase.centre > x)].append(phrase)
        for part in filter(None, parts):
            inside = set(part)
            waiting.append((part, [other for other in paragraphs if inside.issuperset(other)]))


def _paragraphs(phrases: Sequence[Phrase], size: float) -> list[list[Phrase]]:
    stacks: list[list[Phrase]] = []
    unfinished: list[list[Phrase]] = []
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


def _reads_on(stack: Sequence[Phrase]) -> bool:
    """A column of labels is a stack too."""
    following = [phrase.text for phrase in stack[1:]]
    return sum(kinds.runs_on(text) or bool(CHINESE_STOP.search(text)) for text in following) >= len(following) / 2


def _is_apart(paragraph: Sequence[Phrase], x: float, region: Sequence[Phrase], rules: Rules, size: float) -> bool:
    """Whether the text beyond x goes its own way. Beside a wrapped cell there is one line, or a few."""
    area = around(paragraph)
    beside = [p for p in region if area.top < p.middle < area.bottom and (p.right < x if x < area.left else p.left > x)]
    levels = sorted(phrase.middle for phrase in beside)
    if sum(b - a > 0.7 * size for a, b in pairwise(levels)) + 1 < max(MIN_LINES, 0.6 * len(paragraph)):
        return False
    if any(phrase.left < x < phrase.right and area.top < phrase.middle < area.bottom for phrase in region):
        return False
    crossing = [rule.at for rule in rules.across if rule.start < x - size and rule.end > x + size]
    near = [at for at in crossing if area.top - 2 * size < at < area.bottom + 3 * size]
    # Labels in lower case have a figure beside each line.
    paired = sum(any(p.figure and abs(p.middle - line.middle) < 0.2 * size for p in beside) for line in paragraph)
    return len(near) < 2 and (paired < len(paragraph) or (kinds.runs_on(paragraph[1].text) and len(paragraph) > 4))


def _extent(
    x: float, area: Area, region: Sequence[Phrase], paragraphs: Sequence[Sequence[Phrase]], rules: Rules, size: float
) -> tuple[float, float]:
    """The gutter runs until something crosses it, or until a blank band past the last paragraph along it."""
    crossing = [p.middle for p in region if p.left < x - size and p.right > x + size]
    crossing += [rule.at for rule in rules.across if rule.start < x - size and rule.end > x + size]
    top = max((at + 0.4 * size for at in crossing if at < area.top), default=-1e9)
    bottom = min((at - 0.4 * size for at in crossing if at > area.bottom), default=1e9)
    along = [
        a
        for a in map(around, paragraphs)
        if top < a.bottom and a.top < bottom and min(abs(a.left - x), abs(a.right - x)) < 3 * size
    ]
    first, last = min(a.top for a in [area, *along]), max(a.bottom for a in [area, *along])
    levels = sorted(phrase.middle for phrase in region)
    blanks = [(a + b) / 2 for a, b in pairwise(levels) if b - a > 2.2 * size]
    return max([top, *(at for at in blanks if at < first)]), min([bottom, *(at for at in blanks if at > last)])
