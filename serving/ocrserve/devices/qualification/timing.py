"""Speed, CPU time, memory and starts, each measured in fresh processes."""

import statistics
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ocrserve.devices.qualification.probe import Task, measure
from ocrserve.devices.qualification.trial import Contestant, Figures, Trial
from ocrserve.engines.cache_folder import cache_folder
from ocrserve.engines.coreml.packages import CACHED_PACKAGES
from ocrserve.errors import ModelError, OcrServeError
from ocrserve.processes.channel import ChildError
from ocrserve.processes.child import Child

RACERS = 4


def speed(trial: Trial) -> Figures:
    effort, figures, peaks = trial.acceptance.effort, {}, []
    for workload, rows in {"canary": 0, "dense": effort.dense_rows}.items():
        probes = defaultdict(list)
        for _ in range(effort.processes):
            for name, who in {"candidate": trial.candidate, "reference": trial.reference}.items():
                probes[name].append(_probe(trial, who, rows, effort.warm_ups, effort.runs))
        ours, theirs = summaries = [_summary(probes[name]) for name in probes]
        trial.details[workload] = dict(zip(probes, summaries, strict=True))
        figures[f"{workload}_speedup"] = theirs["p50_seconds"] / ours["p50_seconds"]
        figures[f"{workload}_cpu_saved"] = 1 - ours["cpu_seconds"] / theirs["cpu_seconds"]
        peaks += [max(probe["resident_mib"]) for probe in probes["candidate"]]
    return figures | {"warm_peak_mib": max(peaks)}


def growth(trial: Trial) -> Figures:
    effort = trial.acceptance.effort
    resident = _probe(trial, trial.candidate, effort.dense_rows, effort.warm_ups, effort.growth_pages)["resident_mib"]
    return {"growth_mib": resident[-1] - resident[0]}


def cold_start(trial: Trial) -> Figures:
    with _empty_cache() as cache:
        starts = range(trial.acceptance.effort.cold_starts)
        miss, *hits = (_probe(trial, trial.candidate, cache=cache)["start_seconds"] for _ in starts)
    return {"cold_start_miss_seconds": miss, "cold_start_hit_seconds": max(hits)}


def cache_race(trial: Trial) -> Figures:
    with _empty_cache() as cache, ThreadPoolExecutor(RACERS) as pool:
        probes = list(pool.map(lambda _: _probe(trial, trial.candidate, cache=cache), range(RACERS)))
        faults = [f"{draft.name} is left" for draft in cache.glob("coreml-compiled/.*")]
    states = [
        item for probe in probes for model in probe["engine"]["models"] for item in model["compile_cache"].items()
    ]
    misses = Counter(package for package, state in states if state == "miss")
    faults += [f"{name} was compiled {misses[name]} times" for name in dict(states) if misses[name] != 1]
    faults += ["the results differ"] if any(probe["texts"] != probes[0]["texts"] for probe in probes) else []
    trial.details["cache_race_faults"] = faults
    return {"cache_race_faults": len(faults)}


@contextmanager
def _empty_cache() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="ocrserve-") as folder:
        # Converting is no part of a cold start.
        if (converted := cache_folder() / CACHED_PACKAGES).exists():
            Path(folder, CACHED_PACKAGES).symlink_to(converted)
        yield Path(folder)


def _probe(
    trial: Trial, who: Contestant, rows: int = 0, warm_ups: int = 1, runs: int = 0, cache: Path | None = None
) -> dict[str, Any]:
    task = Task(who.device, str(trial.root), who.scheduler.engine.threads, rows, warm_ups, runs)
    began, child = time.time(), Child(measure.__module__, {"OCRSERVE_CACHE": str(cache)} if cache else {})
    try:
        answer = child.call_once(measure, task)
    except (OcrServeError, ChildError) as error:
        raise ModelError(f"a run on {who.device} failed: {error}") from None
    return answer | {"start_seconds": answer["first_result_at"] - began}


def _summary(probes: list[dict[str, Any]]) -> Figures:
    each = [
        {
            "p50_seconds": statistics.median(probe["seconds"]),
            "p95_seconds": float(np.percentile(probe["seconds"], 95)),
            "cpu_seconds": probe["cpu_seconds"],
            "load_seconds": probe["start_seconds"] - probe["first_page_seconds"],
            "first_page_seconds": probe["first_page_seconds"],
        }
        for probe in probes
    ]
    return {name: round(statistics.median(figures[name] for figures in each), 5) for name in each[0]}
