"""The steps for each page, and those that need all pages."""

from dataclasses import replace

from ocrserve.document.tree import Page
from ocrserve.ocr.network import Pixels
from ocrserve.structure.continuing.parts import with_continued_tables
from ocrserve.structure.flow.blocks import blocks_of
from ocrserve.structure.flow.carrying_on import with_broken_paragraphs
from ocrserve.structure.flow.levels import with_levels
from ocrserve.structure.flow.margins import with_running_heads
from ocrserve.structure.sheet import Sheet
from ocrserve.structure.tables.finding import find_tables


def with_blocks(page: Page, image: Pixels, picture: Pixels | None = None, *, with_tables: bool = True) -> Page:
    """`image` is the page without its typed text, and `picture` the page with it, if it has any."""
    sheet = Sheet.of(page)
    tables = find_tables(sheet, image) if with_tables else []
    return replace(page, blocks=blocks_of(sheet, tables, image if picture is None else picture))


def finished(pages: list[Page]) -> list[Page]:
    """It needs only what the pages' JSON holds, so they may have been read apart."""
    return with_broken_paragraphs(with_levels(with_continued_tables(with_running_heads(pages))))
