"""Compiled models on disk. Anything here can be deleted; it is then made again."""

import logging
import mmap
import time
import zlib
from contextlib import suppress
from pathlib import Path

from ocrserve.atomic import staged
from ocrserve.engines.cache_folder import cache_folder

logger = logging.getLogger(__name__)

FORMAT = 1
CHECKSUM_BYTES = 4
MAX_IDLE_SECONDS = 30 * 24 * 3600


class CompiledCache:
    """OpenVINO's own cache writes in place and checks nothing, so a killed process can poison it."""

    def __init__(self) -> None:
        self._folder = cache_folder() / f"compiled-{FORMAT}"
        self._writable = True

    def get(self, key: str) -> memoryview | None:
        """Return the entry, mapped into memory, unless it is missing or damaged."""
        path = self._folder / key
        try:
            with path.open("rb") as file:
                content = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
        except (OSError, ValueError):
            return None
        if _checksum(content[:-CHECKSUM_BYTES]) != content[-CHECKSUM_BYTES:]:
            logger.warning("%s is damaged, and is compiled again.", path)
            return None
        with suppress(OSError):
            path.touch()
        return content[:-CHECKSUM_BYTES]

    def put(self, key: str, content: memoryview) -> None:
        if not self._writable:
            return
        try:
            with staged(self._folder / key) as draft, draft.open("wb") as file:
                file.writelines([content, _checksum(content)])
        except OSError as error:
            self._writable = False
            logger.warning(
                "Compiled models cannot be kept in %s (%s), so every start is slow. "
                "Set OCRSERVE_CACHE to a folder that can be written.",
                self._folder,
                error.strerror,
            )
        else:
            _remove_idle(self._folder)


def page_out(entry: memoryview) -> None:
    """Free the memory of an entry from `get`. It stays readable."""
    if isinstance(entry.obj, mmap.mmap):
        entry.obj.madvise(mmap.MADV_DONTNEED)


def _checksum(content: memoryview) -> bytes:
    return zlib.crc32(content).to_bytes(CHECKSUM_BYTES)


def _remove_idle(folder: Path) -> None:
    for path in folder.iterdir():
        # Another process may be doing the same.
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > MAX_IDLE_SECONDS:
                path.unlink()
