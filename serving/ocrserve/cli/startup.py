"""From the shared options to a repository."""

from pathlib import Path
from typing import TYPE_CHECKING

from platformdirs import user_data_path

if TYPE_CHECKING:
    from ocrserve.repository.hub import Hub


def repository_root(given: Path | None) -> Path:
    # A shell leaves the tilde of --repository=~/models, and of a quoted variable, alone.
    return given.expanduser() if given else _default_repository()


def hub_unless(offline: bool) -> "Hub | None":
    from ocrserve.repository.hub import Hub

    return None if offline else Hub()


def _default_repository() -> Path:
    """Return the per-user repository, which is written on first use."""
    root = user_data_path("ocrserve") / "model_repository"
    if not root.exists():
        from filelock import FileLock

        from ocrserve.repository.creating import write_repository

        root.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(root.with_suffix(".lock")):
            if not root.exists():
                write_repository(root, {})
    return root
