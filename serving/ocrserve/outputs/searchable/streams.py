"""Pictures as a PDF stores them."""

import io
import re
import struct
from typing import NamedTuple

from pikepdf import Dictionary, Name, Object
from PIL import Image, ImageChops
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import TiffImageFile

JPEG_QUALITY, JPEG_MAX_SIDE = 92, 65_500
# Twice as fast as the usual 6, for a few percent more bytes.
ZLIB_LEVEL = 4
PNG_PREDICTOR, GROUP_4 = 15, -1
SPACES = {1: "/DeviceGray", 3: "/DeviceRGB"}

SEGMENT = re.compile(rb"\xff+([^\0\xff])(..)", re.DOTALL)
# Baseline, extended and progressive. PDF readers know neither arithmetic coding nor lossless JPEG.
FRAMES = b"\xc0\xc1\xc2"
SCAN, END = b"\xda", b"\xff\xd9"
# EXIF, XMP, IPTC, comments and the like. JFIF and Adobe's segment stay, as they say how colours are coded.
METADATA = bytes([*range(0xE1, 0xEE), 0xEF, 0xFE])


class Stored(NamedTuple):
    keys: Object
    content: bytes


def copied_jpeg(content: bytes) -> Stored | None:
    """Return the JPEG's own picture data, or None if a PDF reader might show that otherwise than the decoder."""
    kept, place, frame = [content[:2]], 2, None
    while (segment := SEGMENT.match(content, place)) and segment[1] != SCAN:
        place = segment.start(2) + int.from_bytes(segment[2])
        if segment[1] in FRAMES:
            frame = struct.unpack_from(">BHHB", content, segment.end())
        if segment[1] not in METADATA:
            kept.append(content[segment.start() : place])
    # Phones put a second picture or a video behind the end.
    end = content.find(END, place)
    if not segment or not frame or end < 0:
        return None
    bits, height, width, channels = frame
    if bits != 8 or channels not in SPACES:
        return None
    return _image(b"".join([*kept, content[place:end], END]), (width, height), channels, Filter=Name.DCTDecode)


def encoded(image: Image.Image, *, lossy: bool) -> Stored:
    """Take RGB or grey pixels. A photo that was stored with loss would grow tenfold without."""
    if image.mode == "RGB" and image.getchannel(0) == image.getchannel(1) == image.getchannel(2):
        image = image.getchannel(0)
    channels, buffer = len(image.getbands()), io.BytesIO()
    if lossy and max(image.size) <= JPEG_MAX_SIDE:
        image.save(buffer, "JPEG", quality=JPEG_QUALITY)
        return _image(buffer.getvalue(), image.size, channels, Filter=Name.DCTDecode)
    if channels > 1 or any(image.histogram()[1:255]):
        return _deflated(image, 8)
    # Fax coding is the smaller for print, and several times the larger for a dithered photo.
    image = image.convert("1")
    return min(_faxed(image), _deflated(image, 1), key=lambda stored: len(stored.content))


def _faxed(image: Image.Image) -> Stored:
    """A PDF takes one strip, in which the paper is zero."""
    ImageChops.invert(image).save(buffer := io.BytesIO(), "TIFF", compression="group4", strip_size=2**31)
    buffer.seek(0)
    tags = TiffImageFile(buffer).tag_v2
    (start,), (size,) = tags[Tag.StripOffsets], tags[Tag.StripByteCounts]
    content, rows = buffer.getvalue()[start : start + size], Dictionary(K=GROUP_4, Columns=image.width)
    return _image(content, image.size, 1, 1, Filter=Name.CCITTFaxDecode, DecodeParms=rows)


def _deflated(image: Image.Image, bits: int) -> Stored:
    image.save(buffer := io.BytesIO(), "PNG", compress_level=ZLIB_LEVEL)
    channels = len(image.getbands())
    rows = Dictionary(Predictor=PNG_PREDICTOR, Colors=channels, BitsPerComponent=bits, Columns=image.width)
    return _image(_png_rows(buffer), image.size, channels, bits, Filter=Name.FlateDecode, DecodeParms=rows)


def _png_rows(png: io.BytesIO) -> bytes:
    """Return the filtered and compressed rows, which a PDF takes as they are."""
    rows = []
    png.seek(8)
    while header := png.read(8):
        size, name = struct.unpack(">I4s", header)
        chunk = png.read(size + 4)
        if name == b"IDAT":
            rows.append(chunk[:size])
    return b"".join(rows)


def _image(content: bytes, size: tuple[int, int], channels: int, bits: int = 8, **keys: Object) -> Stored:
    shape = {"Width": size[0], "Height": size[1], "ColorSpace": Name(SPACES[channels]), "BitsPerComponent": bits}
    entries = {"Type": Name.XObject, "Subtype": Name.Image, **shape, **keys}
    return Stored(Dictionary({f"/{key}": value for key, value in entries.items()}), content)
