"""The file of named keys. It holds only their hashes, so reading it lets nobody in."""

import fcntl
import hashlib
import logging
import os
import re
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import Field, field_validator

from ocrserve.atomic import staged
from ocrserve.errors import ConfigError
from ocrserve.logs import fields
from ocrserve.schema.yaml_files import FORMAT, Section, VersionedFile, read_yaml, validate

logger = logging.getLogger(__name__)

Role = Literal["read", "metrics", "admin"]

# Also the name that logs give to the key in that variable.
MASTER = "OCRSERVE_API_KEY"
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._@-]{0,63}")
# So that a scanner for leaked secrets can tell one.
PREFIX = "ocrserve_"


class Key(Section):
    name: str
    role: Role
    created: date | None = None
    sha256: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]

    @field_validator("name")
    @classmethod
    def _plain(cls, name: str) -> str:
        if name == MASTER or not NAME.fullmatch(name):
            raise ValueError(f"{name!r:.80} cannot name a key. Use up to 64 letters, digits and . _ @ -")
        return name


class _File(VersionedFile):
    keys: list[Key] | None = None


def digest(secret: str) -> str:
    """A key has 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def new_key(name: str, role: str) -> tuple[str, Key]:
    secret = PREFIX + secrets.token_hex(32)
    entry = {"name": name, "role": role, "created": datetime.now(UTC).date(), "sha256": digest(secret)}
    return secret, validate(entry, Key)


def read_keys(path: Path) -> list[Key]:
    with suppress(PermissionError):
        if not path.exists():
            raise ConfigError(f"{path} does not exist. Make it with: ocrserve keys add NAME --role read --keys FILE")
    return read_yaml(path, _File).keys or []


@contextmanager
def editing(path: Path) -> Iterator[list[Key]]:
    """Yield the keys, oldest first, and store the list as the block leaves it. Editors take turns."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        keys = read_keys(path) if path.exists() else []
        yield keys
        # A line for each key, so that deleting that line revokes it.
        content: dict[str, Any] = {"format": FORMAT, "keys": [key.model_dump() for key in keys]}
        with staged(path) as draft:
            draft.touch(0o600)
            draft.write_text(yaml.safe_dump(content, sort_keys=False, default_flow_style=None, width=1000), "utf-8")
            if path.exists():
                _inherit_permissions(draft, path.stat())
    finally:
        os.close(folder)


def _inherit_permissions(draft: Path, before: os.stat_result) -> None:
    """The server's user must still be able to read a file that root has changed."""
    draft.chmod(before.st_mode)
    with suppress(PermissionError):
        os.chown(draft, before.st_uid, before.st_gid)


class KeyFile:
    """The keys as the file has them now. A look at its size and times costs a request microseconds."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        self._stamp = self._look()
        self._keys = {key.sha256: key for key in read_keys(path)}
        if not self._keys:
            logger.warning("%s holds no key. Add one with: ocrserve keys add NAME --role read --keys FILE", path)
        self.broken = False
        """Whether the file is unusable, so that the keys are those from before."""

    def current(self) -> dict[str, Key]:
        """By their digests."""
        with self._lock:
            if (stamp := self._look()) != self._stamp:
                self._stamp = stamp
                self._reload()
            return self._keys

    def _look(self) -> tuple[int | None, ...]:
        try:
            found = self._path.stat()
        except FileNotFoundError:
            return ()
        except OSError as error:
            return (error.errno,)
        return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns

    def _reload(self) -> None:
        try:
            # To delete the file is to revoke them all.
            keys = {key.sha256: key for key in (read_keys(self._path) if self._stamp else ())}
        except (ConfigError, OSError) as error:
            self.broken = True
            logger.error("The keys stay as they were, also any that you meant to revoke. %s", error)
            return
        for verb, these, others in (("added", keys, self._keys), ("revoked", self._keys, keys)):
            for key in (key for key in these.values() if key != others.get(key.sha256)):
                logger.info("A key is %s.", verb, extra=fields(event="keys", name=key.name, role=key.role))
        self._keys, self.broken = keys, False
