"""Runs as invisible text, set so that text extractors find the same words and lines again."""

import math
import statistics
from collections.abc import Iterator
from itertools import groupby, pairwise

import numpy as np
from pikepdf import Array, Dictionary, Matrix, Object, Pdf

from ocrserve.outputs.searchable.font import ASCENT, DESCENT, EM, STEP, Font, Glyph, compressed, utf16_hex
from ocrserve.outputs.searchable.objects import entry, listed
from ocrserve.outputs.searchable.runs import Run, Span

# Lengths are in font sizes, and come from Poppler, the strictest reader. It takes narrower characters for doubles,
MIN_CHARACTER = 0.16
# ignores spaces and goes by the gap, which must be wider still between single characters,
MIN_SPACE, MIN_SPACE_BETWEEN_SINGLES = 0.24, 0.48
# and ends a line that has climbed half a font size.
MAX_CLIMB = 0.4
# A skewed line is set flatter for that, as long as its ends stay this near to the words.
MAX_SHIFT = 0.4
# Poppler also ends a paragraph where the size changes, so heights this near to the page's usual one count as that.
SAME_SIZE = 0.35
# It does so where lines are over 1.5 apart too, and then reads across columns. So type may outgrow its box this much.
MAX_PITCH, MAX_GROWTH = 1.4, 1.5


class TextLayers:
    """Call `add` for each page, and then `finish`."""

    def __init__(self, pdf: Pdf) -> None:
        self._pdf = pdf
        self._fonts = [Font()]
        self._pages: list[Object] = []
        taken = {name for page in pdf.pages for name in entry(entry(page.obj, "/Resources"), "/Font").keys()}  # noqa: SIM118
        self._prefix = "/OCR"
        while any(name.startswith(self._prefix) for name in taken):
            self._prefix += "_"

    def add(self, page: Object, runs: list[Run], from_pixels: Matrix) -> None:
        if not runs:
            return
        text = "".join(map(self._line, runs, _sizes(runs)))
        layer = compressed(self._pdf, f"q {numbers(*from_pixels.shorthand)} cm\n{text}Q\n".encode("latin-1"))
        # In front, where no state that the page leaves behind can reach it.
        page.Contents = Array([layer, *listed(page.get("/Contents"))])
        self._pages.append(page)

    def finish(self) -> bool:
        """Return whether any text was added."""
        if not self._pages:
            return False
        fonts = {f"{self._prefix}{index}": font.embed(self._pdf) for index, font in enumerate(self._fonts)}
        copies: dict[tuple[int, int], Object] = {}
        for page in self._pages:
            # Other pages may share the resources, so these get a copy, which they share in turn.
            old = entry(page, "/Resources")
            key = old.objgen if old.is_indirect else page.objgen
            if key not in copies:
                merged = Dictionary(dict(entry(old, "/Font").items()) | fonts)
                copies[key] = self._pdf.make_indirect(Dictionary(dict(old.items()) | {"/Font": merged}))
            page.Resources = copies[key]
        return True

    def _line(self, run: Run, size: float) -> str:
        # Long words in narrow boxes need smaller type.
        length = max(run.spans[-1].end - run.spans[0].start, 1)
        size = min(size, length / sum((len(span.text) + span.after_space) * MIN_SPACE for span in run.spans))
        pieces = _pieces(run.spans, size)
        if not self._fonts[-1].has_room(sum(len(glyphs) for glyphs in pieces) + 1):
            self._fonts.append(Font())
        font = self._fonts[-1]
        angle = math.atan2(run.direction[1], run.direction[0])
        skew = (angle + math.pi / 4) % (math.pi / 2) - math.pi / 4
        climb = length * abs(math.sin(skew)) / size
        flat = climb <= MAX_CLIMB + 2 * MAX_SHIFT
        if flat:
            run = _turned(run, angle - skew * 2 * MAX_SHIFT / max(climb, 2 * MAX_SHIFT))
        start = run.origin + run.direction * run.spans[0].start + run.down * size * (ASCENT + DESCENT) / 2 / EM
        if flat:
            shown = f"{font.string([glyph for glyphs in pieces for glyph in glyphs])} Tj"
        else:
            shown = " ".join(_whole(font, glyphs) for glyphs in pieces)
        # PDFium would sort vertical lines that start level with each other from the left, were nothing between them.
        shown += f" {font.string([(' ', 1)])} Tj"
        matrix = numbers(*run.direction.round(4), *-run.down.round(4), *start.round(1))
        return f"BT 3 Tr {self._prefix}{len(self._fonts) - 1} {size:.2f} Tf {matrix} Tm {shown} ET\n"


def numbers(*values: float) -> str:
    return " ".join(np.format_float_positional(round(value, 6) + 0.0, trim="-") for value in values)


def _sizes(runs: list[Run]) -> list[float]:
    usual = statistics.median(run.height for run in runs)
    steps = (float((below.origin - above.origin) @ above.down) for above, below in pairwise(runs))
    pitches = [step for step in steps if usual / 2 < step < usual * MAX_PITCH * MAX_GROWTH]
    body = max(usual, statistics.median(pitches or [0]) / MAX_PITCH)
    return [body if abs(run.height / usual - 1) < SAME_SIZE else run.height for run in runs]


def _whole(font: Font, glyphs: list[Glyph]) -> str:
    """Poppler cuts the words of a steep line apart, unless each says what it is as a whole."""
    text, shown = "".join(character for character, _ in glyphs), f"{font.string(glyphs)} Tj"
    return shown if text == " " else f"/Span <</ActualText <FEFF{utf16_hex(text)}>>> BDC {shown} EMC"


def _turned(run: Run, angle: float) -> Run:
    """Turn a run about its middle."""
    direction = np.array([math.cos(angle), math.sin(angle)])
    middle = (run.spans[0].start + run.spans[-1].end) / 2
    return Run(run.origin + (run.direction - direction) * middle, direction, run.height, run.spans)


def _pieces(spans: list[Span], size: float) -> list[list[Glyph]]:
    """Return the glyphs of each word, and of each space."""
    glyphs: list[Glyph] = []
    reached = 0
    for character, end, least in _characters(spans, size):
        # From where the last one really ended, so that rounding does not add up.
        steps = max(round((end - spans[0].start) / size * EM / STEP) - reached, round(least * EM / STEP))
        glyphs.append((character, steps))
        reached += steps
    return [list(piece) for _, piece in groupby(glyphs, lambda glyph: glyph[0] == " ")]


def _characters(spans: list[Span], size: float) -> Iterator[tuple[str, float, float]]:
    """Yield each character, where it should end, and its least width."""
    start = spans[0].start
    for span, following in pairwise([*spans, None]):
        assert span
        end, space = span.end, 0.0
        if following and following.after_space:
            space = MIN_SPACE_BETWEEN_SINGLES if len(span.text) == len(following.text) == 1 else MIN_SPACE
            end -= max(space * size - (following.start - span.end), 0) / 2
        elif following:
            end = (span.end + following.start) / 2
        for index, character in enumerate(span.text, 1):
            yield character, start + (end - start) * index / len(span.text), MIN_CHARACTER
        start = end
        if following and space:
            start = max(following.start, end + space * size)
            yield " ", start, space
