"""Files and folders that appear whole or not at all."""

import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Yield a hidden path beside `target` to build a file or folder at; it becomes `target` on success."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        yield draft
        for path in [*draft.rglob("*"), draft]:
            flush(path)
        draft.replace(target)
    finally:
        if draft.is_dir():
            shutil.rmtree(draft)
        draft.unlink(missing_ok=True)


def write_atomically(target: Path, content: bytes) -> None:
    with staged(target) as draft:
        draft.write_bytes(content)


def is_draft(name: str) -> bool:
    return name.endswith(".part") and bool(re.fullmatch(r"\.[0-9a-f]{32}\.part", name))


def remove_drafts(folder: Path) -> None:
    """Delete the files that a killed process left half written. Nothing else may be writing to `folder`."""
    with suppress(OSError):
        for name in filter(is_draft, os.listdir(folder)):  # noqa: PTH208 (a Path for each would be slow)
            (folder / name).unlink()


def flush(path: Path) -> None:
    # Without this, a power cut can keep the rename and lose the content.
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
