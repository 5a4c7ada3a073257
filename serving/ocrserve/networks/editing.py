"""A PP-OCR graph, edited for the pipeline."""

from collections.abc import Sequence
from dataclasses import replace

from ocrserve.engines.base import Engine
from ocrserve.graphs import detector_head, distilled, edits, int8, pruning, quick_gelu, recogniser_head, strips
from ocrserve.graphs.graph import Graph
from ocrserve.networks.prepared import Edited
from ocrserve.networks.tuning import Tuning
from ocrserve.ocr.network import Shape
from ocrserve.ocr.recognise.ctc import STEP_WIDTH
from ocrserve.ocr.recognise.strips import PLACES

# Maps a line's bytes to -1..1.
HALVES = (0.5, 0.5, 0.5)
# Each costs start-up time and memory. A quick strip is long, so that little is lost at its end.
STRIP_WIDTHS = (128, 320, 768)
DRAFT_WIDTHS = (1536,)


def prepare_detector(
    engine: Engine, graph: Graph, mean: Sequence[float], std: Sequence[float], calibration: int8.Calibration
) -> Edited:
    if engine.tuned:
        streamline_detector(graph)
    int8.quantise(graph, calibration)
    return Edited(edited_detector(graph, mean, std))


def prepare_recogniser(graph: Graph, tuning: Tuning, alphabet: Sequence[str], widths: Sequence[int]) -> list[Edited]:
    """Return the network, then the quick one if there is one. `widths` are those of lines at the trained height."""
    height, drafts = tuning.line_height, [_draft(graph.copy(), tuning, alphabet)] if tuning.draft_height else []
    edits.take_height(graph, height)
    _edit_recogniser(graph, tuning, alphabet)
    if drafts:
        return [_for_strips(graph, height, STRIP_WIDTHS), *drafts]
    return [Edited(graph.serialise(), sorted({line_shape(height, width) for width in widths}))]


def _draft(graph: Graph, tuning: Tuning, alphabet: Sequence[str]) -> Edited:
    if tuning.pupil:
        distilled.lower(graph)
        distilled.correct(graph, tuning.pupil)
        tuning = replace(tuning, calibration=tuning.calibration and tuning.pupil)
    else:
        edits.take_height(graph, tuning.draft_height)
    # Only here, where what is doubtful gets a second look.
    quick_gelu.approximate(graph, tuning.calibration)
    _edit_recogniser(graph, tuning, alphabet)
    return _for_strips(graph, tuning.draft_height, DRAFT_WIDTHS)


def _for_strips(graph: Graph, height: int, widths: Sequence[int]) -> Edited:
    strips.keep_lines_apart(graph, height, PLACES + 1)
    return Edited(graph.serialise(), [(height + 1, width) for width in widths])


def streamline_detector(graph: Graph) -> None:
    """These edits keep the arithmetic."""
    detector_head.enlarge_last(graph)
    pruning.drop_unused_channels(graph)


def edited_detector(graph: Graph, mean: Sequence[float], std: Sequence[float]) -> bytes:
    edits.give_map(graph)
    edits.take_pixels(graph, mean, std)
    return graph.serialise()


def stock_recogniser(graph: Graph) -> bytes:
    _edit_recogniser(graph, Tuning(), ())
    return graph.serialise()


def _edit_recogniser(graph: Graph, tuning: Tuning, alphabet: Sequence[str]) -> None:
    if tuning.shortlist:
        recogniser_head.give_best_class_by_shortlist(graph, alphabet, tuning.shortlist)
    else:
        recogniser_head.give_best_class(graph)
    int8.quantise(graph, tuning.calibration)
    edits.take_pixels(graph, HALVES, HALVES)


def line_shape(height: int, bucket_width: int) -> Shape:
    return height, round(bucket_width * height / edits.TRAINED_HEIGHT / STEP_WIDTH) * STEP_WIDTH
