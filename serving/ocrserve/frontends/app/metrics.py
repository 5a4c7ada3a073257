"""The data plane's statistics as Prometheus text."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import accumulate

from prometheus_client import CollectorRegistry, Metric, ProcessCollector, generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    UnknownMetricFamily,
)
from prometheus_client.registry import Collector

from ocrserve.dataplane.plane import DataPlane
from ocrserve.dataplane.statistics import BOUNDS, REASONS, Durations, Tally
from ocrserve.networks.assembly import Assembled
from ocrserve.repository.loading.snapshot import Snapshot
from ocrserve.repository.loading.states import version_states

METRICS_TYPE = "text/plain; version=0.0.4"
LABELS = ["model", "version"]
USUAL_REFUSALS = (401, "wrong_key"), (403, "wrong_role"), (408, "timed_out"), (413, "too_large"), (503, "queue_full")

Family = type[UnknownMetricFamily] | type[GaugeMetricFamily] | type[CounterMetricFamily]
Gauges = Mapping[str, tuple[str, Callable[[], float]]]
"""By name: a summary, and how to get the value."""

# Triton's counters are untyped here, because the library would add _total to a counter's name.
VALUES: dict[str, tuple[Family, str, Callable[[Tally], float]]] = {
    "nv_inference_request_success": (UnknownMetricFamily, "Requests answered.", lambda t: t.success.count),
    "nv_inference_count": (UnknownMetricFamily, "Files and crops in those requests.", lambda t: t.items),
    "nv_inference_exec_count": (UnknownMetricFamily, "Runs of the model.", lambda t: t.success.count),
    "nv_inference_request_duration_us": (UnknownMetricFamily, "Time to answer.", lambda t: t.success.seconds * 1e6),
    "nv_inference_queue_duration_us": (UnknownMetricFamily, "Time waited.", lambda t: t.queue.seconds * 1e6),
    "nv_inference_compute_infer_duration_us": (UnknownMetricFamily, "Time run.", lambda t: t.compute.seconds * 1e6),
    "nv_inference_pending_request_count": (GaugeMetricFamily, "Requests that wait for a core.", lambda t: t.pending),
    "ocrserve_requests_in_flight": (GaugeMetricFamily, "Requests in the queue or running.", lambda t: t.in_flight),
    "ocrserve_pages": (CounterMetricFamily, "Pages read.", lambda t: t.pages),
    "ocrserve_lines": (CounterMetricFamily, "Lines found or read.", lambda t: t.lines),
}
HISTOGRAMS: dict[str, tuple[str, Callable[[Tally], Durations]]] = {
    "ocrserve_request_duration_seconds": ("From the end of the upload to the answer.", lambda t: t.success),
    "ocrserve_queue_duration_seconds": ("From the end of the upload to the first work on it.", lambda t: t.queue),
}


def exposition(plane: DataPlane, gauges: Gauges) -> bytes:
    registry = CollectorRegistry()
    registry.register(_Models(plane, gauges))
    ProcessCollector(registry=registry)
    return generate_latest(registry)


@dataclass(eq=False)
class _Models(Collector):
    plane: DataPlane
    gauges: Gauges

    def collect(self) -> Iterator[Metric]:
        snapshot = self.plane.snapshot
        tallies = {(name, str(v)): tally for (name, v), tally in self.plane.statistics.tallies(snapshot.models).items()}
        for name, (kind, summary, value) in VALUES.items():
            family = kind(name, summary, labels=LABELS)
            for labels, tally in tallies.items():
                family.add_metric(labels, round(value(tally)))
            yield family
        failures = UnknownMetricFamily("nv_inference_request_failure", "Requests failed.", labels=[*LABELS, "reason"])
        for labels, tally in tallies.items():
            for reason in REASONS:
                failures.add_metric([*labels, reason], tally.failures[reason])
        yield failures
        for name, (summary, durations) in HISTOGRAMS.items():
            histogram = HistogramMetricFamily(name, summary, labels=LABELS)
            for labels, tally in tallies.items():
                histogram.add_metric(labels, _cumulative(durations(tally)), durations(tally).seconds)
            yield histogram
        yield from _work(tallies)
        yield from _repository(snapshot)
        refusals = CounterMetricFamily("ocrserve_refusals", "Requests refused.", labels=["status", "reason"])
        # Those that want an alert exist from the start, or the first would show no increase.
        for (status, reason), count in (dict.fromkeys(USUAL_REFUSALS, 0) | self.plane.statistics.refusals()).items():
            refusals.add_metric([str(status), reason], count)
        yield refusals
        for name, (summary, read) in self.gauges.items():
            yield GaugeMetricFamily(name, summary, read())


def _work(tallies: Mapping[tuple[str, str], Tally]) -> Iterator[Metric]:
    stages = HistogramMetricFamily("ocrserve_stage_duration_seconds", "For one page.", labels=[*LABELS, "stage"])
    warnings = CounterMetricFamily("ocrserve_warnings", "Warnings in documents.", labels=[*LABELS, "kind"])
    for labels, tally in tallies.items():
        for stage, durations in tally.stages.items():
            stages.add_metric([*labels, stage], _cumulative(durations), durations.seconds)
        for kind, count in tally.warnings.items():
            warnings.add_metric([*labels, kind], count)
    yield from (stages, warnings)


def _cumulative(durations: Durations) -> list[tuple[str, int]]:
    counts = accumulate(durations.by_bound[index] for index in range(len(BOUNDS) + 1))
    return list(zip([*map(str, BOUNDS), "+Inf"], counts, strict=True))


def _repository(snapshot: Snapshot) -> Iterator[Metric]:
    broken = GaugeMetricFamily("ocrserve_version_broken", "1 if its files do not load.", labels=LABELS)
    for entry in version_states(snapshot):
        broken.add_metric([entry.name, str(entry.version or "")], entry.reason is not None)
    yield broken
    labels = [*LABELS, "width", "size"]
    batches = CounterMetricFamily("ocrserve_batches", "Batches run under the batching keys.", labels=labels)
    for (name, version), attempt in snapshot.attempts.items():
        if isinstance(attempt.outcome, Assembled):
            for (width, size), count in attempt.outcome.batches.copy().items():
                batches.add_metric([name, str(version), str(width), str(size)], count)
    yield batches
