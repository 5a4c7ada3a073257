"""Pages that are built in, for trying and timing a device."""

import random
from collections.abc import Iterable

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ocrserve.ocr.network import Pixels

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
    """An A4 page at 180 DPI, with three lines in each of up to 38 rows."""
    pick, items = random.Random(seed), []
    for row in range(rows):
        remark = " ".join(pick.choices(WORDS, k=pick.randint(1, 5)))
        cells = zip(
            (90, 480, 1220), (f"{pick.choice(LABELS)}:", remark, f"{pick.uniform(1, 99_999):,.2f}"), strict=True
        )
        items += [(x, 80 + row * (1980 // rows), text) for x, text in cells]
    return typeset((1488, 2105), items, 28)
