"""Which paragraphs are headings."""

import math
from collections.abc import Sequence

from ocrserve.document.joining import WIDE
from ocrserve.structure.flow import wording
from ocrserve.structure.flow.lettering import Lettering
from ocrserve.structure.flow.paragraphs import Paragraph
from ocrserve.structure.flow.wording import SECTION, count_letters, is_finished, is_label, is_marked

# Multiples of the body's size: the least for any heading, for a larger one, and for a title.
MIN_SIZE, LARGER, TITLE = 0.8, 1.14, 1.45
MAX_ROWS, MAX_WORDS = 3, 24
# The words from which a text is a sentence rather than a name.
SENTENCE = 12
# In ems: how far a heading may stand above its text, and the gap by which it stands clear of other text.
MAX_DROP, CLEAR = 3.5, 0.8


def is_heading(paragraph: Paragraph, before: Paragraph | None, after: Sequence[Paragraph], body: Lettering) -> bool:
    """`after` has the next few paragraphs, whose types are known."""
    text, first, scale = paragraph.text, paragraph.rows[0], paragraph.lettering.size / body.size
    if len(paragraph.rows) > MAX_ROWS + (scale > TITLE) or (first.pictured and paragraph.words < 3):
        return False
    if _is_spaced(text):
        return _leads(paragraph, after)
    if scale < MIN_SIZE or not _reads_as_one(paragraph) or any(_are_listed(paragraph, p) for p in (before, *after)):
        return False
    if not first.level:
        return scale > TITLE and bool(WIDE.match(text))
    stopped = bool(wording.STOP.match(text[-1])) or (is_label(text) and paragraph.words > SENTENCE)
    leads = _leads(paragraph, after)
    if scale > TITLE:
        # A word or two with no text of their own are a logo, or in a picture.
        introduces = leads and after[0].lettering.size > MIN_SIZE * body.size
        return not (stopped and paragraph.words > SENTENCE) and (paragraph.words > 2 or introduces)
    if not leads or first.tabbed or text[0].islower() or (stopped and not SECTION.match(text)):
        return False
    if before and before.words < 3 and wording.CAPTION.match(before.text):
        return False
    clear = _gap(before, paragraph) > CLEAR * body.size
    # A line of running text may come out darker or larger than the others.
    if before and not clear and (_is_unfinished(before) or (scale < LARGER and wording.CLAUSES.search(text))):
        return False
    return _stands_out(paragraph, after, body) or (not stopped and _stands_alone(paragraph, before, after, clear))


def _reads_as_one(paragraph: Paragraph) -> bool:
    text = paragraph.text
    if paragraph.words > MAX_WORDS or count_letters(text) < max(2 if WIDE.search(text) else 3, len(text) / 3):
        return False
    words = text[section.end() :] if (section := SECTION.match(text)) else text
    others = wording.IMPRINT, wording.AMOUNT, wording.NOT_IN_HEADINGS
    return not wording.CAPTION.match(text) and not any(pattern.search(words) for pattern in others)


def _stands_out(paragraph: Paragraph, after: Sequence[Paragraph], body: Lettering) -> bool:
    """From the body, and from its own text."""
    own = paragraph.lettering
    text = next((other.lettering for other in after if other.type != "heading"), body)
    if own.is_bolder(body):
        return own.is_bolder(text) or own.size > LARGER * text.size
    return own.size > LARGER * max(body.size, text.size) and not wording.BULLET.match(paragraph.text)


def _stands_alone(paragraph: Paragraph, before: Paragraph | None, after: Sequence[Paragraph], clear: bool) -> bool:
    """In the body's type, or in italics, it needs a number or space above it, and running text below."""
    text, following = paragraph.text, next((other for other in after if other.type != "heading"), after[0])
    if text[-1].isdigit() or sum(other.words for other in after) < SENTENCE or SECTION.match(following.text):
        return False
    if (section := SECTION.match(text)) and paragraph.words < 1.5 * SENTENCE:
        in_contents = bool(
            before
            and not clear
            and SECTION.match(before.text)
            and before.type != "heading"
            and not is_finished(before.text)
        )
        return not in_contents and (not (section["decimal"] or "").isdigit() or (clear and not is_label(text)))
    if not clear or paragraph.rows[1:] or following.words < SENTENCE or is_marked(text):
        return False
    over_text = after[0].words > 2 * SENTENCE and _gap(paragraph, after[0]) < 1.1 * _gap(before, paragraph)
    return text.isupper() or (
        over_text and paragraph.words < 0.7 * SENTENCE and wording.NAME.fullmatch(text) is not None
    )


def _gap(above: Paragraph | None, below: Paragraph) -> float:
    return below.area.top - above.area.bottom if above and above.area.top < below.area.top else math.inf


def _is_unfinished(paragraph: Paragraph) -> bool:
    return paragraph.words > SENTENCE and not is_finished(paragraph.text) and not is_marked(paragraph.text)


def _are_listed(paragraph: Paragraph, other: Paragraph | None) -> bool:
    """Whether both have markers, and stand one below the other in the same type."""
    own, area = paragraph.lettering, paragraph.area
    return (
        other is not None
        and bool(is_marked(paragraph.text) and is_marked(other.text))
        and other.text[0].isdigit() == paragraph.text[0].isdigit()
        and abs(other.area.left - area.left) < own.size
        and max(other.area.top - area.bottom, area.top - other.area.bottom) < 1.5 * own.size
        and 1 / LARGER < other.lettering.size / own.size < LARGER
        and not own.is_bolder(other.lettering)
    )


def _is_spaced(text: str) -> bool:
    """A s  t h i s  i s."""
    return 8 < len(text) < 60 and all(len(word) == 1 and word.isalpha() for word in text.split())


def _leads(paragraph: Paragraph, after: Sequence[Paragraph]) -> bool:
    """Whether text follows, below it or beside it. The labels of a chart have none."""
    if not after:
        return False
    own, area, em = paragraph.area, after[0].area, paragraph.lettering.size
    if abs(area.top - own.top) < em and area.left > own.right:
        return after[0].column != paragraph.column and len(after[0].rows) > 1
    below = own.top < area.top < own.bottom + MAX_DROP * em and area.left < own.right + em
    if after[0].type == "paragraph" and (wording.FIGURE.match(after[0].text) or count_letters(after[0].text) < 3):
        return False
    return below and any(other.type != "paragraph" or other.words >= SENTENCE / 3 for other in after)
