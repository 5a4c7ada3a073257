import base64
import io
import struct
import tarfile
import zipfile

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageOps

from ocrserve.errors import InputError
from ocrserve.inputs.decode import HEAD_BYTES, is_document
from ocrserve.limits import Limits
from tests.support.decoding import GREY, PAGE, decode, each_format, heic, shows
from tests.support.pictures import bad_files, encoded, page, pdf

INK = ImageOps.invert(GREY)
BILEVEL = GREY.convert("1", dither=Image.Dither.NONE)
OTHER = page("Another", size=PAGE.size)
TINTED = ImageOps.colorize(GREY, "navy", "yellow")


def sideways_with_exif(*others):
    """Each other tag is its number, its TIFF type and four bytes."""
    tags = [(0x0112, 3, b"\6\0\0\0"), *others]
    entries = b"".join(struct.pack("<HHI4s", tag, kind, 4 if kind == 2 else 1, value) for tag, kind, value in tags)
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, len(tags)) + entries + bytes(4)
    return encoded(PAGE.rotate(90, expand=True), "JPEG", exif=exif, quality=95)


def deep(image, factor, suffix):
    """Pillow cannot write colour with 16 bits."""
    values = np.asarray(image).astype(np.uint16) * factor
    return cv2.imencode(suffix, values[..., [2, 1, 0, 3][: values.shape[2]]] if values.ndim > 2 else values)[
        1
    ].tobytes()


def inked(level):
    return Image.merge("LA", [Image.new("L", PAGE.size, level), INK])


