"""A new PDF with a page for each picture of an image file."""

import io
import struct
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import BinaryIO

from pikepdf import Dictionary, Matrix, Object, Pdf
from PIL import Image
from PIL.ExifTags import Base as Tag

from ocrserve.document.options import ReadOptions
from ocrserve.document.tree import Page
from ocrserve.inputs.decode import plan_pages
from ocrserve.inputs.images import READERS, decoding
from ocrserve.inputs.pages import PagePlan
from ocrserve.inputs.pdf import POINTS_PER_INCH
from ocrserve.inputs.tiff import TiffFile, stored_frame
from ocrserve.limits import Limits
from ocrserve.outputs.searchable.layer import TextLayers, numbers
from ocrserve.outputs.searchable.objects import MAX_POINTS, MIN_POINTS
from ocrserve.outputs.searchable.runs import runs_of
from ocrserve.outputs.searchable.streams import Stored, copied_jpeg, encoded

# Cameras and screenshots declare 72 or 96, whatever they show.
MIN_DECLARED_DPI, MAX_DECLARED_DPI = 99, 9600
TIFF_JPEG = {6, 7}
TIFF_UNITS_PER_INCH = {2: 1, 3: 2.54}
# For each EXIF orientation, the matrix that turns the unit square as a viewer does.
TURNS: dict[object, tuple[int, ...]] = {
    2: (-1, 0, 0, 1, 1, 0),
    3: (-1, 0, 0, -1, 1, 1),
    4: (1, 0, 0, -1, 0, 1),
    5: (0, -1, -1, 0, 1, 1),
    6: (0, -1, 1, 0, 0, 1),
    7: (0, 1, 1, 0, 0, 0),
    8: (0, 1, -1, 0, 1, 0),
}


@dataclass(frozen=True)
class Picture:
    stored: Stored
    dpi: float
    """As the file declares it, or 0."""
    orientation: object = None
    """The EXIF turn that is still to be made."""


def from_images(
    file: BinaryIO, kind: str, pages: Sequence[Page], options: ReadOptions, limits: Limits, scratch: BinaryIO
) -> Pdf:
    """The pictures wait in `scratch`, which must stay open."""
    plans = {plan.number: plan for plan in plan_pages(file, kind, options, limits)}
    shelf, placings = _Shelf(scratch), []
    for page in pages:
        plan = plans[page.number]
        picture = _frame(file, plan, limits) if kind == "TIFF" else _picture(file, kind, plan)
        dpi = picture.dpi if MIN_DECLARED_DPI <= picture.dpi <= MAX_DECLARED_DPI else options.dpi
        scale = min(POINTS_PER_INCH / dpi, MAX_POINTS / max(page.width, page.height))
        placings.append((shelf.add(picture.stored), picture.orientation, scale))
    pdf = shelf.opened()
    layers = TextLayers(pdf)
    for page, (number, orientation, scale) in zip(pages, placings, strict=True):
        width, height = page.width * scale, page.height * scale
        target = _page(pdf, pdf.get_object(number, 0), orientation, width, height)
        layers.add(target, runs_of(page), Matrix(scale, 0, 0, -scale, 0, height))
    layers.finish()
    return pdf


class _Shelf:
    """A PDF without pages, on the disk. qpdf holds new streams in memory, and leaves those of a file where they are."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._offsets: list[int] = []
        file.write(b"%PDF-1.5\n")
        self._object(b"<</Type /Catalog /Pages 2 0 R>>")
        self._object(b"<</Type /Pages /Kids [] /Count 0>>")

    def add(self, stored: Stored) -> int:
        """Return its object's number."""
        stored.keys.Length = len(stored.content)
        return self._object(stored.keys.unparse(), b"stream", stored.content, b"endstream")

    def opened(self) -> Pdf:
        start, count = self._file.tell(), len(self._offsets) + 1
        self._file.write(b"xref\n0 %d\n0000000000 65535 f \n" % count)
        self._file.writelines(b"%010d 00000 n \n" % offset for offset in self._offsets)
        self._file.write(b"trailer <</Size %d /Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n" % (count, start))
        self._file.seek(0)
        return Pdf.open(self._file)

    def _object(self, *lines: bytes) -> int:
        self._offsets.append(self._file.tell())
        for line in (b"%d 0 obj" % len(self._offsets), *lines, b"endobj"):
            self._file.write(line)
            self._file.write(b"\n")
        return len(self._offsets)


def _page(pdf: Pdf, picture: Object, orientation: object, width: float, height: float) -> Object:
    placing = Matrix(*TURNS.get(orientation, ())) @ Matrix().scaled(width, height)
    page = pdf.add_blank_page().obj
    page.MediaBox = [0, 0, max(width, MIN_POINTS), max(height, MIN_POINTS)]
    page.Resources = Dictionary(XObject=Dictionary(Picture=picture))
    page.Contents = pdf.make_stream(f"q {numbers(*placing.shorthand)} cm /Picture Do Q\n".encode())
    return page


def _frame(file: BinaryIO, plan: PagePlan, limits: Limits) -> Picture:
    """It keeps its own pixels. Were those of a fax made square, they would no longer be black and white."""
    wanted = {Tag.Compression, Tag.Orientation, Tag.ResolutionUnit, Tag.XResolution, Tag.YResolution}
    with decoding(limits):
        tags, _ = TiffFile(file).directory(plan.offset, set(wanted))
        image = stored_frame(file, plan.offset)
    found = {tag: values.tolist() for tag, (_, values) in tags.items()}
    resolutions = (found.get(tag, []) for tag in (Tag.XResolution, Tag.YResolution))
    # The page was read at the finer of the two.
    finer = max((parts[0] / parts[1] for parts in resolutions if len(parts) == 2 and parts[1]), default=0)
    dpi = finer * TIFF_UNITS_PER_INCH.get(found.get(Tag.ResolutionUnit, [2])[0], 0)
    stored = encoded(image, lossy=found.get(Tag.Compression, [1])[0] in TIFF_JPEG)
    return Picture(stored, dpi, found.get(Tag.Orientation, [1])[0])


def _picture(file: BinaryIO, kind: str, plan: PagePlan) -> Picture:
    dpi, orientation = 0.0, None
    file.seek(0)
    # Metadata may be broken or missing, and HEIC and AVIF state no resolution.
    with suppress(Exception):
        image = READERS[kind](file)
        if kind == "JPEG":
            orientation = image.getexif().get(Tag.Orientation)
        dpi = round(float(max(image.info["dpi"])), 1)
    file.seek(0)
    if kind == "JPEG" and (stored := copied_jpeg(file.read())):
        return Picture(stored, dpi, orientation)
    lossy = kind in ("JPEG", "HEIC", "AVIF") or (kind == "WebP" and _is_lossy_webp(file))
    return Picture(encoded(Image.fromarray(plan.draw(file)), lossy=lossy), dpi)


def _is_lossy_webp(file: BinaryIO) -> bool:
    file.seek(12)
    while len(header := file.read(8)) == 8:
        name, size = struct.unpack("<4sI", header)
        if name == b"VP8 ":
            return True
        file.seek(size + size % 2, io.SEEK_CUR)
    return False
