"""Which paragraphs are footnotes, headings, or items of a list."""

from collections.abc import Sequence

from ocrserve.structure.flow.headings import is_heading
from ocrserve.structure.flow.lettering import SMALL, Lettering
from ocrserve.structure.flow.paragraphs import Paragraph
from ocrserve.structure.flow.wording import NOTE_MARK, count_letters, is_marked

# The share of the page above the first footnote.
ABOVE_NOTES = 1 / 3
# In ems: text below a note that is narrower than this may be the page's number.
NARROW = 4


def mark_roles(paragraphs: Sequence[Paragraph], body: Lettering, top: float, bottom: float) -> None:
    _mark_footnotes([p for p in paragraphs if p.area.bottom > top + ABOVE_NOTES * (bottom - top)], body)
    text = [paragraph for paragraph in paragraphs if paragraph.type != "footnote"]
    # From the end, as a heading is known by what follows it.
    for at, paragraph in reversed(list(enumerate(text))):
        if paragraph.type == "table":
            continue
        if is_heading(paragraph, text[at - 1] if at else None, text[at + 1 : at + 4], body):
            paragraph.type = "heading"
        elif (marker := is_marked(paragraph.text)) and paragraph.text[marker.end() :]:
            paragraph.type = "list_item"


def _mark_footnotes(paragraphs: Sequence[Paragraph], body: Lettering) -> None:
    """They are in small print, start with a mark, and have no other text below them."""
    small = [p for p in paragraphs if p.type != "table" and p.lettering.size < SMALL * body.size]
    others = [p.area for p in set(paragraphs) - set(small) if p.area.right - p.area.left > NARROW * body.size]
    last = None
    for paragraph in small:
        (left, top, right, _), text = paragraph.area, paragraph.text
        follows = last and last.column == paragraph.column and top - last.area.bottom < body.size
        marked = NOTE_MARK.match(text) and count_letters(text) > max(len(text) / 3, 5)
        if (follows or marked) and not any(a.top > top and a.left < right and a.right > left for a in others):
            paragraph.type, last = "footnote", paragraph
