"""Finding a page's lines."""

from ocrserve.ocr.shades import plain
from ocrserve.stages.base import Context, PageWork, Stage


class Detect(Stage):
    name = "det"

    def run(self, work: PageWork, context: Context) -> None:
        work.image = plain(work.image)
        work.update(lines=context.detector.detect(work.image, context.spread, alone=context.alone, spots=work.spots))
