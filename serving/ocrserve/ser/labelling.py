"""Labels and links, in two rounds: likely links correct the labels, and the better labels correct the links."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ocrserve.ser.layout import Layout
from ocrserve.ser.links import candidates, link_table, rivalry, strength
from ocrserve.ser.segments import Floats, Segments
from ocrserve.ser.steps import Ask, Steps, table
from ocrserve.ser.text import COLON, text_grams

# A link that is less likely than this in the first round is not looked at again.
HOPELESS = 0.01
LINK_THRESH = 0.35


@dataclass(frozen=True)
class Schema:
    labels: tuple[str, ...]
    links: tuple[tuple[str, str], ...]
    """The labels that a pair can have, such as question and answer."""

    @property
    def linkable(self) -> Floats:
        return np.array([[(a, b) in self.links for b in self.labels] for a in self.labels], np.float32)


class Guess(NamedTuple):
    layout: Layout
    own: Floats
    """The features that need no other segment."""
    labels: Floats


class Labelled(NamedTuple):
    labels: list[str]
    scores: list[float]
    pairs: list[tuple[int, int]]


def first_guess(segments: Segments) -> Steps[Guess]:
    layout = Layout(segments)
    wording = yield Ask("text", text_grams(layout.texts), segments)
    own = np.hstack([layout.traits, layout.places(), wording])
    brief = np.hstack([wording, layout.traits[:, [COLON, -6, -4, -1]]])
    rows = table(own, layout.spacing(), layout.around(brief), layout.in_line(brief[:, :-1]), _page_mean(brief))
    return Guess(layout, own, (yield Ask("label", rows, segments)))


def labels_and_links(segments: Segments, schema: Schema) -> Steps[Labelled]:
    layout, own, guess = yield from first_guess(segments)
    a, b = candidates(layout, guess, schema.linkable)
    pairs = link_table(layout, a, b, guess, schema.linkable)
    brief = np.hstack([layout.traits[:, [COLON, 1, 10, 11, -7, -6, -4, -1]], layout.places()[:, [0, 5, 6]]])
    likely = (yield Ask("link", table(pairs, brief[a], brief[b], guess[a], guess[b]), segments, (a, b)))[:, 0]

    linked = np.hstack([strength(len(layout), a, b, likely, guess), strength(len(layout), b, a, likely, guess)])
    known = np.hstack([guess, linked[:, [0, 2 + guess.shape[1]]]])
    rows = table(own, guess, linked, layout.spacing(), layout.around(known), layout.in_line(known), _page_mean(known))
    chances = yield Ask("relabel", rows, segments)

    kept = likely > HOPELESS
    a, b, likely = a[kept], b[kept], likely[kept]
    rows = table(pairs[kept], brief[a], brief[b], chances[a], chances[b], rivalry(layout, a, b, likely))
    likely = (yield Ask("relink", rows, segments, (a, b)))[:, 0]

    best = chances.argmax(axis=1)
    kept = (likely > LINK_THRESH) & (schema.linkable[best[a], best[b]] > 0)
    found = sorted(zip(a[kept].tolist(), b[kept].tolist(), strict=True))
    return Labelled([schema.labels[index] for index in best], chances.max(axis=1).tolist(), found)


def _page_mean(values: Floats) -> Floats:
    return np.broadcast_to(values.mean(axis=0), values.shape)
