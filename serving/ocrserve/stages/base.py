"""What a stage is, and the one loop that runs, times and cancels them."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from ocrserve.document.options import ReadOptions
from ocrserve.document.tree import Page
from ocrserve.ocr.detect.detector import Detector
from ocrserve.ocr.network import Mapper, Pixels
from ocrserve.ocr.recognise.recogniser import Recogniser


@dataclass
class PageWork:
    """From the stage that finds the page's rotation until `order`, the pixels and the boxes are the upright page's."""

    image: Pixels
    page: Page
    seconds: dict[str, float] = field(default_factory=dict)

    def update(self, **changes: Any) -> None:
        self.page = replace(self.page, **changes)


@dataclass(frozen=True)
class Context:
    networks: Mapping[str, Any]
    """By the name of the task that loaded each."""
    options: ReadOptions = field(default_factory=ReadOptions)
    spread: Mapper = map
    spread_lines: Mapper = map
    """For work that may wait for a batch to fill."""
    check: Callable[[], None] = lambda: None
    """It raises once nobody waits for the page. The two that spread call it for each item."""
    alone: bool = False
    """Whether no other page wants the cores."""

    @property
    def detector(self) -> Detector:
        detector: Detector = self.networks["det"]
        return detector.changed(**self.options.detection)

    @property
    def recogniser(self) -> Recogniser:
        recogniser: Recogniser = self.networks["rec"]
        return recogniser


class Stage(ABC):
    name: ClassVar[str]
    """Its key in `time_profile`."""
    portable: ClassVar[bool] = True
    """Whether a process that feeds a GPU can run it: it pickles, and uses only the engine's networks."""

    @abstractmethod
    def run(self, work: PageWork, context: Context) -> None: ...


@dataclass(frozen=True, eq=False)
class Pipeline:
    stages: tuple[Stage, ...]
    networks: Mapping[str, Any]

    @property
    def detector(self) -> Detector | None:
        return self.networks.get("det")

    @property
    def recogniser(self) -> Recogniser | None:
        return self.networks.get("rec")

    def read(self, image: Pixels) -> Page:
        return self.work_on(image).page

    def work_on(self, image: Pixels) -> PageWork:
        """On this thread, with the default options."""
        run_stages(
            self.stages, work := PageWork(image, Page(1, image.shape[1], image.shape[0])), Context(self.networks)
        )
        return work


def run_stages(stages: tuple[Stage, ...], work: PageWork, context: Context) -> None:
    for stage in stages:
        context.check()
        began = time.perf_counter()
        stage.run(work, context)
        work.seconds[stage.name] = work.seconds.get(stage.name, 0) + time.perf_counter() - began
