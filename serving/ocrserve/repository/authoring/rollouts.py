"""Changing which version is a model's default. Every server on the repository follows."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ocrserve.engines.base import Engine
from ocrserve.errors import ConfigError, NotFoundError, OcrServeError
from ocrserve.repository.authoring.numbering import changing, use_up
from ocrserve.repository.folders import BUILT_IN, CONFIG_FILE, HOLD_FILE, ModelFolder, no_such_model, read_folder, scan
from ocrserve.repository.loading.loader import Loader
from ocrserve.schema.rollout import Hold
from ocrserve.schema.yaml_files import write_yaml


class Change(NamedTuple):
    default: int
    rolled_back: list[int]


def promote(root: Path, name: str, version: int | None, engine: Engine) -> Change:
    """By default the newest staged version. One that does not load is refused."""
    with _locked(root, name) as folder:
        version = version or _newest_staged(folder)
        if version not in folder.versions:
            raise ConfigError(f"There is no folder {folder.path / str(version)}. `ocrserve models list` shows them.")
        if version not in folder.allowed:
            raise ConfigError(
                f"version_policy in {folder.path / CONFIG_FILE} names other versions. Put {version} there first."
            )
        if error := Loader(root, engine, None).fault_of(folder, version):
            raise type(error)(f"{name} {version} does not load, so it is not promoted. {error}")
        return _make_default(folder, version)


def roll_back(root: Path, name: str, engine: Engine) -> Change:
    """As a server passes over versions that do not load, so does this."""
    with _locked(root, name) as folder:
        loader = Loader(root, engine, None)
        faults: list[OcrServeError] = []
        loading: list[int] = []
        for version in folder.candidates:
            if error := loader.fault_of(folder, version):
                faults.append(error)
            else:
                loading.append(version)
            if len(loading) == 2:
                return _make_default(folder, version)
        # A running server may still hold a newer version, whose files have broken since.
        if loading and loading[0] != folder.candidates[0]:
            return _make_default(folder, loading[0])
        pinned = f"version_policy in {folder.path / CONFIG_FILE} names the versions that may serve."
        cause = faults[-1] if faults else pinned if folder.config.version_policy.specific else "Nothing is changed."
        raise ConfigError(f"{name} has no earlier version to roll back to. {cause}")


@contextmanager
def _locked(root: Path, name: str) -> Iterator[ModelFolder]:
    if not (entry := (entries := scan(root)).get(name)):
        raise NotFoundError(no_such_model(name, entries))
    if isinstance(entry, ConfigError):
        raise entry
    if entry.path == BUILT_IN:
        raise ConfigError(f"{name} is built in, and has one version. To keep your own, copy {BUILT_IN} into {root}.")
    with changing(entry.path):
        yield read_folder(entry.path)


def _newest_staged(folder: ModelFolder) -> int:
    default = max(folder.candidates, default=0)
    if newer := [version for version, hold in folder.holds.items() if hold == "staged" and version > default]:
        return max(newer)
    raise ConfigError(
        f"{folder.name} has no staged version that is newer than its default. Stage one with `ocrserve models add "
        f"--stage`, or name any version: ocrserve models promote {folder.name} VERSION"
    )


def _make_default(folder: ModelFolder, version: int) -> Change:
    """In this order, a server that looks between two steps finds the old default or the new one."""
    newer = sorted(other for other in folder.candidates if other > version)
    use_up(folder.path / str(version))
    if version in folder.holds:
        (folder.path / str(version) / HOLD_FILE).unlink()
    for other in newer:
        write_yaml(folder.path / str(other) / HOLD_FILE, Hold(version=other, state="rolled back"))
    return Change(version, newer)
