"""KServe v2 tensors: checking them, and their raw and list forms."""

import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ocrserve.errors import InputError

DTYPES = {"BYTES": np.dtype(object), "FP32": np.dtype("<f4"), "INT32": np.dtype("<i4"), "UINT8": np.dtype("u1")}
ANY = -1
# Comes before each element of raw BYTES.
LENGTH = struct.Struct("<I")

Array = NDArray[Any]


@dataclass(frozen=True)
class TensorSpec:
    name: str
    datatype: str
    shape: tuple[int, ...]

    def filled(self, values: Any) -> "Output":
        return Output(self.name, self.datatype, np.array(values, DTYPES[self.datatype]).reshape(self.shape))


@dataclass(frozen=True)
class Input:
    """A tensor as a client sent it: raw bytes, or a flat or nested list."""

    name: str
    datatype: str
    shape: Sequence[int]
    data: memoryview | list[Any]


@dataclass(frozen=True, eq=False)
class Output:
    name: str
    datatype: str
    array: Array

    def raw(self) -> bytes:
        if self.datatype == "BYTES":
            return b"".join(part for element in self.array.flat for part in (LENGTH.pack(len(element)), element))
        return self.array.tobytes()

    def values(self) -> list[Any]:
        values: list[Any] = self.array.ravel().tolist()
        return [element.decode() for element in values] if self.datatype == "BYTES" else values


def to_array(tensor: Input, spec: TensorSpec) -> Array:
    if tensor.datatype != spec.datatype:
        raise InputError(f"its datatype is {tensor.datatype!r:.40}. Send {spec.datatype}.")
    shape = list(tensor.shape)
    if len(shape) != len(spec.shape) or any(
        n < 0 or want not in (ANY, n) for n, want in zip(shape, spec.shape, strict=True)
    ):
        raise InputError(f"its shape is {shape!r:.80}. Send {list(spec.shape)}, without a further batch dimension.")
    count = math.prod(shape)
    flat = _elements(tensor.data, count) if spec.datatype == "BYTES" else _bytes(tensor.data)
    if flat.size != count:
        held = "more" if flat.size > count else flat.size
        raise InputError(f"its shape {shape} needs {count} elements, but its data holds {held}. Make them agree.")
    return flat.reshape(shape)


def _bytes(data: memoryview | list[Any]) -> Array:
    if isinstance(data, memoryview):
        return np.frombuffer(data, np.uint8)
    try:
        values = np.array(data).ravel()
    except ValueError:
        raise InputError("its data is nested unevenly. Send a flat list.") from None
    if values.size and (values.dtype.kind != "i" or values.min() < 0 or values.max() > 255):
        raise InputError("its data holds other values than whole numbers from 0 to 255. Send pixels as they are.")
    return values.astype(np.uint8)


def _elements(data: memoryview | list[Any], expected: int) -> Array:
    if isinstance(data, list):
        if not all(isinstance(element, str | bytes) for element in data):
            raise InputError("its data is not a list of strings. Send each file as base64 text.")
        return np.array([e if isinstance(e, bytes) else e.encode(errors="replace") for e in data], object)
    elements: list[bytes] = []
    while len(data) and len(elements) <= expected:
        if len(data) < LENGTH.size or len(data) < (end := LENGTH.size + LENGTH.unpack_from(data)[0]):
            raise InputError(
                "its data is cut short. Send each element as a 4-byte little-endian length, then its bytes."
            )
        elements.append(bytes(data[LENGTH.size : end]))
        data = data[end:]
    return np.array(elements, object)
