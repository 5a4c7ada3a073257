"""Plain text, with a form feed between pages."""

from collections.abc import Iterator

from ocrserve.document.tree import ANSWER, HEADER, OTHER, QUESTION, Document, Entity, Page, Pair
from ocrserve.outputs.base import Format, Original, Rendered

PAGE_BREAK = b"\f"
COLONS = ": \uff1a"


def page_txt(page: Page) -> str:
    text = page.text if page.entities is None else _fields(page.entities, page.pairs or [])
    return f"{text}\n" if text else ""


def _fields(entities: list[Entity], pairs: list[Pair]) -> str:
    """A line for each pair. An entity with a label of the user's own, and in no pair, answers to that label."""
    paired = {index for pair in pairs for index in (pair.question, pair.answer)}
    lines = [(pair.question, pair.answer, entities[pair.question].text.rstrip(COLONS)) for pair in pairs]
    lines += [
        (entity.id, entity.id, entity.label)
        for entity in entities
        if entity.id not in paired and entity.label not in (HEADER, QUESTION, ANSWER, OTHER)
    ]
    return "\n".join(f"{question}: {entities[answer].text}" for _, answer, question in sorted(lines))


def _render(document: Document, _: Original) -> Iterator[Rendered]:
    yield Rendered(PAGE_BREAK.join(page_txt(page).encode() for page in document.pages))


FORMAT = Format("txt", "txt", "text/plain", _render, separator=PAGE_BREAK, lines_only=True)
