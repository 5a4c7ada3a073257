"""Which NVIDIA card to use. It takes milliseconds without one, and creates no CUDA context."""

import ctypes
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import psutil
import pynvml

from ocrserve.errors import AdapterUnavailableError, DeviceError, DeviceMemoryInsufficientError

MIN_BYTES = 10**9
CUDA_LIBRARY = "libcuda.so.1"
CUDA_ERROR_NO_DEVICE = 100
DRIVER_REMEDY = "Check `nvidia-smi`. After a driver update, restart the host; in a container, start it with --gpus all."


@dataclass(frozen=True)
class Card:
    ordinal: int
    """CUDA's number for it, which need not be NVML's."""
    uuid: str
    name: str
    memory: int
    driver: str
    max_cuda: int
    """The newest CUDA that the driver runs: 13000 for 13.0."""
    capability: tuple[int, int]

    def used_and_free_bytes(self) -> tuple[int, int]:
        with _nvml():
            total, free = _total_and_free_bytes(pynvml.nvmlDeviceGetHandleByUUID(self.uuid))
        return total - free, free


def choose_card(ordinal: int | None = None) -> Card:
    """Return that card, or the one with the most memory."""
    with _nvml():
        if not pynvml.nvmlDeviceGetCount():
            raise AdapterUnavailableError("The NVIDIA driver finds no card. Check `nvidia-smi`.")
        cards = [_card(*numbered) for numbered in enumerate(_visible_uuids())]
    mask = os.environ.get("CUDA_VISIBLE_DEVICES")
    hint = "Check `nvidia-smi`." if mask is None else f"CUDA_VISIBLE_DEVICES is {mask!r:.100}. Change or unset it."
    if not cards:
        raise AdapterUnavailableError(f"CUDA sees no NVIDIA card. {hint}")
    if ordinal is not None and ordinal >= len(cards):
        seen = ", ".join(f"cuda:{card.ordinal} ({card.name})" for card in cards)
        raise AdapterUnavailableError(f"There is no card {ordinal}. CUDA sees {seen}.")
    card = max(cards, key=lambda card: card.memory) if ordinal is None else cards[ordinal]
    if card.memory < MIN_BYTES:
        raise CardTooSmallError(f"{card.name} has {card.memory / 1e9:.1f} GB of memory, and 1 GB is needed.")
    return card


class CardTooSmallError(AdapterUnavailableError):
    reason = DeviceMemoryInsufficientError.reason


@contextmanager
def _nvml() -> Iterator[None]:
    try:
        pynvml.nvmlInit()
        try:
            yield
        finally:
            pynvml.nvmlShutdown()
    except pynvml.NVMLError as error:
        if error.value in (pynvml.NVML_ERROR_LIBRARY_NOT_FOUND, pynvml.NVML_ERROR_DRIVER_NOT_LOADED):
            raise AdapterUnavailableError(
                f"There is no NVIDIA card with a driver ({error}). If the host has one, install NVIDIA's driver."
            ) from None
        raise DeviceError(f"The NVIDIA driver does not answer ({error}). {DRIVER_REMEDY}") from None


def _card(ordinal: int, identifier: uuid.UUID) -> Card:
    try:
        whole = handle = pynvml.nvmlDeviceGetHandleByUUID(name := f"GPU-{identifier}")
    except pynvml.NVMLError:
        handle = pynvml.nvmlDeviceGetHandleByUUID(name := f"MIG-{identifier}")
        whole = pynvml.nvmlDeviceGetDeviceHandleFromMigDeviceHandle(handle)
    driver = pynvml.nvmlSystemGetDriverVersion(), pynvml.nvmlSystemGetCudaDriverVersion()
    capability = pynvml.nvmlDeviceGetCudaComputeCapability(whole)
    return Card(ordinal, name, pynvml.nvmlDeviceGetName(handle), _total_and_free_bytes(handle)[0], *driver, capability)


def _total_and_free_bytes(handle: object) -> tuple[int, int]:
    try:
        memory = pynvml.nvmlDeviceGetMemoryInfo(handle)
    except pynvml.NVMLError as error:
        if error.value != pynvml.NVML_ERROR_NOT_SUPPORTED:
            raise
        # Such a chip shares the host's memory.
        return psutil.virtual_memory().total, psutil.virtual_memory().available
    return memory.total, memory.free


def _visible_uuids() -> Iterator[uuid.UUID]:
    """Only CUDA itself knows its order, and what CUDA_VISIBLE_DEVICES leaves."""
    try:
        cuda = ctypes.CDLL(CUDA_LIBRARY)
        # The first version gives a MIG slice its parent's UUID.
        get_uuid = cuda.cuDeviceGetUuid_v2
    except (OSError, AttributeError) as error:
        raise DeviceError(f"The NVIDIA driver has no usable CUDA library ({error}). {DRIVER_REMEDY}") from None
    if (status := cuda.cuInit(0)) == CUDA_ERROR_NO_DEVICE:
        return
    count, device, identifier = ctypes.c_int(), ctypes.c_int(), ctypes.create_string_buffer(16)
    _check(status or cuda.cuDeviceGetCount(ctypes.byref(count)))
    for ordinal in range(count.value):
        _check(cuda.cuDeviceGet(ctypes.byref(device), ordinal) or get_uuid(identifier, device))
        yield uuid.UUID(bytes=identifier.raw)


def _check(status: Any) -> None:
    if status:
        raise DeviceError(f"CUDA does not start (error {status}). {DRIVER_REMEDY}")
