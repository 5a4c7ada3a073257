"""Choosing and loading the versions of a repository."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

from ocrserve.backends.engine import Engine
from ocrserve.errors import ConfigError, OcrServeError
from ocrserve.ocr.pipeline import Pipeline
from ocrserve.repository.assembly import assemble, bucket_widths
from ocrserve.repository.config import TaskName
from ocrserve.repository.hub import Hub
from ocrserve.repository.layout import CONFIG_FILE, ModelFolder, scan
from ocrserve.repository.manifest import LATEST, BucketManifest, Reference, SysManifest
from ocrserve.repository.models import Failure, Model, Snapshot
from ocrserve.repository.stored_files import read_stored


class PartFailed(Exception):
    def __init__(self, error: OcrServeError) -> None:
        self.error = error


class Loader:
    """One pass over a repository, in which each version is tried at most once."""

    def __init__(self, root: Path, engine: Engine, hub: Hub | None) -> None:
        self._root, self._engine, self._hub = root, engine, hub
        scanned = scan(root)
        self._folders = {name: entry if isinstance(entry, ModelFolder) else None for name, entry in scanned.items()}
        self._outcomes: dict[tuple[str, int | None], Model | Failure] = {
            (name, None): Failure(name, None, entry)
            for name, entry in scanned.items()
            if isinstance(entry, ConfigError)
        }

    def snapshot(self, names: Iterable[str] | None = None) -> Snapshot:
        """Load the named models, or all, as their version policies say."""
        # Pipelines first, because they load their two networks side by side.
        wanted = sorted(self._folders if names is None else names, key=lambda name: self._task(name) != "sys")
        live = {name: self._live(name) for name in wanted if name in self._folders}
        failures = [outcome for outcome in self._outcomes.values() if isinstance(outcome, Failure)]
        return Snapshot(self._folders, live, failures)

    def try_version(self, folder: ModelFolder, version: int) -> Model | Failure:
        key = folder.name, version
        if key not in self._outcomes:
            try:
                self._outcomes[key] = self._load(folder, version)
            except PartFailed as failed:
                self._outcomes[key] = Failure(*key, failed.error, inherited=True)
            except OcrServeError as error:
                self._outcomes[key] = Failure(*key, error)
        return self._outcomes[key]

    def _task(self, name: str) -> TaskName | None:
        folder = self._folders.get(name)
        return folder.task if folder else None

    def _live(self, name: str) -> dict[int, Model]:
        if not (folder := self._folders[name]):
            return {}
        if not folder.versions:
            error = ConfigError(f"{folder.path} has no version. Add a folder named 1, with a model.yaml in it.")
            self._outcomes[name, None] = Failure(name, None, error)
        policy = folder.config.version_policy
        candidates = policy.specific.versions if policy.specific else folder.versions
        # Lazily, so that older versions are loaded only in place of broken newer ones.
        loaded = (model for version in candidates if isinstance(model := self.try_version(folder, version), Model))
        return {model.version: model for model in islice(loaded, policy.latest.num_versions if policy.latest else None)}

    def _load(self, folder: ModelFolder, version: int) -> Model:
        path = folder.manifest_path(version)
        if version not in folder.versions:
            raise ConfigError(
                f"{folder.path / CONFIG_FILE}: version_policy.specific.versions: there is no folder {path.parent}. "
                "Add it, or take it off the list."
            )
        manifest = folder.manifest(version)
        if isinstance(manifest, BucketManifest):
            (rec,) = self._parts(path, weights=(manifest.weights, "rec"))
            return Model(folder, version, rec.pipeline, rec.networks, (rec,), f"{rec.name} {rec.version}")
        if isinstance(manifest, SysManifest):
            det, rec = self._parts(path, det=(manifest.det, "det"), rec=(manifest.rec, "rec"))
            pipeline = Pipeline(det.pipeline.detector, rec.pipeline.recogniser, manifest.min_score)
            note = f"{det.name} {det.version}, then {rec.name} {rec.version}"
            return Model(folder, version, pipeline, det.networks + rec.networks, (det, rec), note)
        contents = {key: read_stored(path.parent, key, stored, self._hub) for key, stored in manifest.files.items()}
        labels = {key: path.parent / stored.file for key, stored in manifest.files.items()}
        widths = bucket_widths(self._root, self._folders.values(), self._engine.device) if folder.task == "rec" else []
        pipeline, network, note = assemble(self._engine, manifest, contents, labels, widths)
        return Model(folder, version, pipeline, (network,), note=note)

    def _parts(self, manifest: Path, **references: tuple[Reference, TaskName]) -> list[Model]:
        for key, (reference, task) in references.items():
            self._check(f"{manifest}: {key}", reference, task)
        with ThreadPoolExecutor() as pool:
            return list(pool.map(self._part, (reference for reference, _ in references.values())))

    def _check(self, where: str, reference: Reference, task: TaskName) -> None:
        folder = self._folders.get(reference.model)
        if reference.model not in self._folders or (folder and folder.task != task):
            choices = ", ".join(name for name in self._folders if self._task(name) == task)
            remedy = f"Name one of: {choices}" if choices else "Add one; `ocrserve init` writes an example"
            raise ConfigError(f"{where}.model: there is no {task} model {reference.model!r}. {remedy}.")
        if folder and reference.version not in (LATEST, *folder.versions):
            raise ConfigError(
                f"{where}.version: there is no folder {folder.path / str(reference.version)}. "
                "Give a version that exists, or -1 for the latest."
            )

    def _part(self, reference: Reference) -> Model:
        """A numbered version is loaded even if its own model's policy does not serve it."""
        name, folder = reference.model, self._folders[reference.model]
        if folder and reference.version != LATEST:
            outcome = self.try_version(folder, reference.version)
        elif live := self._live(name):
            outcome = live[max(live)]
        else:
            outcome = next(o for (key, _), o in list(self._outcomes.items()) if key == name and isinstance(o, Failure))
        if isinstance(outcome, Failure):
            raise PartFailed(outcome.error)
        return outcome
