"""PyTriton's Triton, started so that no request can load code.

The class `pytriton.Triton` fixes the control mode to explicit, in which a load request may carry Python files. That
call and the index can only be restricted together. In poll mode Triton refuses every load, and the index can stay open.
"""

import json
import logging
import os
import secrets
import subprocess
import sys
import sysconfig
import threading
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import IO

import psutil
from pytriton.triton import TRITONSERVER_DIST_DIR
from pytriton.utils.distribution import get_libs_path, get_stub_path

from ocrserve.frontends.access import TRITON_HEADER
from ocrserve.frontends.triton import guardian

logger = logging.getLogger(__name__)

STORE = "models"
NEVER_PUBLIC = "shared-memory,trace,logging"
BEHIND_KEY = "metadata,inference,model-config,model-repository,statistics"
# By then the queue is empty. An idle connection holds Triton for all of this time.
EXIT_SECONDS = 3
LAST_LINES = 8
# For each forwarder. Its shared memory grows to its largest request, and two of its threads send replies.
BACKEND = {"shm-default-byte-size": 4 << 20, "shm-growth-byte-size": 1 << 20, "thread-pool-size": 2}
# Triton's complaints about GPU memory, which it does not use here, a client that closes its stream, and SIGTERM.
HARMLESS = "cuda", "pinned system memory", "handlecancellation called", "signal (15) received"


class Triton:
    """It runs in `folder`, which is removed when it ends, and serves what is in `STORE` there."""

    def __init__(self, folder: Path, host: str, ports: dict[str, int], key: str | None) -> None:
        self.last_lines: deque[str] = deque(maxlen=LAST_LINES)
        self._folder, self._key, command = folder, key, _command(folder, host, ports, key)
        # A session of its own: Ctrl-C signals the whole group, and Triton would leave before its requests are answered.
        self._guardian = subprocess.Popen(
            [sys.executable, "-I", "-S", guardian.__file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=1,
            errors="replace",
            cwd=folder,
            env=_environment(),
            start_new_session=True,
        )
        self._logging = threading.Thread(target=self._log, args=[self._guardian.stderr], name="triton", daemon=True)
        self._logging.start()
        assert self._guardian.stdout
        print(json.dumps(command), file=self._guardian.stdin)
        with self._guardian.stdout:
            self._pid = int(self._guardian.stdout.readline() or 0)

    @property
    def alive(self) -> bool:
        return self._guardian.poll() is None

    def programs(self) -> set[str]:
        """Return the arguments of its Python processes."""
        found = set()
        with suppress(psutil.NoSuchProcess):
            for process in psutil.Process(self._pid).children():
                with suppress(psutil.NoSuchProcess):
                    found |= set(process.cmdline())
        return found

    def stop(self) -> None:
        """Replies that are on their way still reach their clients."""
        if self.alive and self._pid:
            with suppress(psutil.NoSuchProcess, subprocess.TimeoutExpired):
                psutil.Process(self._pid).terminate()
                self._guardian.wait(2 * EXIT_SECONDS)
        self.kill()

    def kill(self) -> None:
        assert self._guardian.stdin
        self._guardian.stdin.close()
        if self._guardian.wait() and self._pid:
            guardian.kill(self._pid)
        self._pid = 0
        self._logging.join()
        guardian.remove(self._folder)

    def _log(self, lines: IO[str]) -> None:
        with lines:
            for line in map(str.rstrip, lines):
                text = line.replace(self._key, "KEY") if self._key else line
                if text and not any(phrase in text.lower() for phrase in HARMLESS):
                    self.last_lines.append(text)
                    logger.warning("Triton: %s", text)


def _command(folder: Path, host: str, ports: dict[str, int], key: str | None) -> list[str]:
    options = {
        "model-repository": folder / STORE,
        "model-control-mode": "poll",
        "repository-poll-secs": 1,
        "backend-directory": _backends(folder),
        "http-address": host,
        "http-port": ports["http"],
        "grpc-address": f"[{host}]" if ":" in host else host,
        "grpc-port": ports["grpc"],
        "allow-metrics": "false",
        # With it, one failed load would make the server unready for good.
        "strict-readiness": "false",
        "exit-timeout-secs": EXIT_SECONDS,
        # Its table of options would show the key.
        "log-info": "false",
        "pinned-memory-pool-byte-size": 0,
        # Each gRPC call that it keeps for reuse holds on to its upload.
        "grpc-infer-allocation-pool-size": 0,
    }
    backend = BACKEND | {"shm-region-prefix-name": guardian.shared_memory_prefix(folder)}
    groups = [f"{NEVER_PUBLIC}:{TRITON_HEADER}={secrets.token_hex(32)}"]
    groups += [f"{BEHIND_KEY}:{TRITON_HEADER}={key}"] if key else []
    return [
        str(TRITONSERVER_DIST_DIR / "bin" / "tritonserver"),
        *(f"--{name}={value}" for name, value in options.items()),
        *(f"--backend-config=python,{name}={value}" for name, value in backend.items()),
        *(f"--{name}={group}" for name in ("http-restricted-api", "grpc-restricted-protocol") for group in groups),
        # The configs are complete, and asking each model would start it twice.
        "--disable-auto-complete-config",
    ]


def _backends(folder: Path) -> Path:
    """PyTriton has a program for each Python, and Triton looks for it beside the backend."""
    (python := folder / "backends" / "python").mkdir(parents=True)
    stub = get_stub_path(sysconfig.get_python_version())
    for file in (*(TRITONSERVER_DIST_DIR / "backends" / "python").glob("*.*"), stub):
        (python / file.name).symlink_to(file)
    return python.parent


def _environment() -> dict[str, str]:
    # Triton's Python processes link to this interpreter's libpython, and find its packages by the PATH.
    libraries = [sysconfig.get_config_var("LIBDIR"), os.environ.get("LD_LIBRARY_PATH"), str(get_libs_path())]
    return os.environ | {
        "LD_LIBRARY_PATH": os.pathsep.join(filter(None, libraries)),
        "PATH": os.pathsep.join([str(Path(sys.exec_prefix, "bin")), *os.get_exec_path()]),
        # Triton computes nothing here, so it needs no GPU and no threads for arithmetic.
        "CUDA_VISIBLE_DEVICES": "",
        "OPENBLAS_NUM_THREADS": "1",
    }
