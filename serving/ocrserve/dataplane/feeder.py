"""A process that runs stages on pages, and has its parent run the networks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

import cv2
from numpy.typing import NDArray

from ocrserve.document.options import ReadOptions
from ocrserve.document.tree import Page
from ocrserve.engines.memory import return_large_blocks_at_once
from ocrserve.ocr.network import Pixels, Shape
from ocrserve.processes.parent import ask
from ocrserve.stages.base import Context, PageWork, Pipeline, run_stages

_held: list[Pipeline] = []


@dataclass(frozen=True)
class ParentsNetwork:
    name: str
    shapes: Sequence[Shape]

    def run(self, batch: Pixels, *, alone: bool = False) -> Sequence[NDArray[Any]]:
        return self.run_all([batch])[0]

    def run_all(self, batches: Sequence[Pixels]) -> list[Sequence[NDArray[Any]]]:
        return list(ask((self.name, batches)))


def portable(pipeline: Pipeline) -> Pipeline:
    """Return the stages after its opening, as far as a feeder can run them, with proxies for the engine's networks."""
    networks = {}
    for name, user in pipeline.networks.items():
        if network := getattr(user, "network", None):
            proxy = ParentsNetwork(name, network.shapes)
            networks[name] = replace(user, network=proxy, **({"run_all": proxy.run_all} if name == "rec" else {}))
    stages = pipeline.stages[len(pipeline.opening) :]
    return Pipeline(tuple(takewhile(lambda stage: stage.portable, stages)), networks)


def run(changed: Pipeline | None, work: PageWork, options: ReadOptions) -> tuple[Page, dict[str, float]]:
    """A pipeline is sent only when it changes."""
    if changed:
        cv2.setNumThreads(1)
        return_large_blocks_at_once()
        _held[:] = [changed]
    run_stages(_held[0].stages, work, Context(_held[0].networks, options))
    return work.page, work.seconds
