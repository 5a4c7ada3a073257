"""PyTriton, started so that no request can load code. All that relies on its private parts is here.

PyTriton fixes Triton's control mode to explicit, in which a load request may carry Python files. That call and the
index can only be restricted together. In poll mode Triton refuses every load, and the index can stay open.
"""

import logging
import os
import sysconfig
from collections import deque
from pathlib import Path
from typing import Any

import psutil
from pytriton.triton import Triton, TritonConfig, TritonLifecyclePolicy

from ocrserve.frontends.access import TRITON_HEADER

logger = logging.getLogger(__name__)

NEVER_PUBLIC = "shared-memory,trace,logging"
BEHIND_KEY = "metadata,inference,model-config,model-repository,statistics"
# By then the queue is empty. An idle connection holds Triton for all of this time.
EXIT_SECONDS = 3
LAST_LINES = 8
SPARE_THREADS = 2
# Triton's complaints about GPU memory, which it does not use here, a client that closes its stream, and SIGTERM.
HARMLESS = "cuda", "pinned system memory", "handlecancellation called", "signal (15) received"


class Launcher(Triton):  # type: ignore[misc]
    def __init__(self, workspace: Path, host: str, ports: dict[str, int], key: str | None, calls: int) -> None:
        """`calls` is how many calls to the host one forwarder may have open."""
        config = TritonConfig(
            http_address=host,
            http_port=ports["http"],
            grpc_address=f"[{host}]" if ":" in host else host,
            grpc_port=ports["grpc"],
            allow_metrics=False,
            # With it, one failed load would make the server unready for good.
            strict_readiness=False,
            exit_timeout_secs=EXIT_SECONDS,
        )
        policy = TritonLifecyclePolicy(launch_triton_on_startup=False, local_model_store=True)
        super().__init__(config=config, workspace=workspace, triton_lifecycle_policy=policy)
        groups = [f"{NEVER_PUBLIC}:{TRITON_HEADER}={self.get_access_token()}"]
        groups += [f"{BEHIND_KEY}:{TRITON_HEADER}={key}"] if key else []
        # Each open call holds one of these threads. With none left, replies and cancellations would wait too.
        threads = f"python,thread-pool-size={calls + SPARE_THREADS}"
        self._triton_server_config.update_config(
            {
                "model-control-mode": "poll",
                "repository-poll-secs": 1,
                "load-model": None,
                "backend-config": [*self._python_backend_config.to_list_args(), threads],
                "http-restricted-api": groups,
                "grpc-restricted-protocol": groups,
                # Its table of options would show the key.
                "log-info": "false",
                "pinned-memory-pool-byte-size": 0,
            }
        )
        self.store: Path = self._workspace.model_store_path
        self.shared_memory_prefix: str = self._python_backend_config["shm-region-prefix-name"]
        self.last_lines: deque[str] = deque(maxlen=LAST_LINES)
        self._key, self._partial = key, ""

    def launch(self) -> psutil.Process:
        """Call this from the main thread: Triton stops when the thread that started it does."""
        self._initialize_server()
        server = self._triton_server
        environment = _environment(server._get_env())
        server._get_env = lambda: environment
        # The configs are complete, and asking each model would start it twice. PyTriton can pass no bare flag.
        arguments = [*server._server_config.to_args_list(), "--disable-auto-complete-config"]
        server._server_config.to_args_list = lambda: arguments
        # Ctrl-C signals the whole process group, and Triton would leave before its requests are answered.
        server._server_path = Path(f"setsid {server._server_path}")
        # PyTriton would print Triton's log on stdout, and keep all of it in memory.
        server._record_logs = self._collect
        self._run_server()
        return psutil.Process(server._tritonserver_running_cmd.pid)

    def _on_tritonserver_exit(self, *_: Any) -> None:
        """The front end notices that itself, and stops in its own order."""

    def _collect(self, output: bytes | str) -> None:
        """It comes a character at a time."""
        self._partial += output.decode(errors="replace") if isinstance(output, bytes) else output
        if self._partial.endswith("\n"):
            self._log(self._partial.rstrip())
            self._partial = ""

    def _log(self, text: str) -> None:
        text = text.replace(self._key, "KEY") if self._key else text
        if text and not any(phrase in text.lower() for phrase in HARMLESS):
            self.last_lines.append(text)
            logger.warning("Triton: %s", text)


def _environment(inherited: dict[str, str]) -> dict[str, str]:
    libraries = [sysconfig.get_config_var("LIBDIR"), *inherited["LD_LIBRARY_PATH"].split(os.pathsep)]
    return inherited | {
        # Triton's Python processes link to this interpreter's libpython.
        "LD_LIBRARY_PATH": os.pathsep.join(filter(None, libraries)),
        # Triton computes nothing here, so it needs no GPU and no threads for arithmetic.
        "CUDA_VISIBLE_DEVICES": "",
        "OPENBLAS_NUM_THREADS": "1",
    }
