"""A process that runs the pipeline on pages, and has its parent run the networks."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any, ClassVar, NamedTuple

import cv2
from numpy.typing import NDArray

from ocrserve.engines.memory import return_large_blocks_at_once
from ocrserve.ocr.network import Pixels, Shape
from ocrserve.ocr.pipeline import Pipeline
from ocrserve.processes.channel import Channel, HungUpError
from ocrserve.processes.child import parent_socket


class Batches(NamedTuple):
    for_detector: bool
    batches: Sequence[Pixels]


@dataclass(frozen=True)
class ParentsNetwork:
    for_detector: bool
    shapes: Sequence[Shape]
    channel: ClassVar[Channel]

    def run(self, batch: Pixels, *, alone: bool = False) -> Sequence[NDArray[Any]]:
        return self.run_all([batch])[0]

    def run_all(self, batches: Sequence[Pixels]) -> list[Sequence[NDArray[Any]]]:
        self.channel.send(Batches(self.for_detector, batches))
        return list(self.channel.receive())


def portable(pipeline: Pipeline) -> Pipeline:
    detector, recogniser = pipeline.detector, pipeline.recogniser
    lines = ParentsNetwork(False, recogniser.network.shapes if recogniser else ())
    return replace(
        pipeline,
        detector=detector and replace(detector, network=ParentsNetwork(True, ())),
        recogniser=recogniser and replace(recogniser, network=lines, run_all=lines.run_all),
    )


def main() -> None:
    ParentsNetwork.channel = channel = Channel(parent_socket())
    cv2.setNumThreads(1)
    return_large_blocks_at_once()
    pipeline = Pipeline()
    with suppress(HungUpError):
        while True:
            changed, image = channel.receive()
            pipeline, began = changed or pipeline, perf_counter()
            found, detecting = pipeline.find(image), perf_counter() - began
            channel.send((pipeline.read(image, found), detecting))


if __name__ == "__main__":
    # Pickles name the module, so its classes must be those of the import, not of __main__.
    from ocrserve.dataplane import feeder

    feeder.main()
