"""A process that runs stages on pages, and has its parent run the networks."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any, ClassVar, NamedTuple

import cv2
from numpy.typing import NDArray

from ocrserve.engines.memory import return_large_blocks_at_once
from ocrserve.ocr.network import Pixels, Shape
from ocrserve.processes.channel import Channel, HungUpError
from ocrserve.processes.child import parent_socket
from ocrserve.stages.base import Context, Pipeline, run_stages


class Batches(NamedTuple):
    network: str
    batches: Sequence[Pixels]


@dataclass(frozen=True)
class ParentsNetwork:
    name: str
    shapes: Sequence[Shape]
    channel: ClassVar[Channel]

    def run(self, batch: Pixels, *, alone: bool = False) -> Sequence[NDArray[Any]]:
        return self.run_all([batch])[0]

    def run_all(self, batches: Sequence[Pixels]) -> list[Sequence[NDArray[Any]]]:
        self.channel.send(Batches(self.name, batches))
        return list(self.channel.receive())


def portable(pipeline: Pipeline) -> Pipeline:
    """Return its first stages, as far as a feeder can run them, with a proxy for each of the engine's networks."""
    networks = {}
    for name, user in pipeline.networks.items():
        if network := getattr(user, "network", None):
            proxy = ParentsNetwork(name, network.shapes)
            networks[name] = replace(user, network=proxy, **({"run_all": proxy.run_all} if name == "rec" else {}))
    return Pipeline(tuple(takewhile(lambda stage: stage.portable, pipeline.stages)), networks)


def main() -> None:
    ParentsNetwork.channel = channel = Channel(parent_socket())
    cv2.setNumThreads(1)
    return_large_blocks_at_once()
    pipeline = Pipeline((), {})
    with suppress(HungUpError):
        while True:
            changed, work, options = channel.receive()
            pipeline = changed or pipeline
            run_stages(pipeline.stages, work, Context(pipeline.networks, options))
            channel.send((work.page, work.seconds))


if __name__ == "__main__":
    # Pickles name the module, so its classes must be those of the import, not of __main__.
    from ocrserve.dataplane import feeder

    feeder.main()
