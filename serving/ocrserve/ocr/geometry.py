"""Quadrilaterals, and the pixels inside them."""

import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ocrserve.document.tree import Quad
from ocrserve.ocr.network import Pixels

# OpenCV cannot warp an image with a longer side.
MAX_WARPED_SIDE = 32766
# Grey levels between ink and paper, and the share of a border from which it is unclear which is which.
INK_CONTRAST = 80
MIN_INK_SHARE = 0.3
# Boxes that look for their neighbours together.
BAND_BOXES = 256
# For each corner of a box, those at the start and at the end of its long side.
SIDE_ENDS = np.array([[0, 0, 3, 3], [1, 1, 2, 2]])
CLOCKWISE = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}

Colour = list[float]


def whole(image: Pixels) -> Quad:
    height, width = image.shape[:2]
    return np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)


def sides(box: Quad) -> tuple[float, float]:
    """Return the length along the text and the height across it."""
    a, b, c, d = box.tolist()
    return max(math.dist(a, b), math.dist(d, c)), max(math.dist(a, d), math.dist(b, c))


def bounds(points: ArrayLike) -> list[int]:
    """Return left, top, right and bottom."""
    xs, ys = np.transpose(points).tolist()
    return [round(min(xs)), round(min(ys)), round(max(xs)), round(max(ys))]


def thickness(box: Quad) -> float:
    return min(sides(box))


def turned(box: Quad, quarters: int = 1) -> Quad:
    """Return the same area for text that is turned clockwise: by one quarter, it runs downwards."""
    return box.take([(corner + quarters) % 4 for corner in range(4)], axis=0)


def rotated(image: Pixels, degrees: int) -> Pixels:
    return np.asarray(cv2.rotate(image, CLOCKWISE[degrees]), np.uint8)


def quarters_of(box: Quad) -> int:
    """Return how far a box's text is turned clockwise, from 0 to 3."""
    x, y = (box[1] - box[0]).tolist()
    return round(math.atan2(y, x) / (math.pi / 2)) % 4


def covered(boxes: Sequence[Quad], others: Sequence[Quad]) -> NDArray[np.float64]:
    """Return the share of each box that the others lie on."""
    shares = np.zeros(len(boxes))
    for (index, _), share in overlaps(boxes, others).items():
        shares[index] += share
    return shares


def overlaps(boxes: Sequence[Quad], others: Sequence[Quad]) -> dict[tuple[int, int], float]:
    """Return the share of a box that another lies on, by their two indices. Only neighbours are compared."""
    if not len(boxes) or not len(others):
        return {}
    corners, count = np.array([*boxes, *others], np.float32), len(boxes)
    (lefts, tops), (rights, bottoms) = (ends.T for ends in extents(corners))
    downwards, pairs = tops[:count].argsort(), list[tuple[int, int]]()
    for band in (downwards[start : start + BAND_BOXES, None] for start in range(0, count, BAND_BOXES)):
        near = count + ((bottoms[count:] > tops[band[0]]) & (tops[count:] < bottoms[band].max())).nonzero()[0]
        beside = (lefts[band] < rights[near]) & (rights[band] > lefts[near])
        own, other = (beside & (tops[band] < bottoms[near]) & (bottoms[band] > tops[near])).nonzero()
        pairs += zip(band[own, 0].tolist(), near[other].tolist(), strict=True)
    has_area = ((lefts < rights) & (tops < bottoms)).tolist()
    return {
        (index, other - count): area / max(cv2.contourArea(corners[index]), 1)
        for index, other in sorted(pairs)
        if has_area[index] and has_area[other]
        if (area := cv2.intersectConvexConvex(corners[index], corners[other])[0]) > 0
    }


