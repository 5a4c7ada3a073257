"""The tables of a page: first those that rules make, then those that only line up."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ocrserve.document.tree import Block
from ocrserve.ocr.network import Pixels
from ocrserve.structure.sheet import Area, Sheet, Token, around
from ocrserve.structure.tables.aligned import Growth, seeds_of
from ocrserve.structure.tables.boxed import frames_of, parts_of
from ocrserve.structure.tables.grid import Grid, grid_of
from ocrserve.structure.tables.phrases import Line, Phrase, lines_of, phrases_of
from ocrserve.structure.tables.picture import picture_of
from ocrserve.structure.tables.plausible import is_in_picture, is_table
from ocrserve.structure.tables.regions import regions_of
from ocrserve.structure.tables.rules import Rules, rules_of


class Table(NamedTuple):
    block: Block
    area: Area
    tokens: list[Token]


def find_tables(sheet: Sheet, image: Pixels) -> list[Table]:
    if len(sheet.tokens) < 4:
        return []
    rules = rules_of(sheet, picture := picture_of(sheet, image))
    phrases = phrases_of(sheet.tokens, rules)
    loose = set(sheet.tokens).difference(token for phrase in phrases for token in phrase.tokens)
    grids: list[Grid] = []
    for frame in frames_of(rules, sheet.size):
        grids += _boxed(_free(phrases, grids), frame, rules, sheet.size)
    for region in regions_of(_free(phrases, grids), rules, sheet.size):
        grids += _aligned(lines_of(region), rules, sheet.size)
    tables = []
    for grid in grids:
        if is_in_picture(grid, sheet, rules, picture):
            continue
        grid.take(
            inside := sorted((token for token in loose if _holds(grid.area, token)), key=lambda token: token.place)
        )
        loose.difference_update(inside)
        tables.append(Table(grid.block(sheet), grid.area, [token for spot in grid.spots for token in spot.tokens]))
    return tables


def _free(phrases: Sequence[Phrase], grids: Sequence[Grid]) -> list[Phrase]:
    taken = {token for grid in grids for spot in grid.spots for token in spot.tokens}
    return [phrase for phrase in phrases if phrase.tokens[0] not in taken]


def _holds(area: Area, item: Token | Phrase) -> bool:
    return area.left < item.centre < area.right and area.top < item.middle < area.bottom


def _boxed(phrases: Sequence[Phrase], frame: Area, rules: Rules, size: float) -> Iterator[Grid]:
    rules = rules.within(frame, size)
    lines = lines_of(phrase for phrase in phrases if _holds(frame, phrase))
    for part in parts_of(lines, frame, rules, size):
        top = frame.top if part[0] is lines[0] else part[0].area.top
        bottom = frame.bottom if part[-1] is lines[-1] else part[-1].area.bottom
        area = Area(frame.left, top, frame.right, bottom)
        grid = grid_of(part, near := rules.within(area, size), _size_of(part), area)
        if is_table(grid, near, size, boxed=True):
            yield grid


def _aligned(lines: Sequence[Line], rules: Rules, size: float) -> Iterator[Grid]:
    taken: set[int] = set()
    tried: set[int] = set()
    for seed in seeds_of(lines, size):
        if not taken.isdisjoint(seed) or tried.issuperset(seed):
            continue
        start = max((at + 1 for at in taken if at < seed.start), default=0)
        stop = min((at for at in taken if at >= seed.stop), default=len(lines))
        own = _size_of(lines[seed.start : seed.stop])
        span = Growth(lines[start:stop], range(seed.start - start, seed.stop - start), rules, own).grown()
        span = range(span.start + start, span.stop + start)
        tried.update(span)
        if len(part := lines[span.start : span.stop]) < 2:
            continue
        near = rules.within(around([line.area for line in part]), 1.5 * own)
        if is_table(grid := grid_of(part, near, own), near, own, boxed=False):
            taken.update(span)
            yield grid


def _size_of(lines: Sequence[Line]) -> float:
    heights = sorted(phrase.tokens[0].height for line in lines for phrase in line.phrases)
    return max(heights[len(heights) // 2], 1)
