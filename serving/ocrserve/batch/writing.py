"""Where a batch's results go."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from ocrserve.batch.jobs import Job, Reading, attempt
from ocrserve.batch.parts import Selection
from ocrserve.batch.recipes import Recipe
from ocrserve.documents.formats import PAGE_BREAK, render
from ocrserve.errors import ConfigError, OcrServeError, blamed_on

logger = logging.getLogger(__name__)

# The formats in which several documents can follow each other.
STREAMED = ("txt", "json")


class Writer(ABC):
    """A batch calls these from one thread, in this order. By default nothing is remembered."""

    folder: Path | None = None

    def __init__(self, formats: Sequence[str], selection: Selection) -> None:
        self._formats, self._selection = formats, selection
        self._skipped: list[str] = []

    def open(self) -> None:
        return

    @abstractmethod
    def admit(self, job: Job) -> None:
        """Refuse the whole batch if this file's results have no place beside the others'."""

    def is_done(self, job: Job, recipe: Recipe) -> bool:
        return False

    def skipped(self, source: str) -> None:
        self._skipped.append(source)

    def all_found(self, more: str = "") -> None:
        if self._skipped:
            logger.info("Skipped, as not documents: %s%s", ", ".join(self._skipped), more)

    @abstractmethod
    def write(self, job: Job, reading: Reading) -> OcrServeError | None:
        """Return why this file's results could not be written."""

    def retire(self, job: Job) -> None:
        """Deal with the earlier results of a file that has failed."""
        return

    def failed(self, source: str, error: OcrServeError) -> None:
        return

    def close(self) -> None:
        return

    def _rendered(self, name: str, job: Job, reading: Reading) -> bytes:
        with job.open() as file, blamed_on(job.source):
            rendered = render(name, reading.document, file, self._selection.options, self._selection.limits)
        for warning in rendered.warnings:
            logger.warning("%s: %s", job.source, warning)
        return rendered.content


class StreamWriter(Writer):
    def __init__(self, stream: BinaryIO, formats: Sequence[str], selection: Selection) -> None:
        if len(formats) > 1:
            raise ConfigError("Only one format can be printed. Choose one, or add --out DIR to write several.")
        if formats[0] == "pdf" and stream.isatty():
            raise ConfigError("A PDF cannot be printed to a terminal. Redirect it with > FILE, or add --out DIR.")
        super().__init__(formats, selection)
        self._stream, self._format = stream, formats[0]
        self._files, self._separator = 0, b""

    def admit(self, job: Job) -> None:
        self._files += 1
        if self._files > 1 and self._format not in STREAMED:
            raise ConfigError(f"Only one file can be printed as {self._format}. Name one, or add --out DIR.")

    def write(self, job: Job, reading: Reading) -> OcrServeError | None:
        content = attempt(lambda job: self._rendered(self._format, job, reading), job)
        if isinstance(content, OcrServeError):
            return content
        self._stream.write(self._separator + content)
        self._stream.flush()
        if self._format == "txt":
            self._separator = PAGE_BREAK
        return None
