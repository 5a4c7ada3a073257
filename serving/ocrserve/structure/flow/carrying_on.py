"""Paragraphs that go on in the next column, or on the next page."""

from collections.abc import Sequence
from dataclasses import replace

from ocrserve.document.joining import WIDE
from ocrserve.document.tree import Block, Page
from ocrserve.structure.flow.margins import ASIDE
from ocrserve.structure.flow.wording import CAPTION, COMMA, count_words, is_finished

# Fewer are a label or a line of an address, which have no full stop either.
MIN_WORDS = 8


def with_broken_paragraphs(pages: Sequence[Page]) -> list[Page]:
    """Each part stays a block with a box of its own, and the later one says that it `continues`."""
    marked: list[Page] = []
    before: Block | None = None
    for page in pages:
        if marked and marked[-1].number + 1 != page.number:
            before = None
        blocks, new_page = [], True
        for block in page.blocks or []:
            if block.type in (*ASIDE, "footnote"):
                blocks.append(block)
                continue
            goes_on = before and _is_one_sentence(before, block) and (new_page or _is_beside(before, block))
            blocks.append(replace(block, continues=True) if goes_on else block)
            before, new_page = block, False
        marked.append(replace(page, blocks=blocks) if blocks else page)
    return marked


def _is_one_sentence(before: Block, block: Block) -> bool:
    if block.type != "paragraph" or before.type not in ("paragraph", "list_item") or is_finished(before.text):
        return False
    if count_words(before.text) < MIN_WORDS or CAPTION.match(before.text) or CAPTION.match(block.text):
        return False
    last, first = before.text[-1], block.text[0]
    if WIDE.match(last) and WIDE.match(first):
        return count_words(before.text) >= 2 * MIN_WORDS and (last.isalpha() or bool(COMMA.match(last)))
    return first.islower() or (last in "-," and before.text[-2].isalpha() and first.isalpha())


def _is_beside(before: Block, block: Block) -> bool:
    """Whether it starts above the other's end, however the page is turned."""
    return bool((block.box[0] - before.box[3]) @ (before.box[3] - before.box[0]) < 0)
