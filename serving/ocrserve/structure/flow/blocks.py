"""The blocks of a page."""

from collections.abc import Sequence
from itertools import groupby

from ocrserve.document.tree import Block
from ocrserve.structure.sheet import Sheet, around, text_of
from ocrserve.structure.tables.finding import Table


def blocks_of(sheet: Sheet, tables: Sequence[Table]) -> list[Block]:
    taken = {token for table in tables for token in table.tokens}
    rest = (token for token in sheet.tokens if token not in taken)
    lines = [list(line) for _, line in groupby(rest, lambda token: token.line)]
    found = [(line[0].place, Block("paragraph", sheet.quad(around(line)), text_of(line))) for line in lines]
    found += [(min(token.place for token in table.tokens), table.block) for table in tables]
    return [block for _, block in sorted(found, key=lambda pair: pair[0])]