SAVED = each_format() | {
    "grey": encoded(GREY),
    "palette": encoded(PAGE.convert("P")),
    "1-bit": encoded(BILEVEL),
    "cmyk": encoded(PAGE.convert("CMYK"), "JPEG", quality=95),
    "progressive": encoded(PAGE, "JPEG", progressive=True, quality=95),
    "jpeg filled up to a block": encoded(PAGE, "JPEG", quality=95) + bytes(5000),
    "mpo": encoded(PAGE, "MPO", save_all=True, append_images=[OTHER], quality=95),
    "animated gif": encoded(PAGE, "GIF", save_all=True, append_images=[OTHER]),
    "animated png": encoded(PAGE, save_all=True, append_images=[OTHER]),
    "animated webp": encoded(PAGE, "WEBP", save_all=True, append_images=[OTHER], lossless=True),
    "1-bit bmp": encoded(BILEVEL, "BMP"),
    "jpeg 2000 codestream": encoded(PAGE, "JPEG2000", no_jp2=True),
    "pbm": encoded(BILEVEL, "PPM"),
    "pgm as text": b"P2\n# scanned\n320 100\n255\n" + b" ".join(b"%d" % level for level in GREY.tobytes()),
    "pgm of 6 bits": b"P5 320 100 63\n" + bytes(level // 4 for level in GREY.tobytes()),
    "alpha left at zero": encoded(Image.merge("LA", [GREY, Image.new("L", PAGE.size)])),
    "exif": sideways_with_exif(),
    "exif with a resolution as text": sideways_with_exif((0x011A, 2, b"300\0")),
    "exif with a unit as text": sideways_with_exif((0x0128, 2, b"dpi\0")),
    "exif with a number as description": sideways_with_exif((0x010E, 3, b"\1\0\0\0")),
    "broken exif": encoded(PAGE, "JPEG", exif=b"Exif\0\0nonsense", quality=95),
    "pdf filled up to a block": pdf(PAGE) + bytes(200_000),
    "padded pdf": b"\xef\xbb\xbf\n" + pdf(PAGE) + b"\0" * 500,
    "pdf after a mail header": b"Content-Type: application/pdf\r\n\r\n" + pdf(PAGE),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_a_page_gives_its_pixels(name):
    (pixels,) = decode(SAVED[name]).values()
    assert shows(pixels, PAGE)
    assert not shows(pixels, OTHER)
    assert not is_document(base64.b64encode(SAVED[name]))


@pytest.mark.parametrize("suffix", [".png", ".tif", ".jp2", ".pnm"])
@pytest.mark.parametrize("factor", [1, 4, 16, 257], ids=["8 used", "10 used", "12 used", "16 used"])
@pytest.mark.parametrize("image", [GREY, TINTED], ids=["grey", "colour"])
def test_sixteen_bits_are_scaled_to_those_in_use(image, factor, suffix):
    assert shows(decode(deep(image, factor, suffix))[1], image)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "HEIC"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied_once(format, orientation):
    exif, shown = Image.Exif(), PAGE.copy()
    exif[0x0112] = shown.getexif()[0x0112] = orientation
    content = heic(PAGE, exif=exif.tobytes()) if format == "HEIC" else encoded(PAGE, format, exif=exif)
    assert shows(decode(content)[1], ImageOps.exif_transpose(shown))


@pytest.mark.parametrize(("level", "expected"), [(0, GREY), (255, INK)], ids=["dark", "light"])
@pytest.mark.parametrize(
    "save",
    [
        pytest.param(encoded, id="png"),
        pytest.param(lambda image: encoded(image.convert("RGBA").quantize()), id="palette"),
        pytest.param(lambda image: deep(image.convert("RGBA"), 257, ".png"), id="16-bit"),
        pytest.param(lambda image: encoded(image.convert("RGBA"), "GIF"), id="gif"),
        pytest.param(lambda image: encoded(image.convert("RGBA"), "WEBP", lossless=True), id="webp"),
        pytest.param(lambda image: encoded(image, "TIFF"), id="tiff"),
        pytest.param(lambda image: encoded(image, "JPEG2000"), id="jpeg 2000"),
        pytest.param(lambda image: heic(image.convert("RGBA")), id="heic"),
    ],
)
def test_ink_on_a_clear_ground_gets_the_opposite_ground(save, level, expected):
    assert shows(decode(save(inked(level)))[1], expected, within=6)


def test_dark_and_light_ink_on_one_clear_ground_are_both_seen():
    both = Image.new("LA", (320, 200))
    both.paste(inked(0))
    both.paste(inked(255), (0, 100))
    pixels = decode(encoded(both))[1].astype(int)
    assert pixels[:100].min() + 100 < pixels[0, 0, 0] < pixels[100:].max() - 100


def test_light_paper_with_clear_corners_is_not_taken_for_light_ink():
    sheet, outline = PAGE.copy(), Image.new("L", PAGE.size)
    ImageDraw.Draw(outline).rounded_rectangle((4, 4, 315, 95), 20, 255)
    sheet.putalpha(outline)
    assert shows(decode(encoded(sheet))[1], PAGE)


def archives():
    zipped, tarred = io.BytesIO(), io.BytesIO()
    with zipfile.ZipFile(zipped, "w") as archive:
        archive.writestr("scan.pdf", pdf(PAGE))
    with tarfile.open(fileobj=tarred, mode="w") as archive:
        entry = tarfile.TarInfo("scan.pdf")
        entry.size = len(pdf(PAGE))
        archive.addfile(entry, io.BytesIO(pdf(PAGE)))
    return [pytest.param(zipped.getvalue(), id="zip"), pytest.param(tarred.getvalue(), id="tar")]


@pytest.mark.parametrize(
    "content",
    [
        b"BMW service notes, spring 2024\n",
        b"P1 incident report\n",
        b"P2 2024 budget\n",
        b"P4 10 12 are the rooms\n",
        b"GIF89a is the newer of two versions\n",
        b"A PDF starts with %PDF-1.7 and ends with a trailer.\n",
        pytest.param(b"RIFF\x24\0\0\0WAVEfmt ", id="sound"),
        pytest.param(b"\0\0\0\x18ftypmp42\0\0\0\0mp42isom", id="film"),
        *archives(),
    ],
)
def test_a_file_that_only_starts_like_a_document_is_none(content):
    assert not is_document(content[:HEAD_BYTES])
    with pytest.raises(InputError, match="this is not a PNG, JPEG, TIFF"):
        decode(content)


@pytest.mark.parametrize("name", bad_files())
def test_a_bad_file_is_refused_with_its_cause(name):
    content, cause = bad_files()[name]
    with pytest.raises(InputError, match=cause):
        decode(content)


@pytest.mark.parametrize("kind", each_format())
@pytest.mark.parametrize("share", [0.3, 0.6, 0.9])
def test_a_file_that_is_cut_off_says_so(kind, share):
    with pytest.raises(InputError, match="truncated"):
        decode(SAVED[kind][: int(share * len(SAVED[kind]))])


def test_a_broken_download_that_is_filled_with_zeros_says_so():
    with pytest.raises(InputError, match="filled with zeros"):
        decode(SAVED["JPEG"][: len(SAVED["JPEG"]) // 2] + bytes(200_000))


# Headers and trailers are small, so places are drawn from both ends as well as from all over.
PLACES = st.integers(-300, 300) | st.integers(0, 100_000)
DAMAGE = st.tuples(PLACES, st.integers(0, 8), st.binary(max_size=8))


@pytest.mark.parametrize("kind", each_format())
@settings(max_examples=40)
@given(st.lists(DAMAGE, min_size=1, max_size=3), st.booleans())
def test_damage_anywhere_gives_pixels_or_an_input_error(kind, damage, keeps_length):
    content = bytearray(SAVED[kind])
    for place, length, noise in damage:
        at = place % len(content)
        content[at : at + (len(noise) if keeps_length else length)] = noise
    try:
        (pixels,) = decode(content, Limits(max_image_pixels=10**6, max_pdf_pixels=10**6)).values()
    except InputError as error:
        assert "--max-decode-seconds" not in str(error)
    else:
        assert (pixels.dtype, pixels.shape[2:]) == (np.uint8, (3,))
        assert 0 < pixels.size <= 3 * 10**6


@pytest.mark.parametrize(
    ("pages", "expected"), [(None, [1, 2, 3]), ("3, 1", [1, 3]), ("2-", [2, 3]), ("2-9,2", [2, 3])]
)
def test_pages_are_chosen(pages, expected):
    assert list(decode(pdf(PAGE, PAGE, PAGE), pages=pages)) == expected


@pytest.mark.parametrize("pages", ["0", "3-1", "one", "1,,2", "4"])
def test_a_wrong_choice_of_pages_is_refused(pages):
    with pytest.raises(InputError, match="page"):
        decode(pdf(PAGE, PAGE, PAGE), pages=pages)


def test_dpi_scales_a_pdf_up_to_the_pixel_limit():
    assert decode(pdf(PAGE), dpi=400)[1].shape == (200, 640, 3)
    assert 45_000 < decode(pdf(PAGE), Limits(max_pdf_pixels=50_000), dpi=400)[1][..., 0].size <= 50_000


def test_limits_name_their_option():
    with pytest.raises(InputError, match="--max-image-pixels"):
        decode(encoded(PAGE), Limits(max_image_pixels=31_999))
    with pytest.raises(InputError, match="--max-pages"):
        decode(pdf(PAGE, PAGE), Limits(max_pages=1))
