"""Which segments may be a question `a` and its answer `b`, and what speaks for each such pair."""

import numpy as np

from ocrserve.ser.layout import ABOVE, BELOW, LEFT, NONE, RIGHT, Layout
from ocrserve.ser.segments import Floats, Indices

QUESTIONS_PER_ANSWER = 12
MIN_PRIOR = 0.002


def candidates(layout: Layout, labels: Floats, linkable: Floats) -> tuple[Indices, Indices]:
    """A question is near its answer, or else in its row or column, and seldom after it."""
    answered = np.einsum("ik,kl->il", labels, linkable)
    found = []
    for block in layout.blocks():
        across, down = (np.maximum(gap, 0) for gap in layout.gaps(block))
        prior = np.einsum("il,jl->ij", labels[block[:, 0]], answered)
        cost = (1 + across / 2) * (1 + down) / np.sqrt(prior + MIN_PRIOR)
        cost *= (1 + 7 * (layout.top > layout.bottom[block])) * (1 + 3 * (layout.left > layout.right[block]))
        cost[prior < MIN_PRIOR] = np.inf
        np.put_along_axis(cost, block, np.inf, axis=1)
        nearest = np.argsort(cost, axis=1, kind="stable")[:, :QUESTIONS_PER_ANSWER]
        possible = np.take_along_axis(cost, nearest, axis=1) < np.inf
        found.append([nearest[possible], np.broadcast_to(block, nearest.shape)[possible]])
    a, b = np.hstack(found)
    return a, b


def link_table(layout: Layout, a: Indices, b: Indices, labels: Floats, linkable: Floats) -> Floats:
    """The pairs are those of `candidates`, in its order."""
    between, spacing = layout.between(a, b), layout.spacing()
    asking, answering = (labels * (linkable.sum(axis=axis) > 0) for axis in (1, 0))
    roles = np.column_stack([asking.sum(axis=1), answering.sum(axis=1)])
    around, distance = layout.around(roles)[:, :8], between[:, 4]
    ranks = [_ranks(b, np.arange(len(b))), _ranks(b, distance), _ranks(a, distance)]
    gaps = spacing[:, [0, 3, 6, 10]]
    blocked = _in_the_way(layout, a, b, roles[:, 0])
    return np.column_stack([between, *ranks, blocked, around[a], around[b], gaps[a], gaps[b]]).astype(np.float32)


def strength(count: int, own: Indices, other: Indices, likely: Floats, labels: Floats) -> Floats:
    """For each segment: its likeliest link, the sum of them, and the labels at the other end of the likeliest."""
    result = np.zeros((count, 2 + labels.shape[1]), np.float32)
    best = _ranks(own, -likely) == 0
    result[own[best], 0], result[own[best], 2:] = likely[best], labels[other[best]]
    result[:, 1] = np.bincount(own, likely, count)
    return result


def rivalry(layout: Layout, a: Indices, b: Indices, likely: Floats) -> Floats:
    """Links compete for an answer, while those of a list or a table run side by side."""
    columns: list[Floats | Indices] = [likely]
    for own in (a, b):
        ranks, top = _ranks(own, -likely), np.zeros((2, len(layout)), np.float32)
        top[ranks[ranks < 2], own[ranks < 2]] = likely[ranks < 2]
        rival = top[(ranks == 0).astype(int), own]
        columns += [ranks, rival, likely - rival, np.bincount(own, likely, len(layout))[own] - likely]
    known = dict(zip(zip(a.tolist(), b.tolist(), strict=True), likely.tolist(), strict=True))
    for side in (LEFT, RIGHT, ABOVE, BELOW):
        beside = layout.neighbours[:, side]
        for first, second in ((a, beside[b]), (beside[a], beside[b]), (beside[a], b)):
            pairs = zip(first.tolist(), second.tolist(), strict=True)
            columns.append(np.array([known.get(pair, NONE if NONE in pair else 0) for pair in pairs], np.float32))
    return np.column_stack(columns).astype(np.float32)


def _ranks(groups: Indices, values: Floats | Indices) -> Indices:
    """Return the place of each value in its group, from the lowest."""
    order = np.lexsort([values, groups])
    ranks = np.empty(len(groups), np.intp)
    ranks[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return ranks


def _in_the_way(layout: Layout, a: Indices, b: Indices, asking: Floats) -> Floats:
    """Add up the answer's other questions: inside the pair's hull, and on the rows between the two."""
    rivals = np.full((len(layout), QUESTIONS_PER_ANSWER), NONE)
    rivals[b, _ranks(b, np.arange(len(b)))] = a
    others = rivals[b]
    weights = np.where((others == NONE) | (others == a[:, None]), 0, asking[others])
    inside = [
        (np.minimum(start[a], start[b])[:, None] < middle[others])
        & (middle[others] < np.maximum(end[a], end[b])[:, None])
        for start, middle, end in ((layout.left, layout.x, layout.right), (layout.top, layout.y, layout.bottom))
    ]
    return np.column_stack([(weights * (inside[0] & inside[1])).sum(axis=1), (weights * inside[1]).sum(axis=1)])
