"""Finding a page's lines."""

from ocrserve.stages.base import Context, PageWork, Stage


class Detect(Stage):
    name = "det"

    def run(self, work: PageWork, context: Context) -> None:
        work.update(lines=context.detector.detect(work.shades, context.spread, alone=context.alone, spots=work.spots))
