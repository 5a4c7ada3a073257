"""Writing documents to a stream or into a folder."""

import logging
from codecs import BOM_UTF8
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from ocrserve.atomic import staged
from ocrserve.batch.jobs import DISK_FAULTS, Job, PassingError, StoppedError, failures_of
from ocrserve.batch.output.naming import output_name
from ocrserve.batch.parts import Selection
from ocrserve.document.options import ReadOptions
from ocrserve.document.tree import Document
from ocrserve.errors import ConfigError, InputError, OcrServeError, blamed_on
from ocrserve.limits import Limits
from ocrserve.outputs.base import Format, Original, Rendered

logger = logging.getLogger(__name__)

EVERYTHING = Selection(ReadOptions(), Limits(max_pages=None))


class StreamWriter:
    def __init__(self, stream: BinaryIO, formats: Sequence[Format], selection: Selection = EVERYTHING) -> None:
        if len(formats) > 1:
            raise ConfigError("Only one format can be printed. Choose one, or add --out DIR to write several.")
        if not formats[0].is_text and stream.isatty():
            raise ConfigError(
                f"The {formats[0].name} cannot be printed to a terminal. Redirect it with > FILE, or add --out DIR."
            )
        self.format = formats[0]
        self._stream, self._selection, self._separator = stream, selection, b""

    def write(self, job: Job, document: Document) -> None:
        for piece in _rendered(self.format.as_one_file, job, document, self._selection):
            # Only the start of a stream may have a byte order mark.
            self._stream.write(self._separator + piece.removeprefix(BOM_UTF8) if self._separator else piece)
            self._separator = b""
        self._stream.flush()
        self._separator = self.format.separator or b""


class FolderWriter:
    def __init__(self, folder: Path, selection: Selection = EVERYTHING) -> None:
        self._folder, self._selection = folder, selection

    def target(self, job: Job, suffix: str) -> Path:
        return self._folder / output_name(str(job.relative), suffix)

    def write(self, job: Job, document: Document, formats: Sequence[Format], wanted: Collection[str]) -> Iterator[str]:
        """Write the files whose suffixes are wanted, and yield each suffix once its file is whole."""
        refusals = []
        for format_ in formats:
            try:
                yield from self._write(job, document, format_, wanted)
            except InputError as error:
                # A file that cannot become PDF/A still gets its text.
                refusals.append(error.detached())
        if refusals:
            raise refusals[0]

    def _write(self, job: Job, document: Document, format_: Format, wanted: Collection[str]) -> Iterator[str]:
        suffixes = format_.suffixes(document.pages)
        if not (due := [suffix for suffix in suffixes if suffix in wanted]):
            return
        if format_.per_page:
            pages = [page for suffix, page in zip(suffixes, document.pages, strict=True) if suffix in wanted]
            document = replace(document, pages=pages)
        pieces = _rendered(format_.render, job, document, self._selection)
        for suffix, first in zip(due, pieces, strict=True):
            try:
                with staged(target := self.target(job, suffix)) as draft, draft.open("wb") as file:
                    file.write(first)
                    file.writelines(() if format_.per_page else pieces)
            except OSError as error:
                raise cannot_write(job, target, error) from None
            yield suffix


def cannot_write(job: Job, target: Path, error: OSError) -> OcrServeError:
    kind = StoppedError if error.errno in DISK_FAULTS else PassingError
    return kind(f"{job.source}: {target} cannot be written: {error.strerror}. Check the folder and the disk.")


def _rendered(
    render: Callable[[Document, Original], Iterable[Rendered]], job: Job, document: Document, selection: Selection
) -> Iterator[bytes]:
    with failures_of(job), blamed_on(job.source):
        for content, warnings in render(document, Original(job.open, selection.options, selection.limits)):
            for warning in warnings:
                logger.warning("%s: %s", job.source, warning)
            yield content
