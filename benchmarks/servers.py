"""A server as its operator starts it, measured from outside."""

import subprocess
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.contenders import CLIENTS, FREE_PORTS
from ocrserve_client import Client
from tools.weights import OCRSERVE

FRONTENDS = ("lite", "triton")


@dataclass(frozen=True)
class Server:
    process: psutil.Process
    seconds_to_ready: float
    urls: tuple[str, str]
    app: str

    def read_all(self, files: Iterable[bytes], clients: int = CLIENTS) -> None:
        """Keep several requests in flight, by turns over HTTP and gRPC. A failed one ends the benchmark."""
        with Client(self.urls[0], retries=0) as http, Client(self.urls[1], retries=0) as grpc:
            with ThreadPoolExecutor(clients) as pool:
                answers = [pool.submit((http, grpc)[index % 2].read, file) for index, file in enumerate(files)]
            for answer in answers:
                answer.result()

    def memory_mib(self) -> float:
        """PSS, summed over the process tree, so that shared pages count once. Linux only."""
        tree = [self.process, *self.process.children(recursive=True)]
        return sum(process.memory_full_info().pss for process in tree) / 2**20


@contextmanager
def serving(repository: Path, frontend: str, *options: str) -> Iterator[Server]:
    started = time.monotonic()
    command = [*OCRSERVE, "serve", f"--repository={repository}", f"--frontend={frontend}", *FREE_PORTS]
    # A line for each request would bury the results.
    command += ["--log-level=error", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            if not process.stdout.readline():
                raise subprocess.CalledProcessError(process.wait(), command)
            http, grpc, app = (process.stdout.readline().split()[1] for _ in range(3))
            yield Server(psutil.Process(process.pid), time.monotonic() - started, (http, f"grpc://{grpc}"), app)
        finally:
            process.terminate()
            process.wait()
