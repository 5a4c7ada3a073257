"""Telling which versions a model would use, and what they hold, without loading them."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ocrserve.errors import ConfigError, NotFoundError
from ocrserve.repository.folders import ModelFolder, buckets_for, no_such_model, scan
from ocrserve.schema.manifest import LATEST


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

    def _versions(self, name: str, version: int) -> dict[str, int]:
        folder = self._folder(name)
        if version == LATEST:
            specific = folder.config.version_policy.specific
            version = max(specific.versions if specific else folder.versions, default=1)
        versions, manifest = {name: version}, folder.manifest(version)
        for key, task in folder.declaration.parts.items():
            # Only a part of the right task is followed, so that a wrong reference cannot lead in a circle.
            if self._folder((part := getattr(manifest, key)).model).task == task:
                versions |= self._versions(part.model, part.version)
        return versions

    def _content(self, folder: ModelFolder, version: int, device: str) -> dict[str, Any]:
        manifest = folder.manifest(version)
        # A key that is written out overrules the weights' profile, even with its default value.
        elsewhere = {*folder.declaration.parts, *manifest.files, *manifest.records}
        content = manifest.model_dump(mode="json", exclude_unset=True, exclude=elsewhere)
        for key, stored in manifest.files.items():
            content[key] = stored.sha256 or _sha256(folder.path / str(version) / stored.file)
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
