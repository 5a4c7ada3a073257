import os
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from itertools import count
from pathlib import Path

import psycopg
import pytest

from tests.support.commands import eventually

# Debian's and Homebrew's, neither of which is on the PATH.
INSTALLED = ("usr/lib/postgresql/*/bin/initdb", "opt/homebrew/opt/postgresql*/bin/initdb")


@pytest.fixture(scope="session")
def new_database():
    """Starts PostgreSQL, on a socket in its own folder and no port. It gives a function that returns a new URL."""
    found = [path for pattern in INSTALLED for path in sorted(Path("/").glob(pattern))]
    if not (initdb := found[-1] if found else shutil.which("initdb")):
        assert not os.environ.get("CI"), "PostgreSQL is not installed."
        pytest.skip("needs PostgreSQL")
    with ExitStack() as stack:
        # Not one of pytest's folders, which another user cannot enter, and which are too long for a socket.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp")))
        settings = {"cwd": folder, "stdout": subprocess.DEVNULL}
        if os.geteuid() == 0:
            # It refuses to run as root.
            shutil.chown(folder, "nobody")
            settings["user"] = "nobody"
        subprocess.run(
            [initdb, "data", "--username=ocr", "--auth=trust", "--no-sync", "-EUTF8"], check=True, **settings
        )
        command = [Path(initdb).with_name("postgres"), "-D", "data", "-F", "-k", folder, "-h", ""]
        process = stack.enter_context(subprocess.Popen(command, **settings))
        stack.callback(process.send_signal, 2)
        numbers = count()

        def url_of(name):
            return f"postgresql://ocr@/{name}?host={folder}"

        def create():
            with psycopg.connect(url_of("postgres"), autocommit=True) as connection:
                connection.execute(f"CREATE DATABASE {(name := f'jobs{next(numbers)}')}")
            return url_of(name)

        eventually(lambda: psycopg.pq.PGconn.ping(url_of("postgres").encode()) == psycopg.pq.Ping.OK)
        yield create
