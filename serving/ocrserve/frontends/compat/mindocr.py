"""The replies of MindOCR's server: /detect, /rec, /sys and /ser."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ocrserve.document.tree import Document, Entity, Notice, Number, Pair, Quad, Versions, boxes_of

Text = tuple[str, Number]


@dataclass(frozen=True, eq=False)
class PlacedNotice(Notice):
    source: str | None = None
    page: int | None = None


@dataclass(kw_only=True)
class Reply:
    models: Versions
    warnings: list[PlacedNotice]


@dataclass
class Boxes(Reply):
    polys: list[Quad]
    scores: list[Number]


@dataclass
class Texts(Reply):
    rec_res: list[Text]


@dataclass
class Lines(Reply):
    boxes: list[Quad]
    texts: list[Text]
    pages: list[int]
    time_profile: Mapping[str, Number]


@dataclass(frozen=True, eq=False)
class PlacedEntity(Entity):
    page: int


@dataclass
class FileFields:
    image_path: str
    label: list[PlacedEntity]
    pairs: list[Pair]


@dataclass
class Fields(Reply):
    res: list[FileFields]
    tot_time: Number


def boxes(read: Document) -> Boxes:
    return Boxes(
        boxes_of(read.lines), [line.score for line in read.lines], models=read.models, warnings=warnings_of(read)
    )


def texts(read: Document) -> Texts:
    return Texts(_texts(read), models=read.models, warnings=warnings_of(read))


def lines(read: Document) -> Lines:
    pages = [page.number for page in read.pages for _ in page.lines]
    return Lines(
        boxes_of(read.lines), _texts(read), pages, read.time_profile, models=read.models, warnings=warnings_of(read)
    )


def fields(files: Sequence[Document], seconds: float) -> Fields:
    return Fields(list(map(_file_fields, files)), seconds, models=files[0].models, warnings=warnings_of(*files))


def warnings_of(*files: Document) -> list[PlacedNotice]:
    """These replies have no pages to hold them, so each says where it is."""
    return [PlacedNotice(w.kind, w.message, w.box) for w in files[0].warnings] + [
        PlacedNotice(w.kind, w.message, w.box, read.source, page.number)
        for read in files
        for page in read.pages
        for w in page.warnings
    ]


def _texts(read: Document) -> list[Text]:
    return [(line.text, line.score) for line in read.lines]


def _file_fields(read: Document) -> FileFields:
    """The ids run on from page to page."""
    found = FileFields(read.source, [], [])
    for page in read.pages:
        first = len(found.label)
        found.label += [
            PlacedEntity(first + e.id, e.label, e.text, e.score, e.box, page.number) for e in page.entities or []
        ]
        found.pairs += [Pair(first + pair.question, first + pair.answer) for pair in page.pairs or []]
    return found
