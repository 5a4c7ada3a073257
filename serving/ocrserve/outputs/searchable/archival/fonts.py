"""Stand-ins for fonts that PDF/A allows and pikepdf's validator does not."""

import io
from contextlib import suppress

from fontTools.cffLib import CFFFontSet
from fontTools.ttLib import TTFont
from fontTools.ttLib.tables.DefaultTable import DefaultTable
from pikepdf import Dictionary, Name, Object, Pdf, Stream

from ocrserve.outputs.searchable.font import Font
from ocrserve.outputs.searchable.objects import dictionaries, entry, listed

PROGRAMS = ("/FontFile", "/FontFile2", "/FontFile3")
ISO_ADOBE = 0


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


def spell_out(descriptor: Object) -> None:
    """Give a font program what it leaves unsaid and fontTools cannot do without. The validator reports any damage."""
    with suppress(Exception):
        if isinstance(program := descriptor.get(Name.FontFile2), Stream):
            program.write(_with_all_metrics(program.read_bytes()))
        elif isinstance(program := descriptor.get(Name.FontFile3), Stream):
            program.write(_with_charset(program.read_bytes()))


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


def _with_charset(program: bytes) -> bytes:
    fonts = CFFFontSet()
    fonts.decompile(io.BytesIO(program), None)
    if "charset" in fonts[0].rawDict:
        return program
    fonts[0].rawDict["charset"] = ISO_ADOBE
    fonts.compile(buffer := io.BytesIO(), TTFont(recalcBBoxes=False))
    return buffer.getvalue()
