"""Reading the text inside a box."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from numpy.typing import NDArray

from ocrserve.document.tree import Line, Quad
from ocrserve.ocr.geometry import Colour, crop, juts_out, papers_around, resize, sides
from ocrserve.ocr.network import Mapper, Network, Pixels
from ocrserve.ocr.recognise import buckets, ctc
from ocrserve.ocr.recognise.strokes import squeeze_for
from ocrserve.ocr.recognise.words import find_words, with_likely_spaces

OTHER_PAPER_LEAD = 0.08
# Equal characters take two steps each, which a mask of narrow ones lacks. Its line is tried this many times as wide.
MASK, MASK_STRETCH, MASK_DOUBT = re.compile(r"[*•●]|([Xx#])\1\1"), 1.6, 0.85
# Bounds the memory of a dense page's crops: 20 MB.
MAX_COLUMNS_TOGETHER = 140_000

RunAll = Callable[[Sequence[Pixels]], Iterable[Sequence[NDArray[Any]]]]


@dataclass(frozen=True)
class Reading:
    """The defaults read as the network's makers do."""

    squeeze: float = 1.0
    """A line of wide letters may be narrowed to this share of its width to fit a smaller bucket."""
    space_thresh: float = 1.0
    """Two Latin letters or digits get a space between them if it is more probable than this."""
    draft_sure: float = 0.85
    """A word of a quick reading is read again if one of its characters is less probable than this."""


class _Cut(NamedTuple):
    box: Quad
    pixels: Pixels
    """At the network's height, and in the box's own proportions."""
    fit: buckets.Fit


@dataclass(frozen=True)
class Recogniser:
    network: Network
    alphabet: Sequence[str]
    reading: Reading
    run_all: RunAll | None = None
    """Runs several batches of the network side by side. With it, the lines of a page are read together."""

    def read(self, image: Pixels, box: Quad) -> Line:
        """Read one line. Its score is the mean probability of its characters, and 0 without any."""
        # On the wrong paper, the letters at the border merge with it and are lost.
        likelier, *other = (self._read_on(image, box, paper) for paper in papers_around(box, image))
        line = other[0] if other and other[0].score > likelier.score + OTHER_PAPER_LEAD else likelier
        return self._widened(image, line)

    def read_each(self, image: Pixels, boxes: Sequence[Quad], spread: Mapper) -> Sequence[Line | None]:
        """Read those of a page's lines that gain from being read together. The others are left for `read`."""
        return self._read_together(image, boxes) if self.run_all else [None] * len(boxes)

    def _widened(self, image: Pixels, line: Line) -> Line:
        if line.score >= MASK_DOUBT or not MASK.search(line.text) or not any(map(str.isdigit, line.text)):
            return line
        return max(line, self._read_stretched(image, line.box, MASK_STRETCH), key=lambda reading: reading.score)

    def _read_stretched(self, image: Pixels, box: Quad, stretch: float) -> Line:
        pixels = self._cut(image, box, None).pixels
        pixels = resize(pixels, round(stretch * pixels.shape[1]), len(pixels))
        cut = _Cut(box, pixels, self._fit(pixels, squeeze=1))
        return self._line(cut, self._steps(cut))

    def _read_on(self, image: Pixels, box: Quad, paper: Colour | None) -> Line:
        cut = self._cut(image, box, paper)
        return self._line(cut, self._steps(cut))

    def _read_together(self, image: Pixels, boxes: Sequence[Quad]) -> list[Line]:
        """Give what `read` gives for each, with one batch for each bucket."""
        lines: dict[int, Line] = {}
        waiting: dict[int, dict[int, _Cut]] = defaultdict(dict)
        columns = 0
        for index, box in enumerate(boxes):
            cut = None if juts_out(box, image) else self._cut(image, box, None)
            if cut and len(cut.fit.pieces) == 1:
                waiting[bucket := cut.fit.pieces[0].bucket][index] = cut
                columns += bucket
            else:
                lines[index] = self.read(image, box)
            if columns > MAX_COLUMNS_TOGETHER or index == len(boxes) - 1:
                lines |= {at: self._widened(image, line) for at, line in self._read_batches(waiting).items()}
                waiting, columns = defaultdict(dict), 0
        return [lines[index] for index in range(len(boxes))]

    def _read_batches(self, by_bucket: dict[int, dict[int, _Cut]]) -> dict[int, Line]:
        assert self.run_all
        batches = [buckets.batch([_scaled(cut) for cut in cuts.values()], width) for width, cuts in by_bucket.items()]
        return {
            index: self._line(cut, ctc.Steps(*row))
            for cuts, outputs in zip(by_bucket.values(), self.run_all(batches), strict=True)
            for (index, cut), *row in zip(cuts.items(), *outputs, strict=True)
        }

    def _cut(self, image: Pixels, box: Quad, paper: Colour | None) -> _Cut:
        height, (length, across) = self.network.shapes[0][0], sides(box)
        pixels = crop(image, box, max(1, math.ceil(height * length / max(across, 1))), height, paper)
        return _Cut(box, pixels, self._fit(pixels, squeeze_for(pixels, self.reading.squeeze)))

    def _fit(self, pixels: Pixels, squeeze: float) -> buckets.Fit:
        return buckets.fit(pixels.shape[1], [width for _, width in self.network.shapes], squeeze)

    def _line(self, cut: _Cut, steps: ctc.Steps) -> Line:
        characters = ctc.decode(steps, self.alphabet)
        if cut.fit.columns < cut.pixels.shape[1] and ctc.may_hide_a_character(characters):
            cut = cut._replace(fit=self._fit(cut.pixels, squeeze=1))
            characters = ctc.decode(self._steps(cut), self.alphabet)
        return self._written(characters, cut.box, cut.fit.columns)

    def _written(self, characters: Sequence[ctc.Character], box: Quad, columns: int) -> Line:
        score = ctc.score_of(characters)
        characters = with_likely_spaces(characters, self.reading.space_thresh)
        text = "".join([character.text for character in characters])
        return Line(text, score, box, find_words(characters, box, columns))

    def _steps(self, cut: _Cut) -> ctc.Steps:
        line = _scaled(cut)
        steps = self._run(line, cut.fit.pieces[0])
        for piece in cut.fit.pieces[1:]:
            steps = ctc.join(steps, self._run(line, piece), piece.start // ctc.STEP_WIDTH)
        return steps

    def _run(self, line: Pixels, piece: buckets.Piece) -> ctc.Steps:
        batch = buckets.batch([line[:, piece.start : piece.start + piece.bucket]], piece.bucket)
        return ctc.Steps(*(output[0] for output in self.network.run(batch)))


def _scaled(cut: _Cut) -> Pixels:
    return resize(cut.pixels, cut.fit.columns, cut.pixels.shape[0])
