"""The steps for each page, and those that need all pages."""

from dataclasses import replace

from ocrserve.document.tree import Page
from ocrserve.ocr.network import Pixels
from ocrserve.structure.flow.blocks import blocks_of
from ocrserve.structure.sheet import Sheet
from ocrserve.structure.tables.finding import find_tables


def with_blocks(page: Page, image: Pixels) -> Page:
    """`image` is the page without its typed text."""
    sheet = Sheet.of(page)
    return replace(page, blocks=blocks_of(sheet, find_tables(sheet, image)))


def finished(pages: list[Page]) -> list[Page]:
    """It needs only what the pages' JSON holds, so they may have been read apart."""
    return pages
