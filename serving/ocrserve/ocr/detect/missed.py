"""Columns of lone digits in small print, of which the detector may see nothing at all."""

import cv2
import numpy as np

from ocrserve.document.tree import Quad
from ocrserve.ocr.geometry import resize
from ocrserve.ocr.network import Pixels
from ocrserve.ocr.shades import grey_of

# Pixels of a line's thickness in the picture that is searched.
THICKNESS = 14
# Grey levels below the paper.
MIN_CONTRAST = 48
# In line thicknesses: a digit's height, and the longest gap to the next one.
HEIGHTS, GAP = (0.3, 0.9), 1.5
# Width over height. The dashes of a broken rule are thinner.
SHAPES = (0.3, 1.0)
MIN_DIGITS = 4


def missed_digits(image: Pixels, boxes: list[Quad], thickness: float) -> list[Quad]:
    """Return a box around each blob of a digit's size that lies outside the boxes, in a column of others."""
    zoom = min(THICKNESS / thickness, 1)
    width, height = (max(round(side * zoom), 1) for side in image.shape[1::-1])
    grey, size = grey_of(resize(image, width, height)), thickness * zoom
    ink = (cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, np.ones((7, 7), np.uint8)) > MIN_CONTRAST).view(np.uint8)
    for box in (np.array(boxes) * zoom).astype(np.int32):
        cv2.fillConvexPoly(ink, box, (0,))
        cv2.polylines(ink, [box], True, (0,), 3)
    outlines, _ = cv2.findContours(ink, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    blobs = [
        (left, top, left + across, top + down)
        for left, top, across, down in map(cv2.boundingRect, outlines)
        if HEIGHTS[0] < down / size < HEIGHTS[1] and SHAPES[0] < across / down < SHAPES[1]
    ]
    if len(blobs) < MIN_DIGITS:
        return []
    ink[:] = 0
    for left, top, right, bottom in blobs:
        ink[top : bottom + round(GAP * size), left:right] = 1
    places = np.array(blobs)
    columns = cv2.connectedComponents(ink)[1][places[:, 1], places[:, 0]]
    places = places[np.bincount(columns)[columns] >= MIN_DIGITS] + size / 4 * np.array([-1, -1, 1, 1])
    return list((places[:, [[0, 1], [2, 1], [2, 3], [0, 3]]] / zoom).astype(np.float32))
