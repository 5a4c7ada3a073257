"""Reading files in this process."""

import io
import json
import logging
import os
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, Self, Unpack

import ocrserve_client
from ocrserve.batch.jobs import Job
from ocrserve.devices.runtime import Runtime
from ocrserve.devices.selection import select
from ocrserve.document.codec import from_json, to_json
from ocrserve.document.options import ReadOptions
from ocrserve.errors import InputError, OcrServeError, blamed_on
from ocrserve.inputs.isolation import decoders
from ocrserve.limits import Limits
from ocrserve.outputs import format_named
from ocrserve.outputs.base import Original
from ocrserve.repository.folders import scan
from ocrserve.repository.hub.client import Hub
from ocrserve.startup import start_for
from ocrserve.tasks import task_for
from ocrserve_client.images import Image, encoded, name_of
from ocrserve_client.options import Options, as_text
from ocrserve_client.results import document_of

logger = logging.getLogger(__name__)

LIMITS = Limits(max_pages=None)


class Document(ocrserve_client.Document):
    """The client's document, which can also be exported."""

    _json: bytes
    _original: Original
    _task: str
    _settings: dict[str, Any]
    """Those of its Reader, which it does not keep open."""
    _reader: "weakref.ref[Reader] | None"

    def __getstate__(self) -> dict[str, object]:
        """A pickle holds no password."""
        options = replace(self._original.options, password=None)
        return vars(self) | {"_original": self._original._replace(options=options), "_reader": None}

    def export(self, format: str) -> bytes:
        """Return what `ocrserve read --format` prints. For `pdf` and `overlay` the file is opened again.

        For a format that needs `structure`, a file that was read with `sys` is read again.
        """
        chosen = format_named(format)
        task = task_for([chosen], self._task)
        content = self._json if task == self._task else self._read_again(task)
        with blamed_on(self.source), ExitStack() as stack:
            if not chosen.is_text:
                stack.enter_context(decoders())
            pieces = list(chosen.as_one_file(from_json(content), self._original))
        for warning in (warning for piece in pieces for warning in piece.warnings):
            logger.warning("%s: %s", self.source, warning)
        return b"".join(piece.content for piece in pieces)

    def _read_again(self, task: str) -> bytes:
        reader = self._reader and self._reader()
        with nullcontext(reader) if reader and reader._is_open else Reader(**self._settings) as reader:
            return reader._read(self._original, self.source, task)


class Reader:
    """Threads may share one. An argument that is left out is taken from its variable, such as OCRSERVE_DEVICE.

    A task's models are loaded when it is first asked for, and those versions stay until `close`.
    """

    def __init__(
        self,
        repository: str | os.PathLike[str] | None = None,
        device: str | None = None,
        *,
        threads: int | None = None,
        offline: bool | None = None,
    ) -> None:
        root, cores = (
            repository or _variable("REPOSITORY"),
            str(_variable("THREADS") or 0 if threads is None else threads),
        )
        if not cores.isdecimal():
            raise ValueError(f"threads is {cores!r}. Give a number of cores, or none for all.")
        if offline is None:
            offline = (_variable("OFFLINE") or "0").lower() not in ("0", "false", "f", "no", "n", "off")
        start = start_for(
            Path(root).expanduser().absolute() if root else None,
            device or _variable("DEVICE"),
            int(cores) or None,
            offline=True,
        )
        scan(start.root)
        self._settings = {"repository": start.root, "device": device, "threads": threads, "offline": offline}
        start = replace(start, hub=None if offline else Hub(quiet=True), names=["sys"])
        self._changed, self._reads, self._closed, self._process = threading.Condition(), 0, False, os.getpid()
        with ExitStack() as stack:
            stack.enter_context(decoders())
            self._runtime = stack.enter_context(closing(Runtime(select(start), LIMITS)))
            self._release = weakref.finalize(self, stack.pop_all().close)

    @property
    def device(self) -> str:
        return self._runtime.scheduler.engine.device

    def read(self, source: Image, *, task: str = "sys", **options: Unpack[Options]) -> Document:
        """Read a path, a file's bytes, an open file or a uint8 RGB array. `task` may name any model."""
        chosen, name = ReadOptions(**as_text(options)), name_of(source) or "image"  # type: ignore[arg-type]
        original = Original(_opener(source), chosen, LIMITS)
        content = self._read(original, name, task)
        document = Document(**vars(document_of(json.loads(content), name)))
        document._json, document._original, document._task = content, original, task
        document._settings, document._reader = self._settings, weakref.ref(self)
        return document

    def close(self) -> None:
        """Wait for the reads under way, then free the models and end every child process."""
        with self._changed:
            self._closed = True
            self._changed.wait_for(lambda: not self._reads)
            self._release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _is_open(self) -> bool:
        return not self._closed and os.getpid() == self._process

    def _read(self, original: Original, name: str, task: str) -> bytes:
        with self._reading(), original.open() as file:
            return to_json(self._runtime.scheduler.read(self._runtime.model(task), file, name, original.options))

    @contextmanager
    def _reading(self) -> Iterator[None]:
        if os.getpid() != self._process:
            raise OcrServeError("A Reader's threads do not survive a fork. Make a Reader in each process.")
        with self._changed:
            if self._closed:
                raise OcrServeError("This Reader is closed. Read inside its `with` block, or make another.")
            self._reads += 1
        try:
            yield
        finally:
            with self._changed:
                self._reads -= 1
                self._changed.notify_all()


def _variable(name: str) -> str | None:
    return os.environ.get(f"OCRSERVE_{name}", "").strip() or None


def _opener(source: Image) -> Callable[[], BinaryIO]:
    """A file on a disk is not held in memory, so that a program can keep the documents of many."""
    if isinstance(source, str | os.PathLike) and (path := Path(source).expanduser().absolute()).is_file():
        return partial(_unchanged, Job(path, path).stamped())
    return partial(io.BytesIO, encoded(source))


def _unchanged(job: Job) -> BinaryIO:
    if not (now := job.stamp_now()) or not job.stamp or now[:2] != job.stamp[:2]:
        raise InputError("it has changed or is gone since it was read. Read it again.")
    return job.open()
