"""Loading one version's network, and knowing when that need not be done again."""

import hashlib
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ocrserve.engines.base import Engine
from ocrserve.errors import ModelError, OcrServeError, blamed_on
from ocrserve.networks.assembly import Assembled, Ingredients
from ocrserve.repository.hub.client import Hub
from ocrserve.repository.hub.stored_files import read_stored
from ocrserve.repository.loading.stamps import Stamps, stamps_of
from ocrserve.schema.manifest import Manifest
from ocrserve.tasks.base import Task


@dataclass(frozen=True)
class Source:
    """All that a loaded network depends on."""

    folder: Path
    manifest: Manifest
    widths: Sequence[int]

    @property
    def paths(self) -> dict[str, Path]:
        return {key: self.folder / stored.file for key, stored in self.manifest.files.items()}


@dataclass(frozen=True)
class Attempt:
    source: Source
    stamps: Stamps
    outcome: Assembled | OcrServeError
    hashes: Mapping[str, str] = field(default_factory=dict)
    """Of the files as they were loaded."""

    def holds_for(self, source: Source) -> bool:
        # Manifests are equal by their values, but a key that is written out also overrules the weights' profile.
        same_keys = self.source.manifest.model_fields_set == source.manifest.model_fields_set
        return self.source == source and same_keys and self.stamps == stamps_of(source.paths.values())


def attempt(task: Task[Any], source: Source, engine: Engine, hub: Hub | None, *, warm: bool) -> Attempt:
    stamps, weights = stamps_of(source.paths.values()), source.paths.get("weights", source.folder)
    try:
        contents = {key: read_stored(source.folder, key, file, hub) for key, file in source.manifest.files.items()}
        # Those that were missing have just been downloaded.
        stamps |= stamps_of(path for path, stamp in stamps.items() if stamp is None)
        assert task.load
        loaded = task.load(source.manifest, Ingredients(engine, contents, source.paths, source.widths, source.folder))
        if warm:
            with blamed_on(weights), ThreadPoolExecutor(engine.threads, "warm") as pool:
                list(pool.map(lambda job: job(), [job for network in loaded.networks for job in network.warm_ups()]))
            if stamps != stamps_of(stamps):
                raise ModelError(f"{source.folder} is still being written. It goes live once it is complete.")
        files = source.manifest.files
        hashes = {key: files[key].sha256 or hashlib.sha256(content).hexdigest() for key, content in contents.items()}
        return Attempt(source, stamps, loaded, hashes)
    except OcrServeError as error:
        return Attempt(source, stamps, error.detached())
    except Exception as error:
        # Whatever a strange file does to a runtime, the versions that are serving go on.
        cause = f"{weights}: it cannot be loaded ({error!r:.200}). Check that it is the right file."
        return Attempt(source, stamps, ModelError(cause))
