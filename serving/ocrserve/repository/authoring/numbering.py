"""Giving each new version a number that no version of its model has had."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from ocrserve.atomic import staged
from ocrserve.repository.folders import HOLD_FILE, versions_in
from ocrserve.schema.rollout import Hold, Numbers
from ocrserve.schema.yaml_files import read_yaml, write_yaml

NUMBERS_FILE = ".numbers.yaml"


def changing(model: Path) -> FileLock:
    """Held by whoever adds, promotes or rolls back one of the model's versions."""
    return FileLock(model / ".lock")


def next_version(model: Path) -> Path:
    recorded = read_yaml(model / NUMBERS_FILE, Numbers).highest if (model / NUMBERS_FILE).exists() else 0
    return model / str(max([recorded, *versions_in(model)]) + 1)


def use_up(version: Path) -> None:
    """Record its number, and all that are in use beside it."""
    highest = max(int(version.name), int(next_version(version.parent).name) - 1)
    write_yaml(version.with_name(NUMBERS_FILE), Numbers(highest=highest))


@contextmanager
def new_version(model: Path, *, stage: bool) -> Iterator[tuple[Path, Path]]:
    """Yield the folder to write the next version in, and the path that it has once it is whole."""
    with changing(model), staged(target := next_version(model)) as draft:
        yield draft, target
        if stage:
            write_yaml(draft / HOLD_FILE, Hold(version=int(target.name), state="staged"))
        use_up(target)
