"""Starting or joining a Ray cluster, with no connection to any other host."""

import logging
import os
import secrets
import socket
from importlib.util import find_spec
from urllib.parse import urlsplit

from ocrserve.engines.cores import usable_cores
from ocrserve.errors import ConfigError
from ocrserve.extras import install_command

LOCAL = "local"
CONNECT_SECONDS = 10
# Only paths and results pass through it. Ray's default is 30% of the memory.
OBJECT_STORE_BYTES = 512 << 20
# Ray reads these when it is imported.
ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # On every system this makes the process's own address 127.0.0.1. Otherwise Ray asks for the route to 8.8.8.8,
    # and a local cluster listens on that interface. A driver that joins a cluster takes its node's address.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    # Under `uv run`, Ray would upload the working folder, scans and all.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
}


def check_address(address: str) -> None:
    if find_spec("ray") is None or find_spec("pyarrow") is None:
        raise ConfigError(f"--ray needs Ray Data. Install it with: {install_command('ray')}")
    if address not in (LOCAL, "auto"):
        _host_and_port(address)


def connect(address: str, cores: int | None) -> None:
    if address not in (LOCAL, "auto"):
        # Ray itself would try for minutes.
        try:
            socket.create_connection(_host_and_port(address), CONNECT_SECONDS).close()
        except OSError as error:
            raise ConfigError(
                f"--ray {address} cannot be reached ({error.strerror or error}). "
                "Give the address that `ray start --head` printed, or local."
            ) from None
    os.environ.update(ENVIRONMENT)
    # Ray's C++ code would print false alarms between this program's messages. Now it only notes this setting.
    os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")
    import ray

    quiet = {"logging_level": logging.ERROR, "log_to_driver": False}
    try:
        if address == LOCAL:
            _start(cores or usable_cores(), **quiet)
        else:
            ray.init(address, **quiet)
    except Exception as error:
        remedy = "Check its logs in /tmp/ray" if address == LOCAL else "Run this on one of the cluster's nodes"
        raise ConfigError(f"--ray {address}: Ray failed to start ({error!s:.400}). {remedy}.") from None


def _start(cores: int, **settings: object) -> None:
    from unittest.mock import patch

    import ray

    # Ray would write a token into the home folder. This one ends with the cluster.
    os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
    # Even without a dashboard and with usage reporting off, Ray's API server asks three clouds' metadata services
    # where it runs. It has no switch, and Ray Data does not need it. Looking for TPUs can ask one of them too.
    with patch("ray._private.services.start_api_server", return_value=(None, None)):
        ray.init(
            LOCAL,
            num_cpus=cores,
            resources={"TPU": 0},
            object_store_memory=OBJECT_STORE_BYTES,
            include_dashboard=False,
            **settings,
        )


def _host_and_port(address: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port and not parts.path:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise ConfigError(
        f"--ray {address} is not an address that Ray Data can use. "
        "Write local, or on one of a cluster's nodes auto or HOST:6379."
    )
