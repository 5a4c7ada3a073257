"""A font that draws nothing, in which any character can have any width."""

import struct
import zlib

from pikepdf import Dictionary, Name, Object, Pdf, Stream, String

NAME = "/Glyphless"
EM, ASCENT, DESCENT = 1000, 800, -200
# Glyph n is n steps wide. The widest fills TrueType's 16-bit coordinates.
STEP = 40
MAX_STEPS = 800
MAX_CODE = 0xFFFF
# PDF/A-1 allows no longer array.
MAX_ARRAY = 8191

CMAP = """/CIDInit /ProcSet findresource begin 12 dict begin begincmap
/CIDSystemInfo << /Registry (Adobe) /Ordering (UCS) /Supplement 0 >> def
/CMapName /Adobe-Identity-UCS def /CMapType 2 def
1 begincodespacerange <0000> <FFFF> endcodespacerange
{}endcmap CMapName currentdict /CMap defineresource pop end end
"""
CMAP_BLOCK = 100
ESCAPES = str.maketrans({"(": r"\(", ")": r"\)", "\\": r"\\", "\r": r"\r"})

Glyph = tuple[str, int]
"""A character, and its width in steps."""


class Font:
    """With the widths in the font, a line is one string. PDFium would reorder the pieces of an upside-down line."""

    def __init__(self) -> None:
        self._codes: dict[Glyph, int] = {}

    def has_room(self, count: int) -> bool:
        return len(self._codes) + count <= MAX_CODE

    def string(self, glyphs: list[Glyph]) -> str:
        """Return an operand with a character for each byte, which compresses better than hexadecimal digits."""
        codes = (self._codes.setdefault(glyph, len(self._codes) + 1) for glyph in glyphs)
        return f"({''.join(chr(code >> 8) + chr(code & 0xFF) for code in codes).translate(ESCAPES)})"

    def embed(self, pdf: Pdf) -> Object:
        steps = [min(max(width, 0), MAX_STEPS) for _, width in self._codes]
        program, widths = _true_type(max(steps) + 1), [width * STEP for width in steps]
        descriptor = Dictionary(
            Type=Name.FontDescriptor,
            FontName=Name(NAME),
            Flags=4,
            FontBBox=[0, DESCENT, EM, ASCENT],
            ItalicAngle=0,
            Ascent=ASCENT,
            Descent=DESCENT,
            CapHeight=ASCENT,
            StemV=80,
            FontFile2=compressed(pdf, program, Length1=len(program)),
        )
        glyphs = Dictionary(
            Type=Name.Font,
            Subtype=Name.CIDFontType2,
            BaseFont=Name(NAME),
            CIDSystemInfo=Dictionary(Registry=String("Adobe"), Ordering=String("Identity"), Supplement=0),
            FontDescriptor=pdf.make_indirect(descriptor),
            W=[part for at in range(0, len(steps), MAX_ARRAY) for part in (at + 1, widths[at : at + MAX_ARRAY])],
            CIDToGIDMap=compressed(pdf, struct.pack(f">{len(steps) + 1}H", 0, *steps)),
        )
        font = Dictionary(
            Type=Name.Font,
            Subtype=Name.Type0,
            BaseFont=Name(NAME),
            Encoding=Name("/Identity-H"),
            DescendantFonts=[pdf.make_indirect(glyphs)],
            ToUnicode=compressed(pdf, self._to_unicode()),
        )
        return pdf.make_indirect(font)

    def _to_unicode(self) -> bytes:
        entries = [f"<{code:04X}> <{utf16_hex(character)}>\n" for (character, _), code in self._codes.items()]
        blocks = (entries[start : start + CMAP_BLOCK] for start in range(0, len(entries), CMAP_BLOCK))
        return CMAP.format("".join(f"{len(b)} beginbfchar\n{''.join(b)}endbfchar\n" for b in blocks)).encode()


def utf16_hex(text: str) -> str:
    return text.encode("utf-16-be", "replace").hex().upper()


def compressed(pdf: Pdf, content: bytes, **keys: object) -> Stream:
    return pdf.make_stream(zlib.compress(content, 9), Filter=Name.FlateDecode, **keys)


def _true_type(count: int) -> bytes:
    """Return the tables that a PDF needs of a TrueType font with `count` glyphs."""
    widths, widest = range(0, count * STEP, STEP), (count - 1) * STEP
    box = (0, DESCENT, widest, ASCENT)
    # Two points enclose nothing, but give the glyph the extent that PDFium selects text by.
    glyphs = [struct.pack(">7h2B4h", 1, 0, DESCENT, w, ASCENT, 1, 0, 1, 1, 0, w, DESCENT, EM) for w in widths]
    tables = {
        b"glyf": b"".join(glyphs),
        b"head": struct.pack(">4I2H16x9h", 0x10000, 0x10000, 0, 0x5F0F3CF5, 3, EM, *box, 0, 8, 2, 1, 0),
        b"hhea": struct.pack(">I8h14xH", 0x10000, ASCENT, DESCENT, 0, widest, 0, 0, widest, 1, count),
        b"hmtx": b"".join(struct.pack(">2h", width, 0) for width in widths),
        b"loca": struct.pack(f">{count + 1}I", *(index * len(glyphs[0]) for index in range(count + 1))),
        b"maxp": struct.pack(">I6H16x", 0x10000, count, 2, 1, 0, 0, 2),
    }
    directory, body = struct.pack(">I4H", 0x10000, len(tables), 64, 2, 32), b""
    for tag, table in tables.items():
        padded = table + bytes(-len(table) % 4)
        checksum = sum(struct.unpack(f">{len(padded) // 4}I", padded)) % 2**32
        directory += struct.pack(">4s3I", tag, checksum, 12 + 16 * len(tables) + len(body), len(table))
        body += padded
    return directory + body
