"""NVIDIA's two driver libraries, and onnxruntime's CPU provider in place of CUDA's."""

import ctypes
import os
import uuid
from types import SimpleNamespace

import numpy as np
import onnxruntime
import psutil
import pynvml

from ocrserve.engines.cuda import cards, starting
from ocrserve.engines.cuda.sessions import Provider

GIB = 1 << 30


class PlainLink:
    array = staticmethod(np.empty)

    def upload(self, array, address):
        ctypes.memmove(address, array.ctypes.data, array.nbytes)

    def download(self, arrays, addresses):
        for array, address in zip(arrays, addresses, strict=True):
            ctypes.memmove(array.ctypes.data, address, array.nbytes)

    def close(self):
        pass


def on_the_cpu(budget=1400 << 20):
    """That budget gives batches of four lines in the narrowest bucket."""
    return Provider("CPUExecutionProvider", {}, "cpu", 0, lambda: psutil.Process().memory_info().rss, budget, PlainLink)


def card(name, gib, kind="GPU"):
    return SimpleNamespace(
        name=name,
        total=int(gib * GIB),
        free=int(gib * GIB),
        used=0,
        kind=kind,
        uuid=uuid.uuid5(uuid.NAMESPACE_OID, name),
    )


class Cuda:
    """It counts the cards backwards, so that its order is not NVML's."""

    def __init__(self, present):
        self._present = present[::-1]

    @property
    def _visible(self):
        mask = os.environ.get("CUDA_VISIBLE_DEVICES")
        return self._present if mask is None else [self._present[int(place)] for place in mask.split(",") if place]

    def cuInit(self, _):
        return 0 if self._visible else 100

    def cuDeviceGetCount(self, count):
        count._obj.value = len(self._visible)
        return 0

    def cuDeviceGet(self, device, ordinal):
        device._obj.value = ordinal
        return 0

    def cuDeviceGetUuid_v2(self, identifier, device):
        identifier.raw = self._visible[device.value].uuid.bytes
        return 0


def plug_in(monkeypatch, *present, driver="580.65", max_cuda=13000, capability=(9, 0)):
    def by_uuid(name):
        if not (found := [card for card in present if name == f"{card.kind}-{card.uuid}"]):
            raise pynvml.NVMLError(pynvml.NVML_ERROR_NOT_FOUND)
        return found[0]

    for name, stand_in in {
        "nvmlInit": lambda: None,
        "nvmlShutdown": lambda: None,
        "nvmlDeviceGetCount": lambda: len(present),
        "nvmlDeviceGetHandleByUUID": by_uuid,
        "nvmlDeviceGetName": lambda card: card.name,
        "nvmlDeviceGetMemoryInfo": lambda card: card,
        "nvmlDeviceGetDeviceHandleFromMigDeviceHandle": lambda card: card,
        "nvmlDeviceGetCudaComputeCapability": lambda _: capability,
        "nvmlSystemGetDriverVersion": lambda: driver,
        "nvmlSystemGetCudaDriverVersion": lambda: max_cuda,
    }.items():
        monkeypatch.setattr(pynvml, name, stand_in)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(cards, "ctypes", SimpleNamespace(**vars(ctypes) | {"CDLL": lambda _: Cuda(present)}))


def install_runtime(monkeypatch, *, works=True):
    """Without `works`, the session is really asked for CUDA, which this package lacks."""
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [starting.PROVIDER, "CPUExecutionProvider"])
    monkeypatch.setattr(onnxruntime, "cuda_version", "13.0")
    if works:
        monkeypatch.setattr(starting, "_provider", lambda _: on_the_cpu())
