"""Which shapes Core ML is given, and where each runs. Packages record all of it, so a change here needs new ones."""

from typing import NamedTuple

from ocrserve.errors import ModelError
from ocrserve.ocr.detect.tiles import MAX_TILE_SIDE, SIDE_STEP
from ocrserve.ocr.network import Shape

# Raise it when the converter's output changes.
CONVERTER_VERSION = 1
LINE_HEIGHT = 48
BUCKETS = (320, 384, 480, 544, 576, 608, 704, 736, 832, 960, 1056, 1184, 1248, 1376, 1600, 1984, 2240, 2560, 2880, 3200)
MAX_NEURAL_ENGINE_WIDTH = 1600
MAX_LOADED_FUNCTIONS = 20
PAGE_SIDE = 960
# A model keeps to the Neural Engine only with a list of shapes, and a list holds at most 128.
PAGE_SHAPES: tuple[Shape, ...] = tuple(
    sorted(
        {
            shape
            for side in range(SIDE_STEP, PAGE_SIDE + 1, SIDE_STEP)
            for shape in ((side, PAGE_SIDE), (PAGE_SIDE, side))
        }
    )
)
SIDE_RANGE = (SIDE_STEP, MAX_TILE_SIDE)

LINES, PAGES, ANY_SIZE = "lines.mlpackage", "pages.mlpackage", "any-size.mlpackage"
NEURAL_ENGINE, GPU = "CPU_AND_NE", "CPU_AND_GPU"
SPECIFICATION = "Data/com.apple.CoreML/model.mlmodel"
INPUT = "pixels"
LINE_OUTPUTS, PAGE_OUTPUTS = ("peaks", "members", "spaces"), ("map",)


class Route(NamedTuple):
    package: str
    function: str | None
    units: str
    """A name in coremltools' ComputeUnit."""


def function_for(width: int) -> str:
    return f"width_{width}"


def line_route(shape: Shape, *, strict: bool) -> Route:
    if shape[0] != LINE_HEIGHT or shape[1] not in BUCKETS:
        raise ModelError(f"Core ML has no bucket for a line of {shape[0]} x {shape[1]} pixels.")
    return Route(LINES, function_for(shape[1]), GPU if strict or shape[1] > MAX_NEURAL_ENGINE_WIDTH else NEURAL_ENGINE)


def page_route(shape: Shape, *, strict: bool) -> Route:
    if shape in PAGE_SHAPES:
        return Route(PAGES, None, GPU if strict else NEURAL_ENGINE)
    if not all(SIDE_RANGE[0] <= side <= SIDE_RANGE[1] and side % SIDE_STEP == 0 for side in shape):
        raise ModelError(f"Core ML has no detector for {shape[0]} x {shape[1]} pixels.")
    return Route(ANY_SIZE, None, GPU)
