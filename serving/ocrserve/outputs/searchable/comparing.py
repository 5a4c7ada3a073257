"""What was read, against the text that a page holds: which hidden text must go, and which words must be added."""

import re
import unicodedata
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import groupby

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from ocrserve.document.tree import Page, corners
from ocrserve.outputs.searchable.existing import Characters, PageText
from ocrserve.outputs.searchable.runs import Run, Span, Vector

# The share of the visible text on a line that must agree with what was read there. A font without a map gets about 0.2.
MIN_AGREEMENT = 0.5
# The score below which a reading is no evidence against an earlier one.
SURE = 0.8
# Greek to Georgian, and Hangul. Text in a script that the recogniser may not know cannot be judged by its reading.
OTHER_SCRIPTS = re.compile("[\u0370-\u1dff\u1f00-\u1fff\uac00-\ud7a3\ufb1d-\ufdff\ufe70-\ufefc]")
# The share of such characters from which that goes for a whole line or page. Figures stand among them.
FOREIGN_SHARE = 0.2
UNREAD = ("unread_text", "damaged_page")
NOWHERE = -1

Mask = NDArray[np.bool_]


def stale_objects(page: Page, runs: list[Run], text: PageText, *, renew: bool) -> set[int]:
    """A layer is replaced as a whole, which keeps the reading order, but for those parts that cannot be judged."""
    if not len(old := text.characters[text.is_hidden]):
        return set(text.doubles)
    objects, owners = np.unique(old["object"], return_inverse=True)
    spared = objects[2 * np.bincount(owners, _beyond_judging(page, runs, old)) > np.bincount(owners)]
    judged = text.hidden.difference(spared.tolist())
    if renew or text.doubles:
        return set(judged)
    right = _says(old[~np.isin(old["object"], spared)], missing(runs, text.without(judged)))
    return set() if right else set(judged)


def missing(runs: list[Run], text: PageText) -> list[Run]:
    """Return what a layer must add."""
    hidden = text.is_hidden
    visible, layer = text.characters[~hidden], text.characters[hidden]
    return [part for run in runs if not run.typed for part in _missing_parts(run, visible, layer)]


def _beyond_judging(page: Page, runs: list[Run], old: Characters) -> Mask:
    """Return which characters lie where nothing could be read, or nothing for sure."""
    homes, unread = _homes(runs, old), np.full(len(old), _is_foreign("".join(old["text"])))
    boxes = [notice.box for notice in page.warnings if notice.kind in UNREAD]
    for box in boxes + [line.box for line in page.lines if not line.text]:
        outline = np.array([(0, 0), (page.width, page.height)] if box is None else corners(box))
        unread |= ((outline.min(axis=0) <= old["centre"]) & (old["centre"] <= outline.max(axis=0))).all(axis=1)
    for index in np.unique(homes[homes != NOWHERE]):
        run, own = runs[index], homes == index
        unread[own] = not run.typed and (run.score < SURE or _is_foreign("".join(old["text"][own])))
    return np.asarray(unread | [bool(OTHER_SCRIPTS.match(character)) for character in old["text"]])


def _says(old: Characters, runs: list[Run]) -> bool:
    """Whether they are the runs' words, each in its place. Only an unsure word that is no figure may differ."""
    homes = _homes(runs, old)

    def agrees(run: Run, characters: Characters) -> bool:
        sure = [span for span in run.spans if span.score >= SURE or _is_figure(span.text)]
        read, stored = _whole("".join(span.text for span in run.spans)), _whole("".join(characters["text"]))
        leeway = len(read) - sum(len(_whole(span.text)) for span in sure)
        # A search finds no figure that a space cuts in two, and no word that is glued to the one before.
        pieces = np.split(characters["text"], np.flatnonzero(characters["after_space"]))
        spaced = " " + " ".join(_whole("".join(piece)) for piece in pieces)
        return (
            Levenshtein.distance(stored, read) <= leeway
            and _digits(stored) == _digits(read)
            and all(" " * span.after_space + _whole(span.text) in spaced for span in sure)
        )

    return NOWHERE not in homes and all(
        any(agrees(run, characters) for characters in _orders(run, old[homes == index]))
        for index, run in enumerate(runs)
    )


def _homes(runs: list[Run], characters: Characters) -> NDArray[np.intp]:
    """Return the run that each lies in. Boxes overlap, and two programs do not end a line at the same pixel."""
    homes, nearest = np.full(len(characters), NOWHERE), np.full(len(characters), 1.0)
    for index, run in enumerate(runs):
        along, across = _measured(run, characters)
        beyond = np.maximum(np.maximum(run.spans[0].start - along, along - run.spans[-1].end), 0)
        distances = (abs(across) + beyond) / run.height
        homes[distances < nearest] = index
        nearest = np.minimum(nearest, distances)
    return homes


def _missing_parts(run: Run, visible: Characters, layer: Characters) -> list[Run]:
    visible, layer = _inside(run, visible), _inside(run, layer)
    read = "".join(span.text for span in run.spans)
    texts = (_whole("".join(characters["text"])) for characters in _orders(run, visible))
    if not (orders := [stored for stored in texts if _resembles(stored, read)]):
        visible = visible[:0]
    typed, hidden = _measured(run, visible)[0], _measured(run, layer)[0]

    def present(span: Span) -> bool:
        # A font may draw one digit and say another.
        wrong = _is_figure(span.text) and not any(_digits(span.text) in _digits(stored) for stored in orders)
        places = hidden if wrong else np.append(hidden, typed)
        # A word's box is not exact, so a neighbour's character may stray into it.
        return 3 * int(np.count_nonzero((places >= span.start) & (places <= span.end))) >= len(span.text)

    return [replace(run, spans=list(spans)) for there, spans in groupby(run.spans, present) if not there]


def _measured(run: Run, characters: Characters) -> tuple[Vector, Vector]:
    offsets = characters["centre"] - run.origin
    return offsets @ run.direction, offsets @ run.down


def _inside(run: Run, characters: Characters) -> Characters:
    along, across = _measured(run, characters)
    return characters[(abs(across) <= run.height / 2) & (along >= run.spans[0].start) & (along <= run.spans[-1].end)]


def _orders(run: Run, characters: Characters) -> list[Characters]:
    """As it is stored, which keeps overlapping lines apart, and as it lies, for text that is stored out of order."""
    return [characters, characters[np.argsort(_measured(run, characters)[0], kind="stable")]]


def _resembles(stored: str, read: str) -> bool:
    if len(OTHER_SCRIPTS.findall(stored)) > MIN_AGREEMENT * len(stored):
        return True
    stored, read = _plain(stored), _plain(read)
    blocks = SequenceMatcher(None, stored, read, autojunk=False).get_matching_blocks()
    return sum(block.size for block in blocks) > MIN_AGREEMENT * min(len(stored), len(read))


def _is_foreign(text: str) -> bool:
    return len(OTHER_SCRIPTS.findall(text)) > FOREIGN_SHARE * len(text)


def _is_figure(word: str) -> bool:
    return len(_digits(word)) > sum(map(str.isalpha, word))


def _digits(text: str) -> str:
    return "".join(filter(str.isdecimal, _whole(text)))


def _whole(text: str) -> str:
    # PDFium gives a character past U+FFFF as two surrogates, and a hyphen that ends a line as U+0002.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").replace("\x02", "-")
    return "".join(unicodedata.normalize("NFKC", text).split())


def _plain(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFKD", text).casefold() if not unicodedata.combining(c))
