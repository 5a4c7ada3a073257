"""Words into phrases, which no column's border parts, and those into lines across the page."""

import math
import re
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise
from typing import TypeVar

from ocrserve.structure.sheet import Area, Token, around, text_of
from ocrserve.structure.tables import kinds
from ocrserve.structure.tables.rules import Rules

# In word heights: the gap that ends a phrase, and how far the middles in one line differ.
GAP, LEVEL = 0.5, 0.36
# The narrowest gutter: in word heights, and in the table's own spaces.
NARROW_GAP, WIDE_SPACE = 0.38, 1.6
# In widths of a character, for type of fixed pitch, whose spaces are wide.
GAP_IN_LETTERS = 1.35
# How far a rule may lie within the box of a word, and a bullet from its text.
RULE_SLACK, BULLET_GAP = 0.3, 3
# With a space between its thousands, its error after it, or its share.
ONE_FIGURE = re.compile(r"\D{0,4}\d{1,3} \d{3}(?:[.,]\d+)?\D{0,4}|.*±.*|[^(]+ \(\d\d?(?:[.,]\d)?%?\)")


class Phrase:
    def __init__(self, tokens: Sequence[Token]) -> None:
        """Take them from the left."""
        self.left, self.top, self.right, self.bottom = around(tokens)
        # Right-to-left text keeps the order of its line.
        self.tokens = [token for _, line in groupby(tokens, lambda t: t.line) for token in sorted(line, key=_place)]
        self.text = text_of(self.tokens)
        self.centre, self.middle = (self.left + self.right) / 2, (self.top + self.bottom) / 2
        self.figure = kinds.is_figure(self.text)

    def shared(self, left: float, right: float) -> float:
        return min(self.right, right) - max(self.left, left)


@dataclass(eq=False)
class Line:
    phrases: list[Phrase]

    @cached_property
    def area(self) -> Area:
        return around(self.phrases)

    @cached_property
    def text(self) -> str:
        return " ".join(phrase.text for phrase in self.phrases)

    @cached_property
    def middle(self) -> float:
        return statistics.median(phrase.middle for phrase in self.phrases)

    @cached_property
    def holds_data(self) -> bool:
        """Whether it has figures that no header would have."""
        rest = self.phrases[1:]
        figures = [p.text for p in rest if p.figure and not kinds.YEAR.fullmatch(p.text)]
        return bool(figures) and (2 * len(figures) >= len(rest) or any(map(kinds.DECIMALS.search, figures)))

    @cached_property
    def is_caption(self) -> bool:
        return len(self.phrases) <= 2 and not self.holds_data and bool(kinds.CAPTION.match(self.phrases[0].text))


Item = TypeVar("Item", Token, Phrase)


def phrases_of(tokens: Iterable[Token], rules: Rules) -> list[Phrase]:
    """Leaders and turned text are left out, and find their cells by where they lie."""
    phrases: list[Phrase] = []
    for row in _level([token for token in tokens if token.level and not kinds.FILLER.fullmatch(token.text)]):
        row = _without_spaced_leaders(row)
        near = Rules([], [rule for rule in rules.down if row and rule.start < row[0].bottom and rule.end > row[0].top])
        gaps = [b.left - a.right for a, b in pairwise(row) if b.space and b.left - a.right < a.height]
        space = statistics.median_low(gaps or [math.inf])
        groups: list[list[Token]] = []
        for token in row:
            if groups and _goes_on(groups[-1], token, near, space):
                groups[-1].append(token)
            else:
                groups.append([token])
        phrases += map(Phrase, groups)
    return phrases


def lines_of(phrases: Iterable[Phrase]) -> list[Line]:
    return [Line(row) for row in _level(phrases)]


