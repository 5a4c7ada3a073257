"""Page headers and footers. They are left out of the text, so whatever is in doubt, or holds an amount, is not one."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ocrserve.document.tree import Block, BlockType, Page
from ocrserve.structure.flow.lettering import SMALL, Lettering
from ocrserve.structure.flow.strips import PROSE_WORDS, Strip, rows_of
from ocrserve.structure.flow.wording import (
    AMOUNT,
    CAPTION,
    IMPRINT,
    LONG_NUMBER,
    NOTE_MARK,
    PAGE_NUMBER,
    SECTION,
    SENTENCE_END,
    count_letters,
    count_words,
)

# Shares of the page's height: the margin in which they are looked for, and its part that holds nothing else.
MARGIN, EDGE = 0.13, 0.075
# The share of the height by which a running head may move from page to page.
DRIFT = 0.02
# In ems of the body: the gap to the text, and the size of large print.
GAP, LARGE = 1.0, 1.25
MAX_ROWS, MAX_HEADER_WORDS = 3, 30
END_NUMBER = re.compile(r"^\d{1,5}(?= |$)|(?<= )\d{1,5}$")
ASIDE: tuple[BlockType, BlockType] = "page_header", "page_footer"


def split_margins(strips: list[Strip], body: Lettering, top: float, bottom: float) -> tuple[list[Strip], ...]:
    """Return the header, the rest and the footer, by what this page alone shows."""
    header, footer = _at_edge(strips, body, top, bottom), _at_edge(strips, body, bottom, top)
    aside = {*header, *footer}
    rest = [strip for strip in strips if strip not in aside]
    if level := [strip for strip in rest if strip.level]:
        left, right = min(strip.left for strip in level), max(strip.right for strip in level)
        beside = {
            s for s in rest if (s.right < left or s.left > right) and s.size < 2 * body.size and not _matters(s.text)
        }
        return [*header, *(s for s in rest if s in beside)], [s for s in rest if s not in beside], footer
    return ([], strips, []) if aside else (header, rest, footer)


def _at_edge(strips: list[Strip], body: Lettering, edge: float, far_edge: float) -> list[Strip]:
    height, at_top = abs(far_edge - edge), edge < far_edge
    depths = {s: sorted((abs(s.top - edge), abs(s.bottom - edge))) for s in strips if s.level}
    inwards = sorted(depths, key=depths.__getitem__)
    found: list[Strip] = []
    start, reach = 0, 0.0
    for at, strip in enumerate(inwards[:-1], 1):
        reach = max(reach, depths[strip][1])
        if reach > MARGIN * height or strip.table:
            break
        if (gap := depths[inwards[at]][0] - reach) > GAP * body.size / 2:
            band = inwards[start:at]
            if _is_running(band, inwards[at:], body, gap / body.size, reach < EDGE * height, at_top):
                found += [strip for strip in band if strip.size < LARGE * body.size or PAGE_NUMBER.search(strip.text)]
                start = at
    return found


def _is_running(
    band: list[Strip], rest: list[Strip], body: Lettering, gap: float, outermost: bool, at_top: bool
) -> bool:
    rows = rows_of(band)
    if len(rows) > MAX_ROWS or any(_matters(row.text) or CAPTION.match(row.text) for row in rows):
        return False
    numbers = [strip for strip in band if PAGE_NUMBER.search(strip.text)]
    if len(numbers) == len(band) == 1 and band[0].words <= 5:
        return True
    small = all(row.size < SMALL * body.size for row in rows)
    if gap < GAP or (not at_top and _holds_a_note(rows)):
        return False
    if len(numbers) == 1 and (len(rows) == 1 or small):
        return True
    if not at_top and any(IMPRINT.search(row.text) for row in rows):
        return small or len(rows) == 1
    if any(SENTENCE_END.search(row.text) and row.words >= PROSE_WORDS for row in rows):
        return False
    if small:
        return outermost or len(rows) == 1
    # In the body's type, it may as well be the first line of a letter or of a form.
    plain = len(rows) == 1 and rows[0].size < body.size / SMALL and not rows[0].lettering.is_bolder(body)
    prose = sum(strip.words >= PROSE_WORDS for strip in rest) > max(len(rest) / 2, 8)
    return outermost and plain and prose and gap > 1.5 * GAP and not SECTION.match(rows[0].text)


def _holds_a_note(rows: list[Strip]) -> bool:
    """A footer may start with a number too, but has no full stop."""
    stopped = any(row.text.endswith(".") for row in rows)
    notes = (row.text for row in rows if NOTE_MARK.match(row.text) and count_letters(row.text) > 5)
    return any(stopped or not text[0].isdigit() for text in notes)


def _matters(text: str) -> bool:
    return bool(AMOUNT.search(text) or (LONG_NUMBER.search(text) and not IMPRINT.search(text)))


def with_running_heads(pages: Sequence[Page]) -> list[Page]:
    """Set aside what recurs at the same place at the top or the foot of the pages."""
    places: dict[tuple[BlockType, str], list[tuple[int, float, Block]]] = defaultdict(list)
    for number, page in enumerate(pages):
        for kind, depth, block in _outer_blocks(page):
            places[kind, _pattern(block, page.number)].append((number, depth, block))
    kinds: dict[Block, BlockType] = {}
    for (kind, _), found in places.items():
        usual = sorted(depth for _, depth, _ in found)[len(found) // 2]
        found = [place for place in found if abs(place[1] - usual) < DRIFT]
        numbers, first = sorted({number for number, _, _ in found}), found[0][2]
        # On every page, or on every other.
        copies = len({pages[number].text for number in numbers}) == 1
        if not copies and numbers[-1] - numbers[0] < 3 * len(numbers) and (len(numbers) > 2 or len(pages) < 6):
            # A title, or the number of the account, is wanted once.
            once = kind == "page_header" and (first.type == "heading" or _matters(first.text))
            kinds |= {block: kind for _, _, block in found[once:]}
    return [_with_kinds(page, kinds) for page in pages]


def _outer_blocks(page: Page) -> list[tuple[BlockType, float, Block]]:
    """Return those in the margins, each with the share of the page between it and the edge."""
    found: list[tuple[BlockType, float, Block]] = []
    axis, height = (0, page.width) if page.rotation in (90, 270) else (1, page.height)
    for block in page.blocks or []:
        if block.type not in ("table", "footnote", "list_item"):
            down = float(np.round(block.box[:, axis]).mean()) / height
            down = 1 - down if page.rotation in (180, 270) else down
            outer = down > 1 - MARGIN or (down < MARGIN and count_words(block.text) <= MAX_HEADER_WORDS)
            if outer and not AMOUNT.search(block.text):
                found.append((ASIDE[down > 0.5], min(down, 1 - down), block))
    return found


def _pattern(block: Block, page_number: int) -> str:
    """Only a number that rises with the pages may differ, and change sides."""
    text, offset = block.text, ""
    if count_letters(text) > 0:
        text = PAGE_NUMBER.sub("", text)
    if block.type != "heading" and (end := END_NUMBER.search(text)) and (count_words(text) > 3 or end[0] == text):
        text, offset = text[: end.start()] + text[end.end() :], str(int(end[0]) - page_number)
    return "".join(text.lower().split()) + offset


def _with_kinds(page: Page, kinds: dict[Block, BlockType]) -> Page:
    if not any(kinds.get(block, block.type) != block.type for block in page.blocks or []):
        return page
    blocks = [Block(kinds[block], block.box, block.text) if block in kinds else block for block in page.blocks or []]
    return replace(page, blocks=sorted(blocks, key=lambda block: (block.type == ASIDE[1]) - (block.type == ASIDE[0])))
