import io
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from ocrserve.documents.decode import open_pages
from ocrserve.documents.selection import PageOptions
from ocrserve.errors import InputError
from ocrserve.limits import Limits
from tests.support.pictures import bad_files, encoded, page, pdf

PAGE = page("Total 12.50", size=(320, 100))
GREY = PAGE.convert("L")


def decode(content, limits=None, **options):
    with open_pages(io.BytesIO(content), PageOptions(**options), limits or Limits()) as pages:
        return {source.number: source.decode() for source in pages}


def sideways_with_exif(*others):
    """Each other tag is its number, its TIFF type and four bytes."""
    tags = [(0x0112, 3, b"\6\0\0\0"), *others]
    entries = b"".join(struct.pack("<HHI4s", tag, kind, 4 if kind == 2 else 1, value) for tag, kind, value in tags)
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, len(tags)) + entries + bytes(4)
    return encoded(PAGE.rotate(90, expand=True), "JPEG", exif=exif, quality=95)


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(encoded(GREY), id="grey"),
        pytest.param(encoded(PAGE.convert("P")), id="palette"),
        pytest.param(encoded(GREY.convert("1", dither=Image.Dither.NONE)), id="1-bit"),
        pytest.param(encoded(Image.fromarray(np.asarray(GREY).astype(np.uint16) * 257)), id="16-bit"),
        pytest.param(encoded(Image.merge("LA", [GREY.point(lambda _: 0), ImageOps.invert(GREY)])), id="transparent"),
        pytest.param(encoded(PAGE.convert("CMYK"), "JPEG", quality=95), id="cmyk"),
        pytest.param(encoded(PAGE, "JPEG", progressive=True, quality=95), id="progressive"),
        pytest.param(sideways_with_exif(), id="exif"),
        pytest.param(sideways_with_exif((0x011A, 2, b"300\0")), id="exif with a resolution as text"),
        pytest.param(sideways_with_exif((0x0128, 2, b"dpi\0")), id="exif with a unit as text"),
        pytest.param(sideways_with_exif((0x010E, 3, b"\1\0\0\0")), id="exif with a number as description"),
        pytest.param(pdf(PAGE) + bytes(200_000), id="pdf filled up to a block"),
        pytest.param(pdf(PAGE), id="pdf"),
        pytest.param(b"\xef\xbb\xbf\n" + pdf(PAGE) + b"\0" * 500, id="padded pdf"),
    ],
)
def test_every_way_of_saving_a_page_gives_its_pixels(content):
    (pixels,) = decode(content).values()
    assert pixels.shape == (100, 320, 3)
    assert np.abs(pixels - np.asarray(PAGE, float)).mean() < 3


@pytest.mark.parametrize("name", bad_files())
def test_a_bad_file_is_refused_with_its_cause(name):
    content, cause = bad_files()[name]
    with pytest.raises(InputError, match=cause):
        decode(content)


@given(st.sampled_from([encoded(PAGE), encoded(PAGE, "JPEG"), pdf(PAGE)]), st.floats(0, 0.999), st.binary(max_size=8))
def test_damage_anywhere_gives_pixels_or_an_input_error(content, where, noise):
    at = int(where * len(content))
    try:
        pages = decode(content[:at] + noise + content[at + len(noise) :], Limits(1, 10**6, 10**6))
    except InputError:
        return
    assert pages[1].shape[2] == 3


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
