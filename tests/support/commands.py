"""The real program: its commands, and its server in a process of its own."""

import os
import subprocess
import tempfile
import threading
import time
from importlib.util import find_spec
from pathlib import Path

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support import in_process
from tools.weights import OCRSERVE

FREE_PORTS = ["--http-port=0", "--grpc-port=0", "--app-port=0"]


def ocrserve(*arguments, status=0, program=None, **settings):
    """It runs in this process, unless it is given a `program`, or a setting of `subprocess.run` other than `cwd`."""
    words = list(map(str, arguments))
    if program or settings.keys() - {"cwd"} or threading.current_thread() is not threading.main_thread():
        command = [*(program or OCRSERVE), *words]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300, **settings)
    else:
        done = in_process.run(words, timeout=300, **settings)
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stderr
    return done


class Server:
    def __init__(self, repository, *options, frontend="lite", key=None, program=OCRSERVE):
        if frontend == "triton" and not find_spec("pytriton"):
            pytest.skip("PyTriton needs Linux, and Python 3.11 or 3.12")
        self.frontend, self.repository, self.exit_status = frontend, repository, 0
        self._environment = os.environ | ({"OCRSERVE_API_KEY": key} if key else {})
        where = ["--frontend", frontend, *(["--repository", repository] if repository else [])]
        self._command = [*program, "serve", *FREE_PORTS, *map(str, [*where, *options])]

    def __enter__(self):
        self._log = tempfile.NamedTemporaryFile()
        self.process = subprocess.Popen(
            self._command, stdout=subprocess.PIPE, stderr=self._log, text=True, env=self._environment, process_group=0
        )
        self.banner = [self.process.stdout.readline() for _ in range(4)]
        assert self.banner[0].startswith("Ready"), self.log
        self.url, self.grpc, self.app = (line.split()[1] for line in self.banner[1:])
        self.http = self.url.partition("://")[2]
        return self

    def __exit__(self, *_):
        self.process.terminate()
        try:
            assert self.process.wait(60) == self.exit_status, self.log
            assert "Traceback" not in self.log, self.log
        finally:
            self.process.kill()
            self.process.stdout.close()
            self._log.close()

    @property
    def log(self):
        return Path(self._log.name).read_text("utf-8")

    def versions(self, name):
        listed = httpx.get(f"{self.app}/models").json()["models"]
        return {entry["version"]: entry for entry in listed if entry["name"] == name}

    def live(self, name):
        return [version for version, entry in self.versions(name).items() if entry["state"] == "live"]

    def metric(self, name, **labels):
        families = text_string_to_metric_families(httpx.get(f"{self.app}/metrics").text)
        samples = [sample for family in families for sample in family.samples if sample.name == name]
        return sum(sample.value for sample in samples if sample.labels.items() >= labels.items())


def eventually(condition):
    """The limit only keeps a failure from hanging; it is no measure of speed."""
    deadline = time.monotonic() + 90
    while not (result := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.05)
    return result
