"""Departures from the stock arithmetic. They were measured for particular weights, and follow those weights."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from numpy.typing import NDArray

from ocrserve.engines.base import Engine
from ocrserve.errors import ModelError
from ocrserve.graphs import distilled
from ocrserve.graphs.edits import TRAINED_HEIGHT
from ocrserve.graphs.graph import Graph
from ocrserve.graphs.int8 import Calibration
from ocrserve.ocr.recognise.recogniser import Reading

PROFILES = Path(__file__).parent / "profiles"
STOCK = "stock arithmetic"
DISTILLED_AT = distilled.HEIGHT, TRAINED_HEIGHT


@dataclass(frozen=True)
class Tuning:
    """The defaults are the stock arithmetic."""

    line_height: int = TRAINED_HEIGHT
    calibration: Calibration = field(default_factory=dict)
    reading: Reading = field(default_factory=Reading)
    draft_height: int = 0
    """Of a quick first reading, in strips. With 0 there is none, and lines go to their buckets."""
    shortlist: float = 0.0
    pupil: distilled.Correction = field(default_factory=dict)
    """Makes the quick reading's network, and holds the calibration of that."""


def choose_tuning(engine: Engine, graph: Graph, choice: Mapping[str, Any] | None) -> tuple[Tuning, str]:
    """Return the weights' profile as changed by `choice`, or stock without a choice, and a note that says which."""
    if choice is None or not engine.tuned:
        return Tuning(), STOCK
    profile = _profile(graph.fingerprint())
    settings = {**profile.get("tuning", {}), **choice}
    if not settings:
        return Tuning(), f"{STOCK} (these weights have no tuning profile)"
    height, draft_height = settings.get("line_height", TRAINED_HEIGHT), settings.get("draft_height", 0)
    tuning = Tuning(
        height,
        _calibration(engine, profile, "tuning.int8") if settings.get("int8") else {},
        Reading(**{key.name: settings[key.name] for key in fields(Reading) if key.name in settings}),
        draft_height if draft_height < height else 0,
        settings.get("shortlist", 0.0),
        _arrays(profile["pupil"]) if "pupil" in profile and (draft_height, height) == DISTILLED_AT else {},
    )
    arithmetic = "INT8" if tuning.calibration else "no INT8"
    heights = f"{tuning.draft_height}, then {tuning.line_height}" if tuning.draft_height else tuning.line_height
    return tuning, f"{profile.get('name', 'own tuning')}: lines {heights} high, {arithmetic}"


@dataclass(frozen=True)
class DetectorProfile:
    engine: Engine
    content: Mapping[str, Any]

    @classmethod
    def of(cls, engine: Engine, graph: Graph) -> "DetectorProfile":
        return cls(engine, _profile(graph.fingerprint()) if engine.tuned else {})

    @property
    def name(self) -> str:
        return str(self.content.get("name", STOCK))

    @property
    def defaults(self) -> Mapping[str, Any]:
        """The manifest keys that it has other defaults for."""
        return dict(self.content.get("tuning", {}))

    def calibration(self) -> Calibration:
        return _calibration(self.engine, self.content, "int8")


def _calibration(engine: Engine, profile: Mapping[str, Any], key: str) -> Calibration:
    if not engine.gains_from_int8:
        return {}
    if not profile:
        raise ModelError(f"these weights have no INT8 calibration. Remove {key} from the manifest.")
    return _arrays(profile["calibration"])


def _arrays(name: str) -> dict[str, NDArray[Any]]:
    with np.load(PROFILES / name) as stored:
        return dict(stored)


def _profile(fingerprint: str) -> dict[str, Any]:
    profiles = (yaml.safe_load(path.read_bytes()) for path in PROFILES.glob("*.yaml"))
    return next((profile for profile in profiles if profile["fingerprint"] == fingerprint), {})
