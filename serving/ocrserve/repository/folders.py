"""The folders of a repository."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ocrserve.errors import ConfigError
from ocrserve.schema.config import ModelConfig
from ocrserve.schema.manifest import Manifest
from ocrserve.schema.rollout import Held, Hold
from ocrserve.schema.yaml_files import read_yaml
from ocrserve.tasks import TASK_NAMES, task_named, task_of_folder
from ocrserve.tasks.base import Task

CONFIG_FILE = "config.yaml"
MANIFEST_FILE = "model.yaml"
# It sorts before the other files, so that a copy in name order brings it first.
HOLD_FILE = "hold.yaml"
# It needs no weights, so it serves a repository that has no folder of this name.
BUILT_IN = Path(__file__).parent / "default" / "structure"
BUCKET_WIDTHS = range(32, 8192 + 1, 8)


@dataclass(frozen=True)
class ModelFolder:
    path: Path
    task: str
    config: ModelConfig
    versions: tuple[int, ...]
    """Highest first."""
    width: int | None
    holds: Mapping[int, Held | ConfigError] = field(default_factory=dict)
    """The versions that are staged or rolled back, or may be."""

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def allowed(self) -> list[int]:
        """The versions that `version_policy` chooses from, highest first."""
        specific = self.config.version_policy.specific
        return sorted(set(specific.versions) if specific else self.versions, reverse=True)

    @property
    def candidates(self) -> list[int]:
        """The first of these that loads is the default."""
        return [version for version in self.allowed if version not in self.holds]

    @property
    def declaration(self) -> Task[Any]:
        task = task_named(self.task)
        if not self.width:
            return task
        count, height, _, channels = task.input.shape
        return replace(task, input=replace(task.input, shape=(count, height, self.width, channels)))

    def manifest_path(self, version: int) -> Path:
        return self.path / str(version) / MANIFEST_FILE

    def manifest(self, version: int) -> Manifest:
        manifest: Manifest = read_yaml(self.manifest_path(version), self.declaration.manifest)
        return manifest


def scan(root: Path, known: Collection[str] = ()) -> dict[str, ModelFolder | ConfigError]:
    """Return each model's folder, or what is wrong with it. A `known` one is a model even if it cannot be opened."""
    try:
        paths = [path for path in root.iterdir() if _is_model(path, known)]
    except (FileNotFoundError, NotADirectoryError):
        raise ConfigError(
            f"There is no repository at {root}. Check --repository, or run: ocrserve init {root}"
        ) from None
    except OSError as error:
        raise ConfigError(f"{root} cannot be read ({error.strerror}). Check its permissions and its disk.") from None
    folders: dict[str, ModelFolder | ConfigError] = {}
    for path in sorted(paths, key=lambda path: _natural(path.name)):
        try:
            folders[path.name] = read_folder(path)
        except ConfigError as error:
            folders[path.name] = error.detached()
        except OSError as error:
            folders[path.name] = ConfigError(f"{path} cannot be read ({error.strerror}). Check its permissions.")
    if not folders:
        raise ConfigError(
            f"{root} holds no models. --repository is the folder that holds det/, rec/ and sys/; "
            "`ocrserve init` writes one."
        )
    if BUILT_IN.name not in folders and getattr(folders.get("sys"), "task", None) == "sys":
        folders[BUILT_IN.name] = read_folder(BUILT_IN)
    return folders


def read_folder(path: Path) -> ModelFolder:
    file = path / CONFIG_FILE
    config = read_yaml(file, ModelConfig)
    task = config.task or task_of_folder(path.name)
    if task is None or task not in TASK_NAMES:
        problem = f"{task!r:.60} is not allowed" if task else "it is missing"
        raise ConfigError(f"{file}: task: {problem}. Set it to one of: {', '.join(TASK_NAMES)}.")
    if config.name not in (None, path.name):
        raise ConfigError(f"{file}: name: {config.name!r} is not the folder's name. Remove the key.")
    if config.devices is not None and task != "bucket":
        raise ConfigError(f"{file}: devices: only a bucket has this key. Remove it, and use --device.")
    return with_versions_now(ModelFolder(path, task, config, (), _bucket_width(path) if task == "bucket" else None))


def with_versions_now(folder: ModelFolder) -> ModelFolder:
    versions = versions_in(folder.path)
    holds = {version: hold for version in versions if (hold := _hold_of(folder.path, version))}
    return replace(folder, versions=versions, holds=holds)


def buckets_for(device: str, root: Path, folders: Iterable[ModelFolder | None]) -> list[ModelFolder]:
    buckets = [f for f in folders if f and f.width and (f.config.devices is None or device in f.config.devices)]
    if not buckets:
        raise ConfigError(
            f"{root} has no bucket for the device {device}. Add a folder like rec_320, "
            f"or add {device} to devices in a bucket's config.yaml."
        )
    return buckets


def no_such_model(name: str, names: Iterable[str]) -> str:
    remedy = " Add it with: ocrserve models add ser default" if name == "ser" else ""
    buckets_last = sorted(names, key=lambda other: task_of_folder(other) == "bucket")
    return f"There is no model {name!r:.80}. The models are: {', '.join(buckets_last)}.{remedy}"


def versions_in(path: Path) -> tuple[int, ...]:
    numbered = (entry for entry in path.iterdir() if re.fullmatch("[1-9][0-9]{0,17}", entry.name) and entry.is_dir())
    return tuple(sorted((int(entry.name) for entry in numbered), reverse=True))


def _hold_of(model: Path, version: int) -> Held | ConfigError | None:
    path = model / str(version) / HOLD_FILE
    try:
        path.lstat()
        hold = read_yaml(path, Hold)
    except FileNotFoundError:
        return None
    except OSError as error:
        return ConfigError(f"{path.parent} cannot be read ({error.strerror}). Check its permissions.")
    except ConfigError as error:
        return ConfigError(f"{error} Or settle it with: ocrserve models promote {model.name} {version}")
    return hold.state if hold.version == version else None


def _is_model(path: Path, known: Collection[str]) -> bool:
    # Volumes and archives bring folders of their own, such as lost+found and __MACOSX.
    try:
        return not path.name.startswith((".", "_")) and ((path / CONFIG_FILE).exists() or bool(versions_in(path)))
    except OSError:
        return (path.name in known or task_of_folder(path.name) is not None) and path.is_dir()


def _bucket_width(path: Path) -> int:
    match = re.search("_([0-9]+)$", path.name)
    if not match or int(match[1]) not in BUCKET_WIDTHS:
        raise ConfigError(
            f"{path}: a bucket's name ends in its width, a multiple of {BUCKET_WIDTHS.step} from {BUCKET_WIDTHS[0]} "
            f"to {BUCKET_WIDTHS[-1]}. Rename the folder, like rec_640."
        )
    return int(match[1])


def _natural(name: str) -> str:
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(9), name)
