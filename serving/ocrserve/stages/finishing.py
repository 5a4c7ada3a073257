"""The last stage of a task that has a step over all pages."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from ocrserve.document.codec import as_stored
from ocrserve.document.tree import Unfinished
from ocrserve.stages.base import Context, PageWork, Stage


@dataclass
class LeaveUnfinished(Stage):
    """The page says what is left to do, so whoever joins the pages needs no repository."""

    task: str
    settings: Mapping[str, Any]
    name = "finish"

    def run(self, work: PageWork, context: Context) -> None:
        # The step must see the same numbers, whether or not the page has travelled as JSON.
        work.page = replace(as_stored(work.page), unfinished=Unfinished(self.task, self.settings))
