import io
import unicodedata

import numpy as np
import pikepdf
import pytest
from pikepdf import Dictionary, Encryption, Name

from ocrserve.errors import InputError
from ocrserve.limits import Limits
from tests.support.decoding import PAGE, decode, shows
from tests.support.pictures import page, pdf

POINTS_PER_PIXEL = 72 / 200


def opened(*images):
    return pikepdf.open(io.BytesIO(pdf(*images)))


def saved(document, **settings):
    buffer = io.BytesIO()
    document.save(buffer, **settings)
    return buffer.getvalue()


def with_entries(**entries):
    document = opened(PAGE)
    for key, value in entries.items():
        document.pages[0].obj[f"/{key}"] = value
    return saved(document, object_stream_mode=pikepdf.ObjectStreamMode.generate)


@pytest.mark.parametrize("degrees", [90, 180, 270, -90])
def test_rotate_turns_the_page_clockwise(degrees):
    assert shows(decode(with_entries(Rotate=degrees))[1], PAGE.rotate(-degrees, expand=True))


def test_only_the_crop_box_is_rendered_and_then_turned():
    box = [side * POINTS_PER_PIXEL for side in (25, 25, 225, 100)]
    shown = PAGE.crop((25, 0, 225, 75)).rotate(-90, expand=True)
    assert shows(decode(with_entries(CropBox=box, Rotate=90))[1], shown, within=6)


def test_user_unit_scales_the_page():
    assert shows(decode(with_entries(UserUnit=4), dpi=50)[1], PAGE)


def test_a_huge_page_is_rendered_lower():
    content = with_entries(MediaBox=[0, 0, 14_400, 14_400], UserUnit=75_000)
    assert decode(content, Limits(max_pdf_pixels=250_000))[1].shape == (499, 499, 3)


def test_a_very_long_page_is_drawn_to_its_end():
    document = pikepdf.new()
    document.add_blank_page(page_size=(18, 14_400)).Contents = document.make_stream(b"0 0 m 18 0 l 18 18 l f")
    pixels = decode(saved(document))[1]
    assert pixels.shape == (40_000, 50, 3)
    assert pixels[:-50].min() == 255
    assert pixels[-50:].mean() == pytest.approx(128, abs=8)


def form(value, *, appearance, listed):
    document = opened(page(size=PAGE.size))
    fonts = Dictionary(Font=Dictionary(Helv=Dictionary(Type=Name.Font, Subtype=Name.Type1, BaseFont=Name.Helvetica)))
    field = Dictionary(Subtype=Name.Widget, FT=Name.Tx, T="code", V=value, Rect=[5, 5, 105, 30], DA="/Helv 14 Tf 0 g")
    if appearance:
        drawn = b"BT /Helv 14 Tf 2 8 Td (%b) Tj ET" % value.encode()
        field.AP = Dictionary(N=document.make_stream(drawn, Subtype=Name.Form, BBox=[0, 0, 100, 25], Resources=fonts))
    document.pages[0].Annots = [field := document.make_indirect(field)]
    if listed:
        document.Root.AcroForm = Dictionary(Fields=[field], DR=fonts, NeedAppearances=not appearance)
    return saved(document)


@pytest.mark.filterwarnings("ignore:This document has 1 form widget")
@pytest.mark.parametrize(
    ("appearance", "listed"), [(True, True), (False, True), (True, False)], ids=["drawn", "only a value", "merged"]
)
def test_a_filled_in_field_is_drawn_and_an_empty_one_is_not(appearance, listed):
    assert np.count_nonzero(decode(form("KX-4075", appearance=appearance, listed=listed))[1][..., 0] < 128) > 500
    assert decode(form("", appearance=appearance, listed=listed))[1].min() > 250


@pytest.mark.parametrize("revision", [3, 4, 6])
@pytest.mark.parametrize("password", ["sesame", "cl\N{LATIN SMALL LETTER E WITH ACUTE} 5\N{EURO SIGN}"])
def test_a_password_opens_a_pdf_however_it_is_typed(revision, password):
    modern = revision > 3
    encryption = Encryption(user=password, owner="boss", R=revision, aes=modern, metadata=modern)
    content = saved(opened(PAGE), encryption=encryption)
    for given in (password, unicodedata.normalize("NFD", password), "boss"):
        assert shows(decode(content, password=given)[1], PAGE)
    with pytest.raises(InputError, match=r"is encrypted.*--password"):
        decode(content)
    with pytest.raises(InputError, match="password is wrong"):
        decode(content, password="guess")


@pytest.mark.parametrize("password", [None, "for another file"])
def test_a_pdf_that_only_has_an_owner_needs_no_password(password):
    assert shows(decode(saved(opened(PAGE), encryption=Encryption(owner="boss")), password=password)[1], PAGE)


def test_a_pdf_without_pages_is_not_blamed_on_an_earlier_password():
    with pytest.raises(InputError, match="is encrypted"):
        decode(saved(opened(PAGE), encryption=Encryption(user="sesame")))
    with pytest.raises(InputError, match="damaged"):
        decode(saved(pikepdf.new()))


def test_each_page_of_a_long_pdf_is_its_own():
    images = [page(f"Page {number}", size=(200, 75)) for number in range(20)]
    rendered = [np.asarray(pixels, int) for pixels in decode(pdf(*images)).values()]
    closest = [np.argmin([np.abs(pixels - image).sum() for image in images]) for pixels in rendered]
    assert closest == list(range(20))
