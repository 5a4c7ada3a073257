"""Reading the text inside a box."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from ocrserve.ocr import buckets, ctc
from ocrserve.ocr.geometry import Colour, crop, papers_around, resize, sides
from ocrserve.ocr.network import Network, Pixels
from ocrserve.ocr.results import Line, Quad
from ocrserve.ocr.strokes import squeeze_for
from ocrserve.ocr.words import find_words, with_likely_spaces

OTHER_PAPER_LEAD = 0.08


@dataclass(frozen=True)
class Reading:
    """The defaults read as the network's makers do."""

    squeeze: float = 1.0
    """A line of wide letters may be narrowed to this share of its width to fit a smaller bucket."""
    space_thresh: float = 1.0
    """Two Latin letters or digits get a space between them if it is more probable than this."""


@dataclass(frozen=True)
class Recogniser:
    network: Network
    alphabet: Sequence[str]
    reading: Reading

    def read(self, image: Pixels, box: Quad) -> Line:
        """Read one line. Its score is the mean probability of its characters, and 0 without any."""
        # On the wrong paper, the letters at the border merge with it and are lost.
        likelier, *other = (self._read_on(paper, image, box) for paper in papers_around(box, image))
        return other[0] if other and other[0].score > likelier.score + OTHER_PAPER_LEAD else likelier

    def _read_on(self, paper: Colour | None, image: Pixels, box: Quad) -> Line:
        height, widths = self.network.shapes[0][0], [width for _, width in self.network.shapes]
        length, across = sides(box)
        natural = max(1, math.ceil(height * length / max(across, 1)))
        line = crop(image, box, natural, height, paper)
        fit = buckets.fit(natural, widths, squeeze_for(line, self.reading.squeeze))
        characters = self._characters(line, fit)
        if fit.columns < natural and ctc.may_hide_a_digit(characters):
            fit = buckets.fit(natural, widths, squeeze=1)
            characters = self._characters(line, fit)
        score = statistics.fmean(character.probability for character in characters) if characters else 0.0
        characters = with_likely_spaces(characters, self.reading.space_thresh)
        text = "".join(character.text for character in characters)
        return Line(text, min(score, 1.0), box, find_words(characters, box, fit.columns))

    def _characters(self, line: Pixels, fit: buckets.Fit) -> list[ctc.Character]:
        line = resize(line, fit.columns, line.shape[0])
        steps = self._steps(line, fit.pieces[0])
        for piece in fit.pieces[1:]:
            steps = ctc.join(steps, self._steps(line, piece), piece.start // ctc.STEP_WIDTH)
        return ctc.decode(steps, self.alphabet)

    def _steps(self, line: Pixels, piece: buckets.Piece) -> ctc.Steps:
        return ctc.Steps(*(output[0] for output in self.network.run(buckets.padded(line, piece)[None])))
