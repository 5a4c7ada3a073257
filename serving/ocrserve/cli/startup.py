"""From the shared options to a repository and its models."""

import logging
from collections.abc import Iterable
from pathlib import Path

from ocrserve.backends.engine import Engine
from ocrserve.repository.creating import default_repository
from ocrserve.repository.hub import Hub
from ocrserve.repository.loading import Loader
from ocrserve.repository.models import Snapshot

logger = logging.getLogger(__name__)


def repository_root(given: Path | None) -> Path:
    # A shell leaves the tilde of --repository=~/models, and of a quoted variable, alone.
    return given.expanduser() if given else default_repository()


def hub_unless(offline: bool) -> Hub | None:
    return None if offline else Hub()


def load_models(root: Path, engine: Engine, offline: bool, names: Iterable[str]) -> Snapshot:
    """Load the named models. Each needs a live version; other failures are warnings."""
    snapshot = Loader(root, engine, hub_unless(offline)).snapshot(names)
    snapshot.require_live()
    for failure in snapshot.failures:
        if not failure.inherited:
            logger.warning("%s %s is not in use. %s", failure.name, failure.version or "", failure.error)
    return snapshot
