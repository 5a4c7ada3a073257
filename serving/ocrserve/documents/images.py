"""Images, as a viewer shows them. Of an animation or a burst, that is the first or the primary picture."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import BinaryIO

import numpy as np
from PIL import (
    BmpImagePlugin,
    ExifTags,
    GifImagePlugin,
    Image,
    ImageFile,
    Jpeg2KImagePlugin,
    JpegImagePlugin,
    PngImagePlugin,
    PpmImagePlugin,
    WebPImagePlugin,
)

from ocrserve.documents.colours import flattened
from ocrserve.documents.selection import PageOptions, PagePlan
from ocrserve.errors import InputError
from ocrserve.limits import Limits
from ocrserve.ocr.network import Pixels

READERS: dict[str, type[ImageFile.ImageFile]] = {
    "PNG": PngImagePlugin.PngImageFile,
    "JPEG": JpegImagePlugin.JpegImageFile,
    "WebP": WebPImagePlugin.WebPImageFile,
    "BMP": BmpImagePlugin.BmpImageFile,
    "GIF": GifImagePlugin.GifImageFile,
    "JPEG 2000": Jpeg2KImagePlugin.Jpeg2KImageFile,
    "PNM": PpmImagePlugin.PpmImageFile,
}
TURNS: dict[object, Image.Transpose] = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
STRIP_PIXELS = 100_000


def plan_image(file: BinaryIO, kind: str, options: PageOptions, limits: Limits) -> list[PagePlan]:
    with decoding(limits):
        pixel_count = counted(*_open(file, kind).size, limits)
    return [PagePlan(number, pixel_count, partial(_draw, kind, limits)) for number in options.page_numbers(1)]


def counted(width: int, height: int, limits: Limits) -> int:
    if width * height > limits.max_image_pixels:
        raise _too_large(f"{width} x {height}", limits)
    return width * height


def upright_pixels(image: Image.Image, orientation: object) -> Pixels:
    """Take a grey or RGB image, and the value of its EXIF orientation."""
    if orientation in TURNS:
        image = image.transpose(TURNS[orientation])
    # All at once, Pillow would hold two further copies of the page.
    pixels = np.empty((image.height, image.width, 3) if image.mode == "RGB" else (image.height, image.width), np.uint8)
    rows = max(1, STRIP_PIXELS // image.width)
    for top in range(0, image.height, rows):
        pixels[top : top + rows] = np.asarray(image.crop((0, top, image.width, min(top + rows, image.height))))
    return pixels


@contextmanager
def decoding(limits: Limits) -> Iterator[None]:
    # Pillow refuses twice its limit. That stops GIF and WebP, which set their canvas aside as they open.
    Image.MAX_IMAGE_PIXELS = (limits.max_image_pixels + 1) // 2
    # Photo editors keep several MiB of history in one chunk.
    PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY
    try:
        yield
    except Image.DecompressionBombError:
        raise _too_large("too many", limits) from None
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        cause = " ".join(str(error).split())[:200].rstrip(".")
        raise InputError(f"the image is truncated or damaged ({cause}). Copy or scan it again.") from None


def _too_large(size: str, limits: Limits) -> InputError:
    return InputError(
        f"it has {size} pixels, past the limit of {limits.max_image_pixels:,}. "
        "Scale it down, or raise --max-image-pixels."
    )


def _open(file: BinaryIO, kind: str) -> ImageFile.ImageFile:
    file.seek(0)
    if kind != "HEIC":
        return READERS[kind](file)
    import pi_heif

    pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
    image: ImageFile.ImageFile = pi_heif.HeifImageFile(file)
    return image


def _draw(kind: str, limits: Limits, file: BinaryIO) -> Pixels:
    with decoding(limits):
        image = _loaded(_open(file, kind), file)
        orientation = None
        # libheif has turned its image already. And viewers show a picture whose EXIF block is broken.
        if kind != "HEIC":
            with suppress(Exception):
                orientation = image.getexif().get(ExifTags.Base.Orientation)
        image = flattened(image)
        return upright_pixels(image, orientation)


def _loaded(image: ImageFile.ImageFile, file: BinaryIO) -> Image.Image:
    match image.tile:
        # For PNM that is not 8-bit, Pillow has a loop in Python, which takes a minute over a scanned page.
        case [("ppm", _, int(offset), (_, int(top)))]:
            shape, sample = (image.height, image.width, len(image.getbands())), np.dtype(">u2" if top > 255 else "u1")
            file.seek(offset)
            values = np.empty(shape, sample)
            if file.readinto(values) < values.nbytes:  # type: ignore[attr-defined]
                raise EOFError("its pixels end early")
            levels = np.minimum(np.rint(np.arange(1 << 16) * 255 / top), 255).astype(np.uint8)
            return Image.fromarray(levels[values if shape[2] > 1 else values[..., 0]])
    image.load()
    return image
