"""One file of a batch, and what can become of it."""

import errno
import hashlib
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO, NamedTuple, TypeVar

from ocrserve.batch.recipes import Recipe
from ocrserve.document.tree import Document
from ocrserve.errors import ConfigError, InputError, ModelError, OcrServeError

Result = TypeVar("Result")

CHANGED = "it changed while it was read. Run again once it is complete."
DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EFBIG)
# Any other is the fault of the disk or the host.
FILE_FAULTS = (None, errno.ENOENT, errno.EACCES, errno.EPERM, errno.EISDIR, errno.ENOTDIR, errno.ELOOP, errno.EINVAL)


class Stamp(NamedTuple):
    size: int
    modified: int
    changed: int
    """The change time also moves when a copy keeps the old size and modification time."""


@dataclass(frozen=True, slots=True)
class Job:
    path: Path
    relative: Path
    """Its place below the folder that was named; just its name if the file itself was named."""
    content: Path | None = None
    """Where to read it, if not at `path`."""
    stamp: Stamp | None = None
    """From just before it was read."""

    @property
    def source(self) -> str:
        return str(self.path)

    @property
    def location(self) -> Path:
        return self.content or self.path

    def open(self) -> BinaryIO:
        return self.location.open("rb")

    def stamp_now(self) -> Stamp | None:
        try:
            status = self.location.stat()
        except OSError:
            return None
        return Stamp(status.st_size, status.st_mtime_ns, status.st_ctime_ns)

    def stamped(self) -> "Job":
        return self if self.stamp else replace(self, stamp=self.stamp_now())

    def sha256(self) -> str:
        with self.location.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def spooled(self, folder: Callable[[], Path]) -> "Job":
        """A pipe, such as /dev/stdin, can be read only once, so it is copied into `folder`."""
        if stat.S_ISREG(self.path.stat().st_mode):
            return self
        with self.open() as pipe, tempfile.NamedTemporaryFile(dir=folder(), delete=False) as copy:
            shutil.copyfileobj(pipe, copy)
        return replace(self, content=Path(copy.name), stamp=None)


@dataclass(frozen=True)
class Reading:
    document: Document
    recipe: Recipe


Outcome = Reading | OcrServeError


class StoppedError(OcrServeError):
    """A failure that every other file would meet too."""


class OutageError(StoppedError):
    """A server that is away for now."""


class PassingError(OcrServeError):
    """A failure that is not the file's fault, so that another try may succeed."""


def is_passing(error: OcrServeError) -> bool:
    return isinstance(error, PassingError | ModelError)


@contextmanager
def failures_of(job: Job) -> Iterator[None]:
    """Turn whatever goes wrong into a failure that names the file."""
    try:
        yield
    except (OcrServeError, CancelledError):
        raise
    except OSError as error:
        if error.errno in DISK_FAULTS:
            raise StoppedError(f"{job.source}: {error.strerror}. Check the temporary folder and its disk.") from None
        kind = InputError if error.errno in FILE_FAULTS else PassingError
        raise kind(f"{job.source}: {error.strerror or error}. Check the path and its permissions.") from None
    except Exception as error:
        # A fault in a library, or in this program, must not cost the other files.
        raise OcrServeError(f"{job.source}: reading it failed unexpectedly ({error!r}). Please report this.") from None


def attempt(work: Callable[[Job], Result], job: Job) -> Result | OcrServeError:
    """Return the result, or why this file has none. What concerns the whole run is raised."""
    try:
        with failures_of(job):
            return work(job)
    except (ConfigError, StoppedError):
        raise
    except OcrServeError as error:
        return error.detached()
