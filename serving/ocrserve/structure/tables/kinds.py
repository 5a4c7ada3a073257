"""What a cell's text looks like, in any language."""

import re

CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽￥]|USD|EUR|GBP|CHF|kr\.?|zł|Kč|元)"
_SIGN = "[-+\u2212\u2013\u2014±~<>≤≥*#]"
_NUMBER = r"[.,]?\d[\d.,'\u2019]*(?: \d{3}(?:[.,]\d+)?)*"
FIGURE = re.compile(
    rf"[(\[]?(?:{_SIGN} ?|{CURRENCY} ?)*\(?{_NUMBER}(?: ?(?:{CURRENCY}|[%‰)\]*†‡¹²³⁰-⁹]|{_SIGN}|[CD][Rr]?\b|[SH]\b))*"
)
DECIMALS = re.compile(r"\d[.,]\d")
RANGE = re.compile(r"[(\[]?[-\d.,%$]+ ?[-\u2013,±] ?[-\d.,%$]+[)\]]?|[-\d.,%$]+ ?\([-\u2013\d.,%± ]+\)\*?")
# What stands for a figure that there is not.
NIL = re.compile(r"[-\u2010-\u2015\u2212_一.…†‡*#]{1,3}|\(?[nN][./]?[aAdD]\.?\)?|\([A-Z]\)")
YEAR = re.compile(r"(?:FY ?)?(?:19|20)\d\d(?:[-\u2013/]\d\d(?:\d\d)?)?\W?")
_MONTH = r"[^\W\d]{3,9}\.?"
DATE = re.compile(
    rf"\d{{1,4}}([-/.])\d\d?\1\d{{1,4}}\.?|\d\d?/\d\d|\d\d\.\d\d\.|\d\d-\d\d|20\d\d[01]\d[0-3]\d|(?:\d{{4}}年)?\d\d?月\d\d?日"
    rf"|\d\d?\.?[- ]?{_MONTH}(?:[- ]?\d\d(?:\d\d)?)?|{_MONTH} ?\d\d?(?:,? \d{{4}})?"
)
TIME = re.compile(r"[0-2]?\d:[0-5]\d(?::[0-5]\d)?(?: ?[AaPp][Mm])?$")
# It has only digits and points, as a figure has.
DOTTED_DATE = re.compile(r"[0-3]?\d\.[01]?\d\.(?:19|20)\d\d|[0-3]\d\.[01]\d\.(?:\d\d)?")
LABELLED = re.compile(r"[^\W\d][:\uff1a] ?\w")
BULLET = re.compile("[•·●○◦▪■□◆❖➢►▶✓]")
ENUMERATOR = re.compile(r"\(?(?:\d{1,3}(?:\.\d+)*|[a-zA-Z]|[ivxIVX]{1,5})[.)]|\[\d+\]|[-\u2013*o]|\(\w\)")
# Dots that lead the eye, and rules that were typed.
FILLER = re.compile(r"[.·…_]{4,}|…+|[-=\u2013\u2014─═]{5,}|\|")
CAPTION = re.compile(
    r"(?:tab(?:le|leau|elle|la|ela|el|ella|\.)|exhibit|fig(?:ure|ura|\.)|chart|cuadro|abbildung|表|图)"
    r" ?[A-Z]{0,3}[-.]?\d"
    r"|(?:sources?|notes?|quelle|fuente|fonte|注|资料来源) ?[:\uff1a]",
    re.IGNORECASE,
)


def is_figure(text: str) -> bool:
    shaped = FIGURE.fullmatch(text) or RANGE.fullmatch(text) or NIL.fullmatch(text)
    return bool(shaped) and not DOTTED_DATE.search(text)


def runs_on(text: str) -> bool:
    """Whether it starts as the rest of a sentence does."""
    return text.lstrip("(")[:1].islower()


def word_count(text: str) -> float:
    """Two Chinese signs count as a word."""
    return len(text.split()) + sum("\u2e80" <= sign <= "\u9fff" for sign in text) / 2
