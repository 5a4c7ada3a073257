"""Whether fonts say what they show. The recogniser reads each glyph that matters, once in a document."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain, pairwise, zip_longest

import cv2
import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Hamming, Levenshtein

from ocrserve.document.tree import Line
from ocrserve.inputs.pages import TypedText
from ocrserve.ocr.geometry import crop, sides, whole
from ocrserve.ocr.network import Pixels
from ocrserve.stages.base import Context
from ocrserve.stages.typed.lines import Setting, quads

# Of each font, all that stands in figures is tried, and so many of its most frequent letters.
LETTERS = 5
# The share of its letters from which a font is wrong as a whole.
WRONG_SHARE = 0.4
# A glyph is wrong once it was misread in so many words.
TRIES = 2
# Glyphs in a sample, and pixels of an em from which larger ones read no better.
MAX_SAMPLE, LEGIBLE = 16, 24
# The probability of each character of a sure reading, and how many of them prove another script.
SURE, MIN_OTHER_TEXT = 0.9, 4
# Steps in an em, in which the sizes of glyphs are told apart, and ems from which one is as tall as a digit.
STEPS, TALL = 200, 0.58
# Pixels of a sample, and of the paper around it.
HEIGHT, MARGIN = 48, 12
# A sample's box is taller than its line's by this much, as the detector's are.
LOOSE = 1.15

# From Greek on, the recogniser knows too little, whatever is in its dictionary. Chinese and Japanese follow.
_READABLE = re.compile("[!-\u024f\u2010-\u2015\u20a0-\u20bf\u2212\u3041-\u30ff\u4e00-\u9fff\uff01-\uff5e]+")
_ALIKE = str.maketrans("\u2010\u2011\u2012\u2013\u2014\u2015\u2212\u2018\u2019`\u201c\u201d", "-------'''\"\"")
_ALIKE_OUTSIDE_FIGURES = str.maketrans("01i|", "olll")
# For each letter of these alphabets, in their order, the Latin ones or the digits that it is read as.
_CYRILLIC = "a 6b b r ad e xk 3 nu nu k nja m h o n p c t y o x u 4 w w b b b 3e o r"
_GREEK = "a b yr a6 e z hn o8 l k a mu nv e o n p cs oe t yu o x y wo"
_LOOKALIKES = {
    chr(code): alike
    for first, row in ((0x430, _CYRILLIC), (0x3B1, _GREEK))
    for code, alike in enumerate(row.split(), first)
}

Mask = NDArray[np.bool_]


def misleading(setting: Setting, typed: TypedText, context: Context) -> Mask:
    """Return for each glyph whether its text is not to be trusted."""
    trial = _Trial(setting, typed, context)
    wanted = trial.telling()
    with context.verdicts.lock:
        right = context.verdicts.right
        trial.run([kind for kind in wanted if trial.names[kind] not in right])
        verdicts = [right.get(name) for name in trial.names]
    wrong, judged = np.array([v is False for v in verdicts]), np.array([v is not None for v in verdicts])
    for font in np.unique(trial.fonts[wrong]):
        own = trial.fonts == font
        others = own & judged & ~trial.digits
        if wrong[others].sum() >= max(2, WRONG_SHARE * others.sum()):
            wrong |= own
    return np.asarray(wrong[trial.kind])


def can_read(text: str, context: Context) -> bool:
    # Every dictionary has ASCII, and a search in one takes a while.
    return bool(_READABLE.fullmatch(text)) and (text.isascii() or all(c in context.recogniser.alphabet for c in text))


class _Trial:
    """Glyphs are of one kind if they agree in font, text and shape: PDFium does not tell their codes."""

    def __init__(self, setting: Setting, typed: TypedText, context: Context) -> None:
        self._setting, self._typed, self._context = setting, typed, context
        glyphs = setting.glyphs
        width, height = np.minimum(glyphs["shape"] * STEPS + 0.3, 1023).astype(np.int64).T
        codes = glyphs["text"].astype("U1").view(np.int32)
        keys = ((glyphs["font"].astype(np.int64) << 21 | codes) << 10 | width) << 10 | height
        keys, firsts, self.kind, self._counts = np.unique(keys, True, True, True)
        self.fonts, self._guessed = glyphs["font"][firsts], glyphs["guessed"][firsts]
        self._texts: list[str] = glyphs["text"][firsts].tolist()
        self.names = [
            (typed.fonts[font], text, key & 0xFFFFF)
            for font, text, key in zip(self.fonts.tolist(), self._texts, keys.tolist(), strict=True)
        ]
        self.digits = np.array([text.isdecimal() for text in self._texts])
        self._letters = np.array([text.isalpha() for text in self._texts])
        self._in_figures = np.zeros_like(self.digits)
        # Not through `self`: a circle would keep the page's pictures until the next collection.
        texts = self._texts
        self._readable = cache(lambda kind: can_read(texts[kind], context))
        self._words = [word.glyphs for row in setting.rows for word in row.words]
        self._lengths = np.array(list(map(len, self._words)))
        self._order = np.fromiter(chain.from_iterable(self._words), np.intp)
        self._word_of = np.repeat(np.arange(len(self._words)), self._lengths)

    def telling(self) -> list[int]:
        """Return the kinds that must be tried."""
        glyphs, kind, word_of = self._setting.glyphs, self.kind[self._order], self._word_of
        firsts, heights = np.cumsum(self._lengths) - self._lengths, glyphs["shape"][self._order, 1]
        # Digits that claim to be something else still look like a figure: equally wide, and tall or mere points.
        tall, widths = heights > TALL, (glyphs["advance"] / glyphs["em"])[self._order]
        spread = np.maximum.reduceat(widths * tall, firsts) - np.minimum.reduceat(np.where(tall, widths, 9), firsts)
        like_figure = (np.bincount(word_of, tall) > 1) & (spread < 0.01)
        like_figure &= np.logical_and.reduceat((tall & (heights < 0.8)) | (heights < 0.35), firsts)
        in_figure = np.logical_or.reduceat(self.digits[kind], firsts)[word_of] & ~self._letters[kind]
        # A bullet often claims to be a letter with an accent.
        lone = (self._lengths == 1)[word_of] & np.array(["\xa0" < text < "\u0250" for text in self._texts])[kind]
        # Among digits, the recogniser tells a zero that claims to be an O.
        self._in_figures[kind[like_figure[word_of]]] = True
        self._in_figures &= np.isin(self._texts, list("lIOo"))
        wanted = self._guessed.copy()
        wanted[kind[like_figure[word_of] | in_figure | lone]] = True
        # Of two glyphs that claim one letter, one may be a ligature.
        twins = np.array([one[:2] == other[:2] for one, other in pairwise(self.names)], bool)
        wanted |= np.append(twins, False) | np.append(False, twins)
        by_count = np.argsort(-self._counts, kind="stable")
        for font in np.unique(self.fonts):
            own = by_count[self.fonts[by_count] == font]
            letters = own[self._letters[own]]
            wanted[(letters if len(letters) else own)[:LETTERS]] = True
        return list(np.flatnonzero(wanted).tolist())

    def run(self, kinds: list[int]) -> None:
        """First the glyphs are set side by side, which is the least to read. Those in doubt are tried in words."""
        right, ems = self._context.verdicts.right, self._setting.glyphs["em"][self._order]
        # For each kind, where it stands among the words' glyphs, the most legible first.
        ease = np.minimum(ems, LEGIBLE).round() * np.minimum(self._lengths, 4)[self._word_of]
        ranked = np.lexsort((-ease, self.kind[self._order]))
        ranked = ranked[~self._setting.glyphs["doubtful"][self._order[ranked]]]
        starts = np.searchsorted(self.kind[self._order[ranked]], np.arange(len(self.names) + 1))
        waiting = {kind: ranked[starts[kind] : starts[kind + 1]] for kind in kinds if starts[kind] < starts[kind + 1]}
        missed: set[int] = set()
        for attempt in range(1 + TRIES):
            chosen = {kind: int(places[max(attempt - 1, 0) * len(places) // TRIES]) for kind, places in waiting.items()}
            samples = list(self._in_words(chosen) if attempt else self._side_by_side(chosen))
            for sample, reading in zip(samples, self._read(samples, apart=not attempt), strict=True):
                held = self.kind[sample].tolist()
                texts, readable = [self._texts[kind] for kind in held], all(map(self._readable, held))
                if not readable and len(held) < MIN_OTHER_TEXT:
                    continue
                hits = _hits(texts, reading) if readable else [not _is_other_text(texts, reading)] * len(texts)
                for kind, hit in zip(held, hits, strict=True):
                    if not hit:
                        missed.add(kind)
                    elif kind in waiting and (readable or not self.digits[kind]):
                        right[self.names[kind]] = True
                        del waiting[kind]
        right.update({self.names[kind]: kind not in missed for kind in waiting})

    def _side_by_side(self, chosen: dict[int, int]) -> Iterator[list[int]]:
        letters, digits, signs = list[int](), list[int](), list[int]()
        for kind, place in chosen.items():
            if self._readable(kind):
                is_digit = self.digits[kind] or self._in_figures[kind]
                (digits if is_digit else letters if self._letters[kind] else signs).append(self._order[place])
        # Not in rising order, which the recogniser could guess. Signs are read well only between digits.
        digits = digits[::2] + digits[1::2]
        figures = [at for pair in zip_longest(digits, signs) for at in pair if at is not None] if digits else []
        for places in (letters, figures):
            if places:
                yield from (part.tolist() for part in np.array_split(places, math.ceil(len(places) / MAX_SAMPLE)))

    def _in_words(self, chosen: dict[int, int]) -> Iterator[list[int]]:
        done: set[int] = set()
        for kind, place in chosen.items():
            if kind not in done:
                word = self._words[self._word_of[place]]
                at = word.index(self._order[place])
                sample = word[max(at - MAX_SAMPLE // 2, 0) : at + MAX_SAMPLE // 2]
                if self.digits[kind] and self._readable(kind):
                    sample = [glyph for glyph in sample if self._readable(int(self.kind[glyph]))]
                done.update(self.kind[sample].tolist())
                yield sample

    def _read(self, samples: Sequence[list[int]], *, apart: bool) -> list[Line]:
        if not samples:
            return []
        inks = [np.hstack([self._ink(part) for part in self._parts(sample, apart)]) for sample in samples]
        page = np.full(((HEIGHT + 2) * len(inks) + 2, max(ink.shape[1] for ink in inks) + 4 * MARGIN), 255, np.uint8)
        boxes = []
        for index, ink in enumerate(inks):
            top, width = (HEIGHT + 2) * index + 2, ink.shape[1]
            page[top : top + HEIGHT, 2 * MARGIN : 2 * MARGIN + width] = ink
            boxes.append(whole(page[:HEIGHT, : width + 2 * MARGIN]) + np.array([MARGIN, top], np.float32))
        recogniser, spread = self._context.recogniser, self._context.spread_lines
        if apart:
            # A quick reading that agrees is proof enough, however unsure it is.
            recogniser = replace(recogniser, reading=replace(recogniser.reading, draft_sure=0))
        lines = recogniser.read_each(page, boxes, spread)
        return list(spread(lambda at: lines[at] or recogniser.read(page, boxes[at]), range(len(boxes))))

    def _parts(self, sample: list[int], apart: bool) -> list[list[int]]:
        glyphs = self._setting.glyphs[sample]
        uniform = all(np.ptp(values) < 1 for values in (glyphs["em"], glyphs["font"], glyphs["layer"]))
        uniform = uniform and bool(np.ptp(sample) < len(sample))
        return [sample] if uniform and not apart else [[at] for at in sample]

    def _ink(self, places: list[int]) -> Pixels:
        """Return the glyphs black on white, without what lies behind them."""
        setting, first = self._setting, self._setting.glyphs[places[0]]
        stretch = np.array([[setting.starts[places[0]], max(setting.ends[at] for at in places)]])
        box = quads(stretch, setting.baseline[places[0]], LOOSE * first["em"], first["angle"])[0]
        length, across = sides(box)
        width = min(max(1, round(HEIGHT * length / max(across, 1))), 2 * HEIGHT * len(places))
        shown, bare = (
            crop(page, box, width, HEIGHT) for page in (self._typed.layers[first["layer"]], self._typed.bare)
        )
        ink = cv2.absdiff(shown, bare)
        ink = ink.max(axis=2) if ink.ndim == 3 else ink
        return np.asarray(255 - cv2.convertScaleAbs(ink, alpha=255 / max(int(ink.max()), 1)), np.uint8)


def _hits(texts: Sequence[str], reading: Line) -> list[bool]:
    """Return for each glyph whether the reading bears it out."""
    is_figure = sum(map(str.isdigit, reading.text)) > 2 and not any(map(str.isalpha, reading.text))
    read, claims = _plain(reading.text, is_figure), [_plain(text, is_figure) for text in texts]
    claimed, owners = "".join(claims), [at for at, claim in enumerate(claims) for _ in claim]
    edits = (Hamming if len(read) == len(claimed) else Levenshtein).editops(claimed, read)
    faults = set()
    for edit in edits:
        if edit.tag == "insert":
            # A ligature that claims one of its letters.
            faults.update(owners[max(edit.src_pos - 1, 0) : edit.src_pos + 1] * read[edit.dest_pos].isalnum())
        # The recogniser often drops or mistakes a sign, but seldom those on which an amount hangs.
        elif (claim := claimed[edit.src_pos]).isalnum() or (
            edit.tag == "replace" and ({claim, read[edit.dest_pos]} <= set(".,-+") or _is_sure(reading))
        ):
            faults.add(owners[edit.src_pos])
    # Among many faults, a match may be chance.
    by_chance = len(read) != len(claimed) and len(faults) > max(2, len(texts) / 4)
    return [at not in faults and not by_chance for at in range(len(texts))]


def _is_other_text(texts: Sequence[str], reading: Line) -> bool:
    """Whether what claims to be in a script that cannot be read is plainly in one that can."""
    claimed, read = "".join(_plain(character)[:1] for character in "".join(texts)), _plain(reading.text)
    if len(read) != len(claimed) or claimed.isdecimal() or not _is_sure(reading):
        return False
    alike = sum(other in one + _LOOKALIKES.get(one, "") for one, other in zip(claimed, read, strict=True))
    return 3 * alike < 2 * len(read)


def _is_sure(reading: Line) -> bool:
    return sum(map(str.isalnum, reading.text)) > 1 and all(word.score > SURE for word in reading.words)


def _plain(text: str, is_figure: bool = False) -> str:
    kept = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c) and not c.isspace())
    kept = kept.casefold().translate(_ALIKE)
    return kept if is_figure else kept.translate(_ALIKE_OUTSIDE_FIGURES)
