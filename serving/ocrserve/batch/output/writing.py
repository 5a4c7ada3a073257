"""Writing documents to a stream or into a folder."""

import errno
import logging
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from ocrserve.atomic import write_atomically
from ocrserve.batch.jobs import Job, StoppedError, failures_of
from ocrserve.batch.output.naming import output_name, suffixes_of
from ocrserve.batch.parts import Selection
from ocrserve.document.tree import Document, Page
from ocrserve.errors import ConfigError, OcrServeError, blamed_on
from ocrserve.inputs.selection import PageOptions
from ocrserve.limits import Limits
from ocrserve.outputs.formats import OVERLAY, PAGE_BREAK, render
from ocrserve.outputs.overlay import overlays, write_overlays

logger = logging.getLogger(__name__)

EVERYTHING = Selection(PageOptions(), Limits(max_pages=None))
DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)
BINARY = {"pdf": "A PDF", OVERLAY: "A picture"}


class StreamWriter:
    def __init__(self, stream: BinaryIO, formats: Sequence[str], selection: Selection = EVERYTHING) -> None:
        if len(formats) > 1:
            raise ConfigError("Only one format can be printed. Choose one, or add --out DIR to write several.")
        if (kind := BINARY.get(formats[0])) and stream.isatty():
            raise ConfigError(f"{kind} cannot be printed to a terminal. Redirect it with > FILE, or add --out DIR.")
        self.format = formats[0]
        self._stream, self._selection, self._separator = stream, selection, b""

    def write(self, job: Job, document: Document) -> None:
        if self.format == OVERLAY:
            write_overlays(document.pages, _overlays(job, document.pages, self._selection), self._stream.write)
        else:
            self._stream.write(self._separator + _rendered(self.format, job, document, self._selection))
        self._stream.flush()
        if self.format == "txt":
            self._separator = PAGE_BREAK


class FolderWriter:
    def __init__(
        self,
        folder: Path,
        formats: Sequence[str],
        jobs: Sequence[Job],
        selection: Selection = EVERYTHING,
        *,
        ignores_case: bool = False,
    ) -> None:
        self._folder, self._selection = folder, selection
        owners: dict[str, Path] = {}
        for job in jobs:
            owner = owners.setdefault(str(job.relative).casefold() if ignores_case else str(job.relative), job.path)
            if owner is not job.path and os.path.realpath(owner) != os.path.realpath(job.path):
                raise ConfigError(
                    f"{owner} and {job.path} would both be written to {self.target(job, formats[0])}. "
                    "Name the folder that holds both, or give each an --out of its own."
                )

    def target(self, job: Job, suffix: str) -> Path:
        return self._folder / output_name(str(job.relative), suffix)

    def write(self, job: Job, document: Document, name: str, wanted: Collection[str]) -> Iterator[str]:
        """Write those files of one format whose suffixes are wanted, and yield each suffix once its file is whole."""
        files: Iterable[tuple[str, bytes]]
        if name == OVERLAY:
            every = zip(suffixes_of(name, document.pages), document.pages, strict=True)
            pages = {suffix: page for suffix, page in every if suffix in wanted}
            files = zip(pages, _overlays(job, list(pages.values()), self._selection), strict=True) if pages else ()
        else:
            files = [(name, _rendered(name, job, document, self._selection))] if name in wanted else ()
        for suffix, content in files:
            try:
                write_atomically(target := self.target(job, suffix), content)
            except OSError as error:
                raise cannot_write(job, target, error) from None
            yield suffix


def cannot_write(job: Job, target: Path, error: OSError) -> OcrServeError:
    kind = StoppedError if error.errno in DISK_FAULTS else OcrServeError
    return kind(f"{job.source}: {target} cannot be written: {error.strerror}. Check the folder and the disk.")


def _overlays(job: Job, pages: Sequence[Page], selection: Selection) -> Iterator[bytes]:
    with failures_of(job), job.open() as file, blamed_on(job.source):
        yield from overlays(pages, file, selection.options, selection.limits)


def _rendered(name: str, job: Job, document: Document, selection: Selection) -> bytes:
    with failures_of(job), job.open() as file, blamed_on(job.source):
        rendered = render(name, document, file, selection.options, selection.limits)
    for warning in rendered.warnings:
        logger.warning("%s: %s", job.source, warning)
    return rendered.content
