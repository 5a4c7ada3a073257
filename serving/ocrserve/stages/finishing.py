"""The last stage of a task that has a step over all pages."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from ocrserve.document.nodes import Node
from ocrserve.document.tree import Unfinished, Words, rounded
from ocrserve.stages.base import Context, PageWork, Stage


@dataclass
class LeaveUnfinished(Stage):
    """The page says what is left to do, so whoever joins the pages needs no repository."""

    task: str
    settings: Mapping[str, Any]
    name = "finish"

    def run(self, work: PageWork, context: Context) -> None:
        # The step must see the same numbers, whether or not the page has travelled as JSON.
        work.page = replace(_as_stored(work.page), unfinished=Unfinished(self.task, self.settings))


def _as_stored(value: Any) -> Any:
    """Round its numbers as JSON does, in a fraction of the time that writing and reading would take."""
    match value:
        case float():
            return rounded(value)
        case np.ndarray():
            return value.round().astype(np.float32)
        case Words():
            return value.rounded()
        case list():
            return list(map(_as_stored, value))
        case Node():
            return type(value)(**{key.name: _as_stored(getattr(value, key.name)) for key in fields(value)})
    return value
