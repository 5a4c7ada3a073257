"""Pages that are built in, for trying and timing a device."""

import random
from collections.abc import Iterable

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from ocrserve.ocr.network import Pixels
from ocrserve.ocr.shades import as_rgb

A4, DPI = (1488, 2105), 180
CANARY_TEXT = "HELLO 123"
LABELS = ("Account holder", "Date of issue", "Reference", "Amount due", "Branch", "Interest paid", "Opening balance")
WORDS = "payment received for the quarter under the terms of your loan with charges and transfers listed below".split()  # noqa: SIM905


def typeset(size: tuple[int, int], items: Iterable[tuple[int, int, str]], em: int) -> Pixels:
    image, font = Image.new("RGB", size, "white"), ImageFont.load_default(em)
    for x, y, text in items:
        ImageDraw.Draw(image).text((x, y), text, "black", font)
    return np.asarray(image)


def canary() -> Pixels:
    return typeset((800, 180), [(60, 50, CANARY_TEXT)], 64)


def canary_page() -> Pixels:
    """It has a page's long side, and so takes the route of ordinary pages."""
    return typeset((960, 448), [(60, 180, CANARY_TEXT)], 40)


def canary_line() -> Pixels:
    return typeset((200, 48), [(8, 2, CANARY_TEXT)], 36)


def statement(seed: int, rows: int = 20) -> Pixels:
    """A page with three lines in each of up to 38 rows."""
    return typeset(A4, _cells(seed, rows), 28)


def scanned_statement(seed: int, dpi: int) -> tuple[Pixels, str]:
    """Return a full page, slightly turned, blurred and grainy, and its text."""
    cells = _cells(seed, 38)
    turned = Image.fromarray(typeset(A4, cells, 28)).convert("L").rotate(0.4, Image.Resampling.BICUBIC, fillcolor=255)
    small = turned.filter(ImageFilter.GaussianBlur(0.8)).resize((A4[0] * dpi // DPI, A4[1] * dpi // DPI))
    grey = 30 + 0.8 * np.asarray(small) + np.random.default_rng(seed).normal(0, 5, small.size[::-1])
    return as_rgb(grey.clip(0, 255).astype(np.uint8)), "\n".join(text for *_, text in cells)


def _cells(seed: int, rows: int) -> list[tuple[int, int, str]]:
    pick, items = random.Random(seed), []
    for row in range(rows):
        remark = " ".join(pick.choices(WORDS, k=pick.randint(1, 5)))
        cells = zip(
            (90, 480, 1220), (f"{pick.choice(LABELS)}:", remark, f"{pick.uniform(1, 99_999):,.2f}"), strict=True
        )
        items += [(x, 80 + row * (1980 // rows), text) for x, text in cells]
    return items
