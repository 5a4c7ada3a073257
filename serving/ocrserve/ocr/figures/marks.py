"""Marks that the recogniser miscounts or takes for part of a number: dot leaders, stars and raised digits.

They are found in the ink and cut out, and the text between them is read again.
"""

import re
import statistics
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from ocrserve.document.tree import Line, Word, Words
from ocrserve.ocr.figures.blobs import HEIGHT, MARGIN, Blob, Ink, around, joined
from ocrserve.ocr.figures.doubts import suspect
from ocrserve.ocr.geometry import parts, sides, whole
from ocrserve.ocr.network import Pixels
from ocrserve.ocr.ranks import percentile
from ocrserve.ocr.recognise.recogniser import Recogniser

# A short one between a label and its figure is often read as one dot, or as none.
MAY_BE_LEADER = re.compile(r"[.·]\s?[.·]|…|^[.,·:_-]|[.·]$|[^\W\d]{2}([.·] ?)?\d")
DOTS = ".…· "
STAR = re.compile("[*•●]")
DIGIT_AT_END, DIGIT_AT_START = re.compile(r"[0-9][⁰¹²³⁴-⁹.,;:)]*$"), re.compile(r"^[0-9]\w")
# Half of a number was raised, as in handwriting, or a whole word.
TORN = re.compile(r"[⁰¹²³⁴-⁹][.,][0-9]|[0-9][.,/-][⁰¹²³⁴-⁹]{2}| [⁰¹²³⁴-⁹]{2}")
RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
# In line heights: how far past its box a leader is followed, the largest dot, and the widest gap between two.
BEYOND, DOT, DOT_GAP = 4, 0.27, 1.1
MIN_DOTS, MIN_STARS = 4, 3
# In capital heights: what a space adds to a gap.
SPACE = 0.18
# What was cut out stays in the line unless the rest then reads this well.
WELL_READ, SURE_LABEL = 0.8, 0.95


class Lifted(NamedTuple):
    """A kind of mark, in capital heights: above the baseline, at most below the top, and its least and most height."""

    rise: float
    sink: float
    least: float
    most: float


STARS = Lifted(0.12, 0.6, 0.22, 0.72)
# Beside an old-style 5, a 0 rises by 0.27.
FOOTNOTE_MARKS = Lifted(0.3, 0.15, 0.42, 0.85)


class Piece(NamedTuple):
    """A stretch of a line. Its words' boxes are the page's."""

    place: Blob
    line: Line


def without_runs(recogniser: Recogniser, grey: Pixels, line: Line) -> Line:
    """Leave out dot leaders, and give as many stars as are printed."""
    stars = STAR.findall(line.text)
    if not stars and not MAY_BE_LEADER.search(line.text):
        return line
    label = line.text.rstrip(DOTS)
    if not stars and line.score > SURE_LABEL and label[-1:].isalpha() and not MAY_BE_LEADER.search(label):
        return _trimmed(grey, line)
    ink = Ink(grey, line.box, BEYOND, thinned=bool(stars))
    blobs = [blob for blob in ink.blobs if ink.start <= blob.centre < ink.end]
    cuts = [_known(ink, run, "") for run in _leaders(ink.blobs) if run.right > ink.start and run.left < ink.end]
    for run in _lifted(blobs, STARS) if stars else ():
        if run.width > 2 * run.height and (count := _count(ink, run)) >= MIN_STARS:
            cuts.append(_known(ink, run, statistics.mode(stars) * count))
    again = _read_around(recogniser, ink, blobs, cuts)
    if not again or not _keeps_all(again.text, line.text):
        return line
    # The leader's last dot may have been the point of ".50".
    cents = re.findall(r"\.([0-9]{2})(?![0-9.,])", line.text)
    return replace(again, words=Words(suspect(word) if word.text in cents else word for word in again.words))


def _keeps_all(new: str, old: str) -> bool:
    """What touches a rule has no blob, and must not get lost. Marks may have been read as a few letters."""
    digits, letters = ([sum(map(kind, text)) for text in (new, old)] for kind in (str.isdigit, str.isalpha))
    return digits[0] >= digits[1] and letters[0] >= 0.8 * letters[1] - 1


