"""Finding a page's blocks. Where the analysis fails, the text is kept and a warning says so."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from ocrserve.document.tree import Block, Notice, Page
from ocrserve.stages.base import Context, PageWork, Stage
from ocrserve.structure import analysis
from ocrserve.structure.balance import with_checked_balances

AS_PARAGRAPHS = "The layout of this page could not be analysed ({}), so it comes as paragraphs. No text is lost."
APART = "The pages could not be compared ({}), so tables are neither joined nor checked. No text is lost."


class KeepTyped(Stage):
    """It comes first: which lines are bold shows only in their pixels."""

    name, portable = "structure", False

    def run(self, work: PageWork, context: Context) -> None:
        work.with_typed = work.image if work.typed else None


@dataclass
class FindBlocks(Stage):
    find_tables: bool
    name = "structure"

    def run(self, work: PageWork, context: Context) -> None:
        analysed = partial(analysis.with_blocks, work.page, work.image, work.with_typed)
        try:
            work.page = analysed(with_tables=self.find_tables)
        except Exception as error:
            lines = [Block("paragraph", line.box, line.text) for line in work.page.lines if line.text]
            page = replace(work.page, blocks=lines)
            with suppress(Exception):
                page = analysed(with_tables=False)
            work.page = _warned(page, AS_PARAGRAPHS, error)


def finish_blocks(pages: list[Page], check_balances: bool) -> list[Page]:
    try:
        whole = analysis.finished(pages)
        return with_checked_balances(whole) if check_balances else whole
    except Exception as error:
        return [_warned(page, APART, error) for page in pages]


def _warned(page: Page, message: str, error: Exception) -> Page:
    # Only its kind, as an error's own words may quote the page, and warnings are logged.
    notice = Notice("unknown_layout", message.format(type(error).__name__), None)
    return replace(page, warnings=[*page.warnings, notice])
