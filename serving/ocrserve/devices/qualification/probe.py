"""A fresh process that starts a device and times one page on it."""

import time
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import psutil


class Task(NamedTuple):
    device: str
    root: str
    threads: int
    rows: int
    """Of the built-in statement. Without any, the page is the canary."""
    warm_ups: int
    runs: int


def measure(task: Task) -> dict[str, Any]:
    from ocrserve.devices.qualification.trial import Contestant
    from ocrserve.devices.records import MODEL
    from ocrserve.devices.runtime import Runtime
    from ocrserve.devices.samples import canary, statement
    from ocrserve.devices.selection import Start, select
    from ocrserve.devices.settings import Mode

    root, image = Path(task.root), statement(0, task.rows) if task.rows else canary()
    selection = select(Start(Mode(task.device, "option"), root, task.threads, names=[MODEL]))
    with closing(Runtime(selection)) as runtime:
        contestant = Contestant(task.device, runtime.scheduler, runtime.model(MODEL))
        loaded, texts, first_result = time.time(), [line.text for line in contestant.read(image)], time.time()
        for _ in range(task.warm_ups - 1):
            contestant.read(image)
        seconds, (cpu_before, resident) = [], _usage()
        residents, cpu_after = [resident], cpu_before
        for _ in range(task.runs):
            began = time.perf_counter()
            contestant.read(image)
            seconds.append(time.perf_counter() - began)
            cpu_after, resident = _usage()
            residents.append(resident)
        return {
            "first_result_at": first_result,
            "first_page_seconds": first_result - loaded,
            "texts": texts,
            "seconds": seconds,
            "cpu_seconds": (cpu_after - cpu_before) / max(task.runs, 1),
            "resident_mib": residents,
            "engine": dict(selection.engine.facts.more),
        }


def _usage() -> tuple[float, float]:
    """CPU seconds and resident MiB, with those of Core ML's worker."""
    children = psutil.Process().children()
    cpu = time.process_time() + sum(sum(child.cpu_times()[:2]) for child in children)
    return cpu, sum(process.memory_info().rss for process in (psutil.Process(), *children)) / 2**20