def parted_at_names(head: Sequence[Line], body: Sequence[Line]) -> tuple[list[Line], list[Line]]:
    """A column may stand almost as close to the next as words do, or quite so after a number. Its name shows where."""
    lines, phrases = [*head[-1:], *body], [phrase for line in body for phrase in line.phrases]
    spaces = [b.left - a.right for p in phrases for a, b in pairwise(p.tokens) if b.space or a.line != b.line]
    usual = statistics.median(spaces or [math.inf])
    for before, word in pairwise(token for line in head[-1:] for name in line.phrases for token in name.tokens):
        x, slack, wide = word.left, 0.2 * word.height, max(WIDE_SPACE * usual, NARROW_GAP * word.height)
        cuts = {p: _cut(p, x, slack) for p in phrases if p.left < x - 2 * slack and p.right > x}
        clean = [p for p, at in cuts.items() if at and not p.figure and _is_number_or_date(text_of(p.tokens[:at]))]
        # A day and its month are one, and months recur.
        months = [p.tokens[1].text for p in clean if kinds.DATE.fullmatch(p.text)]
        apart = sum(at > 0 and _are_apart(p.tokens[at - 1], p.tokens[at], wide) for p, at in cuts.items())
        starts = apart or any(abs(phrase.left - x) < slack for phrase in phrases)
        set_off = starts and x - before.right > wide and apart >= 0.8 * len(cuts)
        if set_off or len(clean) - len(months) + len(set(months)) >= max(3, 0.8 * len(cuts)):
            lines = [Line([part for p in line.phrases for part in _halves(p, _cut(p, x, slack))]) for line in lines]
    return [*head[:-1], *lines[: bool(head)]], lines[bool(head) :]


def _are_apart(one: Token, other: Token, gap: float) -> bool:
    """A currency sign may stand far from its figure."""
    return other.left - one.right > gap and any(map(str.isalnum, one.text))


def _cut(phrase: Phrase, x: float, slack: float) -> int:
    return next((at for at, token in enumerate(phrase.tokens) if abs(token.left - x) < slack), 0)


def _halves(phrase: Phrase, at: int) -> list[Phrase]:
    return [Phrase(phrase.tokens[:at]), Phrase(phrase.tokens[at:])] if at else [phrase]


def _is_number_or_date(text: str) -> bool:
    return text.removesuffix(".").isdigit() or bool(kinds.DATE.fullmatch(text))


def _level(items: Iterable[Item]) -> list[list[Item]]:
    rows: list[list[Item]] = []
    for item in sorted(items, key=lambda item: item.middle):
        anchor = rows[-1][len(rows[-1]) // 2] if rows else None
        if anchor and item.middle - anchor.middle < LEVEL * min(item.bottom - item.top, anchor.bottom - anchor.top):
            rows[-1].append(item)
        else:
            rows.append([item])
    return [sorted(row, key=lambda item: item.left) for row in rows]


def _without_spaced_leaders(row: list[Token]) -> list[Token]:
    runs = [(dots, list(run)) for dots, run in groupby(row, lambda token: not token.text.strip(".·"))]
    return [
        token
        for dots, run in runs
        if not (dots and run[2:] and run[-1].right - run[0].left < 1.5 * len(run) * run[0].height)
        for token in run
    ]


def _goes_on(group: list[Token], token: Token, rules: Rules, space: float) -> bool:
    """`space` is the usual one in their line."""
    last, height = group[-1], min(group[-1].height, token.height)
    gap, slack = token.left - last.right, RULE_SLACK * height
    if rules.down_between(max(last.right - slack, last.centre), min(token.left + slack, token.centre), token.middle):
        return False
    if len(group) == 1 and kinds.BULLET.fullmatch(last.text):
        return gap < BULLET_GAP * height and not kinds.BULLET.fullmatch(token.text)
    if len(group) == 1 and last.text in "$£€¥" and kinds.is_figure(token.text):
        return True
    if token.text in ("$", "£") and last.text[-1] in "0123456789)":
        return False
    # Justified text has wide spaces.
    if last.line == token.line and last.text[-1].isalpha() and token.text.islower() and gap < 1.2 * height:
        return True
    letter = (last.right - last.left + token.right - token.left) / (len(last.text) + len(token.text))
    if gap > max(GAP * height, min(GAP_IN_LETTERS * letter, 0.8 * height)):
        return False
    # Wide letters are not of fixed pitch if their spaces are narrow.
    if gap > max(GAP * height, WIDE_SPACE * space) and kinds.FIGURE.fullmatch(last.text):
        return False
    if kinds.NIL.fullmatch(last.text) and kinds.DOTTED_DATE.fullmatch(token.text):
        return True
    if kinds.FIGURE.fullmatch(token.text) and any(
        k.fullmatch(text_of(group)) for k in (kinds.FIGURE, kinds.YEAR, kinds.RANGE)
    ):
        spaced = gap < max(0.4 * height, 1.1 * letter if last.line == token.line else 0)
        return spaced and bool(ONE_FIGURE.fullmatch(f"{last.text} {token.text}"))
    return True


def _place(token: Token) -> int:
    return token.place
