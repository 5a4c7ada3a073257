"""Images in a PDF that do not decode, and AVIF."""

import io
import zlib
from contextlib import closing

import pikepdf
import pytest
from pikepdf import Name
from PIL import Image

from ocrserve.batch.finding import find_documents
from ocrserve.dataplane.scheduler import Scheduler
from ocrserve.document.options import ReadOptions
from ocrserve.errors import InputError
from ocrserve.inputs.decode import open_pages
from ocrserve.limits import Limits
from ocrserve.ocr.geometry import bounds
from tests.support.decoding import PAGE, decode, shows
from tests.support.outputs import line_at, page_of, pdfium_text, searchable
from tests.support.pictures import encoded
from tests.support.typesetting import column, sheet

SCAN = sheet((300, 200), column(10, 10, ["Total 12.50", "Paid 4,809.73", "Due 366.10", "Left 75.02"], 40))
MODES = {"JPEG": "RGB", "fax": "1", "JPEG 2000": "RGBA", "deflated": "L"}


def scanned(kind, change=bytes):
    """The image lies 100 pixels from the left of the page."""
    whole = encoded(SCAN.convert(MODES[kind], dither=Image.Dither.NONE), "PDF", resolution=200)
    with pikepdf.open(io.BytesIO(whole)) as document:
        page = document.pages[0]
        (image,) = [stream for _, stream in page.Resources.XObject.items()]
        if kind == "deflated":
            image.write(zlib.compress(SCAN.convert("L").tobytes()), filter=Name.FlateDecode)
        image.write(change(image.read_raw_bytes()), filter=image.Filter, decode_parms=image.get("/DecodeParms"))
        page.MediaBox[0] = -36
        document.save(file := io.BytesIO(), compress_streams=False, stream_decode_level=pikepdf.StreamDecodeLevel.none)
    return file.getvalue()


def damage(content):
    with open_pages(io.BytesIO(content), ReadOptions(), Limits()) as (page,):
        return [list(map(round, box)) for box in page.examine().damaged]


@pytest.mark.parametrize("kind", MODES)
def test_an_image_that_is_cut_short_or_is_none_is_found(kind):
    assert damage(scanned(kind)) == []
    assert damage(scanned(kind, lambda content: content[: len(content) * 6 // 10])) == [[100, 0, 400, 200]]
    assert damage(scanned(kind, lambda content: b"")) == [[100, 0, 400, 200]]


def test_a_damaged_page_warns_and_gives_what_can_be_read(cpu, models):
    file = io.BytesIO(scanned("deflated", lambda content: content[: len(content) * 6 // 10]))
    with closing(Scheduler(cpu, Limits())) as scheduler:
        (page,) = scheduler.read(models.model("sys"), file, "scan", ReadOptions()).pages
    assert [bounds(notice.box) for notice in page.warnings if notice.kind == "damaged_page"] == [[100, 0, 400, 200]]
    assert page.lines[0].text == "Total 12.50"


def test_avif_is_decoded_upright_and_made_searchable():
    exif = Image.Exif()
    exif[0x0112] = 6
    content = encoded(PAGE.rotate(90, expand=True), "AVIF", exif=exif, quality=90, speed=10)
    assert shows(decode(content)[1], PAGE)
    made = searchable(content, page_of(line_at("Total 12.50", 10, 10), size=PAGE.size))
    assert pdfium_text(made.content).strip() == "Total 12.50"
    with pytest.raises(InputError, match="damaged"):
        decode(content[:-100])


def test_a_folder_s_avif_files_are_found(tmp_path):
    (tmp_path / "photo").write_bytes(encoded(PAGE, "AVIF", speed=10))
    (tmp_path / "broken.avif").write_text("not one")
    assert len(find_documents([tmp_path], None).jobs) == 2
