"""Pixels in colour and in grey. A page without colour has one channel, until a network takes a part of it."""

import cv2
import numpy as np

from ocrserve.ocr.network import Pixels

# Rows that are compared at once: few enough for the processor's cache.
BAND = 32


def plain(image: Pixels) -> Pixels:
    """Return it in grey if no pixel is coloured. That is a third of the memory, and is cropped and scaled faster."""
    if image.ndim == 2:
        return image
    bands = (image[top : top + BAND] for top in range(0, len(image), BAND))
    return image if any(cv2.norm(as_rgb(grey_of(band)), band, cv2.NORM_INF) for band in bands) else grey_of(image)


def grey_of(image: Pixels) -> Pixels:
    return image if image.ndim == 2 else np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), np.uint8)


def as_rgb(image: Pixels) -> Pixels:
    return image if image.ndim == 3 else np.asarray(cv2.cvtColor(image, cv2.COLOR_GRAY2RGB), np.uint8)
