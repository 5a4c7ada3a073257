"""A page to save in many ways, and the comparison of what comes back."""

import io
from functools import cache

import numpy as np
import pillow_heif

from ocrserve.document.options import ReadOptions
from ocrserve.inputs.decode import open_pages
from ocrserve.limits import Limits
from tests.support.pictures import encoded, page, pdf

PAGE = page("Total 12.50", size=(320, 100))
GREY = PAGE.convert("L")


def heic(image, **settings):
    buffer = io.BytesIO()
    pillow_heif.from_pillow(image).save(buffer, quality=90, enc_params={"preset": "ultrafast"}, **settings)
    return buffer.getvalue()


@cache
def each_format():
    return {
        "PNG": encoded(PAGE),
        "JPEG": encoded(PAGE, "JPEG", quality=95),
        "TIFF": encoded(PAGE, "TIFF", compression="tiff_lzw"),
        "WebP": encoded(PAGE, "WEBP"),
        "BMP": encoded(PAGE, "BMP"),
        "GIF": encoded(PAGE, "GIF"),
        "JPEG 2000": encoded(PAGE, "JPEG2000"),
        "PNM": encoded(PAGE, "PPM"),
        "HEIC": heic(PAGE),
        "PDF": pdf(PAGE),
    }


def decode(content, limits=None, **options):
    with open_pages(io.BytesIO(content), ReadOptions(**options), limits or Limits()) as pages:
        return {source.number: source.decode() for source in pages}


def shows(pixels, image, within=3):
    """The text of PAGE is worth 8 grey levels on average."""
    expected = np.asarray(image.convert("RGB"), float)
    return (pixels.shape, pixels.dtype) == (expected.shape, np.uint8) and np.abs(pixels - expected).mean() < within
