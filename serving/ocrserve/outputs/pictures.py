"""A page as a JPEG to look at."""

import io
from collections.abc import Iterable

from PIL import Image, ImageDraw

from ocrserve.document.tree import Quad
from ocrserve.ocr.geometry import resize
from ocrserve.ocr.network import Pixels

# Enough for a screen, and a few hundred kB a page.
MAX_SIDE = 2048
QUALITY = 80


def picture_of(image: Pixels) -> bytes:
    return _jpeg(fitted(image, MAX_SIDE))


def fitted(image: Pixels, max_side: int) -> Image.Image:
    height, width = image.shape[:2]
    scale = min(1, max_side / max(height, width))
    return Image.fromarray(resize(image, max(1, round(width * scale)), max(1, round(height * scale))))


def with_boxes(picture: bytes, page_width: int, boxes: Iterable[Quad]) -> bytes:
    image = Image.open(io.BytesIO(picture))
    for box in boxes:
        ImageDraw.Draw(image).polygon((box * image.width / page_width).ravel().tolist(), outline="red", width=2)
    return _jpeg(image)


def _jpeg(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=QUALITY)
    return buffer.getvalue()
