"""Calls to NVIDIA's driver. Unlike onnxruntime's own copies, they let other threads run Python meanwhile."""

import ctypes
from collections.abc import Sequence
from ctypes import byref, c_int, c_size_t, c_void_p
from typing import Any, Protocol

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ocrserve.engines.cuda.cards import CUDA_LIBRARY

# From cuda.h.
OUT_OF_MEMORY, STREAM_NON_BLOCKING, CONTEXT_BLOCKING_SYNC = 2, 1, 4


class Link(Protocol):
    """One thread's way to a device's memory. A copy is complete when its call returns."""

    def array(self, shape: Sequence[int], dtype: DTypeLike) -> NDArray[Any]:
        """Return host memory to copy from or to, which lasts until `close`."""

    def upload(self, array: NDArray[Any], address: int) -> None: ...

    def download(self, arrays: Sequence[NDArray[Any]], addresses: Sequence[int]) -> None: ...

    def close(self) -> None: ...


class Context:
    """The card's primary context, which onnxruntime uses too."""

    def __init__(self, ordinal: int) -> None:
        self._cuda, device, self._context = ctypes.CDLL(CUDA_LIBRARY), c_int(), c_void_p()
        self.call("cuDeviceGet", byref(device), ordinal)
        # By default a thread that waits for the card spins, on a core that the pages need.
        self.call("cuDevicePrimaryCtxSetFlags_v2", device, CONTEXT_BLOCKING_SYNC)
        self.call("cuDevicePrimaryCtxRetain", byref(self._context), device)

    def call(self, name: str, *arguments: object) -> None:
        if status := getattr(self._cuda, name)(*arguments):
            raise RuntimeError(f"{name}: {'out of memory' if status == OUT_OF_MEMORY else f'CUDA error {status}'}")

    def link(self) -> "PinnedLink":
        """It makes this the calling thread's card. A new thread has card 0."""
        self.call("cuCtxSetCurrent", self._context)
        return PinnedLink(self)


class PinnedLink:
    """The card reads and writes pinned memory by itself, on a stream that waits for no other."""

    def __init__(self, context: Context) -> None:
        self._call, self._stream = context.call, c_void_p()
        self._blocks: list[c_void_p] = []
        self._call("cuStreamCreate", byref(self._stream), STREAM_NON_BLOCKING)

    def array(self, shape: Sequence[int], dtype: DTypeLike) -> NDArray[Any]:
        block, size = c_void_p(), int(np.prod(shape)) * np.dtype(dtype).itemsize
        self._call("cuMemAllocHost_v2", byref(block), c_size_t(size))
        self._blocks.append(block)
        return np.ndarray(shape, dtype, memoryview((ctypes.c_byte * size).from_address(block.value or 0)))

    def upload(self, array: NDArray[Any], address: int) -> None:
        self._copy("cuMemcpyHtoDAsync_v2", address, array.ctypes.data, array.nbytes)
        self._call("cuStreamSynchronize", self._stream)

    def download(self, arrays: Sequence[NDArray[Any]], addresses: Sequence[int]) -> None:
        for array, address in zip(arrays, addresses, strict=True):
            self._copy("cuMemcpyDtoHAsync_v2", array.ctypes.data, address, array.nbytes)
        self._call("cuStreamSynchronize", self._stream)

    def close(self) -> None:
        while self._blocks:
            self._call("cuMemFreeHost", self._blocks.pop())
        self._call("cuStreamDestroy_v2", self._stream)

    def _copy(self, name: str, target: int, source: int, size: int) -> None:
        self._call(name, c_void_p(target), c_void_p(source), c_size_t(size), self._stream)
