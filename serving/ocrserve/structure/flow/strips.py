"""Runs of words with no gap that could be a gutter."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from ocrserve.document.joining import WIDE
from ocrserve.document.tree import Line
from ocrserve.ocr.geometry import sides
from ocrserve.ocr.network import Pixels
from ocrserve.structure.flow.lettering import Lettering, lettering_of, usual
from ocrserve.structure.flow.wording import AMOUNT, RIGHT_TO_LEFT, count_letters, count_words, is_label, is_marker
from ocrserve.structure.sheet import Sheet, Token, around, text_of
from ocrserve.structure.tables.finding import Table

# In ems. The detector's line may cross a gutter this narrow.
GAP = 0.9
# No space is this wide, even in a justified line, and few values stand this far from their labels.
TAB, FAR = 2.5, 12
# The ratio of sizes that is no error of measurement.
OTHER_SIZE = 1.35
# The words of a line of running text, and the lines of it that tell a page's body type.
PROSE_WORDS, PROSE_LINES = 6, 8
# Footnotes may take up more than half a page.
BODY_SHARE = 0.68
# The least size of a large first letter, as a multiple of the body's, and the most that a page has.
INITIAL, MAX_INITIALS = 2, 20
# Lines of tables that are measured where a page has little other text.
SAMPLE = 12


@dataclass(eq=False, slots=True)
class Strip:
    """A table, too, takes its place in the order as one. On a page read from the right, left and right are mirrored."""

    tokens: list[Token]
    text: str
    words: float
    left: float
    top: float
    right: float
    bottom: float
    lettering: Lettering
    level: bool = True
    table: Table | None = None
    tabbed: bool = False
    """Whether it is a row with a wide gap in it, as between a label and its value."""
    pictured: bool = False
    """Whether it was read from a picture on a typed page."""

    @property
    def size(self) -> float:
        return self.lettering.size

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def in_rows(self) -> bool:
        return self.level and not self.table


def strips_of(sheet: Sheet, tables: Sequence[Table], picture: Pixels) -> tuple[list[Strip], Lettering]:
    """Return them with the type of the page's body."""
    lines, taken = sheet.page.lines, {token for table in tables for token in table.tokens}
    typed = 2 * sum(len(line.text) for line in lines if line.origin == "pdf") > len(sheet.page.text)
    strips: list[Strip] = []
    for number, tokens in groupby((token for token in sheet.tokens if token not in taken), lambda token: token.line):
        lettering = lettering_of(lines[number], picture)
        pictured = typed and lines[number].origin == "ocr"
        strips += [_strip(run, lettering, pictured) for run in _runs(list(tokens), lettering.size)]
    body = _body(strips, [lines[number] for number in sorted({token.line for token in taken})], picture)
    strips = _with_initials(strips, body)
    strips += [Strip(table.tokens, "", 0, *table.area, body, table=table) for table in tables]
    if 2 * len(RIGHT_TO_LEFT.findall(sheet.page.text)) > len(sheet.page.text):
        for strip in strips:
            strip.left, strip.right = -strip.right, -strip.left
    return strips, body


def rows_of(strips: Iterable[Strip]) -> list[Strip]:
    """From the top, with those that stand side by side made one."""
    rows: list[list[Strip]] = []
    for strip in sorted(strips, key=lambda strip: strip.middle):
        first = rows[-1][0] if rows else None
        if first and first.in_rows and strip.in_rows and _are_level(first, strip):
            rows[-1].append(strip)
        else:
            rows.append([strip])
    return [_merged(part) if part[1:] else part[0] for row in rows for part in (_akin(row) if row[1:] else [row])]


def _are_level(first: Strip, strip: Strip) -> bool:
    small, large = sorted((first.size, strip.size))
    return strip.middle - first.middle < 0.6 * small + 0.25 * (large - small)


