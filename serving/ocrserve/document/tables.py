"""The tables of a document, each joined over the pages that it runs on."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from rapidfuzz import fuzz

from ocrserve.document.joining import Joiner
from ocrserve.document.tree import Block, Cell, Page
from ocrserve.errors import InputError

# In percent. A scanned header is seldom read the same on every page.
SAME_HEADER = 80
# Dots that lead the eye from a label, and rules that were typed. Before a digit, they may stand for hidden ones.
FILLER = re.compile(r"(?:(?: ?[.·]){4,}+|…{2,}+)(?!\d)|(?<!\S)[-=_\u2013\u2014─═]{6,}(?!\S)")


@dataclass(eq=False)
class Table:
    rows: list[list[Cell]] = field(default_factory=list)
    """The cells that start in each row, from the left."""
    pages: list[int] = field(default_factory=list)
    """The page of each row."""

    @property
    def cells(self) -> list[Cell]:
        return [cell for row in self.rows for cell in row]

    @property
    def width(self) -> int:
        return max((cell.column + cell.column_span for cell in self.cells), default=0)

    @property
    def header_rows(self) -> int:
        body = (at for at, row in enumerate(self.rows) if row and not any(cell.header for cell in row))
        return next(body, len(self.rows))

    def texts(self) -> list[list[str]]:
        """Return a full grid, in which a cell that spans has its text at the top left."""
        width = self.width
        grid = [[""] * width for _ in self.rows]
        for cell in self.cells:
            grid[cell.row][cell.column] = cell.text
        return grid

    def add(self, page: int, cells: list[Cell]) -> None:
        rows: list[list[Cell]] = [[] for _ in range(max((cell.row + cell.row_span for cell in cells), default=0))]
        for cell in sorted(cells, key=lambda cell: cell.column):
            rows[cell.row].append(cell)
        rows = list(map(_without_fillers, rows))
        if self.rows:
            repeated = self._repeated(rows)
            repeated += self._end_last_row(rows[repeated] if rows[repeated:] else [])
            shift = len(self.rows) - repeated
            rows = [[replace(cell, row=cell.row + shift, header=False) for cell in row] for row in rows[repeated:]]
        self.rows += rows
        self.pages += [page] * len(rows)

    def _end_last_row(self, row: list[Cell]) -> bool:
        """Take it if it is the rest of a cell that the page's end cut off. A title would be in the first column."""
        last, filled = self.rows[-1], [cell for cell in row if cell.text]
        if len(filled) != 1 or sum(bool(cell.text) for cell in last) < 3 or any(cell.row_span > 1 for cell in row):
            return False
        for at, cell in enumerate(last):
            if cell.column == (rest := filled[0]).column > 0 and not cell.header and any(map(str.isalpha, cell.text)):
                last[at] = replace(
                    cell, text=Joiner([]).joined([cell.text, rest.text]), score=min(cell.score, rest.score)
                )
                return True
        return False

    def _repeated(self, rows: list[list[Cell]]) -> int:
        """Count the rows that only say the header again. Their text decides, so that a wrong flag costs no row."""
        headers = [_text(row) for row in self.rows[: self.header_rows or 1]]
        count = reach = 0
        for at, row in enumerate(rows):
            text = _text(row)
            if any(map(str.isdigit, text)):
                same = self.header_rows > 0 and text in headers
            else:
                same = any(fuzz.ratio(text, header) >= SAME_HEADER for header in headers)
            if text and not same:
                break
            reach = max([reach, *(cell.row + cell.row_span for cell in row)])
            count = at + 1 if text and reach <= at + 1 else count
        return count


def contents(pages: Sequence[Page]) -> list[Block | Table]:
    """Return the blocks but for page headers and footers. A table or a paragraph stands where it begins."""
    found: list[Block | Table] = []
    table, last, joiner = None, 0, Joiner(page.text for page in pages)
    for page, block in _blocks(pages):
        if block.type == "paragraph" and block.continues and found and isinstance(start := found[last], Block):
            found[last] = replace(start, text=joiner.joined([start.text, block.text]))
        elif block.type != "table":
            last = last if block.type == "footnote" else len(found)
            found.append(block)
        elif block.cells:
            if not (table and block.continues and table.pages[-1] < page):
                found.append(table := Table())
            table.add(page, block.cells)
    return found


def tables_of(pages: Sequence[Page]) -> list[Table]:
    return [item for item in contents(pages) if isinstance(item, Table)]


def _blocks(pages: Iterable[Page]) -> Iterator[tuple[int, Block]]:
    for page in pages:
        if page.blocks is None:
            raise InputError("it was read without its tables and paragraphs. Read it with the task structure.")
        yield from ((page.number, b) for b in page.blocks if b.type not in ("page_header", "page_footer"))


def _without_fillers(row: list[Cell]) -> list[Cell]:
    """One that has a cell to itself, and no other beside it, may mean that there is no figure."""
    texts = {at: " ".join(FILLER.sub("", c.text).split()) for at, c in enumerate(row) if FILLER.search(c.text)}
    if list(texts.values()) == [""]:
        return row
    return [replace(cell, text=texts[at]) if at in texts else cell for at, cell in enumerate(row)]


def _text(row: list[Cell]) -> str:
    return "".join("".join(cell.text for cell in row).casefold().split())
