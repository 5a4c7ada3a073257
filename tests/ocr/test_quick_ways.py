"""Each quick way gives what the plain one does."""

import pickle

import cv2
import numpy as np
import pytest

from ocrserve.document.tree import Line, Word, Words
from ocrserve.ocr.components import components
from ocrserve.ocr.geometry import BAND_BOXES, crop, overlaps
from ocrserve.ocr.ink.blobs import rectangle
from ocrserve.ocr.ranks import median, percentiles
from ocrserve.ocr.shades import as_rgb, plain


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (40, 1), (61, 83)])
@pytest.mark.parametrize("inked", [0, 0.3, 1])
def test_blobs_are_those_of_opencv(shape, inked):
    mask = (np.random.default_rng(0).random(shape) < inked).view(np.uint8)
    labels, stats = components(mask)
    _, wanted_labels, wanted, _ = cv2.connectedComponentsWithStats(mask)
    assert (labels.tolist(), stats.tolist()) == (wanted_labels.tolist(), [[0] * 5, *wanted[1:].tolist()])


@pytest.mark.parametrize("count", [1, 2, 7, 100])
@pytest.mark.parametrize("kind", [np.uint8, np.float64])
def test_ranks_are_those_of_numpy(count, kind):
    values, percents = np.random.default_rng(0).uniform(0, 255, (count, 3)).astype(kind), (0, 1, 65, 99, 100)
    assert percentiles(values, *percents) == pytest.approx(np.percentile(values, percents))
    assert median(values) == pytest.approx(np.median(values))


def test_overlaps_are_those_of_every_pair():
    random = np.random.default_rng(0)
    boxes, others = (
        [
            cv2.boxPoints((random.uniform(0, 500, 2), random.uniform(2, 90, 2), random.uniform(0, 9)))
            for _ in range(count)
        ]
        for count in (2 * BAND_BOXES + 1, 60)
    )
    areas = {
        (a, b): cv2.intersectConvexConvex(box, other)[0]
        for a, box in enumerate(boxes)
        for b, other in enumerate(others)
    }
    wanted = [(pair, area / cv2.contourArea(boxes[pair[0]])) for pair, area in areas.items() if area > 0]
    assert list(overlaps(boxes, others).items()) == wanted


def test_a_page_has_one_channel_only_if_no_pixel_is_coloured():
    image = as_rgb(np.random.default_rng(0).integers(0, 255, (100, 80), np.uint8))
    box = np.array([[5, 8], [70, 11], [69, 31], [4, 28]], np.float32)
    grey = plain(image)
    assert grey.ndim == 2
    np.testing.assert_allclose(as_rgb(crop(grey, box, 40, 12)), crop(image, box, 40, 12), atol=1)
    image[-1, -1, 2] += 1
    assert plain(image) is image


@pytest.mark.parametrize("count", [0, 2])
def test_a_line_is_pickled_whole(count):
    box = rectangle(1.5, 2, 30, 9)
    words = Words([Word("Total", box, 0.5, extra={"later": 1})] * count)
    line = pickle.loads(pickle.dumps(Line("Total", 0.75, np.asfortranarray(box), words, "pdf", extra={"key": 2})))
    assert (line.text, line.score, line.origin, line.extra) == ("Total", 0.75, "pdf", {"key": 2})
    assert (line.box.tolist(), line.box.dtype, line.words.plain()) == (box.tolist(), np.float32, words.plain())
