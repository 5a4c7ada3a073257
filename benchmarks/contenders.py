"""Running ocrserve and RapidOCR as their users do, and measuring them from outside."""

import json
import statistics
import subprocess
import sys
import time
import urllib.request
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from benchmarks.processes import Watched
from tools.weights import CACHE, OCRSERVE

SAMPLE = Path(__file__).parent.parent / "docs" / "sample.png"
FREE_PORTS = ["--http-port=0", "--grpc-port=0", "--app-port=0"]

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

    def one_by_one(self, pages: Path, _: Path) -> Figures:
        run = Watched([*OCRSERVE, "serve", "--repository", self.repository, *FREE_PORTS])
        (server,) = run.processes
        try:
            url = next(line.split()[1] for line in server.stdout or [] if "HTTP" in line)
            ready = time.time() - run.started
            _post(url, SAMPLE)
            latency = statistics.median(_post(url, page) for page in sorted(pages.iterdir()))
        finally:
            server.terminate()
        run.finish()
        return {"latency, s": latency, "start, s": ready, "peak MiB, one by one": run.peak_mib}

    def document(self, pdf: Path, _: Path) -> tuple[Figures, list[str]]:
        run = Watched([*OCRSERVE, "read", pdf, "--format=json", "--repository", self.repository])
        document = json.loads(run.finish()[0])
        seconds = document["time_profile"]
        return _costs(run, seconds["decode"], seconds["all"]), [page["text"] for page in document["pages"]]


@dataclass(frozen=True)
class RapidOcr:
    cores: int
    device: str = "cpu"
    name = "RapidOCR"

    def batch(self, pages: Path, out: Path) -> Figures:
        run, spans = self._run(self.cores, pages, out)
        return {
            "pages/s, whole command": _count(pages) / run.seconds,
            "pages/s, after its start": _count(pages) / _first_to_last(spans),
            "peak MiB, batch": run.peak_mib,
        }

    def one_by_one(self, pages: Path, out: Path) -> Figures:
        run, spans = self._run(1, pages, out)
        latency = statistics.median(end - start for start, _, end in spans)
        return {"latency, s": latency, "start, s": spans[0][0] - run.started, "peak MiB, one by one": run.peak_mib}

    def document(self, pdf: Path, out: Path) -> tuple[Figures, list[str]]:
        run, spans = self._run(self.cores, pdf, out)
        rendering = sum(rendered - start for start, rendered, _ in spans)
        return _costs(run, rendering, _first_to_last(spans)), [
            text.read_text("utf-8") for text in sorted(out.iterdir())
        ]

    def _run(self, workers: int, pages: Path, out: Path) -> tuple[Watched, list[Span]]:
        script = Path(__file__).with_name("rapidocr_worker.py")
        run = Watched(
            *[[_peer_python(self.device), script, self.device, self.cores // workers, SAMPLE, pages, out]] * workers
        )
        return run, [span for output in run.finish() for span in json.loads(output.splitlines()[-1])]


def _peer_python(device: str) -> Path:
    """It gets an environment of its own, because its OpenCV package would overwrite ours."""
    runtime = "onnxruntime-gpu" if device == "cuda" else "openvino"
    packages = ["rapidocr==3.10.0", *(f"{name}=={version(name)}" for name in (runtime, "pypdfium2"))]
    environment = CACHE / "-".join(packages).replace("==", "-")
    python, finished = environment / "bin" / "python", environment / "installed"
    if not finished.exists():
        libraries = ["onnxruntime-gpu[cuda,cudnn]"] if device == "cuda" else []
        subprocess.run([sys.executable, "-m", "venv", "--clear", environment], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *packages, *libraries], check=True)
        finished.touch()
    return python


def _costs(run: Watched, rendering: float, reading: float) -> Figures:
    seconds = {"total, s": run.seconds, "rendering, s": rendering, "OCR, s": reading, "CPU, s": run.cpu_seconds}
    return seconds | {"peak MiB": run.peak_mib}


def _first_to_last(spans: Sequence[Span]) -> float:
    return max(end for *_, end in spans) - min(spans)[0]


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
