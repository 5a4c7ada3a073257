"""The two kinds of store, and all that differs between them."""

import hashlib
import re
import sqlite3
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ocrserve.errors import ConfigError, StoreError
from ocrserve.extras import install_command
from ocrserve.user_folders import user_folder

# SQLite has one writer at a time, and the largest upload takes a few seconds.
BUSY_SECONDS = 60
# libpq would wait for minutes on a host that has vanished. The URL overrules these.
CONNECTION_DEFAULTS: dict[str, Any] = {"connect_timeout": 5, "tcp_user_timeout": 30_000, "keepalives_idle": 30}


@dataclass(frozen=True)
class SqliteFile:
    path: Path

    dialect = "sqlite"
    begin = "BEGIN IMMEDIATE"
    take_turns = ""
    """Writers always do."""

    def __str__(self) -> str:
        return str(self.path)

    def is_unused(self) -> bool:
        """It is made here, for its owner alone. SQLite gives its journal the same mode."""
        self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
        if not self.path.exists():
            self.path.touch(0o600)
        if (status := self.path.stat()).st_mode & 0o077 and self.path.is_file():
            self.path.chmod(status.st_mode & 0o700)
        return not status.st_size

    def connect(self) -> Any:
        self.is_unused()
        connection = sqlite3.connect(self.path, BUSY_SECONDS, isolation_level=None, check_same_thread=False)
        # Erased documents are overwritten, and their room is given back. A write-ahead log would keep copies.
        connection.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA auto_vacuum = FULL")
        return connection


@dataclass(frozen=True, repr=False)
class Postgres:
    parameters: dict[str, Any]

    dialect = "postgresql+psycopg"
    # A server that vanishes in mid-transaction would keep its locks.
    begin = "SET LOCAL idle_in_transaction_session_timeout = '30s'"
    take_turns = f"SELECT pg_advisory_xact_lock({int.from_bytes(b'ocrserve')})"

    def __str__(self) -> str:
        return f"postgresql://{self.parameters.get('host', '')}/{self.parameters.get('dbname', '')}"

    def is_unused(self) -> bool:
        return False

    def connect(self) -> Any:
        import psycopg

        parameters: dict[str, Any] = CONNECTION_DEFAULTS | self.parameters | {"client_encoding": "utf8"}
        return psycopg.connect(**parameters)


Place = SqliteFile | Postgres


def unusable(place: Place, cause: object) -> StoreError:
    return StoreError(f"The job store {place} cannot be used ({cause}). Mend it, or give another --jobs.")


def place_of(url: str | None, repository: Path) -> Place:
    """No message quotes the URL, which may hold a password."""
    # A URL that comes from a file ends in a line feed.
    if not (url := (url or "").strip()):
        name = hashlib.sha256(bytes(repository.resolve())).hexdigest()[:16]
        return SqliteFile(user_folder("data") / "jobs" / f"{name}.sqlite")
    if (path := url.removeprefix("sqlite:///")) not in (url, "", ":memory:"):
        return SqliteFile(Path(path).expanduser().absolute())
    if found := re.match(r"postgres(?:ql)?(?:\+psycopg)?(://.*)", url):
        return _postgres(f"postgresql{found[1]}")
    raise ConfigError("--jobs is not a store's URL. Write sqlite:///FILE or postgresql://USER@HOST/DATABASE.")


def _postgres(url: str) -> Postgres:
    try:
        from psycopg import ProgrammingError, conninfo
    except ImportError:
        raise ConfigError(f"PostgreSQL needs its driver. Install it with: {install_command('postgres')}") from None
    try:
        parameters = conninfo.conninfo_to_dict(url)
    except ProgrammingError:
        parameters = None
    # With a bare @ or / in the password, libpq takes a part of it for another field, which its messages quote.
    if parameters is None or any("@" in str(parameters.get(key, "")) for key in ("host", "port", "dbname")):
        raise ConfigError(
            "--jobs is not a valid PostgreSQL URL. Check its parameters, and write a password's signs like %40 for @."
        )
    return Postgres(parameters)
