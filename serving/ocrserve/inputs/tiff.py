"""The frames of a TIFF file.

Pillow would read the whole file for each frame, drop the frames behind a damaged directory in silence, and stop at
a broken tag that no pixel depends on. So each frame is cut out as a TIFF of its own, for Pillow to decode.
"""

import io
import struct
from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, TiffImagePlugin
from PIL.ExifTags import Base as Tag

from ocrserve.document.options import ReadOptions
from ocrserve.errors import InputError
from ocrserve.inputs.colours import DEEP_MODES, deep_colour, eight_bit, flattened, is_dim
from ocrserve.inputs.images import counted, decoding, upright_pixels
from ocrserve.inputs.pages import PagePlan
from ocrserve.limits import Limits
from ocrserve.ocr.network import Pixels

SHORT, LONG, RATIONAL, LONG8 = 3, 4, 5, 16
TYPES = {1: "u1", SHORT: "u2", LONG: "u4", RATIONAL: "u4", 7: "u1", 8: "i2", 9: "i4", LONG8: "u8"}
# Size, samples, compression, palette, strips and tiles, JPEG tables and YCbCr: all that pixels depend on.
PIXEL_TAGS = {256, 257, 258, 259, 262, 266, 273, 277, 278, 279, 284, 292, 293, 317, 320, 322, 323, 324, 325, 332}
PIXEL_TAGS |= {338, 339, 347, 512, 513, 514, 515, 517, 518, 519, 520, 521, 529, 530, 531, 532}
PAGE_TAGS = {Tag.NewSubfileType, Tag.SubfileType, Tag.ImageWidth, Tag.ImageLength, Tag.Orientation}
PAGE_TAGS |= {Tag.XResolution, Tag.YResolution}
THUMBNAIL_OR_MASK, OLD_THUMBNAIL = 0b101, 2
OLD_JPEG = 6
WHITE_IS_ZERO, BLACK_IS_ZERO = 0, 1
UNSIGNED, SIGNED = 1, 2
SEPARATE_PLANES = 2
# A fine fax has 204 x 196 DPI, which is as good as square, and a standard one 204 x 98.
MIN_STRETCH, MAX_STRETCH = 1.2, 4.5
# libtiff returns samples in the machine's byte order, which Pillow overlooks for these.
NATIVE_ORDER = {"F;32BF": "F;32NF", "I;32BS": "I;32NS", "I;16BS": "I;16NS"}

Tags = dict[int, tuple[int, NDArray[Any]]]
"""The type and the values of each tag."""


@dataclass(frozen=True)
class Frame:
    offset: int
    size: tuple[int, int]
    orientation: int


def plan_tiff(file: BinaryIO, options: ReadOptions, limits: Limits) -> list[PagePlan]:
    with decoding(limits):
        frames = dict(TiffFile(file).frames())
        pages = [offset for offset, tags in frames.items() if _is_page(tags)] or list(frames)
        if not pages:
            raise ValueError("it has no frame")
        plans = []
        for number in options.page_numbers(len(pages), limits.max_pages):
            tags = frames[offset := pages[number - 1]]
            frame = Frame(offset, _shown_size(tags), _first(tags, Tag.Orientation))
            draw = partial(_draw, frame, limits)
            plans.append(PagePlan(number, counted(*frame.size, limits), draw, len(pages), offset))
        return plans


