"""Reading parts of a page again in other views, and keeping the better reading."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np
from numpy.typing import NDArray

from ocrserve.document.tree import Line, Quad, boxes_of
from ocrserve.ocr.geometry import bounds, thickness, whole
from ocrserve.ocr.ink.blobs import Ink, clusters, grid
from ocrserve.ocr.ink.closer import Closer
from ocrserve.ocr.ink.doubles import not_among
from ocrserve.ocr.ink.strays import without_strays
from ocrserve.ocr.ink.unread import looks_written
from ocrserve.ocr.ink.views import View, letter_height
from ocrserve.ocr.network import Pixels

# In the detector's pixels: the height of a letter, and all that the looks at one page may take.
LETTER_HEIGHT, MAX_PIXELS = 13, 3_000_000
MAX_ENLARGEMENT, MAX_LOOKS = 2.5, 12
# A word with this score is not given up for a reading that leaves its place empty.
SURE_WORD = 0.9
# Any stroke is some character, so one that stands alone must be a digit with this score.
SURE_ALONE = 0.98
SPLIT_NUMBER = re.compile(r"(?<=\d[.,]) (?=\d)")


@dataclass
class Looks:
    image: Pixels
    ink: Ink
    closer: Closer
    check: Callable[[], None]
    min_score: float
    lines: list[Line]
    blank: list[Quad]
    """Where the detector saw writing that gave no text."""
    pixels_left: float = MAX_PIXELS

    def at(self, spots: Sequence[Quad], view: View) -> list[Quad]:
        """Read the lines that cross these spots. Return the boxes that were left out, to bound the page's cost."""
        if not spots:
            return []
        places = self.ink.map_of(boxes := [*boxes_of(self.lines), *self.blank])
        near = {
            place
            for box in spots
            for place in np.unique(places[self.ink.window(box, self.ink.cell, self.ink.line_size / 2)])
        }
        rows = [*spots, *(boxes[place] for place in sorted(near - {-1}))]
        groups = sorted(clusters(rows, view.line_size), key=lambda group: -sum(map(cv2.contourArea, group)))
        wanted, left_out = self.ink.map_of(rows) >= 0, []
        new: list[Line] = []
        for number, group in enumerate(groups):
            self.check()
            if number < MAX_LOOKS and (lines := self._read(group, view, wanted)) is not None:
                new += not_among(lines, new)
            else:
                left_out += group
        if new:
            self.lines = [line for line in without_strays(_best_of(self.ink, self.lines, new, view)) if line.text]
        return left_out

    def _read(self, group: Sequence[Quad], view: View, wanted: NDArray[np.bool_]) -> list[Line] | None:
        area = bounds(np.vstack(group)) + view.line_size * np.array([-1, -0.5, 1, 0.5])
        left, top, right, bottom = np.clip(area, 0, np.tile(whole(self.image)[2], 2)).astype(int)
        origin = np.array([left, top], np.float32)
        lines: list[Line] = []
        shown = view.show(self.image[top:bottom, left:right]) if left < right and top < bottom else []
        for number, grey in enumerate(shown):
            if not view.letters[0] < (height := letter_height(grey, view.line_size)) < view.letters[1]:
                continue
            scale = min(LETTER_HEIGHT / height, MAX_ENLARGEMENT)
            if grey.size * scale**2 > self.pixels_left:
                return None
            self.pixels_left -= grey.size * scale**2
            read = []
            for line in self.closer.lines(
                grey, scale, lambda box: self.ink.at(wanted, origin + grid(box)).mean() > 0.3
            ):
                if line.score >= self.min_score and _is_believable(line):
                    read.append(line.moved(partial(np.add, origin)))
                elif not number and looks_written(grey, line.box):
                    self.blank.append(origin + line.box)
            # Dark coloured print shows in both pictures of a stamped part.
            lines += not_among(read, lines)
        return lines


def _is_believable(line: Line) -> bool:
    return sum(map(str.isalnum, line.text)) > 1 or (line.text.isdigit() and line.score >= SURE_ALONE)


def _best_of(ink: Ink, old: Sequence[Line], new: Sequence[Line], view: View) -> list[Line]:
    """New lines fill empty places. Those that lie on old ones compete with them as a group, by sure characters."""
    places, line_of = ink.map_of_words(new)
    group_of, touched, losses = np.arange(len(new)), {}, np.zeros(len(new))
    for line in old:
        under = line_of[ink.at(places, np.array([word.box.mean(axis=0) for word in line.words]))]
        if (rivals := under[under >= 0]).size:
            group_of[np.isin(group_of, group_of[rivals])] = group_of[rivals[0]]
            touched[line] = rivals[0]
            left = (word.score for place, word in zip(under, line.words, strict=True) if place < 0)
            # A row of a letter's dots reads as noughts, which count for nothing.
            if thickness(line.box) > view.letters[0]:
                losses[rivals[0]] += np.inf if max(left, default=0) >= SURE_WORD else _weight(line)
    wins = np.bincount(group_of, [_weight(line) for line in new] - losses, len(new)) >= view.lead
    wins[np.setdiff1d(group_of, group_of[list(touched.values())])] = True
    kept = [line for line in old if line not in touched or not wins[group_of[touched[line]]]]
    # Melting widens the gap after a point.
    same = {at: line for line, at in touched.items() if SPLIT_NUMBER.sub("", new[at].text) == line.text}
    return kept + [same.get(place, line) for place, line in enumerate(new) if wins[group_of[place]]]


def _weight(line: Line) -> float:
    return sum(len(word.text) * word.score for word in line.words)
