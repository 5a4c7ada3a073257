"""A minus that touches its amount. Before a 4 it continues the crossbar, and the recogniser sees none."""

import re
from dataclasses import replace

import cv2
import numpy as np

from ocrserve.document.tree import Line, Words
from ocrserve.ocr.geometry import crop, parts, sides
from ocrserve.ocr.network import Pixels
from ocrserve.ocr.shades import grey_of

UNSIGNED = re.compile(r"[0-9][0-9.,]*[.,][0-9]{2}")
HEIGHT = 48
# In box heights: the stretch that is looked at, from before the box.
BEFORE, LENGTH = 0.25, 1.75
# In digit heights: a dash's least length, which the tip of a 4 does not reach, its most, and its greatest thickness.
SHORTEST, LONGEST, THICKEST = 0.33, 1.1, 0.25
# And where it lies, from the top of the digits.
ZONE = (0.35, 0.85)


def with_lost_minus(image: Pixels, line: Line) -> Line:
    if not UNSIGNED.fullmatch(line.text) or not _starts_with_dash(image, line):
        return line
    (word,) = line.words
    return replace(line, text=f"-{line.text}", words=Words([replace(word, text=f"-{word.text}", box=line.box)]))


def _starts_with_dash(image: Pixels, line: Line) -> bool:
    length, height = sides(line.box)
    (start,) = parts(line.box, [(-BEFORE * height / length, (LENGTH - BEFORE) * height / length)])
    grey = grey_of(crop(image, start, round(LENGTH * HEIGHT), HEIGHT))
    ink = cv2.threshold(grey, 0, 1, cv2.THRESH_OTSU)[1]
    _, labels, stats, _ = cv2.connectedComponentsWithStats(1 - ink if ink.mean() > 0.5 else ink)
    digits = 1 + np.flatnonzero(stats[1:, cv2.CC_STAT_HEIGHT] > HEIGHT / 3)
    if not len(digits):
        return False
    left, top, width, size, _ = stats[first := digits[stats[digits, cv2.CC_STAT_LEFT].argmin()]]
    # What comes from further off is a rule or the stroke of a pen.
    if left == 0 or top == 0 or top + size == HEIGHT:
        return False
    shape = labels[top : top + size, left : left + width] == first
    # A stroke that runs on through the digits strikes them out.
    if left + width == labels.shape[1] and shape.all(axis=1).any():
        return False
    outside = shape[: round(ZONE[0] * size)].any(axis=0) | shape[round(ZONE[1] * size) :].any(axis=0)
    reach = int((outside | (shape.sum(axis=0) > THICKEST * size)).argmax())
    return bool(SHORTEST * size <= reach <= LONGEST * size)
