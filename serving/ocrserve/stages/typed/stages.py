"""Taking a PDF's own text off the page before OCR, and putting it back among the lines that were read."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from ocrserve.ocr.geometry import quarters_of
from ocrserve.ocr.ink.doubles import not_among
from ocrserve.ocr.network import Pixels
from ocrserve.stages.base import Context, PageWork, Stage
from ocrserve.stages.order import turn
from ocrserve.stages.typed.fonts import can_read, misleading
from ocrserve.stages.typed.lines import Piece, Setting
from ocrserve.stages.typed.rest import has_drawn_part, possible_writing, without

BETWEEN_DIGITS = re.compile(r"(?<=[0-9])[^\x00-\x7f](?=[.,]?[0-9])")


class TakeTyped(Stage):
    """It stays out of the feeders, as the pages of a document share what is known of its fonts."""

    name, portable = "typed", False

    def run(self, work: PageWork, context: Context) -> None:
        typed, work.typed = work.typed, None
        if not typed:
            return
        setting = Setting(typed.glyphs, typed.bare)
        doubts = set((typed.glyphs["doubtful"] | misleading(setting, typed, context)).nonzero()[0].tolist())
        taken: list[Piece] = []
        left: list[Piece] = []
        for row in setting.rows:
            context.check()
            trusted = [doubts.isdisjoint(word.glyphs) and _is_whole(word, typed.bare, context) for word in row.words]
            # A line is read better whole than as words here and there. But its bullet is a thing apart.
            if not all(trusted[len(row.words[0].glyphs) == 1 :]) and _suits_ocr(row.words, trusted, context):
                trusted = [False] * len(trusted)
            for is_trusted, group in groupby(zip(trusted, row.words, strict=True), lambda pair: pair[0]):
                words = [word for _, word in group]
                (taken if is_trusted else left).extend(words)
                if is_trusted:
                    work.typed_lines.append(setting.line(row, words))
        work.image = rest = without(work.image, typed, taken, left)
        work.spots = np.vstack([possible_writing(rest), *(typed.glyphs["box"][word.glyphs] for word in left)])
        if not len(work.spots):
            work.skip_to = JoinTyped


class JoinTyped(Stage):
    """The page is upright for most of its text, whether that was typed or read."""

    name = "typed"

    def run(self, work: PageWork, context: Context) -> None:
        typed, work.typed_lines = work.typed_lines, []
        if not typed:
            return
        turn(work, -work.page.rotation)
        # Text may be typed over a picture of itself, or have an outline that is drawn apart.
        read = not_among(work.page.lines, typed)
        votes: Counter[int] = Counter({work.page.rotation: sum(len(line.text) for line in read)})
        for line in typed:
            votes[-90 * quarters_of(line.box) % 360] += len(line.text)
        work.update(lines=[*typed, *read], rotation=max(sorted(votes), key=votes.__getitem__))
        turn(work, work.page.rotation)


def _is_whole(word: Piece, bare: Pixels, context: Context) -> bool:
    """A figure is not, if a part of it is drawn, or is of a script that no reading could check."""
    foreign = (sign for sign in BETWEEN_DIGITS.findall(word.text) if sign.isalnum())
    return all(can_read(sign, context) for sign in foreign) and not has_drawn_part(bare, word)


def _suits_ocr(words: Sequence[Piece], trusted: Sequence[bool], context: Context) -> bool:
    letters = {c for word, sure in zip(words, trusted, strict=True) if sure for c in word.text if c.isalpha()}
    return all(can_read(letter, context) for letter in letters)
