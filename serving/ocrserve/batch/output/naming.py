"""What an input's outputs are called."""

import hashlib
import os
import re
import sys
from collections.abc import Sequence

from ocrserve.document.tree import Page
from ocrserve.outputs.formats import OVERLAY

MAX_NAME = 255
STALE = ".stale"
OVERLAY_SUFFIX = re.compile(rf"{OVERLAY}(-[0-9]+)?\.png\Z", re.IGNORECASE)


def suffixes_of(format_: str, pages: Sequence[Page]) -> list[str]:
    """Return the suffix of each file that a format is written to. An overlay has one for each page, in order."""
    if format_ != OVERLAY:
        return [format_]
    numbers = [page.number for page in pages]
    return [f"{OVERLAY}.png"] if numbers == [1] else [f"{OVERLAY}-{number:04}.png" for number in numbers]


def format_of(suffix: str) -> str:
    return OVERLAY if OVERLAY_SUFFIX.match(suffix) else suffix


def output_name(relative: str, suffix: str) -> str:
    """Return the path below the output folder. A name that has no room for the suffix is cut, and ends in a hash."""
    folder, slash, name = relative.rpartition("/")
    ending = f".{suffix}"
    if _length(name + ending) > MAX_NAME:
        ending = f"~{hashlib.sha256(os.fsencode(name)).hexdigest()[:12]}{ending}"
        while _length(name + ending) > MAX_NAME:
            name = name[:-1]
    return folder + slash + name + ending


def _length(name: str) -> int:
    # macOS counts UTF-16 units, and Linux bytes.
    return len(name.encode("utf-16-le", "replace")) // 2 if sys.platform == "darwin" else len(os.fsencode(name))
