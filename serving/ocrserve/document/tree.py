"""The result of reading one file."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ocrserve.ocr.results import Line, Quad, Word

HEADER, QUESTION, ANSWER, OTHER = "header", "question", "answer", "other"


@dataclass(frozen=True, eq=False, slots=True)
class Entity:
    label: str
    text: str
    score: float
    box: Quad


class Fields(NamedTuple):
    entities: Sequence[Entity]
    pairs: Sequence[tuple[int, int]]
    """A question and its answer, by their places among the entities."""


@dataclass(frozen=True)
class Page:
    number: int
    width: int
    height: int
    lines: Sequence[Line]
    picture: bytes | None = None
    """A JPEG, if it was asked for."""
    rotation: int = 0
    """Degrees clockwise that make the page upright. The size and the boxes are those before this turn."""
    fields: Fields | None = None
    """Only `ser` gives them."""

    @property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines if line.text)


@dataclass(frozen=True)
class Document:
    source: str
    device: str
    models: Mapping[str, int]
    """The version of each model that took part."""
    time_profile: Mapping[str, float]
    pages: Sequence[Page]


@dataclass(frozen=True)
class Rendered:
    """A document in one output format."""

    content: bytes
    warnings: tuple[str, ...] = ()


def corners(box: Quad) -> list[list[int]]:
    """Return a box as JSON gives it. Every format starts from this, so that a server's answer gives the same bytes."""
    return [[round(x), round(y)] for x, y in box.tolist()]


def score(found: Line | Entity) -> float:
    return round(found.score, 4)


def spaced_words(line: Line) -> Iterator[tuple[str, Word]]:
    """Yield each word after the space before it, which Chinese has none of."""
    rest = line.text
    for word in line.words:
        space, _, rest = rest.partition(word.text)
        yield space, word
