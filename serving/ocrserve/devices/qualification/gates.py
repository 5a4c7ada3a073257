"""One qualification, from starting the two devices to the report's content."""

import logging
import platform
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from ocrserve.devices.qualification import accuracy, placement, quality, timing
from ocrserve.devices.qualification.acceptance import Acceptance
from ocrserve.devices.qualification.trial import Contestant, Figures, Trial
from ocrserve.devices.records import MODEL
from ocrserve.devices.runtime import Runtime
from ocrserve.devices.selection import Selection, Start, select
from ocrserve.devices.settings import Mode
from ocrserve.devices.status import status_of
from ocrserve.errors import ConfigError, ModelError
from ocrserve.ocr.network import Pixels
from ocrserve.repository.identity import Identities
from ocrserve.version import __version__

logger = logging.getLogger(__name__)

REPORT_FORMAT = 1
MAX_REFERENCE_THREADS = 12
MEASUREMENTS: dict[Callable[[Trial], Figures], tuple[str, ...]] = {
    quality.results: (
        "character_similarity",
        "detection_recall",
        "mean_iou",
        "confidence_drift",
        "critical_lines_changed",
    ),
    accuracy.against_the_truth: ("word_f1_loss", "number_f1_loss"),
    accuracy.sure_numbers: ("sure_numbers_kept",),
    quality.tensors: ("detector_max_error", "detector_mean_error", "recogniser_steps_changed"),
    placement.placement: ("misplaced_routes",),
    placement.size: ("added_mib",),
    timing.speed: ("canary_speedup", "dense_speedup", "canary_cpu_saved", "dense_cpu_saved", "warm_peak_mib"),
    timing.growth: ("growth_mib",),
    timing.cold_start: ("cold_start_miss_seconds", "cold_start_hit_seconds"),
    timing.cache_race: ("cache_race_faults",),
}


def qualify(start: Start, acceptance: Acceptance, pages: Callable[[], Iterable[Pixels]]) -> dict[str, Any]:
    known = [name for names in MEASUREMENTS.values() for name in names]
    if unknown := [name for name in acceptance.gates if name not in known]:
        raise ConfigError(f"gates: there is no gate {unknown[0]!r:.60}. Choose from: {', '.join(known)}.")
    start = replace(start, names=[MODEL])
    with ExitStack() as stack:
        candidate = _contestant(selection := select(start), stack)
        threads = min(selection.engine.threads, MAX_REFERENCE_THREADS)
        reference = _contestant(select(replace(start, mode=Mode("reference", "option"), threads=threads)), stack)
        trial, device = Trial(candidate, reference, start.root, acceptance, pages), selection.engine.device
        gates = {
            name: gate for name, gate in acceptance.gates.items() if gate.devices is None or device in gate.devices
        }
        if not gates:
            raise ConfigError(f"gates: none is for the device {device}. Add one.")
        figures, failures = _measured(trial, set(gates))
        status = status_of(selection)
    verdicts = [
        {"gate": name, "value": figures.get(name), "min": gate.min, "max": gate.max}
        | {"passed": name in figures and gate.holds_for(figures[name])}
        for name, gate in gates.items()
    ]
    return {
        "format": REPORT_FORMAT,
        "passed": all(verdict["passed"] for verdict in verdicts),
        "device": device,
        "acceptance": acceptance.id,
        "effort": acceptance.effort.model_dump(),
        "date": datetime.now(UTC).isoformat(timespec="seconds"),
        "ocrserve": __version__,
        "system": platform.platform(),
        "status": status,
        "reference": reference.scheduler.engine.description,
        "models": Identities(start.root).contents(candidate.model.versions_used, device),
        "gates": verdicts,
        "ungated": {name: value for name, value in figures.items() if name not in gates},
        "failures": failures,
        "details": trial.details,
    }


def _contestant(selection: Selection, stack: ExitStack) -> Contestant:
    runtime = stack.enter_context(closing(Runtime(selection)))
    return Contestant(selection.trace[-1].device, runtime.scheduler, runtime.model(MODEL))


def _measured(trial: Trial, wanted: set[str]) -> tuple[Figures, list[str]]:
    """A measurement that fails misses its gates, and the others go on."""
    figures: Figures = {}
    failures = []
    for measure, names in MEASUREMENTS.items():
        if wanted.intersection(names):
            logger.info("Measuring %s", ", ".join(name for name in names if name in wanted))
            try:
                figures |= measure(trial)
            except ModelError as error:
                failures.append(f"{measure.__name__}: {error}")
    return figures, failures
