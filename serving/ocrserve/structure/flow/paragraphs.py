"""Where in a column one paragraph ends and the next begins."""

import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from ocrserve.document.joining import WIDE
from ocrserve.document.tree import BlockType
from ocrserve.structure.flow.lettering import Lettering, usual
from ocrserve.structure.flow.strips import OTHER_SIZE, PROSE_WORDS, Strip
from ocrserve.structure.flow.wording import ADDRESS, BULLET, SECTION, is_finished, is_marked
from ocrserve.structure.sheet import Area

# In ems, from line to line: where a page does not show its own, the most that it may be, and what a gap adds.
STEP, MAX_STEP, GAP = 1.3, 2.9, 0.36
# In ems: the least indent, and the least width of a column whose lines are taken to wrap.
INDENT, MIN_WIDTH = 0.7, 11
# The ratio of sizes that is often an error of measurement.
SAME_SIZE = 1.13
# The ratio of weights that is none.
PLAINLY_BOLD = 1.4
# The rows on each side that show where a column's margin is.
NEARBY = 4


@dataclass(eq=False)
class Paragraph:
    rows: list[Strip]
    column: int
    type: BlockType = "paragraph"

    @cached_property
    def text(self) -> str:
        """To be judged by. It still has its hyphens."""
        return " ".join([row.text for row in self.rows])

    @property
    def words(self) -> float:
        return sum(row.words for row in self.rows)

    @cached_property
    def lettering(self) -> Lettering:
        rows = self.rows
        return (
            usual([row.lettering for row in rows], [len(row.text) for row in rows]) if rows[1:] else rows[0].lettering
        )

    @cached_property
    def area(self) -> Area:
        rows = self.rows
        return Area(min(row.left for row in rows), rows[0].top, max(row.right for row in rows), rows[-1].bottom)


def paragraphs_of(columns: Sequence[list[Strip]], body: Lettering) -> list[Paragraph]:
    step = _usual_step(columns, body)
    return [
        Paragraph(rows, number, "table" if rows[0].table else "paragraph")
        for number, column in enumerate(columns)
        for rows in _split(column, step, body)
    ]


def _usual_step(columns: Sequence[list[Strip]], body: Lettering) -> float:
    """Only lines that end within a sentence show it."""
    steps = [
        step
        for column in columns
        for above, row in pairwise(column)
        if above.words >= PROSE_WORDS and not is_finished(above.text) and not is_marked(row.text)
        if 1 / SAME_SIZE < above.size / body.size < SAME_SIZE
        if 0.8 < (step := (row.middle - above.middle) / body.size) < MAX_STEP
    ]
    return statistics.median(steps) if steps[1:] else STEP


def _split(column: list[Strip], step: float, body: Lettering) -> Iterator[list[Strip]]:
    start, rights = 0, [row.right if row.in_rows else -math.inf for row in column]
    for at in range(1, len(column)):
        if not _goes_on(column[start:at], column[at], max(rights[max(at - NEARBY, 0) : at + NEARBY]), step, body):
            yield column[start:at]
            start = at
    yield column[start:]


def _goes_on(rows: list[Strip], row: Strip, margin: float, step: float, body: Lettering) -> bool:
    above, marked = rows[-1], is_marked(row.text)
    ended = is_finished(above.text)
    runs_on = not ended and not marked and row.text[:1].islower() and (above.words > 3 or not ADDRESS.match(row.text))
    if _stand_apart(above, row, runs_on, step, body):
        return False
    if runs_on:
        return True
    # Whether the next word would have fitted on the line.
    word = row.tokens[0].right - row.tokens[0].left
    short = margin - above.right > word + above.size * (2 if WIDE.match(row.text) else 1)
    shift, in_list = (row.left - above.left) / above.size, is_marked(rows[0].text) or SECTION.match(rows[0].text)
    if marked or (SECTION.match(row.text) and (ended or in_list)):
        # A figure with a full stop may just happen to start a line.
        return not (ended or short or in_list or abs(shift) > INDENT or BULLET.match(row.text))
    if _changes_type(rows, row, ended or short, body):
        return False
    centred = abs(row.left + row.right - above.left - above.right) < above.size
    large = min(above.size, row.size) > OTHER_SIZE * body.size
    bold = above.lettering.is_bolder(body) and row.lettering.is_bolder(body)
    if not ended and (large or (bold and (centred or not short))):
        return True
    hangs = len(rows) == 1 and (in_list or not ended)
    if not centred and ((shift > INDENT and not hangs) or (shift < -INDENT and len(rows) > 1 and ended)):
        return False
    if above.width < MIN_WIDTH * above.size and above.words < PROSE_WORDS - 2:
        return False
    # Ragged lines are not always broken at the last word that fits.
    return not short or (not ended and above.words >= PROSE_WORDS and margin - above.right < above.width / 4)


def _stand_apart(above: Strip, row: Strip, runs_on: bool, step: float, body: Lettering) -> bool:
    if not above.in_rows or not row.in_rows or min(above.right, row.right) < max(above.left, row.left):
        return True
    if (above.tabbed and not runs_on) or (row.tabbed and not is_marked(above.text)):
        return True
    small, large = sorted((above.size, row.size))
    # The sizes of a scan's lines vary by chance, so the step is judged by the body's where they are much the same.
    em = body.size if 1 / SAME_SIZE < (small + large) / 2 / body.size < SAME_SIZE else (small + large) / 2
    reach = MAX_STEP if runs_on and above.words >= PROSE_WORDS else step + GAP * (1 + runs_on)
    return large > OTHER_SIZE * SAME_SIZE**runs_on * small or row.middle - above.middle > reach * em


def _changes_type(rows: list[Strip], row: Strip, at_an_end: bool, body: Lettering) -> bool:
    """In the middle of a sentence it takes more, as a few bold words make a line look bolder."""
    one, other = rows[-1].lettering, row.lettering
    sized = max(one.size / other.size, other.size / one.size) > SAME_SIZE
    weighted = (one.is_bolder(other) and one.is_bolder(body)) or (other.is_bolder(one) and other.is_bolder(body))
    if at_an_end:
        return sized or weighted
    if ": " in rows[-1].text:
        return False
    lighter = (
        weighted and len(rows) <= 3 and all(above.lettering.weight > PLAINLY_BOLD * other.weight for above in rows)
    )
    return lighter or (len(rows) == 1 and sized and weighted)
