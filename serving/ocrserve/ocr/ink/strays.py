"""Specks, rules and chart markers that were read as Chinese or Japanese signs, on a page that has no such writing."""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace

from ocrserve.document.tree import Line, Words, spaced_words

# What a dash, a box, a cross, a tick or a star looks like.
SHAPES = frozenset("一二三丨丶丿亅十口日曰回田目品区凶米木人入八个上下工丁卜乂厂冂凵囗〇ーくへノニロ・。、")
# Any other sign is believed from this score when it stands alone, and a word of several from the second.
SURE_ALONE, SURE_WORD = 0.95, 0.7
MIN_LATIN_LETTERS = 20


def is_wide(character: str) -> bool:
    return not character.isascii() and unicodedata.east_asian_width(character) in "WF"


def without_strays(lines: Sequence[Line]) -> list[Line]:
    """A line that had nothing else is left without text."""
    signs = {line: [run for run in _signs(line) if run] for line in lines if not line.text.isascii()}
    if not any(signs.values()):
        return list(lines)
    real = {line for line, runs in signs.items() if any(map(_is_word, runs)) or _is_unit(line, runs)}
    written = sum(len(run) for line in real for run in signs[line])
    latin = sum(character.isascii() and character.isalnum() for line in lines for character in line.text)
    if latin < MIN_LATIN_LETTERS + 20 * written:
        return list(lines)
    return [_without_signs(line) if signs.get(line) and line not in real else line for line in lines]


def _is_sign(text: str) -> bool:
    return text in SHAPES or (is_wide(text[0]) and unicodedata.category(text[0]) == "Lo")


def _signs(line: Line) -> list[list[tuple[str, float]]]:
    runs: list[list[tuple[str, float]]] = [[]]
    for text, score in zip(line.words.texts, line.words.scores, strict=True):
        if _is_sign(text):
            runs[-1].append((text, score))
        else:
            runs.append([])
    return runs


def _is_unit(line: Line, runs: Sequence[Sequence[tuple[str, float]]]) -> bool:
    """A sure sign in a line with other words is a unit or a numeral."""
    return len(line.words) > sum(map(len, runs)) and any(score >= SURE_ALONE for run in runs for _, score in run)


def _is_word(run: Sequence[tuple[str, float]]) -> bool:
    texts, scores = zip(*run, strict=True)
    score = sum(scores) / len(scores)
    if SHAPES.issuperset(texts):
        return len(set(texts)) > 1 and score >= SURE_ALONE
    return bool(score >= (SURE_WORD if len(set(texts)) > 1 else SURE_ALONE))


def _without_signs(line: Line) -> Line:
    spaced = list(spaced_words(line))
    text = "".join(space + (" " if _is_sign(word.text) else word.text) for space, word in spaced)
    return replace(line, text=" ".join(text.split()), words=Words(w for _, w in spaced if not _is_sign(w.text)))
