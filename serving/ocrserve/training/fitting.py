"""Fitting the heads one after another, each on what the earlier ones say of pages that they have not seen."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ocrserve.ser.steps import HEADS, Ask, Head
from ocrserve.training.examples import Example
from ocrserve.training.learners import Effort, Forest, Growth, Lexicon
from ocrserve.training.pages import shuffled

FOLDS = 3
GROWTH: dict[Head, Growth] = {
    "cut": Growth("binary", 120, 31, 0.1),
    "label": Growth("multiclass", 100, 24, 0.12),
    "join": Growth("binary", 150, 31, 0.08),
    "box": Growth("regression_l1", 30, 12, 0.15),
    "link": Growth("binary", 120, 31, 0.12),
    "relabel": Growth("multiclass", 90, 16, 0.07),
    "relink": Growth("binary", 150, 24, 0.06),
}


class Fitted(NamedTuple):
    learner: Lexicon | Forest
    columns: int


def fit(examples: Sequence[Example], effort: Effort, begin: Callable[[Head], None]) -> dict[Head, Fitted]:
    """A head is surer of its own training pages than of any other, and the next one would trust it too much."""
    pages = shuffled(list(dict.fromkeys(example.page for example in examples)))
    fold_of = {page: index % FOLDS for index, page in enumerate(pages)}
    running = {example: example.steps() for example in examples}
    waiting = {example: next(steps) for example, steps in running.items()}
    fitted: dict[Head, Fitted] = {}
    unseeing: dict[Head, list[Lexicon | Forest]] = {}
    while True:
        head = min((ask.head for ask in waiting.values()), key=HEADS.index)
        asks = {example: ask for example, ask in waiting.items() if ask.head == head}
        if head not in fitted:
            begin(head)
            lesson = _Lesson(head, asks, [fold_of[example.page] for example in asks], effort)
            fitted[head] = Fitted(lesson.learn(without=None), lesson.rows.shape[1])
            if head == HEADS[-1]:
                return fitted
            unseeing[head] = [lesson.learn(without=fold) for fold in range(FOLDS)]
        for example, ask in asks.items():
            waiting[example] = running[example].send(unseeing[head][fold_of[example.page]].predict(ask.rows))


class _Lesson:
    def __init__(self, head: Head, asks: dict[Example, Ask], folds: Sequence[int], effort: Effort) -> None:
        self._head, self._effort, self._labels = head, effort, len(next(iter(asks)).schema.labels)
        targets = np.concatenate([example.targets(ask) for example, ask in asks.items()]).astype(np.float32)
        known = ~np.isnan(targets if targets.ndim == 1 else targets[:, 0])
        self.rows: NDArray[Any] = np.concatenate([ask.rows for ask in asks.values()])[known]
        self._targets, self._folds = targets[known], np.repeat(folds, [len(ask.rows) for ask in asks.values()])[known]

    def learn(self, without: int | None) -> Lexicon | Forest:
        chosen = self._folds != without
        rows, targets = self.rows[chosen], self._targets[chosen]
        if not (growth := GROWTH.get(self._head)):
            classes = np.arange(self._labels) if self._head == "text" else [1]
            return Lexicon.fit(rows, targets[:, None] == classes, self._effort)
        outputs = {"binary": 1, "multiclass": self._labels, "regression_l1": 4}[growth.objective]
        return Forest.fit(rows, targets, outputs, growth, self._effort)
