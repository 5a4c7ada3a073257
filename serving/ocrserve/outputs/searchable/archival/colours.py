"""PDF/A wants a profile for each kind of colour."""

import io
import re
import struct
from contextlib import closing, suppress

import numpy as np
import pypdfium2 as pdfium
from pikepdf import Array, Dictionary, Name, Object, Pdf, PdfError, Stream
from PIL import Image, ImageCms

from ocrserve.outputs.searchable.font import compressed
from ocrserve.outputs.searchable.objects import containers, dictionaries, entry, listed

# The operators, and the names in content and in inline images. A false alarm costs only the profile's bytes.
CMYK_IN_CONTENT = re.compile(rb"[\d.]\s+[kK]\b|/(Device)?CMYK\b")
# Steps of each ink in the profile's table.
GRID = 9
D50 = (0.9642, 1.0, 0.8249)


def output_profile(pdf: Pdf) -> bytes:
    """Return the file's own RGB profile, or sRGB in a tenth of the bytes that pikepdf's has."""
    return _intended(pdf, b"RGB ") or _dated(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())


def define_cmyk(pdf: Pdf) -> None:
    """The values stay, and a profile says which colours they mean."""
    named = [(owner, key) for owner in containers(pdf) for key, value in _items(owner) if _is_cmyk(key, value)]
    holders = [found for found in dictionaries(pdf) if Name.Resources in found or _is_drawing(found)]
    drawing = [found for found in holders if any(map(_draws_cmyk, listed(found.get(Name.Contents, found))))]
    if not named and not drawing:
        return
    profile = compressed(pdf, _intended(pdf, b"CMYK") or _cmyk_profile(), N=4)
    space = pdf.make_indirect(Array([Name.ICCBased, profile]))
    for owner, key in named:
        owner[key] = space
    for found in drawing:
        found.Resources = entry(found, "/Resources")
        resources = found.Resources
        resources.ColorSpace = Dictionary({"/DefaultCMYK": space} | dict(entry(resources, "/ColorSpace").items()))


def _items(owner: Object) -> list[tuple[str | int, object]]:
    return list(enumerate(owner)) if isinstance(owner, Array) else list(owner.items())


def _is_cmyk(key: str | int, value: object) -> bool:
    return isinstance(value, Name) and value == Name.DeviceCMYK and key != "/Alternate"


def _is_drawing(found: Object) -> bool:
    return isinstance(found, Stream) and found.get(Name.Subtype) == Name.Form


def _draws_cmyk(content: Object) -> bool:
    # The check reports content that does not decode.
    with suppress(PdfError):
        return isinstance(content, Stream) and bool(CMYK_IN_CONTENT.search(content.read_bytes()))
    return False


def _intended(pdf: Pdf, colours: bytes) -> bytes | None:
    """Return the profile of the screen or the press that the file was made for."""
    for intent in listed(pdf.Root.get(Name.OutputIntents)):
        if isinstance(intent, Dictionary) and isinstance(stream := intent.get(Name.DestOutputProfile), Stream):
            profile = stream.read_bytes()
            if profile[12:20] in (b"mntr" + colours, b"prtr" + colours) and profile[36:40] == b"acsp":
                return profile
    return None


def _cmyk_profile() -> bytes:
    """Return an ICC profile of the colours in which PDFium shows CMYK that has none."""
    inks = np.stack(np.meshgrid(*[np.linspace(0, 255, GRID).round()] * 4, indexing="ij"), axis=-1).astype(np.uint8)
    to_lab = ImageCms.buildTransform(ImageCms.createProfile("sRGB"), ImageCms.createProfile("LAB"), "RGB", "LAB")
    # Pillow gives a and b with a sign, and ICC has their zero at 128.
    table = np.asarray(to_lab.apply(_shown(inks.tobytes(), GRID**2))) ^ np.array([0, 128, 128], np.uint8)
    ramp, name = bytes(range(256)), b"CMYK as on a screen\0"
    identity = _fixed(1, 0, 0, 0, 1, 0, 0, 0, 1)
    tags = {
        b"desc": struct.pack(">4s4xI", b"desc", len(name)) + name + bytes(78),
        b"cprt": b"text" + bytes(4) + b"No copyright\0",
        b"wtpt": b"XYZ " + bytes(4) + _fixed(*D50),
        b"A2B0": struct.pack(">4s4x3Bx", b"mft1", 4, 3, GRID) + identity + 4 * ramp + table.tobytes() + 3 * ramp,
    }
    directory, body, start = struct.pack(">I", len(tags)), b"", 132 + 12 * len(tags)
    for tag, content in tags.items():
        directory += struct.pack(">4s2I", tag, start + len(body), len(content))
        body += content + bytes(-len(content) % 4)
    header = struct.pack(">I4xI12s12x4s28x12s48x", start + len(body), 0x2400000, b"scnrCMYKLab ", b"acsp", _fixed(*D50))
    return _dated(header + directory + body)


def _shown(inks: bytes, side: int) -> Image.Image:
    with Pdf.new() as pdf:
        keys = {"Width": side, "Height": side, "BitsPerComponent": 8, "ColorSpace": Name.DeviceCMYK}
        page = pdf.add_blank_page(page_size=(side, side))
        page.Resources = Dictionary(XObject=Dictionary(Inks=pdf.make_stream(inks, Subtype=Name.Image, **keys)))
        page.Contents = pdf.make_stream(b"%d 0 0 %d 0 0 cm /Inks Do" % (side, side))
        pdf.save(buffer := io.BytesIO())
    with closing(pdfium.PdfDocument(buffer)) as document:
        image: Image.Image = document[0].render().to_pil().convert("RGB")
        return image


def _fixed(*values: float) -> bytes:
    return b"".join(struct.pack(">i", round(value * 65536)) for value in values)


def _dated(profile: bytes) -> bytes:
    """With a fixed day of making, it is the same in every file."""
    return profile[:24] + struct.pack(">6H", 2000, 1, 1, 0, 0, 0) + profile[36:]
