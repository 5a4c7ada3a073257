"""Paths, bytes, open files and arrays, as the encoded files that the server takes."""

import os
import struct
import zlib
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray

Image = str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes] | NDArray[np.uint8]

PNG_COLOUR_TYPES = {1: 0, 3: 2, 4: 6}
"""By the number of channels."""


def encoded(image: Image) -> bytes:
    if isinstance(image, str | os.PathLike):
        return Path(image).expanduser().read_bytes()
    if isinstance(image, bytes | bytearray | memoryview):
        return bytes(image)
    if hasattr(image, "read"):
        if not isinstance(image.read(0), bytes):
            raise TypeError('The file is open as text. Open it with "rb".')
        # A file that was just written, or looked into, stands somewhere past its start.
        if getattr(image, "seekable", bool)():
            image.seek(0)  # type: ignore[union-attr]
        return image.read()
    return _png(np.asarray(image))


def name_of(image: Image) -> str | None:
    name = image if isinstance(image, os.PathLike) else getattr(image, "name", image)
    return os.fspath(name) if isinstance(name, str | os.PathLike) else None


def _png(array: NDArray[np.uint8]) -> bytes:
    """Written here, so that the client needs no image library."""
    pixels = array[..., None] if array.ndim == 2 else array
    if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] not in PNG_COLOUR_TYPES or not pixels.size:
        raise ValueError(
            f"The image is {array.dtype} {list(array.shape)}. Give a path, bytes, or uint8 RGB [height, width, 3]."
        )
    height, width, channels = pixels.shape
    # Each row starts with its filter, and 0 is none.
    rows = np.pad(pixels.reshape(height, -1), [(0, 0), (1, 0)])
    header = struct.pack(">IIBBBBB", width, height, 8, PNG_COLOUR_TYPES[channels], 0, 0, 0)
    chunks = b"IHDR" + header, b"IDAT" + zlib.compress(rows.tobytes(), level=1), b"IEND"
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)
