"""Putting the lines in reading order, and back on the page as it came."""

from dataclasses import replace

import numpy as np

from ocrserve.ocr.geometry import juts_out, rotated, whole
from ocrserve.ocr.order.reading_order import in_reading_order
from ocrserve.stages.base import Context, PageWork, Stage


class Order(Stage):
    name = "order"

    def run(self, work: PageWork, context: Context) -> None:
        size, rotation = whole(work.image)[2], work.page.rotation
        lines = [
            line.moved(lambda box: np.clip(box, 0, size)) if juts_out(line.box, work.image) else line
            for line in in_reading_order(work.page.lines, work.image)
        ]
        warnings = [w if w.box is None else replace(w, box=np.clip(w.box, 0, size)) for w in work.page.warnings]
        if rotation:
            work.image = rotated(work.image, 360 - rotation)
            # The page's corners, from the one that was at the top left while it was upright.
            origin, right, _, below = np.roll(whole(work.image), rotation // 90, axis=0)
            axes = np.sign([right - origin, below - origin])
            lines = [line.moved(lambda box: origin + box @ axes) for line in lines]
            warnings = [w if w.box is None else replace(w, box=origin + w.box @ axes) for w in warnings]
        work.update(lines=lines, warnings=warnings)
