"""Choosing and loading the versions of a repository."""

import re
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from ocrserve.engines.base import Engine
from ocrserve.errors import ConfigError, OcrServeError
from ocrserve.networks.assembly import Assembled
from ocrserve.repository.folders import CONFIG_FILE, ModelFolder, buckets_for, scan, with_versions_now
from ocrserve.repository.hub.client import Hub
from ocrserve.repository.identity import digest_of
from ocrserve.repository.loading.attempts import Attempt, Source, attempt
from ocrserve.repository.loading.scheduling import remarks, scheduled
from ocrserve.repository.loading.snapshot import Failure, Model, Snapshot
from ocrserve.schema.manifest import LATEST, Reference
from ocrserve.stages.base import Pipeline

NOTHING = Snapshot({}, {}, [])


class PartFailed(Exception):
    def __init__(self, error: OcrServeError) -> None:
        self.error = error


class Loader:
    """One pass over a repository, in which each version is tried at most once.

    Given the previous snapshot, it loads only what has changed, and a change that fails leaves what was there.
    """

    def __init__(
        self, root: Path, engine: Engine, hub: Hub | None, previous: Snapshot = NOTHING, *, warm: bool = False
    ) -> None:
        self._root, self._engine, self._hub, self._previous, self._warm = root, engine, hub, previous, warm
        self._folders: dict[str, ModelFolder | None] = {}
        self._models: dict[tuple[str, int], Model] = {}
        self._failures: dict[tuple[str, int | None], Failure] = {}
        self._attempts: dict[tuple[str, int], Attempt] = {}
        for name, entry in scan(root, previous.folders).items():
            folder = entry if isinstance(entry, ModelFolder) else _with_versions_now(previous.folders.get(name))
            self._folders[name] = folder and self._without_doubts(folder)
            if isinstance(entry, ConfigError):
                self._failures[name, None] = Failure(name, None, entry)

    def snapshot(self, names: Iterable[str] | None = None) -> Snapshot:
        """Load the named models, or all, as their version policies say."""
        unloaded = self._previous.unloaded.intersection(self._folders)
        # Models with several parts first, because they load those side by side.
        wanted = sorted(self._folders if names is None else names, key=self._count_parts, reverse=True)
        live = {name: self._live(name) for name in wanted if name in self._folders and name not in unloaded}
        held = {name: self._held(name) for name in live if live[name]}
        served = ((name, version) for name in held for version in (*live[name], *held[name]))
        failures, ever_live = list(self._failures.values()), self._previous.ever_live.union(served)
        return Snapshot(self._folders, live, failures, dict(self._attempts), unloaded, ever_live, held)

    def try_version(self, folder: ModelFolder, version: int) -> Model | None:
        key = folder.name, version
        if key not in self._models and key not in self._failures:
            try:
                self._models[key] = self._load(folder, version)
            except PartFailed as failed:
                self._failures[key] = Failure(*key, failed.error, inherited=True)
            except OcrServeError as error:
                self._failures[key] = Failure(*key, error.detached())
        return self._models.get(key) or self._previous.served(folder.name).get(version)

    def fault_of(self, folder: ModelFolder, version: int) -> OcrServeError | None:
        """Load it, whatever its `hold.yaml` says."""
        self._failures.pop((folder.name, version), None)
        return None if self.try_version(folder, version) else self._failures[folder.name, version].error

    def pipeline(self, manifest: Path, reference: Reference) -> Model:
        """Load only the pipeline that a manifest's key `sys` names."""
        try:
            return self._parts(manifest, sys=(reference, "sys"))[0]
        except PartFailed as failed:
            raise failed.error from None

    def reading_with(self, address: str) -> Model:
        """Load the pipeline NAME or NAME:VERSION. A version of one of its parts stands for sys with that version."""
        name, number = (
            match.groups() if (match := re.fullmatch("(.*):([1-9][0-9]{0,17})", address)) else (address, LATEST)
        )
        reference, task = Reference(model=name, version=int(number)), self._task(name)
        if task not in ("sys", "det", "rec"):
            choices = ", ".join(name for name in self._folders if self._task(name) in ("sys", "det", "rec"))
            raise ConfigError(f"There is no sys, det or rec model {name!r:.80}. Choose from: {choices}.")
        if (folder := self._folders[name]) and reference.version not in (LATEST, *folder.versions):
            raise ConfigError(f"There is no folder {folder.path / str(number)}. `ocrserve models list` shows them.")
        if task == "sys":
            return self.pipeline(Path(address), reference)
        pipeline = self.pipeline(Path(address), Reference(model="sys"))
        try:
            return self._load(pipeline.folder, pipeline.version, {task: reference})
        except PartFailed as failed:
            raise failed.error from None

    def _task(self, name: str) -> str | None:
        folder = self._folders.get(name)
        return folder.task if folder else None

    def _count_parts(self, name: str) -> int:
        return len(folder.declaration.parts) if (folder := self._folders.get(name)) else 0

    def _without_doubts(self, folder: ModelFolder) -> ModelFolder:
        """A version of which it cannot be told whether it is held fails, and so stays as it was."""
        holds = dict(folder.holds)
        for version, hold in folder.holds.items():
            if isinstance(hold, ConfigError):
                self._failures[folder.name, version] = Failure(folder.name, version, hold)
                if version in self._previous.live.get(folder.name, {}):
                    del holds[version]
        return replace(folder, holds=holds)

    def _live(self, name: str) -> Mapping[int, Model]:
        if not (folder := self._folders[name]):
            return {}
        # A version of which it is not known whether it is held has its own failure.
        if not (folder.versions and folder.candidates) and not any(key[0] == name for key in list(self._failures)):
            problem = (
                f"no version that is neither staged nor rolled back. Run: ocrserve models promote {name} VERSION"
                if folder.versions
                else "no version. Add a folder named 1, with a model.yaml in it."
            )
            self._failures[name, None] = Failure(name, None, ConfigError(f"{folder.path} has {problem}"))
        policy = folder.config.version_policy
        # Lazily, so that older versions are loaded only in place of broken newer ones.
        loaded = filter(None, (self.try_version(folder, version) for version in folder.candidates))
        chosen = islice(loaded, policy.latest.num_versions if policy.latest else None)
        return {model.version: model for model in chosen} or self._previous.live.get(name, {})

    def _held(self, name: str) -> Mapping[int, Model]:
        """A rolled-back version still answers if the policy lists it, or asks for all."""
        folder = self._folders[name]
        assert folder
        listed = [] if folder.config.version_policy.latest else folder.allowed
        wanted = (version for version, hold in folder.holds.items() if hold != "rolled back" or version in listed)
        return {version: model for version in wanted if (model := self.try_version(folder, version))}

    def _load(self, folder: ModelFolder, version: int, instead: Mapping[str, Reference] | None = None) -> Model:
        path = folder.manifest_path(version)
        if version not in folder.versions:
            raise ConfigError(
                f"{folder.path / CONFIG_FILE}: version_policy.specific.versions: there is no folder {path.parent}. "
                "Add it, or take it off the list."
            )
        task, manifest = folder.declaration, folder.manifest(version).model_copy(update=instead)
        own, networks = None, dict[str, Any]()
        hashes: Mapping[str, str] = {}
        if task.load:
            folders = self._folders.values()
            buckets = buckets_for(self._engine.device, self._root, folders) if folder.task == "rec" else []
            widths = sorted({bucket.width for bucket in buckets if bucket.width})
            own, hashes = self._network(folder, version, Source(path.parent, manifest, widths))
            networks |= scheduled(self._engine, own, folder, buckets)
        parts = self._parts(path, **{key: (getattr(manifest, key), kind) for key, kind in task.parts.items()})
        for part in parts:
            networks = {**part.pipeline.networks, **networks}
        stages = task.stages(manifest, {key: part.pipeline.stages for key, part in zip(task.parts, parts, strict=True)})
        pipeline = Pipeline(tuple(stages), networks)
        loaded = tuple(network for holder in (*parts, own) if holder for network in holder.networks)
        note = ", then ".join([*(f"{part.name} {part.version}" for part in parts), *([own.note] if own else [])])
        note += remarks(self._engine, folder, pipeline)
        return Model(folder, version, pipeline, loaded, tuple(parts), note, digest_of(folder, manifest, hashes))

    def _network(self, folder: ModelFolder, version: int, source: Source) -> tuple[Assembled, Mapping[str, str]]:
        key = folder.name, version
        known = self._previous.attempts.get(key)
        if not (known and known.holds_for(source)):
            known = attempt(folder.declaration, source, self._engine, self._hub, warm=self._warm)
        self._attempts[key] = known
        if isinstance(known.outcome, OcrServeError):
            raise known.outcome.detached()
        return known.outcome, known.hashes

    def _parts(self, manifest: Path, **references: tuple[Reference, str]) -> list[Model]:
        for key, (reference, task) in references.items():
            self._check(f"{manifest}: {key}", reference, task)
        with ThreadPoolExecutor() as pool:
            return list(pool.map(self._part, (reference for reference, _ in references.values())))

    def _check(self, where: str, reference: Reference, task: str) -> None:
        folder = self._folders.get(reference.model)
        if reference.model not in self._folders or (folder and folder.task != task):
            choices = ", ".join(name for name in self._folders if self._task(name) == task)
            remedy = f"Name one of: {choices}" if choices else "Add one; `ocrserve init` writes an example"
            raise ConfigError(f"{where}.model: there is no {task} model {reference.model!r}. {remedy}.")
        if folder and reference.version not in (LATEST, *folder.versions):
            raise ConfigError(
                f"{where}.version: there is no folder {folder.path / str(reference.version)}. "
                "Give a version that exists, or -1 for its default."
            )

    def _part(self, reference: Reference) -> Model:
        """A numbered version is loaded even if its own model's policy does not serve it."""
        name, folder = reference.model, self._folders[reference.model]
        if folder and reference.version != LATEST:
            if model := self.try_version(folder, reference.version):
                return model
            raise PartFailed(self._failures[name, reference.version].error)
        if live := self._live(name):
            return live[max(live)]
        raise PartFailed(next(failure.error for failure in list(self._failures.values()) if failure.name == name))


def _with_versions_now(folder: ModelFolder | None) -> ModelFolder | None:
    """While a config is broken, the last good one stays in force."""
    with suppress(OSError):
        return folder and with_versions_now(folder)
    return folder
