"""Pictures as a PDF stores them."""

import io
import re
import struct

import numpy as np
from pikepdf import Dictionary, Name, Object, Pdf
from PIL import Image

from ocrserve.ocr.network import Pixels

JPEG_QUALITY, JPEG_MAX_SIDE = 92, 65_500
# Twice as fast as the usual 6, for a few percent more bytes.
ZLIB_LEVEL = 4
PNG_PREDICTOR = 15
SPACES = {1: "/DeviceGray", 3: "/DeviceRGB"}

SEGMENT = re.compile(rb"\xff+([^\0\xff])(..)", re.DOTALL)
# Baseline, extended and progressive. PDF readers know neither arithmetic coding nor lossless JPEG.
FRAMES = b"\xc0\xc1\xc2"
SCAN, END = b"\xda", b"\xff\xd9"
# EXIF, XMP, IPTC, comments and the like. JFIF and Adobe's segment stay, as they say how colours are coded.
METADATA = bytes([*range(0xE1, 0xEE), 0xEF, 0xFE])


def copied_jpeg(pdf: Pdf, content: bytes) -> Object | None:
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
    return _image(pdf, b"".join([*kept, content[place:end], END]), (width, height), channels, Filter=Name.DCTDecode)


def encoded(pdf: Pdf, pixels: Pixels, *, lossy: bool) -> Object:
    """Take RGB or grey pixels. A photo that was stored with loss would grow tenfold without."""
    if pixels.ndim == 3 and all(np.array_equal(pixels[..., 0], pixels[..., channel]) for channel in (1, 2)):
        pixels = pixels[..., 0]
    image, buffer = Image.fromarray(pixels), io.BytesIO()
    channels = len(image.getbands())
    if lossy and max(image.size) <= JPEG_MAX_SIDE:
        image.save(buffer, "JPEG", quality=JPEG_QUALITY)
        return _image(pdf, buffer.getvalue(), image.size, channels, Filter=Name.DCTDecode)
    bits = 1 if channels == 1 and not any(image.histogram()[1:255]) else 8
    (image.convert("1") if bits == 1 else image).save(buffer, "PNG", compress_level=ZLIB_LEVEL)
    rows = Dictionary(Predictor=PNG_PREDICTOR, Colors=channels, BitsPerComponent=bits, Columns=image.width)
    return _image(pdf, _png_rows(buffer), image.size, channels, bits, Filter=Name.FlateDecode, DecodeParms=rows)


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


def _image(pdf: Pdf, content: bytes, size: tuple[int, int], channels: int, bits: int = 8, **keys: Object) -> Object:
    shape = {"Width": size[0], "Height": size[1], "ColorSpace": Name(SPACES[channels]), "BitsPerComponent": bits}
    return pdf.make_stream(content, Type=Name.XObject, Subtype=Name.Image, **shape, **keys)
