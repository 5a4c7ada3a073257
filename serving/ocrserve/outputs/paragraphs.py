"""The lines of each block and cell, for a format that needs both."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ocrserve.document.tree import Block, Cell, Line, Page, Quad, Words, spaced_words


class Area(NamedTuple):
    box: Quad
    paragraphs: list[tuple[Quad, list[Line]]]
    """A table has one for each cell with text."""


def areas_of(page: Page) -> list[Area]:
    """Without blocks, each line is an area. A line that crosses cells is cut between its words."""
    blocks = [(block, _parts(block)) for block in page.blocks or ()]
    if not (parts := [part for _, own in blocks for part in own]):
        return [Area(line.box, [(line.box, [line])]) for line in page.lines]
    found, boxes = defaultdict(list), np.array([part.box for part in parts]).round()
    for line in page.lines:
        for part, piece in _pieces(line, parts, boxes):
            found[part].append(piece)
    areas = (Area(block.box, [(part.box, found[part]) for part in own if part in found]) for block, own in blocks)
    return [area for area in areas if area.paragraphs]


def _parts(block: Block) -> list[Block | Cell]:
    return [cell for cell in block.cells if cell.text] if block.cells else [block]


def _pieces(line: Line, parts: Sequence[Block | Cell], boxes: Quad) -> Iterator[tuple[Block | Cell, Line]]:
    words = list(spaced_words(line))
    places = [(word.text, word.box) for _, word in words] or [(line.text, line.box)]
    homes = [parts[_home(text, box, parts, boxes)] for text, box in places]
    if len(set(homes)) == 1:
        yield homes[0], line
        return
    for home, group in groupby(zip(homes, words, strict=True), lambda pair: pair[0]):
        spaces, own = zip(*(word for _, word in group), strict=True)
        text = "".join(space + word.text for space, word in zip(spaces, own, strict=True)).strip()
        box = np.array([own[0].box[0], own[-1].box[1], own[-1].box[2], own[0].box[3]])
        yield home, replace(line, text=text, box=box, words=Words(own))


def _home(text: str, box: Quad, parts: Sequence[Block | Cell], boxes: Quad) -> int:
    """Return the part that lies nearest to a word. Where several hold it, that which has its text."""
    edges, towards = np.roll(boxes, -1, axis=1) - boxes, box.round().mean(axis=0) - boxes
    beyond = edges[..., 1] * towards[..., 0] - edges[..., 0] * towards[..., 1]
    distances = (beyond / np.maximum(np.hypot(edges[..., 0], edges[..., 1]), 1)).max(axis=1).clip(0)
    nearest = np.flatnonzero(distances == distances.min()).tolist()
    return int(min(nearest, key=lambda at: (text.rstrip("-") not in parts[at].text, len(parts[at].text))))
