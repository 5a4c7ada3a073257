"""What the server answers."""

from dataclasses import dataclass
from typing import Any

Box = tuple[tuple[int, int], ...]
"""Four corners in page pixels, clockwise from the text's own top left."""


@dataclass(frozen=True)
class Word:
    text: str
    box: Box
    score: float = 1.0


@dataclass(frozen=True)
class Line:
    text: str
    score: float
    box: Box
    words: tuple[Word, ...]
    origin: str = "ocr"


@dataclass(frozen=True)
class Entity:
    id: int
    label: str
    text: str
    score: float
    box: Box


@dataclass(frozen=True)
class Pair:
    question: Entity
    answer: Entity


@dataclass(frozen=True)
class Cell:
    """Rows and columns count from 0."""

    row: int
    column: int
    row_span: int
    column_span: int
    header: bool
    text: str
    score: float
    box: Box


@dataclass(frozen=True)
class Block:
    type: str
    """heading, paragraph, list_item, footnote, page_header, page_footer or table."""
    box: Box
    text: str
    level: int | None = None
    cells: tuple[Cell, ...] = ()
    continues: bool = False
    """Whether a table carries on that of the page before, or a paragraph that of the column or the page before."""
    size: float | None = None
    """The em of a heading's type, in pixels."""
    bold: bool = False


@dataclass(frozen=True)
class Notice:
    """A warning."""

    kind: str
    message: str
    box: Box | None


@dataclass(frozen=True)
class Page:
    page: int
    width: int
    height: int
    rotation: int
    text: str
    lines: tuple[Line, ...]
    entities: tuple[Entity, ...] = ()
    pairs: tuple[Pair, ...] = ()
    warnings: tuple[Notice, ...] = ()
    blocks: tuple[Block, ...] = ()


@dataclass(frozen=True)
class Document:
    source: str
    device: str
    models: dict[str, str]
    """The version of each model that ran."""
    time_profile: dict[str, float]
    pages: tuple[Page, ...]
    page_count: int = 0
    """In the file, whether read or not."""
    warnings: tuple[Notice, ...] = ()
    model_digests: dict[str, str] | None = None
    """Of what each version holds."""

    @property
    def text(self) -> str:
        """With a form feed between pages."""
        return "\f".join(page.text for page in self.pages)


@dataclass(frozen=True)
class Detection:
    box: Box
    score: float
    model_version: str


@dataclass(frozen=True)
class Recognition:
    text: str
    score: float
    model_version: str


def box_of(corners: Any) -> Box:
    return tuple((round(x), round(y)) for x, y in corners)


def document_of(content: dict[str, Any], source: str) -> Document:
    """Keys that a later server adds are left out."""
    pages = tuple(map(_page, content["pages"]))
    about = source, content["device"], content["models"], content["time_profile"]
    later = content.get("page_count", pages[-1].page), _warnings(content), content.get("model_digests")
    return Document(*about, pages, *later)


def _page(page: dict[str, Any]) -> Page:
    entities = {
        entity["id"]: Entity(entity["id"], entity["label"], entity["text"], entity["score"], box_of(entity["box"]))
        for entity in page.get("entities", ())
    }
    return Page(
        page["page"],
        page["width"],
        page["height"],
        page["rotation"],
        page["text"],
        tuple(map(_line, page["lines"])),
        tuple(entities.values()),
        tuple(Pair(entities[pair["question"]], entities[pair["answer"]]) for pair in page.get("pairs", ())),
        _warnings(page),
        tuple(map(_block, page.get("blocks", ()))),
    )


def _block(block: dict[str, Any]) -> Block:
    keys = "row", "column", "row_span", "column_span", "header", "text", "score"
    cells = tuple(Cell(**{key: cell[key] for key in keys}, box=box_of(cell["box"])) for cell in block.get("cells", ()))
    about = block["type"], box_of(block["box"]), block["text"]
    lettering = block.get("size"), bool(block.get("bold"))
    return Block(*about, block.get("level"), cells, bool(block.get("continues")), *lettering)


def _line(line: dict[str, Any]) -> Line:
    words = tuple(Word(word["text"], box_of(word["box"]), word.get("score", line["score"])) for word in line["words"])
    return Line(line["text"], line["score"], box_of(line["box"]), words, line.get("origin", "ocr"))


def _warnings(content: dict[str, Any]) -> tuple[Notice, ...]:
    return tuple(Notice(w["kind"], w["message"], w["box"] and box_of(w["box"])) for w in content.get("warnings", ()))
