"""Native decoders run in other processes, so that a file that crashes or hangs one fails alone."""

import io
import os
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from typing import Any, BinaryIO, TypeVar

from ocrserve.inputs.worker import Job, Opener, Source
from ocrserve.inputs.workers import Pool, Worker, WorkerLostError
from ocrserve.limits import Limits
from ocrserve.processes.channel import ChildError

# They start as they are needed. A GPU can take the pages of this many.
MIN_WORKERS, MAX_WORKERS = 2, 32
START_BYTES = 1 << 16
# PDFium keeps all that it has parsed, so memory would grow with the length of a document.
JOBS_PER_OPENING = 16
# A job on more than this, such as writing a searchable PDF, is long, and must keep no page from its decoder.
SHORT_PAGES, SHORT_BYTES = 4, 8 << 20
# The hungriest decoder, OpenJPEG, needs about 20 bytes for a pixel with four channels.
BYTES_PER_PIXEL, BASE_BYTES = 24, 512 << 20

Result = TypeVar("Result")

_POOL = Pool(min(max(os.cpu_count() or 1, MIN_WORKERS), MAX_WORKERS))


def start_decoder() -> None:
    """Have the first decoder process start while the models load."""
    _POOL.start_early()


def decoders() -> AbstractContextManager[None]:
    """Start one early. When the last holder leaves, all are ended and reaped; a job in flight moves to a new one."""
    return _POOL.held()


def run_isolated(
    function: Callable[..., Result],
    file: BinaryIO,
    *arguments: Any,
    limits: Limits,
    pages: int = 1,
    output: BinaryIO | None = None,
) -> Result:
    """Call the importable `function(file, *arguments)` in a decoder process, with the time for so many pages."""
    with closing(IsolatedFile(file, nullcontext, limits, output)) as isolated:
        return isolated.call(function, *arguments, pages=pages)


class IsolatedFile:
    """A seekable file that decoder processes open with `opener`, and keep open from call to call."""

    def __init__(self, file: BinaryIO, opener: Opener, limits: Limits, output: BinaryIO | None = None) -> None:
        self._file, self._limits, self._output = file, limits, output
        self._reading = threading.Lock()
        self._source = Source(file.seek(0, io.SEEK_END), self._read(0, START_BYTES), opener)
        pixels = max(limits.max_image_pixels, limits.max_pdf_pixels)
        self._memory = BASE_BYTES + BYTES_PER_PIXEL * pixels + 4 * self._source.size
        # A file that hangs on every page leaves workers for the others.
        self._share = threading.Semaphore(_POOL.size // 2)
        self._loss: WorkerLostError | None = None

    def call(self, function: Callable[..., Result], *arguments: Any, pages: int = 1) -> Result:
        """Return `function(opened, *arguments)`, from any thread. All else that happens is an OcrServeError."""
        seconds = self._limits.max_decode_seconds * max(pages, 1)
        long = pages > SHORT_PAGES or (self._output is not None and self._source.size > SHORT_BYTES)
        with self._share:
            fresh = False
            while True:
                with suppress(ChildError), _POOL.lend(self, fresh=fresh, long=long) as worker:
                    result: Result = self._run(worker, function, arguments, seconds)
                    return result
                fresh = True

    def close(self) -> None:
        _POOL.release(self)

    def _run(self, worker: Worker, function: Callable[..., Any], arguments: tuple[Any, ...], seconds: float) -> Any:
        # The pages that waited behind a hung one do not each get the whole time again.
        if self._loss:
            raise self._loss.detached()
        kept = worker.holds is self and 0 < worker.jobs_on_file < JOBS_PER_OPENING
        # A job that fails leaves the count at 0, so the file is opened again.
        jobs, worker.holds, worker.jobs_on_file = worker.jobs_on_file if kept else 0, self, 0
        try:
            job = Job(None if kept else self._source, function, arguments)
            result = worker.run(job, self._answer, seconds, self._memory)
        except WorkerLostError as error:
            self._loss = error.detached()
            raise
        worker.jobs_on_file = jobs + 1
        return result

    def _answer(self, question: tuple[int, int | bytes]) -> bytes:
        """Take an offset, and a size to read or bytes to write."""
        offset, part = question
        if isinstance(part, int):
            return self._read(offset, part)
        assert self._output
        # A job that is run again starts over.
        self._output.seek(offset)
        self._output.write(part)
        self._output.truncate()
        return b""

    def _read(self, offset: int, size: int) -> bytes:
        with self._reading:
            self._file.seek(offset)
            content = self._file.read(size)
            self._file.seek(0)
            return content
