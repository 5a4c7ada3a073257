"""Running ocrserve and its peers as their users do, and measuring them from outside."""

import json
import statistics
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path

from benchmarks.processes import Watched
from tools.weights import CACHE, OCRSERVE

SAMPLE = Path(__file__).parent.parent / "docs" / "sample.png"
FREE_PORTS = ["--http-port=0", "--grpc-port=0", "--app-port=0"]
CLIENTS = 8
# Through the server, and for the peer without its start.
RUNNING_RATE = "pages/s, once started"

Figures = dict[str, float]
# The clock before a page, after its rendering and after its OCR.
Span = tuple[float, float, float]


def images_in(folder: Path) -> list[Path]:
    images = sorted(path for path in folder.glob("*") if path.suffix.lower() in (".png", ".jpg", ".jpeg"))
    return images or sys.exit(f"{folder} holds no PNG or JPEG file.")


@dataclass(frozen=True)
class Ocrserve:
    repository: Path
    name = "ocrserve"

    def batch(self, pages: Path, out: Path) -> Figures:
        run = Watched([*OCRSERVE, "read", pages, "--out", out, "--repository", self.repository])
        run.finish()
        return {"pages/s, whole command": _count(pages) / run.seconds, "peak MiB, batch": run.peak_mib}

    def served(self, few: Path, every: Path, _: Path) -> Figures:
        with self._serving() as (url, figures):
            figures["latency, s"] = statistics.median(_post(url, page) for page in sorted(few.iterdir()))
            began = time.time()
            with ThreadPoolExecutor(CLIENTS) as clients:
                list(clients.map(partial(_post, url), sorted(every.iterdir())))
            figures[RUNNING_RATE] = _count(every) / (time.time() - began)
        return figures

    @contextmanager
    def _serving(self) -> Iterator[tuple[str, Figures]]:
        """The figures are complete once the server has stopped."""
        run = Watched([*OCRSERVE, "serve", "--repository", self.repository, *FREE_PORTS])
        (server,) = run.processes
        try:
            url = next(line.split()[1] for line in server.stdout or [] if "HTTP" in line)
            figures = {"start, s": time.time() - run.started}
            _post(url, SAMPLE)
            yield url, figures
        finally:
            server.terminate()
        run.finish()
        figures["peak MiB, serving"] = run.peak_mib

    def document(self, pdf: Path, _: Path) -> tuple[Figures, list[str]]:
        # The peer reads pixels, so the typed text is left alone.
        run = Watched([*OCRSERVE, "read", pdf, "--format=json", "--text-layer=ignore", "--repository", self.repository])
        document = json.loads(run.finish()[0])
        seconds = document["time_profile"]
        with self._serving() as (url, figures):
            figures[RUNNING_RATE] = len(document["pages"]) / _post(url, pdf)
        costs = _costs(run, len(document["pages"]), seconds["decode"], seconds["all"])
        return costs | figures, [page["text"] for page in document["pages"]]


@dataclass(frozen=True)
class Peer:
    name: str
    variant: str
    python: Path
    cores: int

    def batch(self, pages: Path, out: Path) -> Figures:
        run, spans = self._run(self.cores, pages, out)
        return {
            "pages/s, whole command": _count(pages) / run.seconds,
            RUNNING_RATE: _count(pages) / _first_to_last(spans),
            "peak MiB, batch": run.peak_mib,
        }

    def served(self, few: Path, _: Path, out: Path) -> Figures:
        """It has no server, so one process with all cores stands for one."""
        run, spans = self._run(1, few, out)
        latency = statistics.median(end - start for start, _, end in spans)
        return {"latency, s": latency, "start, s": spans[0][0] - run.started, "peak MiB, serving": run.peak_mib}

    def document(self, pdf: Path, out: Path) -> tuple[Figures, list[str]]:
        run, spans = self._run(self.cores, pdf, out)
        rendering = sum(rendered - start for start, rendered, _ in spans)
        costs = _costs(run, len(spans), rendering, reading := _first_to_last(spans))
        return costs | {RUNNING_RATE: len(spans) / reading}, [text.read_text("utf-8") for text in sorted(out.iterdir())]

    def _run(self, workers: int, pages: Path, out: Path) -> tuple[Watched, list[Span]]:
        script = [self.python, Path(__file__).with_name("peer_worker.py"), self.name, self.variant]
        run = Watched(*[[*script, self.cores // workers, SAMPLE, pages, out]] * workers)
        return run, [span for output in run.finish() for span in json.loads(output.splitlines()[-1])]


def rapid_ocr(cores: int, device: str = "cpu") -> Peer:
    runtime = "onnxruntime-gpu" if device == "cuda" else "openvino"
    packages = ["rapidocr==3.10.0", *(f"{name}=={version(name)}" for name in (runtime, "pypdfium2"))]
    libraries = ["onnxruntime-gpu[cuda,cudnn]"] if device == "cuda" else []
    return Peer("RapidOCR", device, python_with(packages, libraries), cores)


def faster_paddle(cores: int, size: str) -> Peer:
    """It reads no PDF."""
    return Peer("faster-paddle", size, python_with(["faster-paddle==1.0.4"]), cores)


def python_with(packages: Sequence[str], libraries: Sequence[str] = ()) -> Path:
    """A peer gets an environment of its own: its packages would overwrite ours, and it is no dependency."""
    environment = CACHE / "-".join(packages).replace("==", "-")
    python, finished = environment / "bin" / "python", environment / "installed"
    if not finished.exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", environment], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *packages, *libraries], check=True)
        finished.touch()
    return python


def _costs(run: Watched, pages: int, rendering: float, reading: float) -> Figures:
    seconds = {"total, s": run.seconds, "rendering, s": rendering, "OCR, s": reading, "CPU, s": run.cpu_seconds}
    return seconds | {"pages/s, whole command": pages / run.seconds, "peak MiB": run.peak_mib}


def _first_to_last(spans: Sequence[Span]) -> float:
    return max(end for *_, end in spans) - min(spans)[0]


def _post(url: str, page: Path) -> float:
    started = time.time()
    image = {
        "name": "image",
        "datatype": "BYTES",
        "shape": [1],
        "parameters": {"binary_data_size": 4 + page.stat().st_size},
    }
    head = json.dumps({"inputs": [image], "parameters": {"text_layer": "ignore", "binary_data_output": True}}).encode()
    body = head + page.stat().st_size.to_bytes(4, "little") + page.read_bytes()
    request = urllib.request.Request(
        f"{url}/v2/models/sys/infer", body, {"Inference-Header-Content-Length": str(len(head))}
    )
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
        reply.read()
    return time.time() - started


def _count(folder: Path) -> int:
    return len(list(folder.iterdir()))
