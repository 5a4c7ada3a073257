"""Arrays that pass from process to process without being copied. Their memory is in no file system."""

import mmap
import os
import sys
import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ocrserve.errors import OcrServeError


class SharedMemory(mmap.mmap):
    """It is read-only, so whoever gets its descriptor sees the same. It lasts while any process has it."""

    descriptor: int


def shared(array: NDArray[Any]) -> NDArray[Any]:
    """Return a read-only copy, of which a channel sends only a descriptor. Only Linux has such memory."""
    if sys.platform != "linux":
        return array
    try:
        with os.fdopen(os.memfd_create("ocrserve-array"), "wb") as file:
            file.write(np.ascontiguousarray(array).data)
            file.flush()
            return np.frombuffer(mapped(os.dup(file.fileno())), array.dtype).reshape(array.shape)
    except OSError as error:
        raise refused(error) from None


def mapped(descriptor: int) -> SharedMemory:
    """It takes the descriptor over."""
    try:
        memory = SharedMemory(descriptor, 0, access=mmap.ACCESS_READ)
    except OSError as error:
        os.close(descriptor)
        raise refused(error) from None
    memory.descriptor = descriptor
    weakref.finalize(memory, os.close, descriptor)
    return memory


def descriptor_of(view: memoryview) -> int | None:
    """Return that of the shared memory that it is all of."""
    owner: object = view
    while isinstance(owner, memoryview | np.ndarray):
        owner = owner.obj if isinstance(owner, memoryview) else owner.base
    return owner.descriptor if isinstance(owner, SharedMemory) and len(owner) == view.nbytes else None


def refused(cause: object) -> OcrServeError:
    return OcrServeError(f"the system gave no shared memory ({cause}). Check the memory, and `ulimit -n` and `-f`.")
