"""The tables of a page."""

from typing import NamedTuple

from ocrserve.document.tree import Block
from ocrserve.ocr.network import Pixels
from ocrserve.structure.sheet import Area, Sheet, Token


class Table(NamedTuple):
    block: Block
    area: Area
    tokens: list[Token]


def find_tables(sheet: Sheet, image: Pixels) -> list[Table]:
    return []
