"""What the characters of a text say about its part on the page."""

# Signs that look alike are what these patterns are about.
# ruff: noqa: RUF001

import re

from ocrserve.document.joining import WIDE, WIDE_SIGNS

_NUMERAL = "[一二三四五六七八九十百零〇]+"
_ROMAN = "(?=[ivx])x{0,3}(?:ix|iv|v?i{0,3})"

RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
# Symbol fonts put their bullets in the private range. A dash before a digit is a sign.
BULLET = re.compile(r"[•◦▪▫■□●○◆◇♦►▶▸‣⁃➢➤➔→✓✔❖☐☑☒★\ue000-\uf8ff]|[·∙]\s*(?=\D)|[-–—*](?:\s+(?![\s$€£¥]*\d)|$)")
COUNTER = re.compile(
    rf"\(?(?:\d{{1,3}}|[a-z]|{_ROMAN})[.)](?:\s|$|(?=[{WIDE_SIGNS}]))"
    rf"|\(?[A-Z]\)\s|\[\d{{1,3}}\]\s?|\d{{1,2}}\.(?=[A-Z][a-z])"
    rf"|[(（](?:\d{{1,2}}|{_NUMERAL})[)）]|(?:\d{{1,2}}|{_NUMERAL})[、．）]|[①-⒛]"
)
SECTION = re.compile(
    rf"(?P<decimal>(?:\d\d?|[A-Z](?=\.\d))(?:\. ?\d\d?)*)(?:[.、．]\s*|\s+|(?=[{WIDE_SIGNS}]))"
    r"(?=[^\W\d_a-z])"
    rf"|(?:[IVX]{{1,4}}|[A-H])\.\s+(?=[^\W\d_a-z])"
    rf"|第\s*(?:{_NUMERAL}|\d+)\s*[章节部篇]|{_NUMERAL}、|(?P<bracketed>[(（]{_NUMERAL}[)）])"
)
SECTION_NUMBER = re.compile(r"\d\d?(?:\.\d\d?)*\.?")
NOTE_MARK = re.compile(r"[*∗†‡§¶⁰¹²³⁴-⁹①-⒛]|\[?\d{1,3}[\])]?\s?(?=[^\W\d]|[“\"‘(])|[a-z]\)?\s(?=[A-Z])")
FIGURE = re.compile(r"(?:fig\w*|abb\w*|[图圖])\.?\s*\d+(?:[.:]\s|\s(?-i:[^a-z]))", re.IGNORECASE)
CAPTION = re.compile(
    r"(?:fig(?:ure|ura|ur)?|tab(?:le|elle|leau|la|el)?|abb(?:ildung)?|chart|exhibit|scheme|[图表圖])"
    r"\.?\s*(?-i:[A-Z]{0,3}[-.]?\d|[IVX]+\b)"
    r"|(?:sources?|notes?|quelle|资料来源|数据来源|来源|注)\s*[:：]",
    re.IGNORECASE,
)
SENTENCE_END = re.compile(r"[.!?。！？…][\"'”’»«)）\]]*[\d⁰¹²³⁴-⁹]{0,2}(?<!\d\.\d)(?<!\d\.\d\d)$")
STOP, COMMA = re.compile("[.。,;，；]"), re.compile("[,，、]")
CLAUSES = re.compile("[，；]|[,;](?: \\S+){4}")
# A value, an address, a formula, the end of a sentence, a leader, or a list of names.
NOT_IN_HEADINGS = re.compile(r"^:|[@=]|。.|\. ?\. ?\. ?\.|(?:,[^,]+){4}")
NAME = re.compile(r"[^\W\d_][^\d,.:;，。：；]*")
_PAGE = r"(?:page|seite|p[aá]gina|side|sida|strona|blatt|pag|p|s)"
PAGE_NUMBER = re.compile(
    rf"^[-–—·•|\[(\s]*(?:\d{{1,5}}(?:\s?(?:/|of)\s?\d{{1,4}})?|{_ROMAN})[-–—·•|\])\s]*$"
    rf"|\b{_PAGE}\.?:?\s?\d{{1,4}}(?:\s?(?:/|of|von|de|sur|di|van|af|av|z)\s?\d{{1,4}})?\W*$"
    rf"|^{_PAGE}\s\d{{1,4}}\b|第\s*\d+\s*[页頁版]",
    re.IGNORECASE,
)
ADDRESS = re.compile(r"\S*@|www\.|https?:")
IMPRINT = re.compile(r"©|www\.|https?:|\bdoi\b|copyright|all rights reserved", re.IGNORECASE)
# With cents, with thousands, with a currency, or after a word for a sum.
AMOUNT = re.compile(
    r"(?<![\d.,/])\d+(?:[,.'’]\d{3})*[.,]\d\d(?![\d/]|[.,]\d)|(?<![\d.,/])\d{1,3}(?:[,.'’]\d{3})+(?![\d/]|[.,]\d)"
    r"|[$€£¥￥₹]\s?\d|\d\s?[$€£¥元円]|\b(?:USD|EUR|GBP|CHF|JPY|CNY|INR)\s?\d|\d\s?(?:USD|EUR|GBP|CHF|JPY|CNY|kr)\b"
    r"|(?i:total|balance|amount|\bdue|summe|saldo|solde|betrag|合计|总计|余额|金额)\D{0,20}\d"
)
# That of an account, an invoice or a customer.
LONG_NUMBER = re.compile(r"(?<![\d./])\d{6}|\d{4}[ -]\d{4}[ -]\d|(?i:\bno\b|\bnr\b|number|nummer|#|号)\W{0,3}\S*\d{4}")


def count_words(text: str) -> float:
    """Two Chinese signs count as one."""
    signs = 0 if text.isascii() else len(WIDE.findall(text))
    return signs / 2 if 3 * signs > len(text) else len(text.split())


def count_letters(text: str) -> int:
    return sum(map(str.isalpha, text))


def is_marked(text: str) -> re.Match[str] | None:
    return BULLET.match(text) or COUNTER.match(text)


def is_marker(text: str) -> bool:
    return len(text) < 2 or bool(BULLET.fullmatch(text) or COUNTER.fullmatch(text) or SECTION_NUMBER.fullmatch(text))


def is_finished(text: str) -> bool:
    return is_label(text) or bool(SENTENCE_END.search(text[-8:]))


def is_label(text: str) -> bool:
    return text.endswith((":", "："))
