"""Packages compiled for this Mac. The system caches more by the compiled model's path, so that must be stable."""

import hashlib
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from ocrserve.engines.cache_folder import cache_folder
from ocrserve.engines.coreml.mac import Mac
from ocrserve.errors import DeviceError


def compiled(package_hash: str, mac: Mac, compile_to: Callable[[Path], None]) -> tuple[Path, bool]:
    """Return its path, and whether it was there already."""
    key = hashlib.sha256(repr([package_hash, mac.build, mac.model, mac.processor]).encode()).hexdigest()[:32]
    target = cache_folder() / "coreml-compiled" / f"{key}.mlmodelc"
    if target.exists():
        return target, True
    draft = target.with_name(f".{target.name}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        # Each FileLock opens the file anew, so it shuts out this process's other threads too.
        with FileLock(target.with_suffix(".lock")):
            if target.exists():
                return target, True
            # A process that was killed may have left one.
            shutil.rmtree(draft, ignore_errors=True)
            try:
                compile_to(draft)
                draft.rename(target)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    except OSError as error:
        raise DeviceError(
            f"compiled models cannot be kept in {target.parent} ({error.strerror}). "
            "Set OCRSERVE_CACHE to a folder that can be written."
        ) from None
    return target, False
