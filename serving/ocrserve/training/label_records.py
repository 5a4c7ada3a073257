"""One page of a label file. The formats differ only in their keys."""

import unicodedata
from collections.abc import Sequence
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from ocrserve.document.tree import OTHER
from ocrserve.ser.segments import Floats
from ocrserve.training.pages import LabelledPage

# What PPOCRLabel and PaddleOCR's data sets call a segment that is no field.
NO_LABEL = {"none", "others", "ignore", "o"}
REMEDIES = {
    "text": 'Give its text as "text" or "transcription"',
    "label": 'Give it as "label" or "key_cls", which PPOCRLabel writes if it is started with --kie True',
    "box": 'Give "box": [left, top, right, bottom], or "points": [[x, y], ...]',
    "linking": 'Give "linking": [[question id, answer id], ...]',
    "segments": "Give a list of segments",
    "page": "Give the name of its image",
}
ALIASES = {"transcription": "text", "key_cls": "label", "points": "box"}

Pixel = Annotated[float, Field(ge=-1e6, le=1e6)]


class RecordError(Exception):
    def __init__(self, message: str, segment: int | None) -> None:
        super().__init__(message if segment is None else f"segment {segment + 1}: {message}")
        self.segment = segment


class Record(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True, str_strip_whitespace=True)


class Boxed(Record):
    box: Annotated[list[tuple[Pixel, Pixel]], Field(min_length=2, validation_alias=AliasChoices("box", "points"))]

    @field_validator("box", mode="before")
    @classmethod
    def _as_points(cls, box: Any) -> Any:
        return [box[:2], box[2:]] if isinstance(box, list) and len(box) == 4 and not isinstance(box[0], list) else box

    @property
    def quad(self) -> Floats:
        if len(self.box) == 4:
            return np.array(self.box, np.float32)
        (left, top), (right, bottom) = np.min(self.box, axis=0), np.max(self.box, axis=0)
        return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], np.float32)


class Segment(Boxed):
    text: str = Field(validation_alias=AliasChoices("text", "transcription"))
    label: str = Field(validation_alias=AliasChoices("label", "key_cls"), min_length=1, max_length=100)
    id: str | None = None
    linking: list[tuple[str, str]] | None = None
    words: list[Boxed] | None = None

    @model_validator(mode="after")
    def _one_spelling(self) -> Self:
        spaced = " ".join(unicodedata.normalize("NFKC", self.label).lower().split())
        label = "".join(filter(str.isprintable, spaced)).strip()
        self.label = OTHER if label in NO_LABEL or not label else label
        return self


class PageRecord(Record):
    page: str = Field(pattern=r"^[^\x00]*[^\x00./\\]$", max_length=250)
    segments: list[Segment]
    width: int | None = None
    height: int | None = None


def page_of(content: object) -> LabelledPage:
    try:
        record = PageRecord.model_validate(content)
    except ValidationError as error:
        raise _explained(error) from None
    _check_boxes(segments := record.segments)
    return LabelledPage(
        name=record.page,
        image=None,
        texts=[segment.text for segment in segments],
        labels=[segment.label for segment in segments],
        quads=np.array([segment.quad for segment in segments], np.float32).reshape(-1, 4, 2),
        words=[np.array([word.quad for word in segment.words or [segment]]) for segment in segments],
        links=_links(segments),
        size=(record.width, record.height) if record.width and record.height else None,
    )


def _check_boxes(segments: Sequence[Segment]) -> None:
    """Other tools write boxes in other ways. One box that was drawn backwards is no sign of that."""
    if segments and 0 < max(np.max(segment.box) for segment in segments) <= 1:
        raise RecordError("box: all are between 0 and 1. Give pixels of the image, not shares of its size.", 0)
    backwards = [
        at for at, segment in enumerate(segments) if len(segment.box) == 2 and np.diff(segment.box, axis=0).min() < 0
    ]
    if len(backwards) > max(len(segments) / 2, 1):
        raise RecordError(
            "box: it ends before it starts, as most on this page do. "
            "Give [left, top, right, bottom], not a width and a height.",
            backwards[0],
        )


def _links(segments: Sequence[Segment]) -> frozenset[tuple[int, int]]:
    links = [(at, link) for at, segment in enumerate(segments) for link in segment.linking or ()]
    linked, places = {end for _, link in links for end in link}, dict[str, int]()
    for at, segment in enumerate(segments):
        if segment.id in linked and places.setdefault(segment.id, at) != at:
            raise RecordError(f"its id {segment.id:.40} is that of segment {places[segment.id] + 1}. Change one.", at)
    for at, link in links:
        if missing := [end for end in link if end not in places]:
            raise RecordError(f"linking: no segment has the id {missing[0]:.40}. Correct or remove the link.", at)
    return frozenset((places[a], places[b]) for _, (a, b) in links if a != b)


def _explained(error: ValidationError) -> RecordError:
    details = error.errors()[0]
    place = details["loc"]
    segment = place[1] if len(place) > 1 and isinstance(place[1], int) else None
    key = next((part for part in reversed(place) if isinstance(part, str)), "page")
    absent = details["type"] == "missing" and isinstance(place[-1], str)
    problem = "it is missing" if absent else f"{details['input']!r:.60} is not allowed"
    return RecordError(f"{key}: {problem}. {REMEDIES.get(ALIASES.get(key, key), details['msg'])}.", segment)
