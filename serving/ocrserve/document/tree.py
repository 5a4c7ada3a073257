"""The result of reading one file. Its JSON, both ways, and its OpenAPI schema derive from these fields."""

import base64
import copy
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, FiniteFloat, JsonValue, PositiveInt

from ocrserve.document.nodes import Node, stored_as

HEADER, QUESTION, ANSWER, OTHER = "header", "question", "answer", "other"


def corners(box: NDArray[np.float32]) -> list[tuple[int, int]]:
    """Return a box as JSON gives it. Every format starts from this, so that a server's answer gives the same bytes."""
    return [(round(x), round(y)) for x, y in box.tolist()]


def rounded(number: float) -> float:
    return round(number, 4)


_Pixel = Annotated[float, Field(gt=-1e9, lt=1e9, json_schema_extra={"type": "integer"})]
_Corners = Annotated[list[tuple[_Pixel, _Pixel]], Field(min_length=4, max_length=4)]

Quad = Annotated[NDArray[np.float32], stored_as(_Corners, partial(np.array, dtype=np.float32), corners, typed=False)]
"""[4, 2] x and y in page pixels, clockwise from the text's own top left."""
Number = Annotated[float, stored_as(FiniteFloat, float, rounded)]
Versions = Mapping[str, Annotated[int, stored_as(str, int, str)]]
Jpeg = Annotated[bytes, stored_as(str, base64.b64decode, lambda content: base64.b64encode(content).decode())]


@dataclass(frozen=True, eq=False, slots=True)
class Word(Node):
    text: str
    box: Quad
    score: Number = 1.0
    """That of its least certain character."""


class Words:
    """The words of a line, packed: as objects, those of a long document would take hundreds of MiB."""

    __slots__ = ("_extras", "_numbers", "_texts")

    def __init__(self, words: Iterable[Word] = ()) -> None:
        words = list(words)
        self._texts = tuple([word.text for word in words])
        self._numbers = np.empty((len(words), 9), np.float32)
        if words:
            self._numbers[:, :8] = np.array([word.box for word in words]).reshape(-1, 8)
            self._numbers[:, 8] = [word.score for word in words]
        self._extras = {place: word.extra for place, word in enumerate(words) if word.extra} or None

    @property
    def texts(self) -> tuple[str, ...]:
        return self._texts

    @property
    def boxes(self) -> NDArray[np.float32]:
        return self._numbers[:, :8].reshape(-1, 4, 2)

    @property
    def scores(self) -> list[float]:
        return list(self._numbers[:, 8].tolist())

    def __iter__(self) -> Iterator[Word]:
        boxes, scores, extras = self.boxes, self.scores, self._extras or {}
        return (Word(text, boxes[at], scores[at], extra=extras.get(at)) for at, text in enumerate(self._texts))

    def __len__(self) -> int:
        return len(self._texts)

    def __getstate__(self) -> tuple[Any, ...]:
        # An array takes many times as long to pickle as its bytes.
        return self._texts, bytearray(self._numbers.data), self._extras

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._texts, numbers, self._extras = state
        self._numbers = np.ndarray((len(self._texts), 9), np.float32, numbers)

    def rounded(self) -> "Words":
        """Return them as they come back from JSON."""
        words = copy.copy(self)
        words._numbers = self._numbers.round()
        words._numbers[:, 8] = [rounded(score) for score in self._numbers[:, 8].tolist()]
        return words

    def plain(self) -> list[dict[str, Any]]:
        """Return them as JSON has them, much faster than one `Word` at a time."""
        boxes, extras = self._numbers[:, :8].round().astype(int).reshape(-1, 4, 2).tolist(), self._extras or {}
        found = enumerate(zip(self._texts, boxes, map(rounded, self._numbers[:, 8].tolist()), strict=True))
        return [{"text": text, "box": box, "score": score, **extras.get(at, {})} for at, (text, box, score) in found]


# Words never change, so the lines without any share these.
NO_WORDS = Words()


@dataclass(frozen=True, eq=False, slots=True)
class Line(Node):
    """A line of text. Before recognition its text is empty and its score is the detector's."""

    text: str
    score: Number
    box: Quad
    words: Annotated[Words, stored_as(list[Word], Words, Words.plain, typed=False)] = field(
        default_factory=lambda: NO_WORDS
    )
    origin: Literal["ocr", "pdf"] = "ocr"

    def moved(self, move: Callable[[Quad], Quad]) -> "Line":
        """Apply a function to its box and to those of its words."""
        return replace(self, box=move(self.box), words=Words(replace(w, box=move(w.box)) for w in self.words))

    def __reduce__(self) -> tuple[Any, ...]:
        # The parent of a GPU's feeders unpickles every line, and the default way takes three times as long.
        box = self.box.shape, self.box.dtype.char, bytearray(self.box.tobytes())
        return _unpickled_line, (self.text, self.score, box, self.words, self.origin, self.extra)

    @classmethod
    def upgraded(cls, content: dict[str, Any]) -> dict[str, Any]:
        return content | {"words": [{"score": content["score"]} | word for word in content["words"]]}


