"""What runs in each of Ray's actors."""

import pickle
import socket
from dataclasses import dataclass, replace
from typing import Any

from ocrserve.batch.jobs import Job, Outcome, Reading
from ocrserve.batch.runners.local import LoadedModel, Setup
from ocrserve.batch.runners.side_by_side import read_files
from ocrserve.errors import OcrServeError

Row = dict[str, Any]


@dataclass(frozen=True)
class Part:
    file: int
    """The driver's number for the file."""
    job: Job
    pages: str | None


@dataclass(frozen=True)
class Answer:
    file: int
    host: str
    outcome: Outcome | None
    """Nothing if the worker does not see the file as the driver did."""
    warnings: list[str]
    fatal: bool = False


def packed(content: Part | Answer) -> Row:
    # Arrow has no type for a document, or for a name that is not UTF-8. Ray itself trusts pickles of the same peers.
    return {"pickle": pickle.dumps(content).hex()}


def unpacked(row: Row) -> Any:
    return pickle.loads(bytes.fromhex(row["pickle"]))


class Worker:
    def __init__(self, setup: Setup) -> None:
        self._options = setup.selection.options
        self._loaded: LoadedModel | OcrServeError
        try:
            self._loaded = LoadedModel(setup)
        except OcrServeError as error:
            # Raised here, it would reach the driver as Ray's traceback.
            self._loaded = error.detached()

    def __call__(self, row: Row) -> Row:
        part, host, loaded = unpacked(row), socket.gethostname(), self._loaded
        if isinstance(loaded, OcrServeError):
            return packed(Answer(part.file, host, loaded, [], fatal=True))
        options = replace(self._options, pages=part.pages, part=True)
        # Times can differ between two mounts of one disk.
        here, there = part.job.stamp_now(), part.job.stamp
        same = here and there and here.size == there.size
        if not same:
            return packed(Answer(part.file, host, None, loaded.runtime.warnings))
        ((_, read),) = read_files(loaded.scheduler, loaded.model, [part.job], options)
        outcome = read if isinstance(read, OcrServeError) else Reading(read, loaded.recipe)
        return packed(Answer(part.file, host, outcome, loaded.runtime.warnings))
