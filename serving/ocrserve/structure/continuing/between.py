"""What may stand between two parts of a table: running heads, a repeated letterhead, and the word "continued"."""

import re
from collections.abc import Iterable, Iterator

from rapidfuzz import fuzz

from ocrserve.structure.continuing.leaf import Leaf, tokens_in
from ocrserve.structure.flow.margins import ASIDE, MARGIN
from ocrserve.structure.flow.wording import PAGE_NUMBER
from ocrserve.structure.tables import kinds
from ocrserve.structure.tables.phrases import Line

CONTINUED = re.compile(
    r"\b(?:continued|cont'?d|cont\.|overleaf|fortsetzung|fortgesetzt|continua(?:ción|ção|zione)?|segue|vervolg|forts\.)"
    r"(?![^\W\d])|\bsuite\W*$|[(\uff08][续續][)\uff09]|[续續][表页頁上]|接上页|[转接]下页",
    re.IGNORECASE,
)
# Numbers: of a sheet, of an account or a year, and of money.
SHORT = re.compile(r"(?<![\d.,])\d{1,3}(?![\d.,])")
LONG, CENTS = re.compile(r"\d{4,}"), re.compile(r"(?<![\d.,])\d[\d,.]*[.,]\d\d(?![\d.,])")
# More words than this make a sentence, whatever they are.
MAX_WORDS = 14
# In percent: how alike two readings of one text are.
ALIKE = 90
# The share of a page by which a letterhead may move, and the size of small print against the table's.
DRIFT, SMALL = 0.03, 0.88


def plain(text: str) -> str:
    return "".join(filter(str.isalnum, CONTINUED.sub("", text).casefold()))


def is_same(text: str, other: str, *, typed: bool) -> bool:
    """A scan may be read with other letters, but other digits are another account or year."""
    if typed or text == other:
        return text == other
    return re.sub(r"\D", "", text) == re.sub(r"\D", "", other) and fuzz.ratio(text, other) >= ALIKE


class Surroundings:
    """The text of a page outside one of its tables."""

    def __init__(self, leaf: Leaf, lines: Iterable[Line]) -> None:
        self._typed = leaf.typed
        self._placed: list[tuple[str, float]] = []
        self._free: list[str] = []
        self._numbers: set[str] = set()
        self._following: list[tuple[str, float]] = []
        for line in lines:
            texts = [_unnumbered(phrase.text) for phrase in line.phrases]
            self._numbers.update(LONG.findall(line.text))
            self._following += [(plain(text), leaf.depth(line)) for text in _on_next_page(line.text)]
            self._placed.append(("".join(texts), leaf.depth(line)))
            # A label in a summary, such as Deposits, may well be the title of the next table.
            if not leaf.table_of(line) and not line.holds_data:
                self._free += texts
            else:
                self._free += [text for text in texts if re.search(r"\d{5}", text)]

    def repeats(self, line: Line, leaf: Leaf) -> bool:
        texts, typed = [_unnumbered(phrase.text) for phrase in line.phrases], self._typed and leaf.typed
        whole, depth = "".join(texts), leaf.depth(line)
        following = [] if _is_title(line, leaf) else self._following
        for own, placed in (whole, self._placed), (plain(line.text), following):
            if any(abs(at - depth) < DRIFT and is_same(own, text, typed=typed) for text, at in placed):
                return True
        return all(not text or any(_is_part(text, known, typed=typed) for known in self._free) for text in texts)

    def allows(self, line: Line, leaf: Leaf) -> bool:
        """Whether it may be of the shorter letterhead that later pages have. It must name no other account."""
        aside = bool(line.phrases[1:]) or line.area.left > leaf.centre
        plainly = leaf.depth(line) < MARGIN and not _is_title(line, leaf) and not CENTS.search(line.text)
        return aside and plainly and self._numbers.issuperset(LONG.findall(line.text))


def is_running(line: Line, leaf: Leaf) -> bool:
    if CONTINUED.search(line.text) and not line.holds_data:
        return kinds.word_count(line.text) <= MAX_WORDS or line.is_caption
    return all(leaf.blocks[token].type in ASIDE for token in tokens_in([line]))


def is_small_print(line: Line, leaf: Leaf, size: float) -> bool:
    """Whether it is of the page's foot, where a table is cut off."""
    tokens = tokens_in([line])
    types = {leaf.blocks[token].type for token in tokens}
    if line.is_caption or types & {"heading", "table"}:
        return False
    small = max(token.height for token in tokens) < SMALL * size
    return types == {"footnote"} or leaf.depth(line) > 1 - MARGIN * (2 if small else 1)


def _is_title(line: Line, leaf: Leaf) -> bool:
    return line.is_caption or all(leaf.blocks[token].type == "heading" for token in tokens_in([line]))


def _on_next_page(text: str) -> Iterator[str]:
    """Yield what it may say there, as any of its short numbers may be that of the sheet."""
    yield text
    for number in SHORT.finditer(text):
        yield f"{text[: number.start()]}{int(number[0]) + 1:0{len(number[0])}}{text[number.end() :]}"


def _unnumbered(text: str) -> str:
    return plain(text if kinds.is_figure(text) and len(text) > 2 else PAGE_NUMBER.sub("", text))


def _is_part(text: str, known: str, *, typed: bool) -> bool:
    """A number may come without its label, but a title must be whole."""
    return is_same(text, known, typed=typed) or (bool(re.search(r"\d{5}", text)) and text in known)
