"""Telling that files have changed without reading them."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

# Model, version, file.
DEPTH = 3

Stamps = dict[Path, tuple[int, ...] | None]


def stamps_of(paths: Iterable[Path]) -> Stamps:
    return {path: _stamp(path) for path in paths}


def files_below(folder: Path, depth: int = DEPTH) -> Iterator[Path]:
    """Yield files and folders, through links. Hidden ones are drafts, or belong to an editor."""
    try:
        entries = [(entry.name, entry.is_dir()) for entry in os.scandir(folder) if not entry.name.startswith(".")]
    except OSError:
        return
    for name, is_folder in entries:
        yield folder / name
        if is_folder and depth > 1:
            yield from files_below(folder / name, depth - 1)


def _stamp(path: Path) -> tuple[int, ...] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    # The change time catches a new mode, and a copy that keeps the old size and modification time.
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
