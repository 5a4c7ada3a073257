"""A paragraph's lines as one text. There is no dictionary, so the words around it tell which hyphens are real."""

import re
from collections.abc import Iterable
from functools import cached_property

# Chinese and Japanese, which have no spaces.
WIDE_SIGNS = "\u2e80-\u9fff\uf900-\ufaff\uff01-\uff60\U00020000-\U0003ffff"
WIDE = re.compile(f"[{WIDE_SIGNS}]")
HYPHENS, SOFT_HYPHEN = "-\N{HYPHEN}", "\N{SOFT HYPHEN}"
WORD = re.compile(rf"\w+(?:[{HYPHENS}]\w+)*")
# A range, a path or an address goes on without a space. The minus after an amount is no hyphen.
UNBROKEN, OWED = re.compile(r"\S[\N{EN DASH}\N{EM DASH}/@-]"), re.compile(r"[.,]\d\d-")
# As in "pre- and post-war".
CONJUNCTION = re.compile(r"(?:and|or|und|oder|bzw|sowie|og|eller|och)\b")
# English words that are seldom written as one with what follows them, unless that is an ending.
FIRST_PART = re.compile(
    "self|well|non|cross|half|long|short|high|low|full|first|second|third|year|two|three|four|five"
    "|(?:twen|thir|for|fif|six|seven|eigh|nine)ty"
)
ENDING = re.compile(
    r"l?y|e[rn]\w*|est|ed|ings?|ish|ness|ful|way|light\w*|ages?|teen\w*|fold|ar\w+|itud\w+|falls?|sense"
)
# And those that are seldom written as one with what goes before.
LAST_PART = re.compile(
    "based|term|related|free|year|month|specific|scale|level|known|owned|income|party|oriented|driven|friendly"
    "|quality|effective|sized|risk|bearing|up|off"
)


class Joiner:
    def __init__(self, context: Iterable[str]) -> None:
        """`context` is the text of the page or the document. It is looked at only if a line ends in a hyphen."""
        self._context = context

    def joined(self, lines: Iterable[str]) -> str:
        parts: list[str] = []
        for line in filter(None, lines):
            if parts:
                parts[-1] = self._before(parts[-1], line)
            parts.append(line)
        return "".join(parts)

    def _before(self, line: str, following: str) -> str:
        """Return a line as it stands before the next: with a space, without its hyphen, or as it is."""
        if line.endswith(SOFT_HYPHEN):
            return line[:-1]
        if WIDE.match(line[-1]) or WIDE.match(following):
            return line
        if line[-1] in HYPHENS:
            if OWED.search(line[-4:]) or CONJUNCTION.match(following):
                return line + " "
            if (backwards := WORD.match(line[-2::-1])) and (after := WORD.match(following)):
                return line if self._is_compound(backwards[0][::-1], after[0]) else line[:-1]
        return line if UNBROKEN.search(line[-2:]) else line + " "

    @cached_property
    def _words(self) -> set[str]:
        return {word for text in self._context for word in WORD.findall(text.lower())}

    def _is_compound(self, before: str, after: str) -> bool:
        first, last = before.lower(), after.lower()
        if not (first[-1].isalpha() and last[0].isalpha()) or f"{first}-{last}" in self._words:
            return True
        if first + last in self._words:
            return False
        if (
            len(first) == 1
            or before[-1].isupper() != after[0].isupper()
            or (after[0].isupper() and not after.isupper())
        ):
            return True
        # As in "up-to-date".
        if len(first.rpartition("-")[2]) < min(len(first), 4) or len(last.partition("-")[0]) < min(len(last), 4):
            return any(small in f"-{first}-{last}-" for small in ("-to-", "-of-", "-the-", "-by-", "-and-"))
        first, last = first.rpartition("-")[2], last.partition("-")[0]
        return (
            not ENDING.fullmatch(last)
            if FIRST_PART.fullmatch(first)
            else len(first) > 2 and bool(LAST_PART.fullmatch(last))
        )
