"""Running ocrserve and RapidOCR as their users do, and measuring them from outside."""

import json
import os
import statistics
import subprocess
import sys
import time
import urllib.request
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from tools.weights import CACHE, OCRSERVE

SAMPLE = Path(__file__).parent.parent / "docs" / "sample.png"
FREE_PORTS = ["--http-port=0", "--grpc-port=0", "--app-port=0"]
MAXRSS_PER_MIB = 2**20 if sys.platform == "darwin" else 2**10

Figures = dict[str, float]


def images_in(folder: Path) -> list[Path]:
    images = sorted(path for path in folder.glob("*") if path.suffix.lower() in (".png", ".jpg", ".jpeg"))
    return images or sys.exit(f"{folder} holds no PNG or JPEG file.")


@dataclass(frozen=True)
class Ocrserve:
    repository: Path
    name = "ocrserve"

    def batch(self, pages: Path, out: Path) -> Figures:
        started = time.time()
        process = _start([*OCRSERVE, "read", pages, "--out", out, "--repository", self.repository])
        _, memory = _finish(process)
        return {"pages/s, whole command": _count(pages) / (time.time() - started), "peak MiB, batch": memory}

    def one_by_one(self, pages: Path, _: Path) -> Figures:
        started = time.time()
        server = _start([*OCRSERVE, "serve", "--repository", self.repository, *FREE_PORTS])
        try:
            url = next(line.split()[1] for line in server.stdout or [] if "HTTP" in line)
            ready = time.time() - started
            _post(url, SAMPLE)
            latency = statistics.median(_post(url, page) for page in sorted(pages.iterdir()))
        finally:
            server.terminate()
        return {"latency, s": latency, "start, s": ready, "peak MiB, one by one": _finish(server)[1]}


@dataclass(frozen=True)
class RapidOcr:
    cores: int
    name = "RapidOCR"

    def batch(self, pages: Path, out: Path) -> Figures:
        started = time.time()
        workers = [self._worker(1, pages, out) for _ in range(self.cores)]
        results = [_finish(worker) for worker in workers]
        whole = time.time() - started
        spans = [span for output, _ in results for span in json.loads(output)]
        return {
            "pages/s, whole command": _count(pages) / whole,
            "pages/s, after its start": _count(pages) / (max(end for _, end in spans) - min(spans)[0]),
            "peak MiB, batch": sum(memory for _, memory in results),
        }

    def one_by_one(self, pages: Path, out: Path) -> Figures:
        started = time.time()
        output, memory = _finish(self._worker(self.cores, pages, out))
        spans = json.loads(output)
        latency = statistics.median(end - start for start, end in spans)
        return {"latency, s": latency, "start, s": spans[0][0] - started, "peak MiB, one by one": memory}

    def _worker(self, threads: int, pages: Path, out: Path) -> subprocess.Popen[str]:
        return _start([_peer_python(), Path(__file__).with_name("rapidocr_worker.py"), threads, SAMPLE, pages, out])


def _peer_python() -> Path:
    """It gets an environment of its own, because its OpenCV package would overwrite ours."""
    openvino = version("openvino")
    environment = CACHE / f"rapidocr-on-openvino-{openvino}"
    python, finished = environment / "bin" / "python", environment / "installed"
    if not finished.exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", environment], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "rapidocr==3.10.0", f"openvino=={openvino}"], check=True)
        finished.touch()
    return python


def _start(command: Sequence[object]) -> subprocess.Popen[str]:
    return subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True)


def _finish(process: subprocess.Popen[str]) -> tuple[str, float]:
    """Return its output, and its peak resident memory in MiB."""
    output = "".join(process.stdout or [])
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return output, usage.ru_maxrss / MAXRSS_PER_MIB


def _post(url: str, page: Path) -> float:
    started = time.time()
    request = urllib.request.Request(
        f"{url}/v2/models/sys/infer", page.read_bytes(), {"Inference-Header-Content-Length": "0"}
    )
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
        reply.read()
    return time.time() - started


def _count(folder: Path) -> int:
    return len(list(folder.iterdir()))
