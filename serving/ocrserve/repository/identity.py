"""Telling which versions a model would use, and what they hold, without loading them."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ocrserve.errors import ConfigError, NotFoundError
from ocrserve.repository.folders import ModelFolder, buckets_for, no_such_model, scan
from ocrserve.schema.manifest import LATEST, Manifest


def digest_of(folder: ModelFolder, manifest: Manifest, hashes: Mapping[str, str | None]) -> str:
    """Name what a version holds: its settings, and its files by their `hashes`. A copy has the same digest."""
    return hashlib.sha256(json.dumps(_held(folder, manifest, hashes), sort_keys=True).encode()).hexdigest()[:16]


def _held(folder: ModelFolder, manifest: Manifest, hashes: Mapping[str, str | None]) -> dict[str, Any]:
    # A key that is written out overrules the weights' profile, even with its default value.
    elsewhere = {*folder.declaration.parts, *manifest.files, *manifest.records}
    return manifest.model_dump(mode="json", exclude_unset=True, exclude=elsewhere) | dict(hashes)


class Identities:
    def __init__(self, root: Path) -> None:
        self._root, self._entries = root, scan(root)

    def versions(self, name: str) -> dict[str, int]:
        """Return the version of the model and of each of its parts, provided that they all load."""
        if name not in self._entries:
            raise NotFoundError(no_such_model(name, self._entries))
        return self._versions(name, LATEST)

    def contents(self, versions: Mapping[str, int], device: str) -> dict[str, Any]:
        """Return all that those versions' results depend on, in JSON's types. It holds no path, so a copy is equal."""
        return {name: self._content(self._folder(name), version, device) for name, version in versions.items()}

    def digests(self, versions: Mapping[str, int]) -> dict[str, str]:
        return {name: digest_of(*self._version(self._folder(name), version)) for name, version in versions.items()}

    def _versions(self, name: str, version: int) -> dict[str, int]:
        folder = self._folder(name)
        if version == LATEST:
            if not folder.candidates:
                raise ConfigError(f"{folder.path} has no default version. `ocrserve models list` says why.")
            version = folder.candidates[0]
        versions, manifest = {name: version}, folder.manifest(version)
        for key, task in folder.declaration.parts.items():
            # Only a part of the right task is followed, so that a wrong reference cannot lead in a circle.
            if self._folder((part := getattr(manifest, key)).model).task == task:
                versions |= self._versions(part.model, part.version)
        return versions

    def _version(self, folder: ModelFolder, version: int) -> tuple[ModelFolder, Manifest, dict[str, str | None]]:
        manifest, path = folder.manifest(version), folder.path / str(version)
        return folder, manifest, {key: f.sha256 or _sha256(path / f.file) for key, f in manifest.files.items()}

    def _content(self, folder: ModelFolder, version: int, device: str) -> dict[str, Any]:
        content = _held(*self._version(folder, version))
        if folder.task == "rec":
            folders = (entry for entry in self._entries.values() if isinstance(entry, ModelFolder))
            content["widths"] = sorted({bucket.width or 0 for bucket in buckets_for(device, self._root, folders)})
        return content

    def _folder(self, name: str) -> ModelFolder:
        entry = self._entries.get(name) or ConfigError(f"{self._root} has no model {name!r:.80}. Add it.")
        if isinstance(entry, ConfigError):
            raise entry.detached()
        return entry


def _sha256(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        # Loading reports it.
        return None
