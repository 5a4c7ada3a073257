"""A new PDF with a page for each picture of an image file."""

import io
import struct
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import BinaryIO

from pikepdf import Dictionary, Matrix, Object, Pdf
from PIL.ExifTags import Base as Tag

from ocrserve.document.options import ReadOptions
from ocrserve.document.tree import Page
from ocrserve.inputs.decode import plan_pages
from ocrserve.inputs.images import READERS
from ocrserve.inputs.pages import PagePlan
from ocrserve.inputs.pdf import POINTS_PER_INCH
from ocrserve.inputs.tiff import TiffFile
from ocrserve.limits import Limits
from ocrserve.outputs.base import Rendered
from ocrserve.outputs.searchable.layer import TextLayers, numbers, saved
from ocrserve.outputs.searchable.runs import runs_of
from ocrserve.outputs.searchable.streams import copied_jpeg, encoded

# Cameras and screenshots declare 72 or 96, whatever they show.
MIN_DECLARED_DPI, MAX_DECLARED_DPI = 99, 9600
# Acrobat opens no larger page.
MAX_POINTS = 14_400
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
    stream: Object
    dpi: float
    """As the file declares it, or 0."""
    orientation: object = None
    """The EXIF turn that is still to be made."""


def from_images(file: BinaryIO, kind: str, pages: Sequence[Page], options: ReadOptions, limits: Limits) -> Rendered:
    plans = {plan.number: plan for plan in plan_pages(file, kind, options, limits)}
    with Pdf.new() as pdf:
        layers = TextLayers(pdf)
        for page in pages:
            plan = plans[page.number]
            picture = _frame(pdf, file, plan) if kind == "TIFF" else _picture(pdf, file, kind, plan)
            dpi = picture.dpi if MIN_DECLARED_DPI <= picture.dpi <= MAX_DECLARED_DPI else options.dpi
            scale = min(POINTS_PER_INCH / dpi, MAX_POINTS / max(page.width, page.height))
            width, height = page.width * scale, page.height * scale
            layers.add(_page(pdf, picture, width, height), runs_of(page), Matrix(scale, 0, 0, -scale, 0, height))
        layers.finish()
        return Rendered(saved(pdf))


def _page(pdf: Pdf, picture: Picture, width: float, height: float) -> Object:
    placing = Matrix(*TURNS.get(picture.orientation, ())) @ Matrix().scaled(width, height)
    page = pdf.add_blank_page().obj
    page.MediaBox = [0, 0, width, height]
    page.Resources = Dictionary(XObject=Dictionary(Picture=picture.stream))
    page.Contents = pdf.make_stream(f"q {numbers(*placing.shorthand)} cm /Picture Do Q\n".encode())
    return page


def _frame(pdf: Pdf, file: BinaryIO, plan: PagePlan) -> Picture:
    wanted = {Tag.Compression, Tag.ResolutionUnit, Tag.XResolution, Tag.YResolution}
    tags, _ = TiffFile(file).directory(plan.offset, set(wanted))
    found = {tag: values.tolist() for tag, (_, values) in tags.items()}
    resolutions = (found.get(tag, []) for tag in (Tag.XResolution, Tag.YResolution))
    # A fax's pixels were made square at the finer of the two.
    finer = max((parts[0] / parts[1] for parts in resolutions if len(parts) == 2 and parts[1]), default=0)
    dpi = finer * TIFF_UNITS_PER_INCH.get(found.get(Tag.ResolutionUnit, [2])[0], 0)
    return Picture(encoded(pdf, plan.draw(file), lossy=found.get(Tag.Compression, [1])[0] in TIFF_JPEG), dpi)


def _picture(pdf: Pdf, file: BinaryIO, kind: str, plan: PagePlan) -> Picture:
    dpi, orientation = 0.0, None
    file.seek(0)
    # Metadata may be broken or missing, and HEIC and AVIF state no resolution.
    with suppress(Exception):
        image = READERS[kind](file)
        if kind == "JPEG":
            orientation = image.getexif().get(Tag.Orientation)
        dpi = round(float(max(image.info["dpi"])), 1)
    file.seek(0)
    if kind == "JPEG" and (stream := copied_jpeg(pdf, file.read())) is not None:
        return Picture(stream, dpi, orientation)
    lossy = kind in ("JPEG", "HEIC", "AVIF") or (kind == "WebP" and _is_lossy_webp(file))
    return Picture(encoded(pdf, plan.draw(file), lossy=lossy), dpi)


def _is_lossy_webp(file: BinaryIO) -> bool:
    file.seek(12)
    while len(header := file.read(8)) == 8:
        name, size = struct.unpack("<4sI", header)
        if name == b"VP8 ":
            return True
        file.seek(size + size % 2, io.SEEK_CUR)
    return False
