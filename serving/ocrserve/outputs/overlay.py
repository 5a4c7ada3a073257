"""Each page as a PNG with its boxes drawn, to check a result by eye."""

import io
import math
import zlib
from collections.abc import Iterator, Sequence
from itertools import pairwise

from PIL import Image, ImageDraw, ImageFont

from ocrserve.document.tree import ANSWER, HEADER, OTHER, QUESTION, Block, Document, Entity, Page, Pair, Quad, corners
from ocrserve.inputs.decode import open_pages
from ocrserve.ocr.geometry import whole
from ocrserve.ocr.network import Pixels
from ocrserve.outputs.base import Format, Original, Rendered
from ocrserve.outputs.pictures import fitted

Colour = tuple[int, int, int]
Point = tuple[float, float]

# An A4 page at 300 DPI keeps the pixels that its boxes are given in.
MAX_SIDE = 4096
PIXELS_PER_STROKE = 700
FILL_ALPHA = 40
# Twice as fast as the usual 6, for a few percent more bytes.
ZLIB_LEVEL = 3
LINE_COLOUR, PAIR_COLOUR, WARNING_COLOUR = (37, 99, 235), (219, 39, 119), (255, 0, 0)
LABEL_COLOURS = {HEADER: (217, 119, 6), QUESTION: (37, 99, 235), ANSWER: (5, 150, 105), OTHER: (120, 128, 140)}
BLOCK_COLOURS = {
    "heading": LABEL_COLOURS[HEADER],
    "paragraph": LINE_COLOUR,
    "list_item": (124, 58, 237),
    "table": LABEL_COLOURS[ANSWER],
}
OWN_LABEL_COLOURS = ((124, 58, 237), (220, 38, 38), (8, 145, 178), (101, 133, 13), (192, 38, 211), (146, 64, 14))


def _render(document: Document, original: Original) -> Iterator[Rendered]:
    """The file is decoded again, so that no picture is kept."""
    with original.open() as file, open_pages(file, original.options, original.limits) as opened:
        sources = {source.number: source for source in opened}
        for page in document.pages:
            yield Rendered(_drawn(page, sources[page.number].decode()))


def _drawn(page: Page, pixels: Pixels) -> bytes:
    image = fitted(pixels, MAX_SIDE)
    pen = _Pen(image, page)
    if page.entities is not None:
        pen.fields(page.entities, page.pairs or [])
    elif page.blocks is not None:
        for place, block in enumerate(page.blocks, 1):
            pen.block(place, block)
    else:
        for line in page.lines:
            pen.box(line.box, LINE_COLOUR)
    for warning in page.warnings:
        pen.tagged_box(whole(pixels) if warning.box is None else warning.box, warning.kind, WARNING_COLOUR)
    image.save(png := io.BytesIO(), "PNG", compress_level=ZLIB_LEVEL)
    return png.getvalue()


class _Pen:
    def __init__(self, image: Image.Image, page: Page) -> None:
        self._draw = ImageDraw.Draw(image, "RGBA")
        self._scale = image.width / page.width
        self._stroke = max(2, round(max(image.size) / PIXELS_PER_STROKE))

    def box(self, box: Quad, colour: Colour, *, fill: bool = True) -> None:
        points = self._points(box)
        self._draw.polygon(points, (*colour, FILL_ALPHA * fill))
        # A polygon's own wide outline would cost a mask of the whole page for each box.
        self._draw.line([*points, *points[:2]], colour, self._stroke, joint="curve")

    def block(self, place: int, block: Block) -> None:
        colour = BLOCK_COLOURS.get(block.type, LABEL_COLOURS[OTHER])
        for cell in block.cells or ():
            self.box(cell.box, LABEL_COLOURS[HEADER] if cell.header else colour)
        about = [place, block.type, block.level, block.continues and "continues"]
        self.tagged_box(block.box, " ".join(map(str, filter(None, about))), colour, fill=not block.cells)

    def fields(self, entities: Sequence[Entity], pairs: Sequence[Pair]) -> None:
        for entity in entities:
            if colour := LABEL_COLOURS.get(entity.label):
                self.box(entity.box, colour)
            else:
                # The user's own labels may share a colour, so each is named.
                shade = zlib.crc32(entity.label.encode()) % len(OWN_LABEL_COLOURS)
                self.tagged_box(entity.box, entity.label, OWN_LABEL_COLOURS[shade])
        for pair in pairs:
            self._link(entities[pair.question].box, entities[pair.answer].box)

    def tagged_box(self, box: Quad, label: str, colour: Colour, *, fill: bool = True) -> None:
        self.box(box, colour, fill=fill)
        font, (x, y) = ImageFont.load_default(6 * self._stroke), self._points(box)[0]
        place = x, max(0, y - 8 * self._stroke)
        self._draw.text(place, label, colour, font, stroke_width=self._stroke, stroke_fill="white")

    def _link(self, question: Quad, answer: Quad) -> None:
        """Join the two sides that are nearest, so that the line crosses little text."""
        ends = min(
            ((a, b) for a in self._middles(question) for b in self._middles(answer)), key=lambda ends: math.dist(*ends)
        )
        self._draw.line(ends, PAIR_COLOUR, self._stroke)

    def _middles(self, box: Quad) -> list[Point]:
        points = self._points(box)
        return [((x + u) // 2, (y + v) // 2) for (x, y), (u, v) in pairwise([*points, points[0]])]

    def _points(self, box: Quad) -> list[Point]:
        return [(x * self._scale, y * self._scale) for x, y in corners(box)]


FORMAT = Format("overlay", "overlay.png", "image/png", _render, per_page=True, needs_file=True)
