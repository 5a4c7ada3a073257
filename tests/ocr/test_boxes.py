from dataclasses import replace

import cv2
import numpy as np
import pytest

from ocrserve.ocr.detect.boxes import BoxSettings, find_boxes

SETTINGS = BoxSettings(thresh=0.2, box_thresh=0.45, unclip_ratio=1.4, max_candidates=3000)


def test_a_core_grows_into_a_box_in_page_pixels():
    probability = np.zeros((100, 200), np.float32)
    probability[40:51, 50:141] = 0.9
    (found,) = find_boxes(probability, 400, 200, SETTINGS)
    # A core of 90 x 10 grows by 1.4 * 900 / 200 = 6.3 on every side; then all is doubled.
    np.testing.assert_allclose(found.box, [[88.4, 68.4], [293.6, 68.4], [293.6, 113.6], [88.4, 113.6]], atol=0.01)
    assert found.score == pytest.approx(0.9)


def test_faint_regions_and_specks_are_dropped_and_the_largest_candidates_kept():
    probability = np.zeros((100, 200), np.float32)
    probability[5:15, 10:60] = 0.3
    probability[25, 10:190] = probability[30:32, 10:12] = probability[40:50, 10:190] = probability[70:80, 10:40] = 0.9
    assert len(find_boxes(probability, 200, 100, SETTINGS)) == 2
    (largest,) = find_boxes(probability, 200, 100, replace(SETTINGS, max_candidates=1))
    assert largest.box[2, 0] > 190


@pytest.mark.parametrize("degrees", [-40, -10, 0, 10, 40])
def test_a_slanted_box_runs_clockwise_from_its_top_left(degrees):
    probability = np.zeros((200, 200), np.float32)
    cv2.fillConvexPoly(probability, cv2.boxPoints(((100, 100), (120, 14), degrees)).astype(np.int32), 1)
    (found,) = find_boxes(probability, 200, 200, SETTINGS)
    along, down = found.box[1] - found.box[0], found.box[3] - found.box[0]
    assert np.degrees(np.arctan2(along[1], along[0])) == pytest.approx(degrees, abs=2)
    assert down[1] > 0
