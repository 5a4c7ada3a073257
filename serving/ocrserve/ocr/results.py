"""What the pipeline finds on a page."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Quad = NDArray[np.float32]
"""[4, 2] x and y in page pixels, clockwise from the text's own top left."""


@dataclass(frozen=True, eq=False)
class Word:
    text: str
    box: Quad


@dataclass(frozen=True, eq=False)
class Line:
    """A line of text. Before recognition its text is empty and its score is the detector's."""

    text: str
    score: float
    box: Quad
    words: tuple[Word, ...] = ()
