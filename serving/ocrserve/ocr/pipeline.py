"""From detected boxes to a page's lines."""

from collections.abc import Sequence
from functools import partial

from ocrserve.ocr.geometry import sides, turned
from ocrserve.ocr.network import Mapper, Pixels
from ocrserve.ocr.order import in_reading_order
from ocrserve.ocr.recognise import Recogniser
from ocrserve.ocr.results import Line, Quad

# Height over width. From the first ratio a box may hold text that runs downwards; up to the second it may just as
# well hold one narrow upright character.
MAYBE_VERTICAL = 1.5
SURELY_VERTICAL = 3.0


def read_lines(
    image: Pixels, boxes: Sequence[Quad], recogniser: Recogniser, min_score: float, spread: Mapper = map
) -> list[Line]:
    """Read every box, drop what is unlikely to be text, and put the rest in reading order."""
    # Longest first, so that the cores finish together.
    by_cost = sorted(boxes, key=lambda box: max(sides(box)) / max(min(sides(box)), 1), reverse=True)
    lines = spread(partial(read_box, recogniser, image), by_cost)
    return in_reading_order([line for line in lines if line.text and line.score >= min_score])


def read_box(recogniser: Recogniser, image: Pixels, box: Quad) -> Line:
    """Read a box in whichever direction its shape allows and the recogniser prefers."""
    width, height = sides(box)
    directions = []
    if height < SURELY_VERTICAL * width:
        directions.append(box)
    if height >= MAYBE_VERTICAL * width:
        directions.append(turned(box))
    return max((recogniser.read(image, direction) for direction in directions), key=lambda line: line.score)
