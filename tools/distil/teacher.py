"""Lessons: generated lines, with what the recogniser makes of each at full height."""

from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import fuzz

from ocrserve.engines.starting import start_engine
from ocrserve.graphs import distilled, edits, int8, strips
from ocrserve.graphs.graph import parse_graph
from ocrserve.graphs.recogniser_head import Head, find_head
from ocrserve.networks.editing import HALVES
from ocrserve.networks.preparing import dictionary_in, dictionary_of
from ocrserve.networks.tuning import choose_tuning
from ocrserve.ocr.geometry import crop
from ocrserve.ocr.network import Pixels
from ocrserve.ocr.recognise.ctc import BLANK, alphabet_of
from ocrserve.ocr.recognise.strip_recogniser import StripRecogniser
from ocrserve.ocr.recognise.strips import GAP, PLACES, pack, read_strips
from tools.distil.lines import Lines

LINES_AT_ONCE = 3000
WIDTH = 1024
# Percent of its text that the teacher must read for a line to count as legible.
LEGIBLE = 70


class Lesson(NamedTuple):
    pixels: Pixels
    features: NDArray[Any]
    """What the teacher's head gets at each step."""
    classes: list[int]
    """Of the line's text or, if that is not legible, of what the teacher reads."""


def lessons(weights: Path, seed: int) -> list[Lesson]:
    (teacher, head), source = _teacher(weights), Lines(seed)
    drawn = (source.next() for _ in range(LINES_AT_ONCE))
    sized = ((image, box, teacher.squeezed(image, box).columns, text) for image, box, text in drawn)
    # Longer ones would be cut.
    lines = [line for line in sized if line[2] <= WIDTH / 2]
    packed = pack([line[2] for line in lines], WIDTH)
    steps = read_strips(teacher.network, packed, lambda index: crop(*lines[index][:3], edits.TRAINED_HEIGHT))
    class_of, made = {sign: index for index, sign in enumerate(teacher.alphabet)}, []
    for index, (image, box, columns, text) in enumerate(lines):
        features = np.array(steps[index][0])
        read = [best for best, _ in groupby((features @ head.weights + head.bias).argmax(1).tolist()) if best != BLANK]
        likeness = fuzz.ratio("".join(teacher.alphabet[best] for best in read), text)
        classes = [class_of[sign] for sign in text] if likeness >= LEGIBLE and set(text) <= class_of.keys() else read
        made.append(Lesson(crop(image, box, columns, distilled.HEIGHT), features, classes))
    return made


@cache
def _teacher(weights: Path) -> tuple[StripRecogniser, Head]:
    engine, graph = start_engine("cpu", threads=1), parse_graph(weights.read_bytes())
    (tuning, _), head = choose_tuning(engine, graph, {"draft_height": 0}), find_head(graph)
    # In place of each of the three outputs of a strip.
    graph.outputs = [graph.add("Identity", head.features) for _ in range(3)]
    int8.quantise(graph, tuning.calibration)
    edits.take_pixels(graph, HALVES, HALVES)
    strips.keep_lines_apart(graph, edits.TRAINED_HEIGHT, PLACES + 1)
    network = engine.load(graph.serialise(), [(edits.TRAINED_HEIGHT + 1, WIDTH + GAP)])
    beside = weights.with_name("inference.yml")
    listed = dictionary_of(beside.read_bytes()) if beside.exists() else dictionary_in(graph)
    return StripRecogniser(network, alphabet_of(listed), tuning.reading), head
