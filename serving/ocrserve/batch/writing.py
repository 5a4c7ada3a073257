"""Where a batch's results go."""

from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from ocrserve.atomic import write_atomically
from ocrserve.batch.finding import Job
from ocrserve.documents.document import Document
from ocrserve.documents.formats import FORMATS, PAGE_BREAK
from ocrserve.errors import ConfigError, OcrServeError


class StreamWriter:
    def __init__(self, stream: BinaryIO, formats: Sequence[str]) -> None:
        if len(formats) > 1:
            raise ConfigError("Only one format can be printed. Choose one, or add --out DIR to write several.")
        self._stream, self._format = stream, formats[0]
        self._separator = b""

    def write(self, _: Job, document: Document) -> None:
        self._stream.write(self._separator + FORMATS[self._format](document))
        self._stream.flush()
        if self._format == "txt":
            self._separator = PAGE_BREAK


class FolderWriter:
    def __init__(self, folder: Path, formats: Sequence[str], jobs: Sequence[Job]) -> None:
        owners: dict[Path, Path] = {}
        for job in jobs:
            if (owner := owners.setdefault(job.relative, job.path)) != job.path:
                raise ConfigError(
                    f"{owner} and {job.path} would both be written to {folder / job.relative}.{formats[0]}. "
                    "Name the folder that holds both, or read them in separate runs."
                )
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise ConfigError(f"--out {folder}: {error.strerror}. Give a folder that can be written.") from None
        self._folder, self._formats = folder, formats

    def write(self, job: Job, document: Document) -> None:
        for name in self._formats:
            target = self._folder / f"{job.relative}.{name}"
            try:
                write_atomically(target, FORMATS[name](document))
            except OSError as error:
                raise OcrServeError(
                    f"{target} cannot be written: {error.strerror}. Check the folder and disk."
                ) from None
