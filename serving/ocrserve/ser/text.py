"""What a text looks like, as a row of traits and as hashed n-grams."""

import re
import unicodedata
import zlib
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from ocrserve.ser.segments import Floats

SLOTS = 1 << 15
"""Slot 0 is padding."""
MAX_GRAMS = 128
# A long text is known by its two ends.
HEAD, TAIL = 28, 10

_WIDE = "\u2e80-\u9fff\uac00-\ud7af"
_WORDS = re.compile(f"[{_WIDE}]|[^\\W{_WIDE}]+|[^\\w\\s]")
_DIGIT, _SIGN = re.compile(r"\d"), re.compile(f"[{_WIDE}]")
_RUNS = re.compile(r"(.)\1+")
_MARKS = [
    re.compile(pattern)
    for pattern in (
        r":\W{0,2}$",
        r":.*\w",
        r"[.。]$",
        r"[,;、-]$",
        r"[?#]$",
        r"[)\]]$",
        r"^[(\[]",
        r"^\d",
        r"\d$",
        r"^\(?(\d{1,2}|[A-Za-z]|[一二三四五六七八九十]) ?[.)、](?!\d)",
        "^[□☐口○]",
        "^[☑☒■√✓]|^[xX]$",
        r"\d ?[/.年-] ?\d+ ?[/.月-] ?\d",
        "[$%¥€£]",
        r"^\d{7,10}$",
    )
]
COLON = 0
"""The column that says whether a text ends in one."""


def plain(text: str) -> str:
    """Labels and OCR differ in their spaces, and in the width of their punctuation."""
    return " ".join(unicodedata.normalize("NFKC", text).split())


def traits(texts: Sequence[str]) -> Floats:
    """The last column is the width in Latin letters."""
    known = {text: _traits(text) for text in set(texts)}
    return np.array([known[text] for text in texts], np.float32)


def text_grams(texts: Sequence[str]) -> NDArray[np.int32]:
    return _hashed(map(_grams, texts), len(texts), MAX_GRAMS)


def gap_grams(texts: Sequence[str], lines: Sequence[int], after: Sequence[int]) -> NDArray[np.int32]:
    """Describe the gap before each token of `after`, by two tokens on either side."""
    words, shapes = [_DIGIT.sub("0", text.lower()) for text in texts], list(map(_shape, texts))

    def grams(at: int) -> list[str]:
        a, d = (words[i] if 0 <= i < len(words) and lines[i] == lines[at] else "" for i in (at - 2, at + 1))
        b, c, left, right = words[at - 1], words[at], shapes[at - 1], shapes[at]
        single = [f"a {a}", f"b {b}", f"c {c}", f"d {d}", f"e {b[-2:]}", f"s {c[:2]}", f"l {left}", f"r {right}"]
        return [*single, f"ab {a} {b}", f"bc {b} {c}", f"cd {c} {d}", f"lr {left} {right}", f"br {b} {right}"]

    return _hashed(map(grams, after), len(after), 13)


def _traits(text: str) -> list[float]:
    length, words, wide = max(len(text), 1), text.split(), len(_SIGN.findall(text))
    upper, lower = sum(map(str.isupper, text)), sum(map(str.islower, text))
    return [
        *[mark.search(text) is not None for mark in _MARKS],
        text[:1].islower(),
        text[-1:].islower(),
        wide / length,
        sum(map(str.isdigit, text)) / length,
        (upper + lower) / length,
        upper / max(upper + lower, 1),
        sum(word[0].isupper() for word in words) / max(len(words), 1),
        len(words),
        len(text) + wide,
    ]


def _shape(text: str) -> str:
    kinds = (
        "0" if c.isdigit() else "A" if c.isupper() else "a" if c.islower() else "x" if c.isalpha() else c for c in text
    )
    return _RUNS.sub(r"\1", "".join(kinds))


def _grams(text: str) -> list[str]:
    short = text if len(text) <= HEAD + TAIL else f"{text[:HEAD]} {text[-TAIL:]}"
    words = _WORDS.findall(_DIGIT.sub("0", short.lower())) or [""]
    bare, shape = "".join(filter(str.isalnum, words)), _shape(short)
    grams = [f"={bare}", f"s{shape[:12]}", f"h{shape[:3]}", f"t{shape[-3:]}", f"^{words[0]}", f"${words[-1]}"]
    grams += [f"[{bare[:2]}", f"]{bare[-2:]}", f"}}{bare[-1:]}", *(f"w{word}" for word in words)]
    # Without spaces, so that a word is known however OCR has spaced it.
    sizes = (2, 3) if _SIGN.search(bare) else (3, 4)
    return grams + [bare[at : at + size] for size in sizes for at in range(len(bare) - size + 1)]


def _hashed(rows: Iterable[list[str]], count: int, width: int) -> NDArray[np.int32]:
    slots = np.zeros((count, width), np.int32)
    for row, grams in zip(slots, rows, strict=True):
        hashes = [zlib.crc32(gram.encode(errors="replace")) % (SLOTS - 1) + 1 for gram in grams[:width]]
        row[: len(hashes)] = hashes
    return slots