class TiffFile:
    def __init__(self, file: BinaryIO) -> None:
        self._file, self._size = file, file.seek(0, io.SEEK_END)
        header = self._read(0, 4)
        self._order = "<" if header.startswith(b"II") else ">"
        self._count, self._pointer = ("Q", "Q") if b"+" in header else ("H", "I")
        self._width = struct.calcsize(self._pointer)

    def frames(self) -> Iterator[tuple[int, Tags]]:
        seen, offset = {0}, self._number(self._pointer, self._width)
        while offset not in seen:
            seen.add(offset)
            tags, end = self.directory(offset, PAGE_TAGS)
            if not (_first(tags, Tag.ImageWidth) > 0 and _first(tags, Tag.ImageLength) > 0):
                raise ValueError(f"frame {len(seen) - 1} has no size")
            yield offset, tags
            offset = self._number(self._pointer, end)

    def directory(self, offset: int, wanted: Container[int]) -> tuple[Tags, int]:
        """Also return where the directory's entries end."""
        entry = struct.Struct(f"{self._order}HH{self._pointer}{self._width}s")
        start = offset + struct.calcsize(self._count)
        entries = self._read(start, self._number(self._count, offset) * entry.size)
        tags: Tags = {}
        for tag, kind, count, content in entry.iter_unpack(entries):
            if tag in wanted and tag not in tags and kind in TYPES and count:
                dtype = np.dtype(self._order + TYPES[kind])
                size = count * dtype.itemsize * (2 if kind == RATIONAL else 1)
                if size > self._width:
                    content = self._read(struct.unpack(self._order + self._pointer, content)[0], size)
                tags[tag] = kind, np.frombuffer(content[:size], dtype)
        return tags, start + len(entries)

    def cut_out(self, tags: Tags) -> io.BytesIO:
        """Return a TIFF with just the frame that these tags describe."""
        tiled = Tag.TileOffsets in tags
        places, sizes = (Tag.TileOffsets, Tag.TileByteCounts) if tiled else (Tag.StripOffsets, Tag.StripByteCounts)
        start, end = 8, self._size
        # Otherwise only libtiff knows where the pixels are.
        if places in tags and _first(tags, sizes) and _first(tags, Tag.Compression) != OLD_JPEG:
            offsets, counts = tags[places][1].tolist(), tags[sizes][1].tolist()
            start, end = min(offsets), max(map(sum, zip(offsets, counts, strict=False)))
            tags = tags | {places: (LONG, np.array(offsets) - start + 8)}
        frame = io.BytesIO()
        frame.seek(8)
        frame.write(self._read(start, end - start))
        entries = []
        for tag, (kind, values) in sorted(tags.items()):
            kind = LONG if kind == LONG8 else kind
            content = values.astype(self._order + TYPES[kind]).tobytes()
            if len(content) > 4:
                frame.write(content)
                content = struct.pack(f"{self._order}I", frame.tell() - len(content))
            count = len(values) // (2 if kind == RATIONAL else 1)
            entries.append(struct.pack(f"{self._order}HHI4s", tag, kind, count, content))
        header = (b"II" if self._order == "<" else b"MM") + struct.pack(f"{self._order}HI", 42, frame.tell())
        frame.write(struct.pack(f"{self._order}H", len(entries)) + b"".join(entries) + bytes(4))
        frame.seek(0)
        frame.write(header)
        frame.seek(0)
        return frame

    def _number(self, code: str, offset: int) -> int:
        return int(struct.unpack(self._order + code, self._read(offset, struct.calcsize(code)))[0])

    def _read(self, offset: int, size: int) -> bytes:
        if not 0 <= offset <= offset + size <= self._size:
            raise EOFError("a frame lies past the end of the file")
        self._file.seek(offset)
        return self._file.read(size)


def _first(tags: Tags, tag: int, default: int = 0) -> int:
    return int(tags[tag][1][0]) if tag in tags else default


def _is_page(tags: Tags) -> bool:
    return not _first(tags, Tag.NewSubfileType) & THUMBNAIL_OR_MASK and _first(tags, Tag.SubfileType) != OLD_THUMBNAIL


def _shown_size(tags: Tags) -> tuple[int, int]:
    """The size with square pixels, before any turn."""
    width, height = _first(tags, Tag.ImageWidth), _first(tags, Tag.ImageLength)
    across, down = _resolution(tags, Tag.XResolution), _resolution(tags, Tag.YResolution)
    low, high = sorted((across, down))
    if MIN_STRETCH * low < high < MAX_STRETCH * low:
        return round(width * high / across), round(height * high / down)
    return width, height


def _resolution(tags: Tags, tag: int) -> float:
    kind, values = tags.get(tag, (LONG, np.zeros(1)))
    return float(values[0]) / (float(values[1]) or 1 if kind == RATIONAL else 1)


def _draw(frame: Frame, limits: Limits, file: BinaryIO) -> Pixels:
    with decoding(limits):
        image = stored_frame(file, frame.offset)
        if image.size != frame.size:
            image = image.resize(frame.size, Image.Resampling.BILINEAR)
        return upright_pixels(image, frame.orientation)


def stored_frame(file: BinaryIO, offset: int) -> Image.Image:
    """Return it in grey or RGB, neither stretched nor turned."""
    tiff = TiffFile(file)
    tags, _ = tiff.directory(offset, PIXEL_TAGS)
    bits = _first(tags, Tag.BitsPerSample)
    # Pillow knows deep grey only with black as zero, and in 32 bits only with a sign.
    inverted = bits > 8 and _first(tags, Tag.PhotometricInterpretation, BLACK_IS_ZERO) == WHITE_IS_ZERO
    unsigned = bits == 32 and _first(tags, Tag.SampleFormat, UNSIGNED) == UNSIGNED
    if inverted:
        tags[Tag.PhotometricInterpretation] = SHORT, np.array([BLACK_IS_ZERO])
    if unsigned:
        tags[Tag.SampleFormat] = SHORT, np.array([SIGNED])
    # Pillow's own reader of uncompressed frames garbles YCbCr and separate planes of 16 bits.
    TiffImagePlugin.READ_LIBTIFF = True
    file = tiff.cut_out(tags)
    try:
        image: Any = TiffImagePlugin.TiffImageFile(file)
    except SyntaxError as error:
        raise InputError(
            f"the TIFF is damaged, or of a kind that is not read ({error}). Save it again as 8-bit grey or RGB."
        ) from None
    ((name, box, offset, (order, *rest)),) = image.tile
    image.tile = [type(image.tile[0])(name, box, offset, (NATIVE_ORDER.get(order, order), *rest))]
    image.load()
    if bits == 16 and _first(tags, Tag.PlanarConfiguration) != SEPARATE_PLANES and is_dim(image):
        image = deep_colour(file)
    if image.mode not in DEEP_MODES:
        return flattened(image)
    values = np.asarray(image)
    grey = eight_bit(values.view(np.uint32) if unsigned else values)
    return ImageOps.invert(grey) if inverted else grey
