"""Putting the lines in reading order, and back on the page as it came."""

from dataclasses import replace

import numpy as np

from ocrserve.ocr.geometry import juts_out, rotated, whole
from ocrserve.ocr.order.reading_order import in_reading_order
from ocrserve.stages.base import Context, PageWork, Stage


class Order(Stage):
    name = "order"

    def run(self, work: PageWork, context: Context) -> None:
        size = whole(work.image)[2]
        lines = [
            line.moved(lambda box: np.clip(box, 0, size)) if juts_out(line.box, work.image) else line
            for line in in_reading_order(work.page.lines, work.image)
        ]
        warnings = [w if w.box is None else replace(w, box=np.clip(w.box, 0, size)) for w in work.page.warnings]
        work.update(lines=lines, warnings=warnings)
        turn(work, -work.page.rotation)


def turn(work: PageWork, degrees: int) -> None:
    """Turn the image clockwise, and all boxes with it."""
    if not (degrees := degrees % 360):
        return
    work.image = rotated(work.image, degrees)
    # The page's corners, from the one that was at the top left.
    origin, right, _, below = np.roll(whole(work.image), -degrees // 90, axis=0)
    axes = np.sign([right - origin, below - origin])
    lines = [line.moved(lambda box: origin + box @ axes) for line in work.page.lines]
    warnings = [w if w.box is None else replace(w, box=origin + w.box @ axes) for w in work.page.warnings]
    work.update(lines=lines, warnings=warnings)
