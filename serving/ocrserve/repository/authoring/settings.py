"""The settings that a new version takes over from the one in use."""

from contextlib import suppress
from typing import Any

import yaml

from ocrserve.errors import OcrServeError
from ocrserve.repository.authoring.presets import TIERS, preset_manifest
from ocrserve.repository.folders import ModelFolder
from ocrserve.repository.hub.stored_files import read_stored
from ocrserve.schema.manifest import NetworkManifest


def default_version(folder: ModelFolder) -> int | None:
    """As far as its files tell without loading them."""
    for version in folder.candidates:
        with suppress(OcrServeError):
            for key, stored in folder.manifest(version).files.items():
                read_stored(folder.path / str(version), key, stored, None)
            return version
    return None


def settings_in_use(folder: ModelFolder) -> tuple[int | None, dict[str, Any]]:
    """Return the default version, even without its weights, and the keys that it writes out besides its files."""
    for version in [default] if (default := default_version(folder)) else folder.candidates:
        with suppress(OcrServeError):
            manifest = folder.manifest(version)
            assert isinstance(manifest, NetworkManifest)
            # As written, since a key overrules the weights' profile even with its default value.
            keys = yaml.safe_load(folder.manifest_path(version).read_bytes())
            keys = {key: value for key, value in keys.items() if key not in ("format", "weights", "dictionary")}
            if keys.get("tuning") is False:
                keys["tuning"] = "off"
            # What came with a preset was not chosen by anyone.
            given = {"tuning": "auto", **_preset_settings(manifest, folder.task)}
            return version, {key: value for key, value in keys.items() if (key, value) not in given.items()}
    return None, {}


def shown(settings: dict[str, Any]) -> str:
    return ", ".join(f"{key}: {value}" for key, value in settings.items()).replace("'", "")


def _preset_settings(manifest: NetworkManifest, task: str) -> dict[str, Any]:
    presets = (preset_manifest(tier, task) for tier in TIERS)
    same = next((preset for preset in presets if preset.weights.sha256 == manifest.weights.sha256), None)
    return same.model_dump(exclude_unset=True) if same else {}
