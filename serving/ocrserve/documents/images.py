"""PNG and JPEG files, as a viewer shows them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageOps, ImageStat, UnidentifiedImageError

from ocrserve.documents.selection import SourcePage
from ocrserve.errors import InputError
from ocrserve.limits import Limits
from ocrserve.ocr.network import Pixels

FORMATS = ("PNG", "JPEG")
# Mean brightness of what is visible, above which it would be lost on white.
LIGHT_INK = 200
STRIP_PIXELS = 100_000

# The limit in `Limits` takes the place of Pillow's own, which has no switch for a single call.
Image.MAX_IMAGE_PIXELS = None


def image_page(file: BinaryIO, limits: Limits) -> SourcePage:
    with _damage_reported():
        width, height = Image.open(file, formats=FORMATS).size
    if width * height > limits.max_image_pixels:
        raise InputError(
            f"it has {width} x {height} pixels, past the limit of {limits.max_image_pixels:,}. "
            "Scale it down, or raise --max-image-pixels."
        )
    return SourcePage(1, width * height, lambda: _decode(file))


def _decode(file: BinaryIO) -> Pixels:
    with _damage_reported(), Image.open(file, formats=FORMATS) as image:
        # Turning writes the EXIF block anew, which fails on any tag that a scanner gave the wrong type.
        exif = image.getexif()
        for tag in exif.keys() - {ExifTags.Base.Orientation}:
            del exif[tag]
        ImageOps.exif_transpose(image, in_place=True)
        return _as_array(_as_rgb(image))


def _as_array(image: Image.Image) -> Pixels:
    # All at once, Pillow would hold two further copies of the page.
    pixels = np.empty((image.height, image.width, 3), np.uint8)
    rows = max(1, STRIP_PIXELS // image.width)
    for top in range(0, image.height, rows):
        pixels[top : top + rows] = np.asarray(image.crop((0, top, image.width, min(top + rows, image.height))))
    return pixels


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode == "I;16":
        # Pillow would clip these values at 255. Scanners also leave the upper bits unused.
        values = np.asarray(image)
        image = Image.fromarray((values * np.float32(255 / max(int(values.max()), 255))).astype(np.uint8))
    if image.has_transparency_data:
        image = image.convert("RGBA")
        alpha = image.getchannel("A")
        brightness = ImageStat.Stat(image.convert("L"), alpha)
        # Light paper with clear corners is light too, but it has dark ink on it.
        light_ink = brightness.mean[0] > LIGHT_INK and brightness.extrema[0][0] > 127
        paper = Image.new("RGB", image.size, "black" if light_ink else "white")
        paper.paste(image, mask=alpha)
        return paper
    return image if image.mode == "RGB" else image.convert("RGB")


@contextmanager
def _damage_reported() -> Iterator[None]:
    try:
        yield
    except (OSError, SyntaxError, ValueError) as error:
        cause = "its header is unreadable" if isinstance(error, UnidentifiedImageError) else error
        raise InputError(f"the image is truncated or damaged ({cause}). Copy or scan it again.") from None
