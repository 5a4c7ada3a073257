"""Entity and link F1, of a model and of the rule that it has to beat."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ocrserve.document.tree import OTHER, Page
from ocrserve.ser.labelling import Labelled
from ocrserve.ser.segments import Segments
from ocrserve.training.overlap import ious
from ocrserve.training.pages import LabelledPage, pairs_of

MIN_IOU = 0.5


class Answer(NamedTuple):
    labels: list[str]
    pairs: Iterable[tuple[int, int]]
    matches: Mapping[int, int]
    """The labelled segment that an entity stands for."""


def from_segments(page: LabelledPage, label: Callable[[Segments], Labelled]) -> Answer:
    """The model gets texts and boxes, in an order that only they decide."""
    given = page.segments
    order = sorted(range(len(given)), key=lambda at: (*given.boxes[at, [1, 0, 3, 2]].tolist(), given.texts[at]))
    labels, _, pairs = label(Segments.of([given.texts[at] for at in order], given.boxes[order]))
    return Answer(labels, pairs, dict(enumerate(order)))


def from_image(page: LabelledPage, read: Page, extract: Callable[[Page], Page]) -> Answer:
    entities = (read := extract(read)).entities or []
    labels = [entity.label for entity in entities]
    quads = np.array([entity.box for entity in entities], np.float32).reshape(-1, 4, 2)
    overlap = ious(np.hstack([quads.min(axis=1), quads.max(axis=1)]), page.segments.boxes)
    matches: dict[int, int] = {}
    for found, true in sorted(np.argwhere(overlap >= MIN_IOU).tolist(), key=lambda pair: -overlap[*pair]):
        if labels[found] == page.labels[true] and found not in matches and true not in matches.values():
            matches[found] = true
    return Answer(labels, [(pair.question, pair.answer) for pair in read.pairs or []], matches)


def scores(answers: Iterable[tuple[LabelledPage, Answer]]) -> dict[str, Any]:
    """F1 is micro-averaged over every label but other. With nothing to find and nothing found, it is 1."""
    right, total = Counter[str](), Counter[str]()
    right_links = total_links = 0
    for page, (labels, pairs, matches) in answers:
        total.update(label for label in (*labels, *page.labels) if label != OTHER)
        right.update(labels[found] for found, true in matches.items() if labels[found] == page.labels[true] != OTHER)
        true_pairs, found_pairs = pairs_of(page), [(matches.get(a), matches.get(b)) for a, b in pairs]
        right_links += len(true_pairs.intersection(found_pairs))
        total_links += len(true_pairs) + len(found_pairs)
    return {
        "entity_f1": _f1(right.total(), total.total()),
        "link_f1": _f1(right_links, total_links),
        "labels": {label: _f1(right[label], total[label]) for label in sorted(total)},
    }


def _f1(right: int, found_and_true: int) -> float:
    return round(2 * right / found_and_true, 4) if found_and_true else 1.0
