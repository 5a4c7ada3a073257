import numpy as np
import pytest

from ocrserve.ocr.recognise.strokes import squeeze_for


def strokes_every(columns):
    line = np.full((48, 600, 3), 240, np.uint8)
    line[10:38, 3::columns] = 20
    return line


@pytest.mark.parametrize(("columns", "squeeze"), [(30, 0.6), (15, 0.736), (6, 0.8)])
def test_close_strokes_are_narrowed_less_in_dark_and_light_ink(columns, squeeze):
    for line in (strokes_every(columns), 255 - strokes_every(columns)):
        assert squeeze_for(line, 0.6) == pytest.approx(squeeze)


def test_the_stock_arithmetic_narrows_nothing():
    assert squeeze_for(strokes_every(30), 1) == 1
