"""Fetching all that a repository needs to work offline."""

from collections.abc import Iterator
from pathlib import Path

from ocrserve.errors import OcrServeError
from ocrserve.repository.authoring.converting import convert_for_coreml
from ocrserve.repository.folders import ModelFolder, scan
from ocrserve.repository.hub.client import Hub
from ocrserve.repository.hub.stored_files import read_stored
from ocrserve.schema.manifest import NetworkManifest


def pull(root: Path, hub: Hub | None, *, coreml: bool = False) -> Iterator[Path | OcrServeError]:
    """Yield each file of every version once it is in place and checked, or what went wrong."""
    for folder in scan(root).values():
        if isinstance(folder, OcrServeError):
            yield folder
            continue
        for version in reversed(folder.versions):
            try:
                yield from _pull_version(folder, version, hub, coreml)
            except OcrServeError as error:
                yield error


def _pull_version(folder: ModelFolder, version: int, hub: Hub | None, coreml: bool) -> Iterator[Path]:
    manifest, path = folder.manifest(version), folder.manifest_path(version).parent
    for key, stored in manifest.files.items():
        read_stored(path, key, stored, hub)
        yield path / stored.file
    if coreml and isinstance(manifest, NetworkManifest):
        convert_for_coreml(path, manifest)
