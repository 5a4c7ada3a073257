"""Small files that declare 100,000 x 100,000 pixels, or the most that their format can."""

import io
import struct
import subprocess
import sys
import zlib

import pikepdf
import pytest
from PIL import Image

from tests.support.decoding import GREY, PAGE, each_format
from tests.support.pictures import encoded

SIDE, SHORT_SIDE = 100_000, 65_000

# A decoder that has seen no other file, so that its peak memory is theirs.
REFUSING = """
import io, sys, psutil
from pathlib import Path
from ocrserve.inputs.decode import open_pages
from ocrserve.document.options import ReadOptions
from ocrserve.errors import InputError
from ocrserve.limits import Limits

for path in Path(sys.argv[1]).iterdir():
    try:
        with path.open("rb") as file, open_pages(file, ReadOptions(), Limits()) as pages:
            pages[0].decode()
    except InputError as error:
        print(path.name, error, sep=": ")
for process in [psutil.Process(), *psutil.Process().children()]:
    print(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0], file=sys.stderr)
"""


def patched(content, marker, offset, new):
    at = content.index(marker) + offset
    return content[:at] + new + content[at + len(new) :]


def png():
    header = b"IHDR" + struct.pack(">II5B", SIDE, SIDE, 8, 2, 0, 0, 0)
    return patched(encoded(PAGE), b"IHDR", 0, header + struct.pack(">I", zlib.crc32(header)))


def tiff():
    content = encoded(GREY, "TIFF")
    for tag in (256, 257):
        content = patched(content, struct.pack("<HHI", tag, 4, 1), 8, struct.pack("<I", SIDE))
    return content


def pdf_with_image():
    with pikepdf.open(io.BytesIO(each_format()["PDF"])) as document:
        (image,) = document.pages[0].Resources.XObject.values()
        image.write(zlib.compress(bytes(1000)), filter=pikepdf.Name.FlateDecode)
        image.Width = image.Height = SIDE
        document.add_blank_page().add_overlay(document.pages[0])
        del document.pages[0]
        document.save(buffer := io.BytesIO())
        return buffer.getvalue()


def oversized():
    files, sides, short_sides = each_format(), struct.pack(">II", SIDE, SIDE), struct.pack("<HH", *[SHORT_SIDE] * 2)
    animation = encoded(PAGE, "WEBP", save_all=True, append_images=[Image.new("RGB", PAGE.size)])
    codestream = patched(files["JPEG 2000"], b"\xff\x4f\xff\x51", 8, sides)
    return {
        "png": png(),
        "jpeg": patched(files["JPEG"], b"\xff\xc0", 5, short_sides[::-1]),
        "tiff": tiff(),
        "webp": patched(files["WebP"], b"\x9d\x01\x2a", 3, struct.pack("<HH", 16_383, 16_383)),
        "webp canvas": patched(animation, b"VP8X", 12, SHORT_SIDE.to_bytes(3, "little") * 2),
        "webp canvas past the format": patched(animation, b"VP8X", 12, SIDE.to_bytes(3, "little") * 2),
        "bmp": patched(files["BMP"], b"BM", 18, sides[::-1]),
        "gif": patched(files["GIF"], b"GIF", 6, short_sides),
        "gif frame": patched(files["GIF"], b",\0\0\0\0", 5, short_sides),
        "jpeg 2000": patched(codestream, b"ihdr", 4, sides),
        "jpeg 2000 behind a small header": codestream,
        "pnm": files["PNM"].replace(b"320 100", b"%d %d" % (SIDE, SIDE), 1),
        "heic": patched(files["HEIC"], b"ispe", 8, sides),
        "pdf": pdf_with_image(),
    }


@pytest.mark.skipif(sys.platform != "linux", reason="peak memory is read from /proc")
def test_they_are_refused_without_taking_memory(tmp_path):
    for name, content in (files := oversized()).items():
        (tmp_path / name).write_bytes(content)
    done = subprocess.run([sys.executable, "-c", REFUSING, tmp_path], capture_output=True, text=True, check=True)
    messages = dict(line.split(": ", 1) for line in done.stdout.splitlines())
    assert messages.keys() == files.keys()
    assert "damaged" in messages.pop("jpeg 2000 behind a small header")
    assert {name: text for name, text in messages.items() if "--max-image-pixels" not in text} == {}
    assert sum(map(int, done.stderr.split())) < 300 << 10