def _akin(row: list[Strip]) -> Iterator[list[Strip]]:
    """A logo or a title is no part of the small print beside it."""
    row.sort(key=lambda strip: strip.left)
    start = 0
    for at, (before, strip) in enumerate(pairwise(row), 1):
        small, large = sorted((before.size, strip.size))
        unlike = large > OTHER_SIZE * small or before.pictured != strip.pictured
        # A title at the left and a date at the right, not a label and its value.
        unlike |= (
            strip.left - before.right > FAR * large
            and before.lettering.is_bolder(strip.lettering)
            and not AMOUNT.search(strip.text)
            and not is_label(before.text)
        )
        apart = unlike and strip.left - before.right > GAP * small
        if apart and all(count_letters(s.text) > 2 for s in (before, strip)):
            yield row[start:at]
            start = at
    yield row[start:]


def _body(strips: Sequence[Strip], in_tables: Sequence[Line], picture: Pixels) -> Lettering:
    """The type that covers the most paper: small print has many letters, and so has a slide's footer."""
    judged = [strip for strip in strips if strip.words >= PROSE_WORDS]
    if len(judged) >= PROSE_LINES:
        return usual([strip.lettering for strip in judged], [strip.width * strip.size for strip in judged], BODY_SHARE)
    step = 1 + len(in_tables) // SAMPLE
    found = [(strip.lettering, strip.width) for strip in strips]
    found += [(lettering_of(line, picture), step * sides(line.box)[0]) for line in in_tables[::step]]
    # The largest may be a title.
    found = sorted(found)[:-1] or found
    return usual([lettering for lettering, _ in found], [lettering.size * width for lettering, width in found])


def _with_initials(strips: list[Strip], body: Lettering) -> list[Strip]:
    """A large first letter stands beside several lines, and belongs to the first."""
    initials = [s for s in strips if len(s.text) == 1 and s.text.isupper() and s.size > INITIAL * body.size]
    for initial in initials[:MAX_INITIALS]:
        beside = [
            s for s in strips if abs(s.left - initial.right) < body.size and initial.top < s.middle < initial.bottom
        ]
        if len(beside) > 1 and (first := min(beside, key=lambda strip: strip.top)).words > 1:
            first.tokens, first.text, first.left = (
                initial.tokens + first.tokens,
                initial.text + first.text,
                initial.left,
            )
            strips = [strip for strip in strips if strip is not initial]
    return strips


def _runs(tokens: list[Token], size: float) -> Iterator[list[Token]]:
    start = 0
    for at, (before, token) in enumerate(pairwise(tokens), 1):
        if token.level and (token.left - before.right > GAP * size or before.left - token.right > GAP * size):
            yield tokens[start:at]
            start = at
    yield tokens[start:]


def _strip(tokens: list[Token], lettering: Lettering, pictured: bool) -> Strip:
    left, top, right, bottom = around(tokens)
    if tokens[0].level:
        # The detector's boxes are loose, and by no fixed share.
        top, bottom = (top + bottom - lettering.size) / 2, (top + bottom + lettering.size) / 2
    text = text_of(tokens)
    return Strip(
        tokens, text, count_words(text), left, top, right, bottom, lettering, tokens[0].level, pictured=pictured
    )


def _merged(row: list[Strip]) -> Strip:
    text, main = row[0].text, max(row, key=lambda strip: len(strip.text))
    for before, strip in pairwise(row):
        last, first = before.tokens[-1], strip.tokens[0]
        if (first.line, first.place) == (last.line, last.place + 1):
            text += first.space
        elif strip.left - before.right > GAP * main.size or not (WIDE.match(text[-1]) and WIDE.match(strip.text)):
            text += " "
        text += strip.text
    tokens, right = [token for strip in row for token in strip.tokens], max(strip.right for strip in row)
    gaps = [b.left - a.right for a, b in pairwise(row) if not is_marker(a.text)]
    return replace(
        main,
        tokens=tokens,
        text=text,
        words=count_words(text),
        left=row[0].left,
        right=right,
        tabbed=max(gaps, default=0) > TAB * main.size,
    )
