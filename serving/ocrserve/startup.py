"""From the shared options to a repository and its models."""

from pathlib import Path
from typing import TYPE_CHECKING

from ocrserve.repository.authoring.creating import default_repository

if TYPE_CHECKING:
    from ocrserve.devices.selection import Start
    from ocrserve.repository.hub.client import Hub


def repository_root(given: Path | None) -> Path:
    # A shell leaves the tilde of --repository=~/models, and of a quoted variable, alone.
    return given.expanduser() if given else default_repository()


def start_for(repository: Path | None, device: str | None, threads: int | None, offline: bool) -> "Start":
    from ocrserve.devices.selection import Start
    from ocrserve.devices.settings import mode_for

    return Start(mode_for(device), repository_root(repository), threads, hub_unless(offline))


def hub_unless(offline: bool) -> "Hub | None":
    from ocrserve.repository.hub.client import Hub

    return None if offline else Hub()
