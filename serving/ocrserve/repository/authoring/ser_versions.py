"""The versions of a `ser` model in a repository: the one in use, and the next."""

import hashlib
import itertools
import logging
import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from ocrserve.atomic import staged, write_atomically
from ocrserve.errors import ConfigError, OcrServeError, blamed_on
from ocrserve.repository.authoring.creating import TEMPLATE, Draft
from ocrserve.repository.authoring.numbering import new_version
from ocrserve.repository.authoring.presets import WEIGHTS_FILE
from ocrserve.repository.folders import CONFIG_FILE, MANIFEST_FILE, ModelFolder, scan
from ocrserve.repository.hub.client import Hub
from ocrserve.repository.hub.stored_files import read_stored
from ocrserve.schema.manifest import Reference, StoredFile
from ocrserve.schema.yaml_files import read_yaml
from ocrserve.ser.extractor import Extractor
from ocrserve.ser.stored import load_extractor
from ocrserve.tasks import task_of_folder
from ocrserve.tasks.ser import SerManifest

logger = logging.getLogger(__name__)

PRESET = "default"
DEFAULT_PIPELINE = Reference(model="sys")


class Version(NamedTuple):
    number: int
    path: Path
    """Of its manifest."""
    pipeline: Reference
    extractor: Extractor


def is_ser(root: Path, name: str) -> bool:
    entry = scan(root).get(name)
    return (entry.task if isinstance(entry, ModelFolder) else task_of_folder(name)) == "ser"


def find_ser(root: Path, name: str) -> ModelFolder | None:
    """Return nothing if the name is free for a new model."""
    if isinstance(entry := scan(root).get(name), ConfigError):
        raise entry
    if entry and entry.task != "ser":
        raise ConfigError(f"{entry.path} is a {entry.task} model. Name a ser model, or a new one like ser_invoices.")
    if not entry and not re.fullmatch(r"[^\W_][\w.-]{0,99}", name):
        raise ConfigError(f"{name!r:.80} cannot name a model. Use letters, digits and _, like ser_invoices.")
    return entry


def load_version(folder: ModelFolder, number: int, hub: Hub | None) -> Version:
    if number not in folder.versions:
        raise ConfigError(f"There is no folder {folder.path / str(number)}. `ocrserve models list` shows the versions.")
    manifest, path = folder.manifest(number), folder.manifest_path(number)
    assert isinstance(manifest, SerManifest)
    content = read_stored(path.parent, "weights", manifest.weights, hub)
    with blamed_on(path.parent / manifest.weights.file):
        return Version(number, path, manifest.sys, load_extractor(content))


def version_in_use(folder: ModelFolder, hub: Hub | None) -> Version | None:
    """As a server chooses it, but without loading the OCR beneath."""
    for number in folder.candidates:
        try:
            return load_version(folder, number, hub)
        except OcrServeError as error:
            logger.warning("%s %s is not in use. %s", folder.name, number, error)
    return None


def add_ser_version(root: Path, name: str, source: str, *, stage: bool = False, keep_settings: bool = True) -> Path:
    """Write the next version from a file, a version's folder, or the model that comes with the package."""
    folder, record = find_ser(root, name), {}
    if not (file := Path(source).expanduser()).is_file():
        home = TEMPLATE / "ser" / "1" if source == PRESET else file
        if not (home / MANIFEST_FILE).is_file():
            raise ConfigError(
                f"There is no file {source}. Give a ser model's .onnx file or its folder, or the preset {PRESET}."
            )
        manifest = read_yaml(home / MANIFEST_FILE, SerManifest)
        file, record = home / manifest.weights.file, manifest.model_dump(include=set(manifest.records))
    with blamed_on(file):
        load_extractor(weights := file.read_bytes())
    pipeline = _pipeline_in_use(folder) if folder and keep_settings else DEFAULT_PIPELINE
    return write_version(root, name, weights, pipeline, record, live=True, stage=stage)


def _pipeline_in_use(folder: ModelFolder) -> Reference:
    """Also where the new version is to replace broken weights."""
    for number in [current.number] if (current := version_in_use(folder, None)) else folder.candidates:
        with suppress(ConfigError):
            return read_yaml(folder.manifest_path(number), SerManifest).sys
    return DEFAULT_PIPELINE


def write_version(
    root: Path,
    name: str,
    weights: bytes,
    pipeline: Reference,
    record: dict[str, Any],
    *,
    live: bool,
    stage: bool = False,
) -> Path:
    """One that is not to go live gets a folder whose name is no number, which servers pass over."""
    stored = StoredFile(file=WEIGHTS_FILE, sha256=hashlib.sha256(weights).hexdigest())
    draft, model = Draft(SerManifest(weights=stored, sys=pipeline, **record), {"weights": weights}), root / name
    with FileLock(root / ".lock"):
        if not model.exists():
            with staged(model) as path:
                path.mkdir()
                shutil.copyfile(TEMPLATE / "ser" / CONFIG_FILE, path / CONFIG_FILE)
                with new_version(path, stage=stage) as (first, _):
                    draft.write(first)
            return model / "1"
        if live:
            with new_version(model, stage=stage) as (path, target):
                draft.write(path)
        else:
            spare = (model / f"candidate-{number}" for number in itertools.count(1))
            with staged(target := next(path for path in spare if not path.exists())) as path:
                draft.write(path)
        if not (model / CONFIG_FILE).exists():
            write_atomically(model / CONFIG_FILE, (TEMPLATE / "ser" / CONFIG_FILE).read_bytes())
    return target
