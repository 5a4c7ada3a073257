"""Time a small request beside a long job, beside one other request, and alone, by turns."""

import argparse
import io
import random
import statistics
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import pikepdf
from PIL import Image

from benchmarks.contenders import SAMPLE, images_in
from benchmarks.servers import serving
from ocrserve_client import Client, JobClient
from tools.weights import repository

# Seconds between two small requests, so that each meets the other work at another point.
PAUSES = 0.2, 0.6


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.jobs", description=__doc__)
    parser.add_argument("folder", type=Path, help="PNG or JPEG pages")
    parser.add_argument("--pages", type=int, default=1000, help="of the job")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--requests", type=int, default=15, help="in each round, beside each")
    arguments = parser.parse_args()
    pages, small = [as_pdf(path) for path in images_in(arguments.folder)[:8]], SAMPLE.read_bytes()
    with ExitStack() as stack:
        store = f"--jobs=sqlite:///{stack.enter_context(tempfile.TemporaryDirectory())}/jobs"
        server = stack.enter_context(serving(stack.enter_context(repository()), "lite", store))
        client, jobs = stack.enter_context(Client(server.urls[0])), stack.enter_context(JobClient(server.app))
        neighbours: dict[str, Callable[[], AbstractContextManager[None]]] = {
            "alone": nullcontext,
            "beside one other request": partial(reading, client, pages),
            "beside the job": partial(job_running, jobs, joined(pages, arguments.pages)),
        }
        client.read(pages[0])
        rounds: dict[str, list[list[float]]] = {name: [] for name in neighbours}
        for turn in range(arguments.rounds):
            for name in islice(cycle(neighbours), turn, turn + len(neighbours)):
                with neighbours[name]():
                    rounds[name].append([timed(client, small) for _ in range(arguments.requests)])
    print(f"{SAMPLE.name}, ms: median and slowest of {arguments.rounds} x {arguments.requests} requests")
    for name, runs in rounds.items():
        times = [seconds * 1000 for run in runs for seconds in run]
        print(f"  {name:26}{statistics.median(times):8.0f}{max(times):8.0f}")
    pairs = zip(rounds["beside the job"], rounds["beside one other request"], strict=True)
    ratios = sorted(statistics.median(job) / statistics.median(other) for job, other in pairs)
    print(f"  {'job to other request':26}{statistics.median(ratios):8.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f})")


def timed(client: Client, content: bytes) -> float:
    time.sleep(random.uniform(*PAUSES))
    began = time.perf_counter()
    client.read(content)
    return time.perf_counter() - began


@contextmanager
def reading(client: Client, pages: Sequence[bytes]) -> Iterator[None]:
    """Keep one request of one page in flight."""
    enough = threading.Event()

    def send() -> None:
        for page in cycle(pages):
            if enough.is_set():
                return
            client.read(page)

    (thread := threading.Thread(target=send)).start()
    try:
        yield
    finally:
        enough.set()
        thread.join()


@contextmanager
def job_running(jobs: JobClient, book: bytes) -> Iterator[None]:
    job = jobs.submit(book)
    while (job := jobs.status(job)).state != "failed" and not job.pages_done:
        time.sleep(0.1)
    began = time.perf_counter()
    yield
    if (later := jobs.status(job)).state != "running":
        raise SystemExit(f"The job is {later.state}, so not every request ran beside it.")
    print(f"The job read {(later.pages_done - job.pages_done) / (time.perf_counter() - began):.2f} pages/s meanwhile.")
    jobs.delete(job)
    # The pages that are open still take a moment.
    time.sleep(2)


def as_pdf(path: Path) -> bytes:
    with Image.open(path) as image:
        image.convert("RGB").save(content := io.BytesIO(), "PDF", resolution=200, quality=90)
    return content.getvalue()


def joined(pages: Sequence[bytes], count: int) -> bytes:
    """Its pages share their images, so it is small."""
    with pikepdf.new() as book, ExitStack() as stack:
        book.pages.extend([stack.enter_context(pikepdf.open(io.BytesIO(page))).pages[0] for page in pages])
        book.pages.extend([book.pages[n % len(pages)] for n in range(len(pages), count)])
        book.save(content := io.BytesIO())
    return content.getvalue()


if __name__ == "__main__":
    main()
