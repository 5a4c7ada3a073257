import io
import struct
from dataclasses import replace

import numpy as np
import pikepdf
import pillow_heif
import pytest
from PIL import Image, ImageChops, ImageOps

from tests.support.outputs import line_at, needs_poppler, page_of, poppler, poppler_text, poppler_words, searchable
from tests.support.pictures import encoded
from tests.support.typesetting import column, sheet

pytestmark = needs_poppler

SIZE = (200, 120)
LINE = line_at("Paid 已付", 20, 40)
PAGE = page_of(LINE, size=SIZE)
# No turn or mirror maps this onto itself.
PICTURE = Image.new("RGB", SIZE, "white")
PICTURE.paste("red", (0, 0, 96, 32))
PICTURE.paste("navy", (128, 64, 200, 120))
GREY, BILEVEL = PICTURE.convert("L"), PICTURE.convert("1", dither=Image.Dither.NONE)


def heic(image):
    buffer = io.BytesIO()
    pillow_heif.from_pillow(image).save(buffer, quality=90)
    return buffer.getvalue()


def on_clear_ground(image):
    clear = image.convert("RGBA")
    clear.putalpha(image.convert("L").point(lambda level: 255 * (level < 255)))
    return clear


# The file, how it looks, and whether it was stored with loss.
FILES = {
    "png": (encoded(PICTURE), PICTURE, False),
    "palette": (encoded(PICTURE.quantize()), PICTURE, False),
    "clear": (encoded(on_clear_ground(PICTURE)), PICTURE, False),
    "16-bit": (encoded(Image.fromarray(np.asarray(GREY).astype(np.uint16) * 257)), GREY, False),
    "jpeg": (encoded(PICTURE, "JPEG"), PICTURE, True),
    "progressive grey": (encoded(GREY, "JPEG", progressive=True), GREY, True),
    "rgb-coded jpeg": (encoded(PICTURE, "JPEG", keep_rgb=True), PICTURE, True),
    "cmyk": (encoded(PICTURE.convert("CMYK"), "JPEG"), PICTURE, True),
    "fax": (encoded(BILEVEL, "TIFF", compression="group4"), BILEVEL, False),
    "jpeg in tiff": (encoded(PICTURE, "TIFF", compression="jpeg"), PICTURE, True),
    "webp": (encoded(PICTURE, "WEBP"), PICTURE, True),
    "lossless webp": (encoded(PICTURE, "WEBP", lossless=True), PICTURE, False),
    **{kind: (encoded(PICTURE, kind), PICTURE, False) for kind in ("BMP", "GIF", "JPEG2000", "PPM")},
    "heic": (heic(PICTURE), PICTURE, True),
}


def assert_shows(content, image):
    shown = Image.open(io.BytesIO(poppler("pdftoppm", content, "-scale-to", str(max(image.size)))))
    assert abs(np.subtract(shown.size, image.size)).max() <= 1
    assert np.abs(np.asarray(shown.resize(image.size), int) - np.asarray(image.convert("RGB"))).mean() < 6


def picture_in(pdf, index=0):
    return pdf.pages[index].Resources.XObject.Picture


