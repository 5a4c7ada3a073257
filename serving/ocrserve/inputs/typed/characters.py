"""From the codes that fonts give to clean text."""

import re
import unicodedata

UNKNOWN = "\ufffd"
# PDFium puts the first for a hyphen that ends a line. A soft hyphen that is not drawn is dropped for its lack of ink.
_HYPHENS = {0x02, 0xAD, 0x2010, 0x2011}
# Ligatures, the positional forms of Arabic, and the radicals that fonts share with whole Chinese signs.
_VARIANT = re.compile("[\u2f00-\u2fdf\ufb00-\ufdff\ufe70-\ufefc]")
_SYMBOL_AREA = 0xF000
# Word's bullets, tick boxes and commonest signs, which come as the font's own codes.
_SYMBOLS = {
    "symbol": {0x2D: "\N{MINUS SIGN}", 0x6D: "μ", 0xA3: "≤", 0xB0: "°", 0xB1: "±", 0xB3: "≥", 0xB7: "•"},
    "wingdings": {0x6C: "●", 0x6E: "■", 0x6F: "☐", 0x71: "☐", 0x76: "❖", 0x78: "☒", 0x9F: "•", 0xA7: "▪", 0xA8: "☐"}
    | {0xD8: "➢", 0xFC: "✓", 0xFD: "☒", 0xFE: "☑"},
}
_SYMBOL_FONT = re.compile(r"symbol|wingdings(?![ -]?[23])")
# TeX draws an accent and its letter apart.
ACCENTS = dict(
    zip(
        "`\xb4\u02c6\u02dc\xaf\u02d8\u02d9\xa8\u02da\u02dd\u02c7\xb8\u02db",
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327\u0328",
        strict=True,
    )
)


def text_of(code: int, font: str, *, guessed: bool) -> str:
    """Return nothing for a space."""
    family = _SYMBOL_FONT.search(font.lower())
    if family and (guessed or code >= _SYMBOL_AREA or family[0] == "wingdings"):
        own = code % _SYMBOL_AREA
        if own in _SYMBOLS[family[0]]:
            return _SYMBOLS[family[0]][own]
    character = chr(min(code, 0x10FFFF))
    if guessed:
        return character if "!" <= character <= "~" else UNKNOWN
    if code in _HYPHENS:
        return "-"
    if character.isspace():
        return ""
    if unicodedata.category(character) in ("Cc", "Co", "Cn"):
        return UNKNOWN
    return unicodedata.normalize("NFKC", character).strip() if _VARIANT.match(character) else character


def is_mark(text: str) -> bool:
    return unicodedata.category(text[0]) == "Mn"


def joined(letters: str, marks: str) -> str:
    """Return the text of a glyph that stands for several characters, or bears marks."""
    # PDFium gives a character past U+FFFF as two surrogates.
    letters = letters.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    # It also turns the letters of a right-to-left ligature round.
    letters = re.sub("^([\u0622\u0623\u0625\u0627])\u0644$", "\u0644\\1", letters)
    if marks:
        letters = letters.replace("\N{LATIN SMALL LETTER DOTLESS I}", "i")
    return unicodedata.normalize("NFC", letters + "".join(ACCENTS.get(mark, mark) for mark in marks))