def extents(boxes: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the least and the greatest x and y of [N, 4, 2] boxes. NumPy reduces a short axis slowly."""
    corners = np.ascontiguousarray(boxes.swapaxes(0, 1))
    return corners.min(axis=0), corners.max(axis=0)


def parts(box: Quad, spans: Sequence[tuple[float, float]]) -> NDArray[np.float32]:
    """Return the stretches of a box between pairs of fractions of its length."""
    shares = np.array([(start, end, end, start) for start, end in spans], np.float32)[..., None]
    starts, ends = box.take(SIDE_ENDS, axis=0)
    return np.asarray(starts + shares * (ends - starts), np.float32)


def crop(image: Pixels, box: Quad, width: int, height: int, paper: Colour | None = None) -> Pixels:
    """Return the content of a box, straightened and scaled to the given size. Past the border lies `paper`."""
    # Warping only interpolates, so shrinking is left to `resize`, which averages.
    length, across = sides(box)
    if max(image.shape[:2]) > MAX_WARPED_SIDE:
        image, box = _surroundings(image, box)
    if (
        not paper
        and across <= height
        and length <= width
        and (level := _enlarged(image, box, width, height)) is not None
    ):
        return level
    size = (max(width, round(length)), max(height, round(across)))
    # Every box is a parallelogram. It runs along pixel edges, while OpenCV counts from pixel centres.
    steps = [((right - start) / size[0], (below - start) / size[1], start) for start, right, _, below in box.T.tolist()]
    to_page = np.array([(along, down, start + (along + down - 1) / 2) for along, down, start in steps])
    # Bicubic sampling reads no better, and takes three times as long.
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    if paper:
        straight = cv2.warpAffine(image, to_page, size, flags=flags, borderValue=paper)
    else:
        straight = cv2.warpAffine(image, to_page, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return resize(np.asarray(straight, np.uint8), width, height)


def _enlarged(image: Pixels, box: Quad, width: int, height: int) -> Pixels | None:
    """Most boxes are level, and scaling takes a third of the time of warping. The result is within half a pixel."""
    (left, top), (right, top_right), _, (left_below, bottom) = box.tolist()
    if abs(top_right - top) + abs(left_below - left) > 0.01 or not (1 <= left < right and 1 <= top < bottom):
        return None
    x, y, across, down = int(left) - 1, int(top) - 1, width / (right - left), height / (bottom - top)
    large = cv2.resize(image[y : int(bottom) + 2, x : int(right) + 2], None, fx=across, fy=down)
    inside = large[round((top - y) * down) :, round((left - x) * across) :][:height, :width]
    return np.asarray(inside, np.uint8) if inside.shape[:2] == (height, width) else None


def juts_out(box: Quad, image: Pixels) -> bool:
    height, width = image.shape[:2]
    return not all(0 <= x <= width and 0 <= y <= height for x, y in box.tolist())


def papers_of(image: Pixels) -> list[Colour]:
    """Return the colour to continue an image with. With much ink on its border there are two, the likelier first."""
    border = np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])
    border = border.reshape(len(border), -1)
    shades = border.mean(axis=1)
    light = shades > (middle := (shades.min() + shades.max()) / 2)
    if np.ptp(shades) < INK_CONTRAST or not MIN_INK_SHARE < light.mean() < 1 - MIN_INK_SHARE:
        return [np.median(border, axis=0).tolist()]
    both = [np.percentile(border[light], 75, axis=0).tolist(), np.percentile(border[~light], 25, axis=0).tolist()]
    return both if np.median(image) > middle else both[::-1]


def papers_around(box: Quad, image: Pixels) -> Sequence[Colour | None]:
    if not juts_out(box, image):
        return [None]
    left, top, right, bottom = bounds(np.clip(box, 0, whole(image)[2] - 1))
    return papers_of(image[top : bottom + 1, left : right + 1])


def _surroundings(image: Pixels, box: Quad) -> tuple[Pixels, Quad]:
    """Return a part of the image that holds the box and can be warped, and the box on that."""
    last = np.array(image.shape[1::-1]) - 1
    start = np.clip(np.floor(box.min(axis=0)) - 1, 0, last).astype(int)
    end = np.clip(np.ceil(box.max(axis=0)), 0, last).astype(int) + 1
    size = np.minimum(end - start, MAX_WARPED_SIDE)
    area = resize(image[start[1] : end[1], start[0] : end[0]], *size.tolist())
    return area, ((box - start) * size / (end - start)).astype(np.float32)


def resize(image: Pixels, width: int, height: int) -> Pixels:
    if image.shape[:2] == (height, width):
        return image
    # Bilinear sampling skips pixels, and so thin strokes, below half size. Halving first is much faster than
    # area averaging at an arbitrary ratio.
    while image.shape[1] >= 2 * width and image.shape[0] >= 2 * height:
        even = image[: image.shape[0] // 2 * 2, : image.shape[1] // 2 * 2]
        image = np.asarray(cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.uint8)
    return np.asarray(cv2.resize(image, (width, height), interpolation=cv2.INTER_LINEAR), np.uint8)
