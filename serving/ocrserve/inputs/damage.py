"""Images in a PDF that do not decode, or are cut short. PDFium silently paints what is missing in one colour."""

import ctypes
from collections.abc import Callable

import numpy as np

from ocrserve.inputs.drawing import Drawing, Embedded, raw
from ocrserve.ocr.network import Pixels

# Pixels on the page. A narrower image holds no writing.
MIN_SIDE = 8
# Shares of an image's height, from its end, at which it must be of one colour to be looked into. That takes a while.
LAST_ROWS, LAST_PART, ALL = (0.004,), (0.004, 0.015, 0.03, 0.045), tuple(np.linspace(0.004, 0.996, 40))
POINTS, ONE_COLOUR = 200, 0.8
JPEG_START, JPEG_SCAN, JPEG_END = b"\xff\xd8", b"\xff\xda", b"\xff\xd9"
CHANNELS = {raw.FPDF_COLORSPACE_DEVICECMYK: 4, raw.FPDF_COLORSPACE_DEVICERGB: 3, raw.FPDF_COLORSPACE_CALRGB: 3}


def damaged_images(drawing: Drawing, pixels: Pixels) -> list[list[float]]:
    """Return left, top, right and bottom of each on the rendered page."""
    boxes = []
    for image in drawing.images:
        corners = (np.array([[0, 0, 1], [1, 0, 1], [0, 1, 1], [1, 1, 1]]) @ image.placing)[:, :2]
        corners = np.clip(corners, 0, (drawing.width, drawing.height))
        if np.ptp(corners, axis=0).min() >= MIN_SIDE and _is_damaged(image, drawing, pixels):
            boxes.append([*corners.min(axis=0).tolist(), *corners.max(axis=0).tolist()])
    return boxes


def _is_damaged(image: Embedded, drawing: Drawing, pixels: Pixels) -> bool:
    count, name = raw.FPDFImageObj_GetImageFilterCount(image.handle), ctypes.create_string_buffer(32)
    raw.FPDFImageObj_GetImageFilter(image.handle, count - 1, name, len(name))
    is_cut = _CODECS.get(name.value)
    if not is_cut:
        return _is_blank(image, pixels, LAST_ROWS) and _lacks_rows(image, drawing)
    # This undoes all filters but an image's own.
    content = ctypes.create_string_buffer(raw.FPDFImageObj_GetImageDataDecoded(image.handle, None, 0))
    raw.FPDFImageObj_GetImageDataDecoded(image.handle, content, len(content))
    if is_cut(content.raw) and (is_cut is not _is_cut_fax or _is_blank(image, pixels, LAST_PART)):
        return True
    if not _is_blank(image, pixels, ALL):
        return False
    bitmap = raw.FPDFImageObj_GetBitmap(image.handle)
    raw.FPDFBitmap_Destroy(bitmap)
    return not bitmap


def _is_blank(image: Embedded, pixels: Pixels, rows: tuple[float, ...]) -> bool:
    along, up = np.meshgrid(np.linspace(0.02, 0.98, POINTS), rows)
    points = np.stack([along, up, np.ones_like(up)], axis=2) @ image.placing
    x, y = (np.clip(points[..., axis], 0, pixels.shape[1 - axis] - 1).astype(int) for axis in (0, 1))
    shades = pixels[y, x].reshape(len(rows), POINTS, -1)[..., 0]
    return bool(((shades == np.median(shades)).mean(axis=1) > ONE_COLOUR).all())


def _lacks_rows(image: Embedded, drawing: Drawing) -> bool:
    raw.FPDFImageObj_GetImageMetadata(image.handle, drawing.page, about := raw.FPDF_IMAGEOBJ_METADATA())
    size = raw.FPDFImageObj_GetImageDataDecoded(image.handle, None, 0)
    # PDFium tells the depth of its own bitmap. The file's may be any that leaves no byte over.
    own = about.colorspace == raw.FPDF_COLORSPACE_ICCBASED and about.bits_per_pixel >= 24
    channels = 3 if own else CHANNELS.get(about.colorspace, 1)
    depths = (1,) if about.bits_per_pixel == 1 else (1, 2, 4, 8) if channels == 1 else (8,)
    *lower, most = ((image.width * channels * bits + 7) // 8 * image.height for bits in depths)
    return bool(size < most and not any(0 <= size - whole <= 2 for whole in lower))


def _is_cut_jpeg(content: bytes) -> bool:
    return JPEG_START not in content or content.rfind(JPEG_END) < content.rfind(JPEG_SCAN)


def _is_cut_fax(content: bytes) -> bool:
    """A whole one ends with a mark of eleven zeros and a one, or else repeats the code for its blank rows."""
    tail = content.rstrip(b"\0\r\n")[-8:]
    return "000000000001" not in "".join(f"{byte:08b}" for byte in tail) and len(set(tail[:-1])) > 3


def _is_cut_jbig2(content: bytes) -> bool:
    """Each segment's header gives its length. The rare long header, and a length that is left open, end the search."""
    at = 0
    while at + 11 <= len(content):
        number, flags, referred = int.from_bytes(content[at : at + 4]), content[at + 4], content[at + 5] >> 5
        at += 6 + referred * (1 if number <= 256 else 2 if number <= 65536 else 4) + (4 if flags & 0x40 else 1)
        if referred > 4 or (length := int.from_bytes(content[at : at + 4])) == 0xFFFFFFFF:
            return False
        at += 4 + length
    return at > len(content) or not content


_CODECS: dict[bytes, Callable[[bytes], bool]] = {
    b"DCTDecode": _is_cut_jpeg,
    b"DCT": _is_cut_jpeg,
    b"CCITTFaxDecode": _is_cut_fax,
    b"CCF": _is_cut_fax,
    b"JPXDecode": lambda content: JPEG_END not in content[content.rfind(b"\xff\x90") :],
    b"JBIG2Decode": _is_cut_jbig2,
}
