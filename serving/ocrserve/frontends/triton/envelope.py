"""What a forwarder and the host send each other: JSON, then raw parts.

A gRPC stream can reach the host directly, so this must never become pickle. Forwarders get a copy of this file.
"""

import json
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

HEAD_LENGTH = struct.Struct("<I")


def pack(head: dict[str, Any], parts: Sequence[bytes] = ()) -> NDArray[np.uint8]:
    text = json.dumps(head | {"sizes": [len(part) for part in parts]}).encode()
    return np.frombuffer(b"".join([HEAD_LENGTH.pack(len(text)), text, *parts]), np.uint8)


def unpack(packed: NDArray[np.uint8]) -> tuple[dict[str, Any], list[bytes]]:
    start = HEAD_LENGTH.size + HEAD_LENGTH.unpack_from(packed.data)[0]
    head = json.loads(packed[HEAD_LENGTH.size : start].tobytes())
    if min(head["sizes"], default=0) < 0 or start + sum(head["sizes"]) != len(packed):
        raise ValueError("its parts do not add up")
    parts = []
    for size in head["sizes"]:
        parts.append(packed[start : start + size].tobytes())
        start += size
    return head, parts


def parts_of(array: NDArray[Any]) -> list[bytes]:
    """A BYTES tensor has a part for each element, and any other has one."""
    return list(array.flat) if array.dtype == object else [array.tobytes()]