@pytest.mark.parametrize("name", FILES)
def test_every_kind_of_image_becomes_a_page(name):
    original, look, lossy = FILES[name]
    content = searchable(original, PAGE).content
    assert_shows(content, look)
    (first, box), (second, _) = poppler_words(content)
    assert (first, second) == ("Paid", "已付")
    assert np.allclose(np.multiply(box, 200 / 72), [20, 40, 86, 70], atol=4)
    with pikepdf.open(io.BytesIO(content)) as pdf:
        assert (picture_in(pdf).Filter == "/DCTDecode") == lossy
        if not lossy:
            stored = pikepdf.PdfImage(picture_in(pdf)).as_pil_image()
            assert (stored.mode, stored.tobytes()) == (look.mode, look.tobytes())


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photo_is_shown_as_its_exif_says(kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    original = encoded(PICTURE, kind, exif=exif)
    look = ImageOps.exif_transpose(Image.open(io.BytesIO(encoded(PICTURE, exif=exif))))
    assert_shows(searchable(original, page_of(size=look.size)).content, look)


def test_a_jpeg_keeps_its_pixels_and_loses_its_metadata():
    exif = Image.Exif()
    exif[0x013B] = "secret artist"
    original = encoded(PICTURE, "JPEG", quality=30, exif=exif, comment="secret remark") + b"secret video"
    content = searchable(original, PAGE).content
    assert b"secret" not in content
    with pikepdf.open(io.BytesIO(content)) as pdf:
        assert picture_in(pdf).read_raw_bytes() == encoded(PICTURE, "JPEG", quality=30)


@pytest.mark.parametrize(
    ("kind", "settings", "size", "points"),
    [
        ("PNG", {"dpi": (300, 300)}, SIZE, 48),
        ("JPEG", {"dpi": (100, 100)}, SIZE, 144),
        ("JPEG", {"dpi": (72, 72)}, SIZE, 96),
        ("TIFF", {"resolution": 50, "resolution_unit": 3}, SIZE, 200 / 127 * 72),
        ("TIFF", {"dpi": (200, 100)}, (200, 240), 72),
        ("GIF", {}, SIZE, 96),
    ],
)
def test_a_page_has_the_declared_size_or_that_of_the_dpi_option(kind, settings, size, points):
    content = searchable(encoded(PICTURE, kind, **settings), page_of(size=size), dpi=150).content
    with pikepdf.open(io.BytesIO(content)) as pdf:
        assert list(map(float, pdf.pages[0].MediaBox)) == pytest.approx([0, 0, points, points * size[1] / size[0]])


def scanned_letter():
    """Print with ragged edges, which fax coding suits."""
    page = sheet((1200, 1500), column(60, 40, [f"Line {row} says that 1,{row}84.50 was paid" * 2 for row in range(41)]))
    noise = np.random.default_rng(0).normal(0, 20, (1500, 1200))
    return Image.fromarray(np.asarray(page.convert("L")) + noise > 128)


@pytest.mark.parametrize("lines_per_inch", [196, 98])
def test_a_black_and_white_scan_keeps_its_pixels_and_its_size(lines_per_inch):
    scan = scanned_letter()
    original = encoded(ImageChops.invert(scan), "TIFF", compression="group4", dpi=(196, lines_per_inch))
    # As scanners write it, with the paper as zero.
    black_is_zero = struct.pack("<2H2I", 262, 3, 1, 1)
    original = original.replace(black_is_zero, black_is_zero[:-4] + bytes(4))
    content = searchable(original, page_of(size=(1200, 1500 * 196 // lines_per_inch))).content
    assert len(content) < len(original) + 1000
    with pikepdf.open(io.BytesIO(content)) as pdf:
        assert pikepdf.PdfImage(picture_in(pdf)).as_pil_image().tobytes() == scan.tobytes()
    assert_shows(content, scan.convert("L").resize((1200, 1500 * 196 // lines_per_inch)))


def test_a_dithered_photo_is_not_stored_as_a_fax():
    dithered = Image.linear_gradient("L").convert("1")
    content = searchable(encoded(dithered, "TIFF", compression="group4"), page_of(size=dithered.size)).content
    assert len(content) < len(encoded(dithered)) + 1000


@pytest.mark.parametrize("rotation", [90, 180, 270])
def test_upright_turns_the_page_and_keeps_the_jpeg(rotation):
    original = encoded(PICTURE.rotate(rotation, expand=True), "JPEG")
    page = replace(page_of(size=SIZE[::-1] if rotation % 180 else SIZE), rotation=rotation)
    content = searchable(original, page, upright=True).content
    assert_shows(content, PICTURE)
    assert original in content
    assert_shows(searchable(original, page).content, Image.open(io.BytesIO(original)))


def test_a_very_long_image_fits_the_largest_page():
    content = searchable(encoded(Image.new("1", (200, 70_000), 1)), page_of(LINE, size=(200, 70_000))).content
    assert poppler_text(content).split() == ["Paid", "已付"]
    with pikepdf.open(io.BytesIO(content)) as pdf:
        assert float(pdf.pages[0].MediaBox[3]) == pytest.approx(14_400)


def test_the_chosen_frames_of_a_tiff_become_pages():
    frames = [PICTURE.copy(), GREY.copy(), BILEVEL.rotate(90, expand=True)]
    original = encoded(frames[0], "TIFF", save_all=True, append_images=frames[1:])
    pages = [page_of(line_at(f"No{number}", 9, 9), number=number, size=frames[number - 1].size) for number in (2, 3)]
    content = searchable(original, *pages, pages="2-").content
    assert [text.strip() for text in poppler_text(content).split("\f")] == ["No2", "No3", ""]
    with pikepdf.open(io.BytesIO(content)) as pdf:
        assert [pikepdf.PdfImage(picture_in(pdf, index)).as_pil_image().tobytes() for index in (0, 1)] == [
            frame.tobytes() for frame in frames[1:]
        ]
