"""Labelled pages, whatever file they came from."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ocrserve.document.tree import ANSWER, HEADER, OTHER, QUESTION
from ocrserve.errors import InputError
from ocrserve.ser.labelling import Schema
from ocrserve.ser.segments import Floats, Segments

# Each label has trees of its own, and adds columns to all others'.
MAX_LABELS = 64


@dataclass(frozen=True, eq=False)
class LabelledPage:
    name: str
    image: Path | None
    texts: Sequence[str]
    labels: Sequence[str]
    quads: Floats
    words: Sequence[Floats]
    """The boxes of each segment's words, or else its own."""
    links: frozenset[tuple[int, int]]
    size: tuple[int, int] | None = None
    """Of the image that was labelled, if the file says."""
    file: Path | None = None
    place: int = 1
    """Its line in the label file."""

    @property
    def segments(self) -> Segments:
        return Segments.of(self.texts, np.hstack([self.quads.min(axis=1), self.quads.max(axis=1)]))


def pairs_of(page: LabelledPage) -> set[tuple[int, int]]:
    """Of the links among the usual labels, only those of a question and an answer are pairs, in either order."""
    pairs = set()
    for a, b in page.links:
        labels = page.labels[a], page.labels[b]
        if labels == (ANSWER, QUESTION):
            pairs.add((b, a))
        elif labels == (QUESTION, ANSWER) or not (OTHER in labels or {QUESTION, ANSWER, HEADER}.issuperset(labels)):
            pairs.add((a, b))
    return pairs


def schema_of(pages: Sequence[LabelledPage]) -> Schema:
    counts = Counter(label for page in pages for label in page.labels if label != OTHER)
    if not counts:
        raise InputError(f"Every segment has the label {OTHER}, so there is nothing to learn. Label the fields.")
    if len(counts) > MAX_LABELS:
        rare = ", ".join(f"{label!r:.30}" for label, _ in counts.most_common()[-3:])
        raise InputError(
            f"There are {len(counts)} labels, and the limit is {MAX_LABELS}. Merge rare ones, like {rare}."
        )
    links = {(page.labels[a], page.labels[b]) for page in pages for a, b in pairs_of(page)}
    return Schema((OTHER, *sorted(counts)), tuple(sorted(links)))


def shuffled(pages: Sequence[LabelledPage]) -> list[LabelledPage]:
    """The order follows the names alone, so a page that is held out stays so as the data grows or is corrected."""
    return sorted(pages, key=lambda page: hashlib.sha256(page.name.encode(errors="replace")).digest())


def held_out(pages: Sequence[LabelledPage], share: float) -> list[LabelledPage]:
    """Only pages with a field are held out: where there is nothing to find, a model that finds nothing is perfect."""
    pages = [page for page in pages if set(page.labels) - {OTHER}]
    return shuffled(pages)[: min(max(round(share * len(pages)), 1), len(pages) - 1)]
