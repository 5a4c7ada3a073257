"""Stand-ins for fonts that PDF/A allows and pikepdf's validator does not."""

import io
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal

from fontTools.cffLib import CFFFontSet
from fontTools.ttLib import TTFont
from fontTools.ttLib.tables.DefaultTable import DefaultTable
from pikepdf import Array, Dictionary, Name, Object, Pdf, PdfError, Stream, parse_content_stream, unparse_content_stream

from ocrserve.outputs.searchable.font import Font
from ocrserve.outputs.searchable.objects import dictionaries, drop, entry, listed

PROGRAMS = ("/FontFile", "/FontFile2", "/FontFile3")
ISO_ADOBE = 0
USUAL_MATRIX, IDENTITY = (0.001, 0, 0, 0.001, 0, 0), (1, 0, 0, 1, 0, 0)
# By which PDF/A lets a glyph's own width differ from the one in its font's list.
WIDTH_TOLERANCE = 1
ONE_BYTE_CMAP = """/CIDInit /ProcSet findresource begin 12 dict begin begincmap
/CIDSystemInfo << /Registry (Adobe) /Ordering (Identity) /Supplement 0 >> def
/CMapName /Drawn def /CMapType 1 def
1 begincodespacerange <00> <FF> endcodespacerange
{}endcmap CMapName currentdict /CMap defineresource pop end end
"""


def stand_in_for_absent(pdf: Pdf) -> dict[str, str]:
    """A font that is not embedded does no harm until it is used. One without glyphs is reported just then.

    Return the name of each, by the place that a finding gives.
    """
    names = {}
    for fonts in [entry(found, "/Font") for found in dictionaries(pdf)]:
        for key, font in list(fonts.items()):
            if isinstance(font, Dictionary) and not _is_embedded(font):
                (empty := Font()).string([(" ", 0)])
                fonts[key] = stub = empty.embed(pdf)
                stub.DescendantFonts[0].CIDToGIDMap.write(b"")
                names["obj {} {}".format(*stub.objgen)] = font.get(Name.BaseFont, Name(key)).unparse().decode()[1:]
    return names


def stand_in_for_drawn(pdf: Pdf, font: Object) -> list[Stream]:
    """Make a Type 3 font into one that has just its sound glyphs, and return all of its drawings as forms."""
    forms, widths = [], {}
    for name, glyph in entry(font, "/CharProcs").items():
        with suppress(PdfError, TypeError, ValueError, IndexError):
            first, *rest = parse_content_stream(glyph)
            if str(first.operator) in ("d0", "d1") and name != "/.notdef":
                widths[name] = float(first.operands[0])
            keys = {"Subtype": Name.Form, "BBox": [0, 0, 1, 1], "Resources": entry(font, "/Resources")}
            forms.append(pdf.make_stream(unparse_content_stream(rest), **keys))
    sound = "".join(
        f"1 begincidchar <{code:02X}> 1 endcidchar\n"
        for code, name, width in _encoded(font)
        if name in widths and abs(widths[name] - width) <= WIDTH_TOLERANCE
    )
    (single := Font()).string([(" ", 1)])
    stub = single.embed(pdf)
    about = {"CMapName": Name.Drawn, "CIDSystemInfo": stub.DescendantFonts[0].CIDSystemInfo}
    stub.Encoding = pdf.make_stream(ONE_BYTE_CMAP.format(sound).encode(), Type=Name.CMap, **about)
    del stub.ToUnicode
    drop(font, *font.keys() - {"/Type"})
    for key, value in stub.items():
        font[key] = font.get(key, value)
    return forms


def _encoded(font: Object) -> Iterator[tuple[int, str, float]]:
    """Yield each code, with its glyph's name and its width. There are none if the widths are not all there."""
    first, last, widths = font.get(Name.FirstChar), font.get(Name.LastChar), font.get(Name.Widths)
    if not (isinstance(first, int) and isinstance(last, int) and isinstance(widths, Array)):
        return
    code, names, differences = 0, {}, entry(font, "/Encoding").get(Name.Differences)
    for item in differences if isinstance(differences, Array) else []:
        if isinstance(item, Name):
            names[code] = str(item)
        code = item if isinstance(item, int) else code + 1
    if 0 <= first <= last == first + len(widths) - 1 <= 0xFF:
        for code, width in enumerate(widths, first):
            if code in names and isinstance(width, int | Decimal):
                yield code, names[code], float(width)


def spell_out(descriptor: Object) -> None:
    """Give a font program what it leaves unsaid and fontTools cannot do without. The validator reports any damage."""
    with suppress(Exception):
        if isinstance(program := descriptor.get(Name.FontFile2), Stream):
            program.write(_with_all_metrics(program.read_bytes()))
        elif isinstance(program := descriptor.get(Name.FontFile3), Stream):
            program.write(_with_usual_entries(program.read_bytes()))


def _is_embedded(font: Object) -> bool:
    holder = next((one for one in listed(font.get(Name.DescendantFonts)) if isinstance(one, Dictionary)), font)
    return Name.CharProcs in font or any(key in entry(holder, "/FontDescriptor") for key in PROGRAMS)


def _with_all_metrics(program: bytes) -> bytes:
    """Word ends the table after the last glyph that it uses."""
    font = TTFont(io.BytesIO(program), recalcBBoxes=False)
    metrics = DefaultTable("hmtx")
    metrics.data = font.getTableData("hmtx").ljust(2 * (font["maxp"].numGlyphs + font["hhea"].numberOfHMetrics), b"\0")
    font["hmtx"] = metrics
    font.save(buffer := io.BytesIO())
    return buffer.getvalue()


def _with_usual_entries(program: bytes) -> bytes:
    """The charset may be left out, and the parts of a font may state the usual scale."""
    fonts = CFFFontSet()
    fonts.decompile(io.BytesIO(program), None)
    top, parts = fonts[0], list(getattr(fonts[0], "FDArray", []))
    scaled = [part for part in parts if "FontMatrix" in part.rawDict]
    if "charset" in top.rawDict and not scaled:
        return program
    top.rawDict.setdefault("charset", ISO_ADOBE)
    own = tuple(top.rawDict.get("FontMatrix", ()))
    # veraPDF measures widths by the font's own scale alone, if it has one.
    wanted = {(): USUAL_MATRIX, USUAL_MATRIX: IDENTITY}.get(own)
    for part in scaled:
        if tuple(part.rawDict["FontMatrix"]) == wanted:
            del part.rawDict["FontMatrix"]
    fonts.compile(buffer := io.BytesIO(), TTFont(recalcBBoxes=False))
    return buffer.getvalue()
