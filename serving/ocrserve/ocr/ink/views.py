"""Other ways to see a part of a page: without a stamp's colour, and with separate dots melted into strokes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from ocrserve.document.tree import Line, Quad
from ocrserve.ocr.components import components
from ocrserve.ocr.geometry import thickness
from ocrserve.ocr.ink.blobs import FILL, LETTER, Ink, Mask, contrast_of, inked, rectangle, within
from ocrserve.ocr.network import Pixels
from ocrserve.ocr.ranks import median
from ocrserve.ocr.shades import grey_of

# Levels between a pixel's strongest and weakest channel from which it is coloured.
COLOURED = 50
# Black ink stays below this share of the colour's strongest channel.
BLACK = 0.55
# In squares of a line's thickness: the colour and the black that one blob has where a stamp crosses print.
MIN_COLOUR, MIN_BLACK = 0.15, 0.04
# The black letters under a stamp. A chart's coloured curves cross only its axes.
MIN_LETTERS = 3
# Dots are counted in cells of so many dots a side. Dot-matrix print has this many in one, and a dot leader fewer.
DOT_CELL, MIN_DOTS = 12, 9
# In dots: how far apart they may be. And the share of a sample that must be equally far from the next, unlike specks.
MAX_PITCH, ON_GRID, PITCH_SAMPLE = 3, 0.6, 300
# The sure characters by which a view's reading must lead. One of stamped, dotted or bent print can be wrong and sure.
MUST_GAIN, WINS_TIES = 1.5, -1.0


@dataclass(frozen=True)
class View:
    show: Callable[[Pixels], list[Mask]]
    """Gives grey pictures of a part of the page. Only what the first shows must be read."""
    line_size: float
    lead: float
    letters: tuple[float, float] = (0, np.inf)
    """The heights that letters can have in it."""


def plain(ink: Ink, *, bent: bool = False) -> View:
    return View(lambda part: [grey_of(part)], ink.line_size, WINS_TIES if bent else MUST_GAIN)


def stamped(image: Pixels, ink: Ink) -> tuple[list[Quad], View]:
    """Find where coloured strokes cross black letters."""
    counts = {blob: _black_letters(image, ink, blob, black) for blob, black in _mixed(image, ink).items()}
    spots = [ink.box(blob) for blob, count in counts.items() if count] if sum(counts.values()) >= MIN_LETTERS else []
    return spots, View(_apart, ink.line_size, WINS_TIES)


def _mixed(image: Pixels, ink: Ink) -> dict[int, float]:
    """Return the blobs that are part coloured and part black, with the level below which each is black."""
    if (_channels(image[::8, ::8])[1] > COLOURED).sum() < 4:
        return {}
    stride = 2 * ink.step
    labels = ink.labels[::2, ::2]
    rows, columns = np.divmod(np.flatnonzero(labels > 0), labels.shape[1])
    blobs = labels[rows, columns]
    strongest, colour = _channels(image[rows * stride, columns * stride])
    coloured = colour > COLOURED
    if not coloured.any():
        return {}
    in_colour = np.bincount(blobs, coloured)
    level = np.bincount(blobs, strongest * coloured) / np.maximum(in_colour, 1)
    in_black = np.bincount(blobs, ~coloured & (strongest < BLACK * level[blobs]))
    unit = (ink.line_size / stride) ** 2
    mixed = np.flatnonzero((in_colour > MIN_COLOUR * unit) & (in_black > MIN_BLACK * unit))
    return {blob: BLACK * level[blob] for blob in mixed.tolist()}


def _black_letters(image: Pixels, ink: Ink, blob: int, black: float) -> int:
    window = ink.window(ink.box(blob), ink.step)
    strokes = (ink.labels[window] == blob) & (_channels(image[:: ink.step, :: ink.step][window])[0] < black)
    _, _, widths, heights, areas = cv2.connectedComponentsWithStats(strokes.view(np.uint8))[2][1:].T
    letters = within(heights * ink.step / ink.line_size, LETTER) & within(areas / widths / heights, FILL)
    return int(np.count_nonzero(letters & (widths < 4 * heights)))


def _apart(image: Pixels) -> list[Mask]:
    """Return the black print alone, and the colour alone."""
    strongest, colour = _channels(image)
    most = max(float(np.percentile(colour, 99.5)), COLOURED)
    white = np.percentile(strongest[colour >= 0.6 * most], 20) if colour.max() >= 0.6 * most else 255
    # Away from the colour, thin strokes keep their grey.
    near = cv2.dilate((colour > COLOURED / 3).view(np.uint8), np.ones((3, 3), np.uint8)) > 0
    darkest, paper = float(strongest.min()), float(np.median(strongest))
    black = np.where(
        near, _stretched(strongest, darkest, min(float(white), paper)), _stretched(strongest, darkest, paper)
    )
    return [black, _stretched(colour, most, COLOURED / 2)]


def _channels(pixels: Pixels) -> tuple[Mask, Mask]:
    """Return the strongest, and its lead over the weakest."""
    red, green, blue = np.moveaxis(pixels, -1, 0)
    strongest = np.maximum(np.maximum(red, green), blue)
    return strongest, strongest - np.minimum(np.minimum(red, green), blue)


def _stretched(shades: Mask, black: float, white: float) -> Mask:
    table = (np.arange(256) - float(black)) * 255 / ((float(white) - float(black)) or 1)
    return np.asarray(cv2.LUT(shades, np.clip(table, 0, 255).astype(np.uint8)), np.uint8)


def dotted(ink: Ink, lines: Sequence[Line]) -> tuple[list[Quad], View]:
    """Find the cells that are full of separate dots."""
    short, long = np.minimum(*ink.sizes.T), np.maximum(*ink.sizes.T)
    # Dots may run together one way, and not the other.
    dots = (short >= 2) & (long <= 10 * short) & (long < ink.line_size) & (ink.areas >= 0.55 * short * long)
    if dots.sum() >= 3 * MIN_DOTS:
        # The dots in a line of solid letters are shading or noise.
        holders = ink.at(ink.map_of_lines(lines), ink.centres) + 1
        sizes = np.array([np.inf, *(max(thickness(line.box), ink.line_size) for line in lines)])
        solid = np.bincount(holders, ~dots & within(ink.sizes[:, 1] / sizes[holders], LETTER), len(sizes))
        dots &= (solid < [np.inf, *(len(line.text) / 2 for line in lines)])[holders]
    if dots.sum() < 3 * MIN_DOTS:
        return [], plain(ink)
    size, centres = median(short[dots]), ink.centres[dots]
    cell = DOT_CELL * size
    # As complex numbers, pairs sort many times faster.
    cells, cell_of, counts = np.unique((centres // cell) @ [1, 1j], return_inverse=True, return_counts=True)
    full = counts >= MIN_DOTS
    sample = centres[full[cell_of]][:PITCH_SAMPLE]
    if len(sample) < 3 * MIN_DOTS:
        return [], plain(ink)
    aside, down = (axis[:, None] - axis for axis in sample.T.copy())
    distances = np.sqrt(aside * aside + down * down)
    np.fill_diagonal(distances, np.inf)
    if (pitch := median(distances.min(axis=1))) > MAX_PITCH * size:
        return [], plain(ink)
    neighbours = within(distances / pitch, (0.8, 1.2))
    # A dotted rule has no dot above another.
    stacked = neighbours & (abs(aside) < pitch / 2)
    if neighbours.any(axis=1).mean() < ON_GRID or stacked.any(axis=1).mean() < ON_GRID / 2:
        return [], plain(ink)
    view = View(partial(_melted, pitch=pitch), 24 * pitch, WINS_TIES, letters=(4 * pitch, 20 * pitch))
    corners = cells[counts >= MIN_DOTS / 2].view(float).reshape(-1, 2) * cell
    return [rectangle(x - cell, y, x + 2 * cell, y + cell) for x, y in corners], view


def _melted(image: Pixels, pitch: float) -> list[Mask]:
    grey = np.asarray(cv2.GaussianBlur(grey_of(image), (0, 0), 0.5 * pitch), np.uint8)
    return [_stretched(grey, *np.percentile(grey, [2, 80]))]


def letter_height(view: Mask, line_size: float) -> float:
    """Return the usual one, to which specks count less than letters, and rules not at all. Without any, it is 0."""
    widths, heights, areas = components(inked(contrast_of(view, line_size)))[1][1:, 2:].T
    letters = np.sort(heights[(heights >= 5) & (widths < 8 * heights) & (areas > FILL[0] * widths * heights)])
    weights = np.cumsum(np.minimum(letters, line_size / 2))
    return float(letters[np.searchsorted(weights, weights[-1] / 2)]) if len(letters) else 0.0
