"""What an input's outputs are called."""

import hashlib
import os
import re
import sys
from pathlib import Path

MAX_NAME = 255
STALE = ".stale"
DOCUMENT_SUFFIX = re.compile(r"\.(png|jpe?g|jfif|pdf|tiff?|webp|bmp|gif|jp2|p[bgpn]m|hei[cf]|avif)", re.IGNORECASE)


def short_name(relative: Path) -> Path:
    """The 03 of statement.2024.03 is no extension."""
    return relative.with_suffix("") if DOCUMENT_SUFFIX.fullmatch(relative.suffix) else relative


def output_name(relative: str, suffix: str, joint: str = ".") -> str:
    """Return the path below the output folder. A name that has no room for the suffix is cut, and ends in a hash."""
    folder, slash, name = relative.rpartition("/")
    ending = joint + suffix
    if _length(name + ending) > MAX_NAME:
        ending = f"~{hashlib.sha256(os.fsencode(name)).hexdigest()[:12]}{ending}"
        while _length(name + ending) > MAX_NAME:
            name = name[:-1]
    return folder + slash + name + ending


def _length(name: str) -> int:
    # macOS counts UTF-16 units, and Linux bytes.
    return len(name.encode("utf-16-le", "replace")) // 2 if sys.platform == "darwin" else len(os.fsencode(name))
