"""What upright pages pay for the search for turned pages and lines, on one core."""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.contenders import images_in
from ocrserve.document.tree import boxes_of
from ocrserve.engines.starting import start_engine
from ocrserve.ocr.geometry import sides, turned
from ocrserve.ocr.network import Pixels
from ocrserve.ocr.order.reading_order import in_reading_order
from ocrserve.ocr.recognise.orient import MAYBE_VERTICAL
from ocrserve.repository.loading.loader import Loader
from ocrserve.stages.base import Pipeline
from tools.weights import repository


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.turning", description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="upright PNG or JPEG pages")
    parser.add_argument("--pages", type=int, help="read only the first so many")
    parser.add_argument("--rounds", type=int, default=2)
    arguments = parser.parse_args()
    with repository() as root:
        pipeline = Loader(root, start_engine("cpu", 1), None).snapshot(["sys"]).model("sys").pipeline
    ways: list[tuple[str, Callable[[Pixels], object]]]
    ways = [("with", pipeline.read), ("without", partial(read_each_once, pipeline))]
    for folder in arguments.folders:
        seconds: dict[str, float] = defaultdict(float)
        for path in images_in(folder)[: arguments.pages]:
            with Image.open(path) as page:
                image = np.asarray(page.convert("RGB"))
            # The first use of a shape costs extra.
            pipeline.read(image)
            for _ in range(arguments.rounds):
                ways.reverse()
                for name, read in ways:
                    started = time.process_time()
                    read(image)
                    seconds[name] += time.process_time() - started
        print(
            f"{folder.name}: {seconds['with'] / seconds['without'] - 1:+.1%} of {seconds['without']:.0f} s", flush=True
        )


def read_each_once(pipeline: Pipeline, image: Pixels) -> object:
    """As PaddleOCR does without its angle classifier: a tall box is read downwards."""
    assert pipeline.detector and pipeline.recogniser
    found = pipeline.detector.detect(image)
    boxes = [turned(box) if sides(box)[1] >= MAYBE_VERTICAL * sides(box)[0] else box for box in boxes_of(found)]
    boxes.sort(key=lambda box: sides(box)[0] / max(sides(box)[1], 1), reverse=True)
    together = zip(pipeline.recogniser.read_each(image, boxes, map), boxes, strict=True)
    return in_reading_order([line or pipeline.recogniser.read(image, box) for line, box in together], image)


if __name__ == "__main__":
    main()
