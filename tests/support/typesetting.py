"""Pages with text at chosen places and sizes."""

import os

import pytest
from PIL import Image, ImageDraw, ImageFont, ImageOps

# Debian's fonts-wqy-microhei, and one that comes with macOS.
CHINESE_FONTS = ("wqy-microhei.ttc", "Hiragino Sans GB.ttc")


def sheet(size, items, em=24, font=ImageFont.load_default):
    """Each item is x, y and text, and may add a size of its own."""
    image = Image.new("RGB", size, "white")
    for x, y, text, *own in items:
        ImageDraw.Draw(image).text((x, y), text, "black", font(own[0] if own else em))
    return image


def column(x, y, lines, step=34):
    return [(x, y + step * row, text) for row, text in enumerate(lines)]


def tight(text, em):
    """The ink touches every border."""
    image = sheet((em * (len(text) + 2), 2 * em), [(em, 0, text)], em)
    return image.crop(ImageOps.invert(image).getbbox())


def chinese_font(em):
    for name in CHINESE_FONTS:
        try:
            return ImageFont.truetype(name, em)
        except OSError:
            continue
    return (pytest.fail if os.environ.get("CI") else pytest.skip)("no Chinese font: install fonts-wqy-microhei")
