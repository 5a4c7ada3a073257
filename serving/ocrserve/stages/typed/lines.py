"""Glyphs into words and lines, by where they stand. A line ends at a gap, as the detector's do."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ocrserve.document.tree import Line, Word, Words
from ocrserve.inputs.pages import Glyphs
from ocrserve.ocr.network import Pixels
from ocrserve.stages.typed.direction import RIGHT_TO_LEFT, logical_order

# All lengths are in ems. The gaps from which there is a space: where one is stored, where none is, and in any case.
SPACE, UNSTORED_SPACE, SPACED_OUT = 0.08, 0.13, 0.35
# The gap that ends a line, and that which justified prose needs.
CELL_GAP, PROSE_GAP = 0.8, 1.6
# Kerning moves a letter this far into the one before. Beyond that, it is other text that is printed over it.
OVERLAP = 0.35
# Fake bold and shadows repeat a glyph within this distance.
DOUBLE = 0.15
# From the baseline: a wobble, the least for a footnote's mark, and the most for any raised or lowered text.
LEVEL, RAISED, MAX_SHIFT = 0.1, 0.2, 0.55
# A footnote's mark is smaller than this share of its line, and text that differs more than so often is a line apart.
SMALL, MAX_SIZE_RATIO = 0.85, 2.5
ASCENT, DESCENT = 0.95, 0.3
# Pixels in a band by which lines are looked up, and grey levels by which a rule stands out.
BAND, RULE_CONTRAST = 16, 40
MIN_STACK = 3

SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
# Two digits after a dot may be cents, so they keep it.
LEADER = re.compile(r"[._·]{3,}(?=\.\d\d(?![\d.,]))|[._·]{4,}|…{2,}")
# Chinese and Japanese have no spaces, so each sign is a word.
WIDE = re.compile("[\u2e80-\u9fff\uf900-\ufaff\uff01-\uff60\U00020000-\U0003ffff]")


@dataclass(slots=True)
class Piece:
    """Glyphs from left to right, with no space between them. Places are measured along the text and across it."""

    glyphs: list[int]
    text: str
    start: float
    end: float
    baseline: float
    em: float
    angle: float
    span: int
    run: int


@dataclass(slots=True)
class Row:
    angle: float
    baseline: float
    em: float
    words: list[Piece] = field(default_factory=list)


class Setting:
    """A page's glyphs as `rows` of words."""

    def __init__(self, glyphs: Glyphs, bare: Pixels) -> None:
        self.glyphs, self._bare = glyphs, bare
        (x, y), cos, sin = glyphs["origin"].T, np.cos(glyphs["angle"]), np.sin(glyphs["angle"])
        self._start, self.baseline = x * cos + y * sin, y * cos - x * sin
        self.texts: list[str] = glyphs["text"].tolist()
        self.starts: list[float] = self._start.tolist()
        self.ends: list[float] = (self._start + glyphs["advance"]).tolist()
        self._doubt_stacks()
        self.rows = self._rows(self._pieces(self._without_doubles()))

    def line(self, row: Row, words: Sequence[Piece]) -> Line:
        text = " ".join([word.text for word in words])
        if RIGHT_TO_LEFT.search(text) or WIDE.search(text) or LEADER.search(text):
            text, parts = self._by_glyph(words)
        else:
            parts = [(word.text, word.start, word.end) for word in words]
        stretches = [(words[0].start, words[-1].end), *[part[1:] for part in parts]]
        whole, *boxes = quads(np.array(stretches), row.baseline, row.em, row.angle)
        return Line(text, 1.0, whole, Words(Word(part[0], box) for part, box in zip(parts, boxes, strict=True)), "pdf")

    def _doubt_stacks(self) -> None:
        """Columns of upright signs are left to OCR, which knows their order."""
        em = self.glyphs["em"][1:]
        below = (abs(np.diff(self._start)) < DOUBLE * em) & (abs(np.diff(self.baseline) / em - 1.1) < 0.2)
        edges = np.flatnonzero(np.diff(below, prepend=False, append=False)).reshape(-1, 2)
        for first, last in edges[edges[:, 1] - edges[:, 0] >= MIN_STACK - 1].tolist():
            if len(WIDE.findall("".join(self.texts[first : last + 1]))) >= MIN_STACK:
                self.glyphs["doubtful"][first : last + 1] = True

    def _without_doubles(self) -> NDArray[np.intp]:
        glyphs, start, baseline = self.glyphs, self._start, self.baseline
        codes, reach = glyphs["text"].astype("U1").view(np.int32), DOUBLE * glyphs["em"]
        order = np.lexsort((baseline, codes))
        levels = np.cumsum(
            np.append(True, (np.diff(codes[order]) != 0) | (np.diff(baseline[order]) > reach[order][1:]))
        )
        within = np.lexsort((start[order], levels))
        before, after = order[within][:-1], order[within][1:]
        distances = np.hypot(*(glyphs["origin"][after] - glyphs["origin"][before]).T)
        double = (codes[before] == codes[after]) & (distances < np.minimum(reach, 0.6 * glyphs["advance"])[after])
        return np.delete(np.arange(len(glyphs)), np.maximum(before, after)[double])

    def _pieces(self, kept: NDArray[np.intp]) -> list[Piece]:
        """Glyphs that are stored one after the other stay together, whatever else is printed there."""
        glyphs, start, baseline = self.glyphs[kept], self._start[kept], self.baseline[kept]
        em = glyphs["em"][1:]
        gaps = (np.diff(start) - glyphs["advance"][:-1]) / em
        parted = np.diff(glyphs["run"]) != 0
        # Between letters that are spaced out, a space is wider still.
        within = np.pad(np.where(parted | (gaps > SPACED_OUT), np.inf, np.maximum(gaps, 0)), 1, constant_values=np.inf)
        spacing = np.minimum(within[:-2], within[2:])
        spacing = np.where(np.isinf(spacing), np.where(parted, 0, SPACED_OUT - UNSTORED_SPACE), spacing)
        goes_on = (gaps > -OVERLAP) & (gaps < np.where(parted, SPACE, UNSTORED_SPACE) + spacing) & (np.diff(start) > 0)
        goes_on &= (abs(np.diff(baseline)) < LEVEL * em) & (np.diff(glyphs["angle"]) == 0)
        firsts = np.flatnonzero(np.append(True, ~goes_on))
        columns = [baseline[firsts], np.maximum.reduceat(glyphs["em"], firsts)]
        columns += [glyphs[name][firsts] for name in ("angle", "span", "run")]
        places, texts = kept.tolist(), glyphs["text"].tolist()
        return [
            Piece(places[a:b], "".join(texts[a:b]), self.starts[places[a]], self.ends[places[b - 1]], *rest)
            for (a, b), *rest in zip(
                pairwise([*firsts.tolist(), len(kept)]), *map(np.ndarray.tolist, columns), strict=True
            )
        ]

    def _rows(self, pieces: list[Piece]) -> list[Row]:
        rows: list[Row] = []
        bands: dict[tuple[float, int], list[Row]] = defaultdict(list)
        for piece in sorted(pieces, key=lambda piece: piece.start):
            key = round(piece.angle, 2), int(piece.baseline // BAND)
            near = bands[key] = [row for row in bands[key] if piece.start - row.words[-1].end < 2 * PROSE_GAP * row.em]
            fitting = [row for row in near if self._continues(row, piece)]
            if fitting:
                row = min(fitting, key=lambda row: _misfit(row, piece)) if fitting[1:] else fitting[0]
                grew = piece.em > row.em / SMALL
                self._append(row, piece)
                if not grew:
                    continue
                row.baseline, row.em = piece.baseline, piece.em
            else:
                rows.append(row := Row(piece.angle, piece.baseline, piece.em, [piece]))
            reach = min(MAX_SHIFT * row.em, max(self._bare.shape))
            for band in range(int((row.baseline - reach) // BAND), int((row.baseline + reach) // BAND) + 1):
                bands[key[0], band].append(row)
        return rows

    def _continues(self, row: Row, piece: Piece) -> bool:
        last, small, large = row.words[-1], min(row.em, piece.em), max(row.em, piece.em)
        gap, shift = piece.start - last.end, abs(piece.baseline - row.baseline)
        if gap < -OVERLAP * small or large > MAX_SIZE_RATIO * small:
            return False
        if shift > RAISED * large:
            return shift < MAX_SHIFT * large and small < SMALL * large and gap < SPACED_OUT * large
        if gap > CELL_GAP * large:
            prose = piece.span == last.span and (last.text.islower() or piece.text.islower())
            if not prose or gap > PROSE_GAP * large:
                return False
        return gap < SPACED_OUT * large or not self._is_ruled(row, last.end, piece.start)

    def _is_ruled(self, row: Row, start: float, end: float) -> bool:
        """Whether a rule crosses the gap between two words."""
        cos, sin, height, width = math.cos(row.angle), math.sin(row.angle), *self._bare.shape[:2]
        for across in (row.baseline - 0.7 * row.em, row.baseline):
            xs = sorted(min(max(int(along * cos - across * sin), 0), width - 1) for along in (start, end))
            ys = sorted(min(max(int(along * sin + across * cos), 0), height - 1) for along in (start, end))
            gap = self._bare[ys[0] : ys[1] + 1, xs[0] : xs[1] + 1]
            shades = (gap[..., 1] if gap.ndim == 3 else gap).tobytes()
            if max(shades) - min(shades) < RULE_CONTRAST:
                return False
        return True

    def _append(self, row: Row, piece: Piece) -> None:
        last = row.words[-1]
        # Or 4,250 with a footnote would be 4,2501.
        for mark, base in ((piece, row), (last, piece)):
            if mark.text[0] in ".," or (mark is piece and re.search(r"\d[.,]$", last.text) and len(mark.text) == 2):
                continue
            if mark.em < SMALL * base.em and base.baseline - mark.baseline > RAISED * base.em:
                mark.text = mark.text.translate(SUPERSCRIPTS)
                for at in mark.glyphs:
                    self.texts[at] = self.texts[at].translate(SUPERSCRIPTS)
        gap = (piece.start - last.end) / max(row.em, piece.em)
        signs = gap < SPACED_OUT and WIDE.match(piece.text) and WIDE.match(last.text[-1])
        if signs or gap < (UNSTORED_SPACE if piece.run == last.run else SPACE):
            if piece.em > last.em:
                last.baseline, last.em = piece.baseline, piece.em
            last.glyphs += piece.glyphs
            last.text += piece.text
            last.end, last.span, last.run = max(last.end, piece.end), piece.span, piece.run
        else:
            row.words.append(piece)

    def _by_glyph(self, words: Sequence[Piece]) -> tuple[str, list[tuple[str, float, float]]]:
        """Return the text in the order in which it is read, and each word's with its two ends."""
        places = [at for word in words for at in (*self._set_off(word), None)][:-1]
        order = logical_order([" " if at is None else self.texts[at] for at in places])
        groups: list[list[tuple[str, int]]] = [[]]
        for index, text in order:
            if (at := places[index]) is None:
                groups.append([])
            elif WIDE.match(text):
                groups += [[(text, at)], []]
            else:
                groups[-1].append((text, at))
        parts = [
            ("".join(t for t, _ in g), min(self.starts[at] for _, at in g), max(self.ends[at] for _, at in g))
            for g in groups
            if g
        ]
        return "".join(text for _, text in order), parts

    def _set_off(self, word: Piece) -> Iterator[int | None]:
        """Yield its glyphs, with a space around a leader, whose dots would pass for part of an amount."""
        leaders = LEADER.finditer("".join([self.texts[at][0] for at in word.glyphs]))
        edges = {edge for leader in leaders for edge in leader.span()} - {0}
        for index, at in enumerate(word.glyphs):
            if index in edges:
                yield None
            yield at


def quads(stretches: NDArray[np.float64], baseline: float, em: float, angle: float) -> NDArray[np.float32]:
    """Return a box for each start and end along a baseline."""
    corners = np.empty((len(stretches), 4, 2), np.float32)
    corners[..., 0] = stretches[:, [0, 1, 1, 0]]
    corners[..., 1] = [baseline - ASCENT * em] * 2 + [baseline + DESCENT * em] * 2
    cos, sin = math.cos(angle), math.sin(angle)
    return corners @ np.array([[cos, sin], [-sin, cos]], np.float32) if angle else corners


def _misfit(row: Row, piece: Piece) -> float:
    last = row.words[-1]
    return (piece.span != last.span) * row.em + abs(piece.start - last.end) + abs(piece.baseline - row.baseline)