def _trimmed(grey: Pixels, line: Line) -> Line:
    """Drop the leader after a label that was well read. A sentence keeps its full stop."""
    length, height = sides(line.box)
    end = Ink(grey, parts(line.box, [(max(0, 1 - BEYOND * height / max(length, 1)), 1)])[0], BEYOND)
    if not any(run.left < end.end < run.right for run in _leaders(end.blobs)):
        return line
    *words, last = (word for word in line.words if word.text.strip(DOTS))
    return replace(line, text=line.text.rstrip(DOTS), words=Words([*words, replace(last, text=last.text.rstrip(DOTS))]))


def with_raised_digits(recogniser: Recogniser, ink: Ink, line: Line) -> Line:
    cuts = []
    for run in _lifted(ink.blobs, FOOTNOTE_MARKS):
        if _was_read_as_digit(ink, line, run):
            mark = _read(recogniser, ink, run, slice(max(0, run.top - run.height // 4), run.bottom + run.height // 4))
            # A digit that has lost its foot in a fax is as wide as it is high.
            is_whole = run.width < 0.95 * run.height * len(mark.text)
            # A word of its own, such as a small number among Chinese signs, is a mark only after a figure.
            belongs = mark.text != _word_at(ink, line, run)[2] or mark.text in re.findall(r"(?<=\d )\d+", line.text)
            if re.fullmatch("[0-9]+", mark.text) and is_whole and belongs:
                # A mark often stands a little apart from its word.
                cuts.append(_known(ink, run._replace(left=run.left - run.height // 4), mark.text.translate(RAISED)))
    if not cuts:
        return line
    again = _read_around(recogniser, ink, ink.blobs, cuts)
    if again and _plain(again.text) == _plain(line.text) and not TORN.search(again.text):
        return again
    marked = {_word_at(ink, line, cut.place)[2] for cut in cuts}
    return replace(line, words=Words(suspect(word) if word.text in marked else word for word in line.words))


def _plain(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text).split())


def _word_at(ink: Ink, line: Line, mark: Blob) -> tuple[float, float, str]:
    spans = [(*ink.columns(word.box), word.text) for word in line.words]
    return min(spans, key=lambda span: max(span[0] - mark.centre, mark.centre - span[1]))


def _was_read_as_digit(ink: Ink, line: Line, mark: Blob) -> bool:
    left, right, text = _word_at(ink, line, mark)
    return bool((DIGIT_AT_END if 2 * mark.centre > left + right else DIGIT_AT_START).search(text))


def _leaders(blobs: Sequence[Blob]) -> Iterator[Blob]:
    runs: list[list[Blob]] = [[]]
    for blob in blobs:
        last = runs[-1][-1] if runs[-1] else blob
        is_dot = blob.height <= DOT * HEIGHT and blob.bottom > MARGIN + HEIGHT / 2
        if not is_dot or abs(blob.bottom - last.bottom) > 3 or blob.left - last.right > DOT_GAP * HEIGHT:
            runs.append([])
        if is_dot:
            runs[-1].append(blob)
    for run in runs:
        if sum(dot.width <= 2 * dot.height for dot in run) >= MIN_DOTS:
            steps = [after.left - before.right for before, after in pairwise(run)]
            usual = statistics.median(steps)
            # A dot that is out of step belongs to the text, as in "Ltd." and ".50".
            first, last_one = (abs(step - usual) > 2 + usual / 4 for step in (steps[0], steps[-1]))
            yield around(run[first : len(run) - last_one])


def _lifted(blobs: Sequence[Blob], kind: Lifted) -> Iterator[Blob]:
    """Yield the runs of blobs that end above the baseline."""
    capital = _capital(blobs)
    tall = [blob for blob in blobs if blob.height > 0.85 * capital]
    limit = max([blob.bottom for blob in tall], default=0) - kind.rise * capital
    small = [blob for blob in blobs if blob.bottom <= limit and kind.least <= blob.height / capital <= kind.most]
    run: list[Blob] = []
    space = _space(blobs) if small else 0
    for blob in small:
        # A box may lie askew on its line, so the baseline is that of the neighbours. Some of those descend.
        near = sorted(tall, key=lambda other: abs(other.centre - blob.centre))[:3]
        baseline = sorted(other.bottom for other in near)[(len(near) - 1) // 2]
        if blob.bottom <= baseline - kind.rise * capital and blob.top < near[0].top + kind.sink * capital:
            if run and blob.left - run[-1].right > space:
                yield around(run)
                run = []
            run.append(blob)
    if run:
        yield around(run)


def _capital(blobs: Sequence[Blob]) -> float:
    """Return the height of capitals and digits. Brackets are taller, and few."""
    heights = [blob.height for blob in blobs] or [HEIGHT]
    least = 0.7 * max(heights)
    return statistics.median_high([height for height in heights if height >= least])


def _space(blobs: Sequence[Blob]) -> float:
    """Return the least gap that is a space."""
    gaps = [b.left - a.right for a, b in pairwise(blobs) if a.width < 1.5 * a.height and b.width < 1.5 * b.height]
    return min(percentile(gaps or [0], 65), HEIGHT / 3) + SPACE * _capital(blobs)


def _count(ink: Ink, run: Blob) -> int:
    """A star is about as wide as it is high. Where they touch, their pitch is taken from the rhythm of the ink."""
    widths = [blob.width for blob in ink.blobs if run.left <= blob.centre <= run.right]
    if max(widths) < 1.5 * min(run.height, *widths):
        return len(widths)
    shades = ink.grey[run.top : run.bottom, run.left : run.right].mean(axis=0)
    # By tenths of a star. The last has no gap after it.
    strengths = np.abs(np.fft.rfft(shades - shades.mean(), 10 * run.width))
    fewest, most = (round(10 * run.width / (pitch * run.height)) for pitch in (2, 0.65))
    return round((fewest + int(np.argmax(strengths[fewest:most]))) / 10 + 0.15)


def _known(ink: Ink, place: Blob, text: str) -> Piece:
    box = ink.box(place.left, place.right)
    return Piece(place, Line(text, 1.0, box, Words([Word(text, box)] if text else [])))


def _read_around(recogniser: Recogniser, ink: Ink, blobs: Sequence[Blob], cuts: Sequence[Piece]) -> Line | None:
    if not cuts:
        return None
    pieces = [cut for cut in cuts if cut.line.text]
    for is_cut, group in groupby(blobs, lambda b: any(cut.place.left <= b.centre <= cut.place.right for cut in cuts)):
        place = around(list(group))
        if not is_cut and (place.height > DOT * HEIGHT or _is_dash(place)):
            pieces.append(Piece(place, _read(recogniser, ink, place, slice(MARGIN, -MARGIN))))
    if not pieces or min(piece.line.score for piece in pieces) < WELL_READ:
        return None
    return _joined(ink, sorted(pieces, key=lambda piece: piece.place), _space(blobs))


def _is_dash(blob: Blob) -> bool:
    return blob.width > 1.5 * blob.height and blob.bottom < MARGIN + 0.7 * HEIGHT


def _read(recogniser: Recogniser, ink: Ink, place: Blob, rows: slice) -> Line:
    """Read a stretch alone, on clean paper."""
    part = ink.grey[rows, max(0, place.left - 1) : place.right + 1]
    margin, paper = len(part) // 4, int(percentile(part, 80))
    pixels = np.pad(part, ((0, 0), (margin, margin)), constant_values=paper)
    left = place.left - 1 - margin
    return recogniser.read(pixels, whole(pixels)).moved(lambda box: ink.box(left + box[0, 0], left + box[1, 0]))


def _joined(ink: Ink, pieces: Sequence[Piece], space: float) -> Line:
    text, words, end = "", list[Word](), -np.inf
    for place, line in pieces:
        touches, end = place.left - end < space, place.right
        text += line.text if touches else f" {line.text}"
        first, *rest = line.words
        words += [joined([words.pop(), first]) if touches else first, *rest]
    score = statistics.fmean([p.line.score for p in pieces], [len(p.line.text) for p in pieces])
    box = ink.box(max(ink.start, pieces[0].place.left - space), min(ink.end, end + space))
    return Line(text.strip(), score, box, Words(words))
