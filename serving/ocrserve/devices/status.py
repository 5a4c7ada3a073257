"""What `device status --json` and `GET /device` give."""

from collections.abc import Sequence
from typing import Any

from ocrserve.devices import policy
from ocrserve.devices.records import Calibration, recall
from ocrserve.devices.selection import Selection, Start, Step

Json = dict[str, Any]


def status_of(selection: Selection) -> Json:
    facts = selection.engine.facts
    engine = {
        "runtime": facts.runtime,
        "precision": facts.precision,
        "device_name": facts.device_name,
        "device_validated": facts.device_validated,
        "threads": selection.engine.threads,
        **facts.more,
    }
    chosen = {"device": selection.engine.device, "fallback_reason": selection.fallback_reason, "engine": engine}
    return status_without_device(selection.start, selection.trace) | chosen


def status_without_device(start: Start, trace: Sequence[Step]) -> Json:
    mode, calibration = start.mode.name, recall(start.root)
    return {
        "mode": mode,
        "mode_source": start.mode.source,
        "device": None,
        "fallback_reason": None,
        "policy": policy.POLICY if mode in policy.CHOOSING_MODES else None,
        "candidates": policy.candidates_for(mode),
        "trace": [step._asdict() for step in trace],
        "calibration": calibration and calibration_json(calibration),
        "engine": None,
    }


def calibration_json(calibration: Calibration) -> Json:
    winner = "cpu" if calibration.accelerator_loses else calibration.accelerator or "cpu"
    figures = calibration.model_dump(exclude={"format", "setting"})
    return {
        "state": "done",
        **figures,
        "speedup": calibration.speedup and round(calibration.speedup, 2),
        "winner": winner,
    }
