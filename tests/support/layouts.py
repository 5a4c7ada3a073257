"""Pages as they would have been read, with their pictures: their analysis is tested without a network."""

import math
import re
import textwrap
from functools import cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ocrserve.document.joining import WIDE, WIDE_SIGNS
from ocrserve.document.tree import Line, Page, Word, Words
from ocrserve.structure.analysis import finished, with_blocks

WIDTH, HEIGHT, EM, STEP = 850, 1100, 14, 18
WORD = re.compile(rf"[{WIDE_SIGNS}]|[^\s{WIDE_SIGNS}]+")


class Layout:
    def __init__(self):
        self.lines, self.rules = [], []
        self.picture = np.full((HEIGHT, WIDTH), 255, np.uint8)

    def line(self, x, y, text, em=EM, bold=False):
        """Return where the next line would stand."""
        words, start = [], 0
        for word in WORD.finditer(text):
            x += 0.3 * em * (word.start() - start)
            ink, start = _ink(word[0], em, bold), word.end()
            area = self.picture[round(y) :, round(x) :][: len(ink), : ink.shape[1]]
            np.minimum(area, ink[: len(area), : area.shape[1]], out=area)
            words.append((word[0], _box(x, y, x + ink.shape[1], y + 1.25 * em)))
            x += ink.shape[1]
        self.lines.append((text, _box(words[0][1][0, 0], y, x, y + 1.25 * em), words))
        return y + STEP * em / EM

    def text(self, x, y, text, width=100, em=EM, indent=0, hang=0):
        """Wrap it at so many characters, and return where the next line would stand."""
        for at, line in enumerate(textwrap.wrap(text, width, break_on_hyphens=False)):
            y = self.line(x + (hang if at else indent), y, line, em)
        return y

    def table(self, x, y, rows, width=150):
        for at, row in enumerate(rows):
            for column, text in enumerate(row):
                self.line(x + column * width + 6, y + 26 * at + 4, text)
        right, bottom = x + width * len(rows[0]), y + 26 * len(rows)
        self.rules += [((x, top), (right, top)) for top in range(y, bottom + 1, 26)]
        self.rules += [((left, y), (left, bottom)) for left in range(x, right + 1, width)]
        return bottom

    def read(self, number=1, degrees=0, origin="pdf"):
        """Return the page with its blocks, after it was turned clockwise."""
        picture = self.picture.copy()
        for start, end in self.rules:
            cv2.line(picture, start, end, 0)
        quarters = round(degrees / 90) % 4
        size = (HEIGHT, WIDTH) if quarters % 2 else (WIDTH, HEIGHT)
        turn = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), -degrees, 1)
        turn[:, 2] += (np.array(size) - (WIDTH, HEIGHT)) / 2
        picture = cv2.cvtColor(cv2.warpAffine(picture, turn, size, borderValue=255), cv2.COLOR_GRAY2RGB)

        def moved(box):
            return (box @ turn[:, :2].T + turn[:, 2]).astype(np.float32)

        lines = [
            Line(text, 1.0, moved(box), Words(Word(word, moved(own)) for word, own in words), origin)
            for text, box, words in self.lines
        ]
        return with_blocks(Page(number, *size, lines=lines, rotation=-90 * quarters % 360), picture)


def analysed(*layouts, **how):
    return finished([layout.read(number, **how) for number, layout in enumerate(layouts, 1)])


def _box(left, top, right, bottom):
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]])


@cache
def _ink(word, em, bold):
    """The font has no bold and no Chinese, so strokes are widened, and a letter stands in for each sign."""
    font, wide = ImageFont.load_default(2 * em), WIDE.match(word)
    image = Image.new("L", (2 * em if wide else 2 * math.ceil(font.getlength(word) / 2) + 2, round(2.5 * em)), 255)
    ImageDraw.Draw(image).text((1, 0), "W" if wide else word, 0, font, stroke_width=int(bold))
    return np.asarray(image.reduce(2))
