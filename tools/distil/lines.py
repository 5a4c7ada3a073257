"""Generated lines, from clean print to a poor fax, each in a box such as a detector gives."""

import random
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from ocrserve.document.tree import Quad
from ocrserve.ocr.geometry import turned
from ocrserve.ocr.network import Pixels
from tools.distil.texts import Texts

# Pixels, as a line is drawn: its font, the paper to each side, and the paper's height.
EM, MARGIN, ROWS = 32, 40, 112
MIDDLE = ROWS // 2
EAST_ASIAN = 0.27


class Lines:
    def __init__(self, seed: int) -> None:
        self._pick, self._noise = random.Random(seed), np.random.default_rng(seed)
        self._texts = Texts(self._pick)

    def next(self) -> tuple[Pixels, Quad, str]:
        pick = self._pick
        dense, worn = pick.random() < EAST_ASIAN, pick.random() < 0.55
        text, font = self._texts.east_asian() if dense else self._texts.latin()
        ink, height = self._drawn(text, font)
        box = self._box(ink.shape[1], height)
        em = pick.uniform(16, 34) if dense else pick.uniform(8, 16 if worn and pick.random() < 0.7 else 34)
        across, down = em / EM * pick.choice([1, 1, pick.uniform(0.65, 1.2)]), em / EM
        sampling = cv2.INTER_LINEAR if worn and pick.random() < 0.25 else cv2.INTER_AREA
        small = cv2.resize(self._worn(ink) if worn else ink, None, fx=across, fy=down, interpolation=sampling)
        if pick.random() < 0.4:
            small = cv2.GaussianBlur(small, (0, 0), pick.uniform(0.2, 0.3 + 0.03 * em))
        box = box * np.array([across, down], np.float32)
        return self._on_paper(small), turned(box, 2) if pick.random() < 0.025 else box, " ".join(text.split())

    def _drawn(self, text: str, path: Path) -> tuple[NDArray[Any], float]:
        """Return ink from 0 to 1, with neighbours, rules and a pen's strokes, and the height of the text."""
        pick, font = self._pick, _font(path)
        left, top, right, bottom = map(round, font.getbbox(text))
        width, height = max(right - left, 4) + 2 * MARGIN, max(bottom - top, 0.72 * EM)
        y = MIDDLE - (top + bottom) // 2 if bottom - top > EM / 2 else MIDDLE - 0.6 * EM
        draw = ImageDraw.Draw(paper := Image.new("L", (width, ROWS)))
        draw.text((MARGIN - left, y), text, 255, font)
        for side in (-1, 1) if pick.random() < 0.25 else ():
            neighbour = " ".join(pick.choices(self._texts.english, k=5))
            draw.text((pick.randint(0, 60), y + side * pick.randint(EM, 44)), neighbour, 255, font)
        if pick.random() < 0.22:
            under = MIDDLE + height // 2 + pick.randint(-4, 7)
            draw.line([pick.choice([0, MARGIN]), under, width, under + pick.randint(-1, 1)], 255, pick.randint(1, 4))
        if pick.random() < 0.08:
            x = pick.choice([pick.randint(28, 38), width - pick.randint(28, 38), pick.randrange(width)])
            draw.line([x, 0, x, ROWS], 255, pick.randint(1, 3))
        if pick.random() < 0.03:
            draw.line([(pick.randrange(width), pick.randrange(ROWS)) for _ in range(3)], 255, 2)
        return np.asarray(paper, np.float32) / 255, height

    def _box(self, width: int, height: float) -> Quad:
        pick = self._pick
        margin = height * pick.uniform(0.08, 0.42)
        left, right = MARGIN - margin * pick.uniform(0.4, 1.5), width - MARGIN + margin * pick.uniform(0.4, 1.5)
        middle, tilt, reach = pick.gauss(MIDDLE, 1.3), pick.choice([0, 0, pick.gauss(0, 1.5)]), height / 2 + margin
        rows = middle + np.array([-reach - tilt, tilt - reach, reach + tilt, reach - tilt])
        return np.array([[left, right, right, left], rows], np.float32).T

    def _worn(self, ink: NDArray[Any]) -> NDArray[Any]:
        pick = self._pick
        ink = cv2.GaussianBlur(ink, (0, 0), pick.uniform(0.5, 1.3))
        coarse = np.array(ink.shape) // pick.choice([2, 3, 5])
        grain = cv2.resize(self._noise.standard_normal(tuple(coarse), np.float32), ink.shape[::-1])
        black = ink + grain * pick.uniform(0, 0.17) > pick.uniform(0.22, 0.55)
        if pick.random() < 0.15:
            black |= grain > pick.uniform(1.4, 2.6)
        if pick.random() < 0.08:
            # The dots of a matrix or thermal printer.
            pitch = pick.randint(3, 4)
            black[::pitch] = black[:, ::pitch] = False
        return black.astype(np.float32)

    def _on_paper(self, ink: NDArray[Any]) -> Pixels:
        pick, noise = self._pick, self._noise
        dark, light = np.zeros(3), np.full(3, 255.0)
        if pick.random() < 0.45:
            dark = pick.uniform(0, 140) + noise.uniform(-20, 20, 3) * pick.choice([0, 0, 1, 4])
            light = pick.uniform(205, 255) + noise.uniform(-8, 8, 3) * pick.choice([0, 1, 3])
        if pick.random() < 0.03:
            dark, light = light, dark
        grain = noise.standard_normal((*ink.shape, 1)) * pick.choice([0, 0, 0, 3, 8])
        picture = np.clip(light + ink[..., None] * (dark - light) + grain, 0, 255).astype(np.uint8)
        if pick.random() < 0.25:
            jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, pick.randint(35, 85)])[1]
            return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR), np.uint8)
        return np.asarray(picture, np.uint8)


@cache
def _font(path: Path) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, EM, layout_engine=ImageFont.Layout.BASIC)
