"""Generated lines and pages that look like scans, for calibration."""

import random
import re
from collections.abc import Sequence
from pathlib import Path
from pydoc_data.topics import topics

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ocrserve.ocr.network import Pixels

WORDS = re.findall(r"[A-Za-z]{2,12}", topics["compound"])
# GB 2312's first level: the 3,755 commonest characters.
HANZI = "".join(bytes([row, cell]).decode("gb2312") for row in range(0xB0, 0xD7) for cell in range(0xA1, 0xFF))


class Scanner:
    def __init__(self, latin_fonts: Sequence[Path], chinese_fonts: Sequence[Path], seed: int = 0) -> None:
        self._latin_fonts, self._chinese_fonts = latin_fonts, chinese_fonts
        self._random = random.Random(seed)
        self._noise = np.random.default_rng(seed)

    def line(self) -> Pixels:
        ink = self._ink(self._random.randint(10, 40))
        margin = self._random.randint(1, max(2, ink.height // 3))
        paper = Image.new("L", (ink.width + 2 * margin, ink.height + 2 * margin))
        paper.paste(ink, (margin, margin))
        if self._random.random() < 0.2:
            ImageDraw.Draw(paper).line([0, paper.height - 2, paper.width, paper.height - 2], 255)
        return self._scan(paper)

    def page(self) -> Pixels:
        paper = Image.new("L", (self._random.choice([500, 760]), 1000))
        top = 30
        while top < 950:
            size, left = self._random.choice([9, 10, 11, 12, 14, 16, 20, 28]), self._random.randint(10, 120)
            while left < paper.width - 60:
                ink = self._ink(size)
                paper.paste(ink, (left, top))
                left += ink.width + self._random.randint(20, 300)
            top += round(size * self._random.uniform(1.2, 3.5))
            if self._random.random() < 0.3:
                ImageDraw.Draw(paper).line([20, top - 3, paper.width - 20, top - 3], 255)
        return self._scan(paper)

    def _ink(self, size: int) -> Image.Image:
        chinese = self._random.random() < 0.3
        font = ImageFont.truetype(self._random.choice(self._chinese_fonts if chinese else self._latin_fonts), size)
        text = " ".join(self._token(chinese) for _ in range(self._random.choice([1, 1, 2, 3, 6])))
        left, top, right, bottom = map(round, font.getbbox(text))
        ink = Image.new("L", (right - left, bottom - top))
        ImageDraw.Draw(ink).text((-left, -top), text, 255, font)
        return ink

    def _token(self, chinese: bool) -> str:
        pick = self._random
        if pick.random() < 0.25:
            return pick.choice(
                [f"${pick.uniform(0, 9999):,.2f}", f"{pick.randint(1, 31)}/{pick.randint(1, 12)}/98", "(7)"]
            )
        if chinese:
            return "".join(pick.choices(HANZI, k=pick.randint(1, 6)))
        return pick.choice([str.upper, str.title, str.lower])(pick.choice(WORDS)) + pick.choice(["", "", "", ":", ","])

    def _scan(self, paper: Image.Image) -> Pixels:
        """Turn ink coverage into a blurred, noisy and sometimes bilevel, tinted or negative picture."""
        pick = self._random
        ink = cv2.GaussianBlur(np.asarray(paper, np.float32) / 255, (0, 0), pick.uniform(0.3, 0.9))
        if pick.random() < 0.25:
            ink = cv2.GaussianBlur((ink > pick.uniform(0.25, 0.45)).astype(np.float32), (0, 0), 0.5)
        dark, light = np.zeros(3), np.full(3, 255.0)
        if pick.random() < 0.5:
            dark, light = self._noise.uniform(0, 110, 3), self._noise.uniform(190, 255, 3)
        if pick.random() < 0.08:
            dark, light = light, dark
        picture = light + ink[..., None] * (dark - light)
        grain = self._noise.normal(0, pick.choice([0, 0, 3, 8]), (*ink.shape, 1))
        return np.asarray(np.clip(picture + grain, 0, 255), np.uint8)
