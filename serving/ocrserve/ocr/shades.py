"""A page in colour and in grey, converted once."""

from typing import NamedTuple, Self

import cv2
import numpy as np

from ocrserve.ocr.network import Pixels

# Rows that are compared at once: few enough for the processor's cache.
BAND = 32


class Shades(NamedTuple):
    rgb: Pixels
    grey: Pixels
    """[height, width]"""
    plain: Pixels
    """`grey` if the page has no colour, or else `rgb`. One channel is cropped and scaled faster, to the same shades."""

    @classmethod
    def of(cls, image: Pixels) -> Self:
        grey = grey_of(image)
        bands = (np.s_[top : top + BAND] for top in range(0, len(image), BAND))
        is_grey = image is grey or not any(cv2.norm(as_rgb(grey[band]), image[band], cv2.NORM_INF) for band in bands)
        return cls(as_rgb(image), grey, grey if is_grey else image)


def grey_of(image: Pixels) -> Pixels:
    return image if image.ndim == 2 else np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), np.uint8)


def as_rgb(image: Pixels) -> Pixels:
    return image if image.ndim == 3 else np.asarray(cv2.cvtColor(image, cv2.COLOR_GRAY2RGB), np.uint8)
