"""A batch's temporary folder, which the next batch clears if this one is killed."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

PREFIX = "ocrserve-batch-"


@contextmanager
def scratch_folder() -> Iterator[Callable[[], Path]]:
    """Yield a function that gives the folder. Most batches never ask, and so leave nothing behind."""
    with suppress(OSError):
        for left in Path(tempfile.gettempdir()).glob(f"{PREFIX}*"):
            with suppress(OSError), _locked(left, fcntl.LOCK_NB):
                shutil.rmtree(left)

    with ExitStack() as stack:

        @cache
        def folder() -> Path:
            while True:
                path = Path(tempfile.mkdtemp(prefix=PREFIX))
                # Another batch may clear it before it is locked.
                with suppress(FileNotFoundError):
                    stack.enter_context(_locked(path))
                    path.stat()
                    stack.callback(shutil.rmtree, path, ignore_errors=True)
                    return path

        yield folder


@contextmanager
def _locked(folder: Path, flags: int = 0) -> Iterator[None]:
    # The kernel frees this lock however the process ends.
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | flags)
        yield
    finally:
        os.close(descriptor)
