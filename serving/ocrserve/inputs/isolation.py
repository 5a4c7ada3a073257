"""Native decoders run in other processes, so that a file that crashes or hangs one fails alone."""

import io
import os
import threading
from collections.abc import Callable
from contextlib import closing, nullcontext
from typing import Any, BinaryIO, TypeVar

from ocrserve.inputs.workers import Pool, Worker, WorkerLostError
from ocrserve.limits import Limits
from ocrserve.processes.channel import Job, Opener, Read, Source

MIN_WORKERS, MAX_WORKERS = 2, 8
START_BYTES = 1 << 16
# PDFium keeps all that it has parsed, so memory would grow with the length of a document.
JOBS_PER_OPENING = 16
# The hungriest decoder, OpenJPEG, needs about 20 bytes for a pixel with four channels.
BYTES_PER_PIXEL, BASE_BYTES = 24, 512 << 20

Result = TypeVar("Result")

_POOL = Pool(min(max(os.cpu_count() or 1, MIN_WORKERS), MAX_WORKERS))


def start_decoder() -> None:
    """Have the first decoder process start while the models load."""
    _POOL.start_early()


def run_isolated(
    function: Callable[..., Result], file: BinaryIO, *arguments: Any, limits: Limits, pages: int = 1
) -> Result:
    """Call the importable `function(file, *arguments)` in a decoder process, with the time for so many pages."""
    with closing(IsolatedFile(file, nullcontext, limits)) as isolated:
        return isolated.call(function, *arguments, pages=pages)


class IsolatedFile:
    """A seekable file that decoder processes open with `opener`, and keep open from call to call."""

    def __init__(self, file: BinaryIO, opener: Opener, limits: Limits) -> None:
        self._file, self._limits = file, limits
        self._reading = threading.Lock()
        self._source = Source(file.seek(0, io.SEEK_END), self._read(Read(0, START_BYTES)), opener)
        pixels = max(limits.max_image_pixels, limits.max_pdf_pixels)
        self._memory = BASE_BYTES + BYTES_PER_PIXEL * pixels + 4 * self._source.size
        # A file that hangs on every page leaves workers for the others.
        self._share = threading.Semaphore(_POOL.size // 2)
        self._loss: WorkerLostError | None = None

    def call(self, function: Callable[..., Result], *arguments: Any, pages: int = 1) -> Result:
        """Return `function(opened, *arguments)`, from any thread. All else that happens is an OcrServeError."""
        seconds = self._limits.max_decode_seconds * max(pages, 1)
        with self._share:
            answer, fresh = None, False
            while answer is None:
                with _POOL.lend(self, fresh=fresh) as worker:
                    answer, fresh = self._run(worker, function, arguments, seconds), True
        result: Result = answer[0]
        if answer[1]:
            raise answer[1]
        return result

    def close(self) -> None:
        _POOL.release(self)

    def _run(
        self, worker: Worker, function: Callable[..., Any], arguments: tuple[Any, ...], seconds: float
    ) -> tuple[Any, Any] | None:
        # The pages that waited behind a hung one do not each get the whole time again.
        if self._loss:
            raise self._loss.detached()
        kept = worker.holds is self and 0 < worker.jobs_on_file < JOBS_PER_OPENING
        worker.holds, worker.jobs_on_file = self, worker.jobs_on_file + 1 if kept else 1
        try:
            job = Job(None if kept else self._source, function, arguments)
            answer = worker.run(job, self._read, seconds, self._memory)
        except WorkerLostError as error:
            self._loss = error.detached()
            raise
        if answer and answer[1]:
            worker.jobs_on_file = 0
        return answer

    def _read(self, part: Read) -> bytes:
        with self._reading:
            self._file.seek(part.offset)
            content = self._file.read(part.size)
            self._file.seek(0)
            return content
