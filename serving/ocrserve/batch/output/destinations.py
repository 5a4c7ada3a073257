"""Where a batch's results go."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path

from ocrserve.batch.jobs import Job, Reading
from ocrserve.batch.output.writing import StreamWriter
from ocrserve.batch.recipes import Recipe
from ocrserve.errors import ConfigError, OcrServeError

logger = logging.getLogger(__name__)


class Destination(ABC):
    """A batch calls these from one thread, in this order. By default nothing is remembered."""

    folder: Path | None = None

    def open(self) -> None:
        return

    def skipped(self, paths: Sequence[Path]) -> None:
        say_skipped(paths)

    @abstractmethod
    def admit(self, jobs: Sequence[Job]) -> None:
        """Refuse the whole batch if these files' results have no place beside each other."""

    def is_done(self, job: Job, recipe: Recipe | None) -> bool:
        """Without a recipe, it is not known yet how files will be read."""
        return False

    def earlier_warnings(self, job: Job) -> Mapping[str, int] | None:
        """For a file that is done. Nothing if it was read before there were warnings."""
        return None

    @abstractmethod
    def write(self, job: Job, reading: Reading) -> OcrServeError | None:
        """Return why this file's results could not be written."""

    def retire(self, job: Job) -> None:
        """Deal with the earlier results of a file that has failed."""
        return

    def failed(self, job: Job, error: OcrServeError) -> None:
        return

    def close(self) -> None:
        return


class Printout(Destination):
    def __init__(self, writer: StreamWriter) -> None:
        self._writer = writer

    def admit(self, jobs: Sequence[Job]) -> None:
        if len(jobs) > 1 and self._writer.format.separator is None:
            raise ConfigError(
                f"Only one file can be printed as {self._writer.format.name}. Name one, or add --out DIR."
            )

    def write(self, job: Job, reading: Reading) -> OcrServeError | None:
        try:
            self._writer.write(job, reading.document)
        except OcrServeError as error:
            return error.detached()
        return None


def say_skipped(paths: Sequence[Path], more: str = "") -> None:
    if paths:
        logger.info("Skipped, as hidden, unfinished or not documents: %s%s", ", ".join(map(str, paths)), more)
