"""What PDF/A allows and pikepdf's validator does not know: the rules for each, and what takes its place."""

import struct
from collections.abc import Iterator

from pikepdf import Array, Dictionary, Name, Object, Pdf, Stream

from ocrserve.outputs.searchable.archival.fonts import spell_out, stand_in_for_drawn
from ocrserve.outputs.searchable.objects import containers, drop, entry, listed

# Or with none but those that mending has met.
WITHOUT_RULES: tuple[str, ...] = ("/AcroForm", "/Dests", "/OCProperties", "/OpenAction", "/PageLabels")
WITHOUT_RULES += ("/PageLayout", "/PageMode", "/MarkInfo", "/ViewerPreferences")
LIKE_STAMPS = ("/FreeText", "/Widget", "/Watermark", "/Redact")
PROCESS_INKS = ("/Cyan", "/Magenta", "/Yellow", "/Black", "/None")
MAX_INKS = 32
JP2_HEADER_BYTES, MAX_JP2_BITS = 1 << 16, 38
# How a JP2 file may state its colours: as sRGB, grey or sYCC, or with a profile.
JP2_COLOURS = (b"\1\0\0\0\0\0\x10", b"\1\0\0\0\0\0\x11", b"\1\0\0\0\0\0\x12", b"\2")


def stand_in(pdf: Pdf) -> Iterator[str]:
    """Yield what breaks a rule."""
    inks: dict[bytes, bytes] = {}
    for found in list(containers(pdf)):
        if isinstance(found, Array):
            yield from _spot_colours(pdf, found, inks)
            continue
        if isinstance(found.get(Name.EF), Dictionary):
            yield "it has attached files"
        if Name.JPXDecode in listed(found.get(Name.Filter)):
            yield from _jpeg_2000(found)
        if isinstance(found, Stream):
            drop(found, "/OC", "/Measure", "/PtData")
        elif Name.Title in found or found.get(Name.S) == Name.GoTo:
            drop(found, "/SE", "/Dest", "/D", "/C")
        spell_out(found)
        _patterns(pdf, entry(found, "/Resources"))
        if found.get(Name.Subtype) == Name.Type3:
            for glyph in stand_in_for_drawn(pdf, found):
                _have_checked(pdf, "/XObject", glyph)
        elif found.get(Name.Encoding) == Name("/Identity-V"):
            # The direction of writing has no rule of its own.
            found.Encoding = Name("/Identity-H")
    for page in pdf.pages:
        drop(page.obj, "/Tabs")
        for annotation in listed(page.obj.get(Name.Annots)):
            if isinstance(annotation, Dictionary):
                yield from _annotation(pdf, annotation)
    drop(pdf.Root, *WITHOUT_RULES)
    drop(entry(pdf.Root, "/Names"), "/Dests", "/EmbeddedFiles")
    drop(pdf.trailer, "/Info")


def _have_checked(pdf: Pdf, kind: str, resource: object) -> None:
    """The validator checks all that a page lists, whether it is used or not."""
    page = pdf.pages[0].obj
    page.Resources = entry(page, "/Resources")
    page.Resources[kind] = entry(page.Resources, kind)
    page.Resources[kind][f"/Stand-in.{len(page.Resources[kind])}"] = resource


def _spot_colours(pdf: Pdf, space: Object, inks: dict[bytes, bytes]) -> Iterator[str]:
    if len(space) < 4 or not isinstance(kind := space[0], Name) or kind not in ("/Separation", "/DeviceN"):
        return
    _have_checked(pdf, "/ColorSpace", space[2])
    if kind == Name.Separation:
        recipe = b"".join(_value(part) for part in (space[2], space[3]))
        if inks.setdefault(space[1].unparse(), recipe) != recipe:
            yield f"the spot colour {space[1].unparse().decode()[1:]} is defined in two ways"
        return
    defined = entry(space[4], "/Colorants") if len(space) > 4 and isinstance(space[4], Dictionary) else Dictionary()
    names = listed(space[1])
    if len(names) > MAX_INKS or any(name not in PROCESS_INKS and name not in defined for name in names):
        yield "a mixed colour has spot colours that are not defined"


def _value(part: Object) -> bytes:
    return part.read_bytes() if isinstance(part, Stream) else part.unparse(resolved=True)


def _jpeg_2000(image: Object) -> Iterator[str]:
    head = image.read_raw_bytes()[:JP2_HEADER_BYTES].partition(b"jp2c")[0]
    size, colours = head.partition(b"ihdr")[2], head.split(b"colr")[1:]
    channels, depth = struct.unpack_from(">8xHB", size) if len(size) > 11 else (0, 0)
    stated = Name.ColorSpace in image or (len(colours) == 1 and colours[0].startswith(JP2_COLOURS))
    if channels not in (1, 3, 4) or depth & 0x7F >= MAX_JP2_BITS or b"bpcc" in head or not stated:
        yield "a JPEG 2000 image has channels or colours that PDF/A does not allow"
    image.write(b"")
    image.ColorSpace = image.get(Name.ColorSpace, Name.DeviceGray)
    drop(image, "/SMaskInData")


def _annotation(pdf: Pdf, annotation: Object) -> Iterator[str]:
    """All follow the same rules, but that a button has a look for each state."""
    looks = entry(annotation, "/AP")
    if annotation.get(Name.Subtype) == Name.Widget and Name.N not in looks:
        yield "a form field has a value but no stored appearance"
    is_button = annotation.get(Name.FT, entry(annotation, "/Parent").get(Name.FT)) == Name.Btn
    if is_button and (states := [state for _, state in entry(looks, "/N").items()]):
        for state in states:
            _have_checked(pdf, "/XObject", state)
        annotation.Rect = [0, 0, 0, 0]
        del annotation.AP
    drop(annotation, *annotation.keys() - {"/Subtype", "/Rect", "/F", "/AP", "/A", "/PA"})
    if annotation.get(Name.Subtype) in LIKE_STAMPS:
        annotation.Subtype = Name.Stamp


def _patterns(pdf: Pdf, resources: Object) -> None:
    """A tile is drawn like a form, and a gradient has only its colours to check."""
    waiting = [found for kind in ("/Pattern", "/Shading") for _, found in entry(resources, kind).items()]
    drop(resources, "/Pattern", "/Shading")
    while waiting:
        if not isinstance(found := waiting.pop(), Dictionary | Stream):
            continue
        if isinstance(found, Stream) and Name.PatternType in found:
            found.Type, found.Subtype = Name.XObject, Name.Form
            _have_checked(pdf, "/XObject", found)
        waiting += listed(found.get(Name.Shading))
        for kind in ("/ColorSpace", "/ExtGState"):
            if kind in found:
                _have_checked(pdf, kind, found[kind])
