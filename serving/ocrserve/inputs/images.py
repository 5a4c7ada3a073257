"""Images, as a viewer shows them. Of an animation or a burst, that is the first or the primary picture."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import BinaryIO

import numpy as np
from PIL import (
    AvifImagePlugin,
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

from ocrserve.document.options import ReadOptions
from ocrserve.errors import InputError
from ocrserve.inputs.colours import deep_colour, eight_bit, flattened, is_dim
from ocrserve.inputs.pages import PagePlan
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
    "AVIF": AvifImagePlugin.AvifImageFile,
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
JPEG_END = b"\xff\xd9"
# Where a JPEG 2000 codestream has the bits of its first channel, less one.
CODESTREAM, DEPTH_OFFSET = b"\xff\x4f\xff\x51", 42


def plan_image(file: BinaryIO, kind: str, options: ReadOptions, limits: Limits) -> list[PagePlan]:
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
    import pi_heif  # type: ignore[import-untyped]

    pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
    image: ImageFile.ImageFile = pi_heif.HeifImageFile(file)
    return image


def _draw(kind: str, limits: Limits, file: BinaryIO) -> Pixels:
    with decoding(limits):
        opened = _open(file, kind)
        image = _loaded(opened, file)
        orientation = None
        # libheif has turned its image already. And viewers show a picture whose EXIF block is broken.
        if kind != "HEIC":
            with suppress(Exception):
                orientation = opened.getexif().get(ExifTags.Base.Orientation)
        del opened
        image = flattened(image)
        return upright_pixels(image, orientation)


def _loaded(image: ImageFile.ImageFile, file: BinaryIO) -> Image.Image:
    match image.tile:
        case [("ppm", _, int(offset), (_, int(top)))]:
            file.seek(offset)
            return _scaled_pnm(image, file, top)
        case [("zip", _, _, "RGB;16B" | "RGBA;16B" | "LA;16B")] if is_dim(image):
            return deep_colour(file)
        # Pillow rounds the white of these up, to black.
        case [("jpeg2k", *_)] if image.mode in ("RGB", "RGBA") and _jpeg2000_bits(file) > 8:
            return deep_colour(file)
        case [("jpeg", *_)]:
            _check_jpeg_ends(file)
    image.load()
    return image


def _scaled_pnm(image: Image.Image, file: BinaryIO, top: int) -> Image.Image:
    """For PNM that is not 8-bit, Pillow has a loop in Python, which takes a minute over a scanned page."""
    shape = (image.height, image.width, 3) if image.mode == "RGB" else (image.height, image.width)
    values = np.empty(shape, ">u2" if top > 255 else "u1")
    if file.readinto(values) < values.nbytes:  # type: ignore[attr-defined]
        raise EOFError("its pixels end early")
    return eight_bit(values if top > 255 else values.astype(np.float32))


def _jpeg2000_bits(file: BinaryIO) -> int:
    file.seek(0)
    content = file.read()
    return (content[content.index(CODESTREAM) + DEPTH_OFFSET] & 0x7F) + 1


def _check_jpeg_ends(file: BinaryIO) -> None:
    """Take a file at the start of its scan. A broken download may be filled up with zeros, which decode well."""
    scan = file.tell()
    file.seek(-1, io.SEEK_END)
    if file.read() == b"\0":
        file.seek(scan)
        if JPEG_END not in file.read():
            raise EOFError("its end is filled with zeros")