def _unpickled_line(text: str, score: float, box: Any, words: Words, origin: Any, extra: Any) -> Line:
    return Line(text, score, np.ndarray(*box), words, origin, extra=extra)


@dataclass(frozen=True, eq=False, slots=True)
class Entity(Node):
    id: int
    label: str
    text: str
    score: Number
    box: Quad


@dataclass(frozen=True, slots=True)
class Pair(Node):
    """Two entities, by their ids."""

    question: int
    answer: int


@dataclass(frozen=True, eq=False, slots=True)
class Cell(Node):
    """Rows and columns count from 0. Empty cells are listed too, and a box is the cell's, not that of its text."""

    row: int
    column: int
    row_span: int
    column_span: int
    header: bool
    text: str
    score: Number
    """That of its least certain word."""
    box: Quad


BlockType = Literal["heading", "paragraph", "list_item", "footnote", "page_header", "page_footer", "table"]


@dataclass(frozen=True, eq=False, slots=True)
class Block(Node):
    """A table's text has a line for each row, and a tab between two cells."""

    type: BlockType
    box: Quad
    text: str
    level: int | None = None
    cells: list[Cell] | None = None
    continues: bool | None = None
    """Whether a table carries on that of the page before, or a paragraph that of the column or the page before."""
    size: Number | None = None
    """The em of a heading's type, in pixels."""
    bold: bool | None = None
    """Whether a heading is bolder than the text."""


@dataclass(frozen=True, eq=False, slots=True)
class Notice(Node):
    """A warning."""

    kind: str
    message: str
    box: Quad | None


@dataclass(frozen=True, slots=True)
class Unfinished(Node):
    """The task whose step over all pages a page still waits for. Only the pages of a `part` keep it."""

    task: str
    settings: Mapping[str, JsonValue]


@dataclass(frozen=True, eq=False)
class Page(Node):
    """`rotation` is the clockwise turn that makes it upright. The size and the boxes are those before that turn."""

    number: int = field(metadata={"alias": "page"})
    width: PositiveInt
    height: PositiveInt
    rotation: Literal[0, 90, 180, 270] = field(default=0, kw_only=True)
    text: str = field(default="", kw_only=True)
    """Always that of the lines."""
    lines: list[Line] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)
    entities: list[Entity] | None = None
    pairs: list[Pair] | None = None
    blocks: list[Block] | None = field(default=None, kw_only=True)
    unfinished: Unfinished | None = field(default=None, kw_only=True)
    picture: Jpeg | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "text", "\n".join(line.text for line in self.lines if line.text))


@dataclass(frozen=True, eq=False)
class Document(Node):
    """`models` has the version of each that took part, and `page_count` counts the pages that were not read too."""

    source: str
    device: str
    models: Versions
    model_digests: Mapping[str, str] | None = field(default=None, kw_only=True)
    """Of what each of those versions holds."""
    time_profile: Mapping[str, Number]
    page_count: int = field(kw_only=True)
    warnings: list[Notice] = field(default_factory=list, kw_only=True)
    pages: list[Page]

    @property
    def lines(self) -> list[Line]:
        return [line for page in self.pages for line in page.lines]

    @classmethod
    def upgraded(cls, content: dict[str, Any]) -> dict[str, Any]:
        return {"page_count": max((page["page"] for page in content["pages"]), default=0)} | content


def boxes_of(lines: Iterable[Line]) -> list[Quad]:
    return [line.box for line in lines]


def with_fields(page: Page, found: Iterable[tuple[str, str, float, Quad]], pairs: Sequence[tuple[int, int]]) -> Page:
    """Take each entity's label, text, score and box, and the pairs by their places among those."""
    entities = [Entity(place, *entity) for place, entity in enumerate(found)]
    return replace(page, entities=entities, pairs=[Pair(*pair) for pair in pairs])


def spaced_words(line: Line) -> Iterator[tuple[str, Word]]:
    """Yield each word after the space before it, which Chinese has none of."""
    rest = line.text
    for word in line.words:
        space, _, rest = rest.partition(word.text)
        yield space, word
