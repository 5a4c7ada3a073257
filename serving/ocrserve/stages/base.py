"""What a stage is, and the one loop that runs, times and cancels them."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any, ClassVar

from ocrserve.document.options import ReadOptions
from ocrserve.document.tree import Line, Page
from ocrserve.inputs.pages import TypedText
from ocrserve.ocr.detect.detector import Detector
from ocrserve.ocr.detect.tiles import Spots
from ocrserve.ocr.network import Mapper, Pixels
from ocrserve.ocr.recognise.recogniser import Recogniser


@dataclass
class PageWork:
    """From the stage that finds the page's rotation until `order`, the pixels and the boxes are the upright page's."""

    image: Pixels
    page: Page
    seconds: dict[str, float] = field(default_factory=dict)
    typed: TypedText | None = None
    """A PDF's own text, until the first stage makes lines of it."""
    typed_lines: list[Line] = field(default_factory=list)
    """They wait here, on the page as it came, while the rest of it is read."""
    with_typed: Pixels | None = None
    """The page before its typed text was taken off, where a task keeps it."""
    spots: Spots | None = None
    """All places where the page may still have writing, if they are known."""
    skip_to: "type[Stage] | None" = None
    """The stages before this one have nothing to do."""

    def update(self, **changes: Any) -> None:
        self.page = replace(self.page, **changes)


@dataclass(frozen=True)
class Verdicts:
    """Whether each glyph that was tried looks like the text that its font gives. A document's pages share them."""

    right: dict[Hashable, bool] = field(default_factory=dict)
    lock: threading.Lock = field(default_factory=threading.Lock)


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
    verdicts: Verdicts = field(default_factory=Verdicts)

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

    @property
    def opening(self) -> tuple[Stage, ...]:
        """The stages before the first that a feeder can run."""
        return tuple(takewhile(lambda stage: not stage.portable, self.stages))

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
        if work.skip_to and not isinstance(stage, work.skip_to):
            continue
        work.skip_to = None
        context.check()
        began = time.perf_counter()
        stage.run(work, context)
        work.seconds[stage.name] = work.seconds.get(stage.name, 0) + time.perf_counter() - began
