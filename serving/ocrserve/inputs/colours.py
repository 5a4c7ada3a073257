"""From any kind of pixel to 8-bit grey or RGB in which the ink can be seen."""

from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops, ImageFilter

DEEP_MODES = ("I;16", "I;16L", "I;16B", "I;16N", "I", "F")
GREY_MODES = ("1", "L", "LA", "La")
# In order of preference. Grey is for light and dark ink together.
BACKGROUNDS = (255, 0, 128)
# Grey levels by which ink must differ from its background.
CONTRAST = 80
# Ink is judged this far in from where it meets the background, so that a logo counts for less than a caption.
RIM_PIXELS = 3
STRAY_SHARE = 0.002
# The upper bytes of 16-bit samples stay below this if 14 bits or fewer are used.
DIM = 64


def flattened(image: Image.Image) -> Image.Image:
    if image.mode in DEEP_MODES:
        image = _shallow(image)
    mode = "L" if image.mode in GREY_MODES else "RGB"
    if not image.has_transparency_data:
        return _converted(image, mode)
    image = _converted(image, f"{mode}A")
    alpha = image.getchannel("A")
    levels = np.flatnonzero(alpha.histogram())
    # The same alpha everywhere says nothing, and some programs leave the channel at zero.
    if len(levels) == 1:
        return image.convert(mode)
    solid = alpha.point([255 * (2 * level > int(levels[0] + levels[-1])) for level in range(256)])
    paper = Image.new(mode, image.size, (_background(image.convert("L"), solid),) * len(mode))
    paper.paste(image, mask=alpha)
    return paper


def eight_bit(values: NDArray[Any]) -> Image.Image:
    """Scale samples to their own range. Pillow would clip it at 255, and scanners leave the upper bits unused."""
    scaled = np.nan_to_num(values.astype(np.float32), copy=False, posinf=0, neginf=0)
    scaled -= min(scaled.min(), 0)
    scaled *= 255 / (max(float(scaled.max()), 0 if values.dtype.kind == "f" else 255) or 1)
    return Image.fromarray(np.rint(scaled, out=scaled).astype(np.uint8))


def is_dim(image: Image.Image) -> bool:
    return image.mode in ("RGB", "RGBA") and not np.reshape(image.histogram(), (-1, 256))[:3, DIM:].any()


def deep_colour(file: BinaryIO) -> Image.Image:
    """Decode all 16 bits of a colour image. Pillow keeps only the upper byte."""
    import cv2

    file.seek(0)
    values = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    if values is None:
        raise ValueError("its 16-bit colours are unreadable")
    values = np.atleast_3d(values)
    if values.shape[2] < 3:
        return eight_bit(values[..., 0])
    image = eight_bit(values[..., 2::-1])
    if values.shape[2] > 3:
        image.putalpha(eight_bit(values[..., 3]))
    return image


def _shallow(image: Image.Image) -> Image.Image:
    values = np.asarray(image)
    grey = eight_bit(values)
    if (clear := image.info.get("transparency")) is not None:
        grey.putalpha(Image.fromarray(values != clear))
    return grey


def _converted(image: Image.Image, mode: str) -> Image.Image:
    return image if image.mode == mode else image.convert(mode)


def _background(grey: Image.Image, solid: Image.Image) -> int:
    """Choose the grey level on which the least ink is lost."""
    rim = np.array(grey.histogram(ImageChops.subtract(solid, solid.filter(ImageFilter.BoxBlur(RIM_PIXELS)))))
    visible = np.array(grey.histogram(solid))
    # Paper with clear corners or margins has a short rim, and brings its own contrast.
    sheet = 2 * visible.sum() > grey.width * grey.height and rim.sum() <= 2 * RIM_PIXELS * sum(grey.size)
    if sheet and np.ptp(np.flatnonzero(visible)) > CONTRAST:
        return BACKGROUNDS[0]

    def lost(background: int) -> float:
        return float(max(rim[np.abs(np.arange(256) - background) < CONTRAST].sum(), STRAY_SHARE * rim.sum()))

    return min(BACKGROUNDS, key=lost)
