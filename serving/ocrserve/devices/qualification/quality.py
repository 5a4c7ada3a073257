"""How closely a device's results follow the reference's."""

import statistics
from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from rapidfuzz.distance import Levenshtein

from ocrserve.devices.qualification.trial import Figures, Trial
from ocrserve.devices.samples import canary, typeset
from ocrserve.document.tree import Line
from ocrserve.ocr.network import Pixels, Shape
from ocrserve.ocr.recognise.strip_recogniser import StripRecogniser

MIN_IOU = 0.5
CRITICAL = ("Total 1,284.50", "Account 0004471000", "IBAN DE89 3704 0044", "Due 31/12/2027", "Order KX-4075")
# The noise is N(0, 0.25) after normalisation to -1..1.
NOISE_MEAN, NOISE_SPREAD = 127.5, 0.25 * 127.5
NOISE_PAGE, NOISE_WIDTHS = (768, 960), 5


def results(trial: Trial) -> Figures:
    edits = characters = boxes = pages = 0
    matches: list[tuple[float, float]] = []
    for ours, theirs in trial.readings:
        edits += Levenshtein.distance(text_of(ours), text_of(theirs))
        characters, boxes, pages = characters + len(text_of(theirs)), boxes + len(theirs), pages + 1
        matches += matched(ours, theirs)
    trial.details["compared"] = {"pages": pages, "lines": boxes, "characters": characters}
    critical = [canary(), *(typeset((640, 120), [(40, 36, text)], 36) for text in CRITICAL)]
    # Pages without text prove nothing, so they miss.
    return {
        "character_similarity": 1 - edits / characters if characters else 0,
        "detection_recall": len(matches) / max(boxes, 1),
        "mean_iou": statistics.fmean([iou for iou, _ in matches] or [0]),
        "confidence_drift": statistics.fmean([drift for _, drift in matches] or [1]),
        "critical_lines_changed": sum(
            text_of(trial.candidate.read(image)) != text_of(trial.reference.read(image)) for image in critical
        ),
    }


def matched(ours: Sequence[Line], theirs: Sequence[Line]) -> Iterator[tuple[float, float]]:
    """Pair boxes one to one, the best first. Yield each pair's IoU and difference in confidence."""
    pairs = ((_iou(mine, other), mine, other) for mine in ours for other in theirs)
    taken: set[Line] = set()
    for iou, mine, other in sorted((pair for pair in pairs if pair[0] >= MIN_IOU), key=lambda pair: -pair[0]):
        if taken.isdisjoint((mine, other)):
            taken |= {mine, other}
            yield iou, abs(mine.score - other.score)


def tensors(trial: Trial) -> Figures:
    noise = np.random.default_rng(0)
    ours, theirs = trial.candidate.model.pipeline, trial.reference.model.pipeline
    assert ours.detector and ours.recogniser and theirs.detector and theirs.recogniser

    def pixels(shape: Shape) -> Pixels:
        return np.asarray(noise.normal(NOISE_MEAN, NOISE_SPREAD, (1, *shape, 3)).round().clip(0, 255), np.uint8)

    # A strip has one more row, which puts all its columns in one line if it is zero.
    extra = int(isinstance(ours.recogniser, StripRecogniser))
    page, shapes = pixels(NOISE_PAGE), [(rows - extra, width) for rows, width in ours.recogniser.network.shapes]
    errors = np.abs(ours.detector.network.run(page)[0] - theirs.detector.network.run(page)[0])
    lines = [pixels(shapes[place]) for place in np.linspace(0, len(shapes) - 1, NOISE_WIDTHS).astype(int)]
    classes = (ours.recogniser.network.run(np.pad(line, [(0, 0), (0, extra), (0, 0), (0, 0)]))[0] for line in lines)
    changed = (mine != theirs.recogniser.network.run(line)[0] for mine, line in zip(classes, lines, strict=True))
    return {
        "detector_max_error": float(errors.max()),
        "detector_mean_error": float(errors.mean()),
        "recogniser_steps_changed": sum(int(steps.sum()) for steps in changed),
    }


def text_of(lines: Sequence[Line]) -> str:
    return "\n".join(line.text for line in lines)


def _iou(a: Line, b: Line) -> float:
    # OpenCV's intersection is unreliable for polygons that share their edges exactly.
    if np.array_equal(a.box, b.box):
        return 1.0
    shared = cv2.intersectConvexConvex(a.box, b.box)[0]
    return min(shared / max(cv2.contourArea(a.box) + cv2.contourArea(b.box) - shared, 1e-6), 1.0)
