"""Departures from the stock arithmetic. They were measured for particular weights, and follow those weights."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import yaml

from ocrserve.backends.edits import TRAINED_HEIGHT
from ocrserve.backends.engine import Engine
from ocrserve.backends.graph import Graph
from ocrserve.backends.int8 import InputRanges
from ocrserve.errors import ModelError
from ocrserve.ocr.recognise import Reading

PROFILES = Path(__file__).parent / "profiles"
STOCK = "stock arithmetic"


@dataclass(frozen=True)
class Tuning:
    """The defaults are the stock arithmetic."""

    line_height: int = TRAINED_HEIGHT
    int8_ranges: InputRanges = field(default_factory=dict)
    reading: Reading = field(default_factory=Reading)


def choose_tuning(engine: Engine, graph: Graph, choice: Mapping[str, Any] | None) -> tuple[Tuning, str]:
    """Return the weights' profile as changed by `choice`, or stock without a choice, and a note that says which."""
    if choice is None or not engine.tuned:
        return Tuning(), STOCK
    profile = _profile(graph.fingerprint())
    settings = {**profile.get("tuning", {}), **choice}
    if not settings:
        return Tuning(), f"{STOCK} (these weights have no tuning profile)"
    if settings.get("int8") and not profile:
        raise ModelError("these weights have no INT8 calibration. Remove tuning.int8 from the manifest.")
    tuning = Tuning(
        settings.get("line_height", TRAINED_HEIGHT),
        profile["int8_ranges"] if settings.get("int8") and engine.gains_from_int8 else {},
        Reading(**{key.name: settings[key.name] for key in fields(Reading) if key.name in settings}),
    )
    arithmetic = "INT8" if tuning.int8_ranges else "no INT8"
    return tuning, f"{profile.get('name', 'own tuning')}: lines {tuning.line_height} high, {arithmetic}"


def detector_tuning(engine: Engine, graph: Graph) -> tuple[Mapping[str, Any], str]:
    """Return the manifest keys that a detector's profile has other defaults for, and a note that says whose."""
    profile = _profile(graph.fingerprint()) if engine.tuned else {}
    return profile.get("tuning", {}), profile.get("name", STOCK)


def _profile(fingerprint: str) -> dict[str, Any]:
    profiles = (yaml.load(path.read_bytes(), yaml.CSafeLoader) for path in PROFILES.glob("*.yaml"))
    return next((profile for profile in profiles if profile["fingerprint"] == fingerprint), {})
