import io
import struct

import numpy as np
import pytest
from PIL import Image, ImageOps, TiffImagePlugin
from PIL.ExifTags import Base as Tag

from ocrserve.errors import InputError
from ocrserve.limits import Limits
from tests.support.decoding import GREY, PAGE, decode, shows
from tests.support.pictures import encoded, page

BILEVEL = GREY.convert("1", dither=Image.Dither.NONE)
LEVELS = np.asarray(GREY, np.uint16)
SECOND, THIRD = page("Second", size=(200, 120)), page("Third", size=(240, 90))


def tiff(image, **settings):
    return encoded(image, "TIFF", **settings)


def joined(*frames):
    """Unlike with save_all, each frame has settings of its own."""
    buffer = io.BytesIO()
    with TiffImagePlugin.AppendingTiffWriter(buffer) as writer:
        for frame in frames:
            writer.write(frame)
            writer.newFrame()
        return buffer.getvalue()


def retagged(content, tag, old, new):
    before, after = (struct.pack("<HHIH", tag, 3, 1, value) for value in (old, new))
    assert before in content
    return content.replace(before, after)


SAVED = {
    **{name: tiff(BILEVEL, compression=name) for name in ("group3", "group4", "tiff_ccitt", "packbits")},
    **{name: tiff(PAGE, compression=name) for name in ("raw", "jpeg", "tiff_adobe_deflate")},
    **{mode: tiff(PAGE.convert(mode)) for mode in ("P", "CMYK", "YCbCr", "LAB", "RGBA")},
    "many strips": tiff(PAGE, compression="tiff_lzw", strip_size=4000),
    "white is zero": tiff(BILEVEL, compression="group4", tiffinfo={Tag.PhotometricInterpretation: 0}),
    "BigTIFF": tiff(PAGE, big_tiff=True),
    "big-endian 16-bit": tiff(Image.frombytes("I;16B", PAGE.size, (LEVELS * 200).astype(">u2").tobytes())),
    "16-bit, white is zero": retagged(tiff(Image.fromarray(~(LEVELS * 257))), Tag.PhotometricInterpretation, 1, 0),
    "32-bit": tiff(Image.fromarray(LEVELS.astype(np.int32) << 20)),
    "float to 1": tiff(Image.fromarray(LEVELS.astype(np.float32) / 255)),
    "float to 255": tiff(GREY.convert("F"), compression="tiff_adobe_deflate"),
    "fine fax": tiff(BILEVEL, compression="group3", dpi=(204, 196)),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_kind_of_frame_gives_its_pixels(name):
    assert shows(decode(SAVED[name])[1], PAGE)


def test_every_frame_is_a_page_with_its_own_size_kind_and_orientation():
    sideways = tiff(SECOND.rotate(90, expand=True), tiffinfo={Tag.Orientation: 6})
    content = joined(SAVED["group4"], sideways, tiff(THIRD.convert("P")))
    pages = decode(content)
    assert list(pages) == [1, 2, 3]
    assert all(map(shows, pages.values(), [PAGE, SECOND, THIRD]))
    assert shows(decode(content, pages="3")[3], THIRD)
    with pytest.raises(InputError, match="--max-pages"):
        decode(content, Limits(max_pages=2))


def test_a_bigtiff_has_all_its_frames():
    pages = decode(tiff(PAGE, big_tiff=True, save_all=True, append_images=[SECOND]))
    assert shows(pages[2], SECOND)


def test_thumbnails_are_not_pages():
    thumbnail = tiff(PAGE.reduce(4), tiffinfo={Tag.NewSubfileType: 1})
    pages = decode(joined(thumbnail, tiff(PAGE), thumbnail, tiff(SECOND, tiffinfo={Tag.NewSubfileType: 2})))
    assert list(pages) == [1, 2]
    assert all(map(shows, pages.values(), [PAGE, SECOND]))


def test_a_standard_fax_gets_square_pixels():
    fax = tiff(GREY.reduce((1, 2)).convert("1", dither=Image.Dither.NONE), compression="group3", dpi=(200, 100))
    assert shows(decode(fax)[1], PAGE, within=4)


def test_a_late_frame_past_the_pixel_limit_is_refused():
    with pytest.raises(InputError, match="--max-image-pixels"):
        decode(joined(tiff(PAGE), tiff(ImageOps.scale(PAGE, 2))), Limits(max_image_pixels=40_000))


@pytest.mark.parametrize("compression", ["raw", "group4"])
def test_no_cut_loses_a_page_in_silence(compression):
    content = tiff(BILEVEL, compression=compression, save_all=True, append_images=[BILEVEL, BILEVEL])
    # The last bytes are padding.
    for length in np.linspace(8, len(content) - 32, 40, dtype=int):
        with pytest.raises(InputError, match="truncated"):
            decode(content[:length])


def test_a_list_of_frames_that_runs_in_a_circle_ends():
    content = bytearray(tiff(PAGE))
    first = int.from_bytes(content[4:8], "little")
    struct.pack_into("<I", content, first + 2 + 12 * content[first], first)
    assert list(decode(content)) == [1]
