"""A PDF's password is stored only under the operator's key. Without one, it lives in this server's memory."""

import base64
import hashlib
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from ocrserve.errors import ConfigError
from ocrserve.jobs.job import Job

if TYPE_CHECKING:
    from cryptography.fernet import Fernet

# The key is hashed but not stretched, so it must be too long to guess.
MIN_KEY_LENGTH = 32


class Passwords:
    def __init__(self, key: str | None) -> None:
        self._remembered: dict[str, str] = {}
        self._storing = threading.Lock()
        # A key that comes from a file ends in a line feed.
        self._cipher = _cipher(key) if (key := (key or "").strip()) else None

    @contextmanager
    def sealed(self, id: str, password: str | None) -> Iterator[bytes | None]:
        """Yield a job's `password`, for the block to store."""
        if password is None:
            yield None
        elif self._cipher:
            yield self._cipher.encrypt(password.encode(errors="surrogatepass"))
        else:
            with self._storing:
                self._remembered[id] = password
                yield b""

    def of(self, job: Job) -> str | None:
        if self._cipher and job.password:
            from cryptography.fernet import InvalidToken

            with suppress(InvalidToken):
                return self._cipher.decrypt(job.password).decode(errors="surrogatepass")
        return self._remembered.get(job.id)

    def forget_all_but(self, stored: Callable[[], set[str]]) -> None:
        """Any server may have erased a job. It does not wait for one that is being stored."""
        if self._remembered and self._storing.acquire(blocking=False):
            try:
                for id in self._remembered.keys() - stored():
                    del self._remembered[id]
            finally:
                self._storing.release()


def _cipher(key: str) -> "Fernet":
    from cryptography.fernet import Fernet

    if len(key) < MIN_KEY_LENGTH:
        raise ConfigError(
            f"OCRSERVE_JOBS_KEY has fewer than {MIN_KEY_LENGTH} characters. Make one with: openssl rand -hex 32"
        )
    return Fernet(base64.urlsafe_b64encode(hashlib.sha256(key.encode(errors="surrogateescape")).digest()))
