"""From a page's pixels to its lines."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from ocrserve.ocr.detect import Detector
from ocrserve.ocr.geometry import sides, turned, whole
from ocrserve.ocr.network import Mapper, Pixels
from ocrserve.ocr.order import in_reading_order
from ocrserve.ocr.recognise import Recogniser
from ocrserve.ocr.results import Line, Quad

# Height over width. From the first ratio a box may hold text that runs downwards; up to the second it may just as
# well hold one narrow upright character.
MAYBE_VERTICAL = 1.5
SURELY_VERTICAL = 3.0


@dataclass(frozen=True)
class Pipeline:
    """Without a recogniser it finds boxes only. Without a detector it takes the whole image for one line."""

    detector: Detector | None = None
    recogniser: Recogniser | None = None
    min_score: float = 0.0

    def find(self, image: Pixels, *, alone: bool = False) -> list[Line]:
        return self.detector.detect(image, alone=alone) if self.detector else [Line("", 0.0, whole(image))]

    def read(self, image: Pixels, found: Sequence[Line], spread: Mapper = map) -> list[Line]:
        """Read what was found, drop what is unlikely to be text, and put the rest in reading order."""
        if not self.recogniser:
            return in_reading_order(found)
        # Longest first, so that the cores finish together.
        boxes = sorted((line.box for line in found), key=_length_in_heights, reverse=True)
        if not self.detector:
            return list(spread(partial(self.recogniser.read, image), boxes))
        lines = spread(partial(read_box, self.recogniser, image), boxes)
        return in_reading_order([line for line in lines if line.text and line.score >= self.min_score])


def read_box(recogniser: Recogniser, image: Pixels, box: Quad) -> Line:
    """Read a box in whichever direction its shape allows and the recogniser prefers."""
    width, height = sides(box)
    directions = []
    if height < SURELY_VERTICAL * width:
        directions.append(box)
    if height >= MAYBE_VERTICAL * width:
        directions.append(turned(box))
    return max((recogniser.read(image, direction) for direction in directions), key=lambda line: line.score)


def _length_in_heights(box: Quad) -> float:
    return max(sides(box)) / max(min(sides(box)), 1)
