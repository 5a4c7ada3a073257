"""What is loaded from a repository."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ocrserve.engines.base import LoadedNetwork
from ocrserve.errors import Lines, NotFoundError, OcrServeError, UnavailableError
from ocrserve.repository.folders import ModelFolder, no_such_model
from ocrserve.repository.hub.remedy import said_once
from ocrserve.repository.loading.attempts import Attempt
from ocrserve.stages.base import Pipeline

# The model that reads, unless a caller names another.
MAIN = "sys"


@dataclass(frozen=True, eq=False)
class Model:
    """One version, ready to run."""

    folder: ModelFolder
    version: int
    pipeline: Pipeline
    networks: tuple[LoadedNetwork, ...]
    parts: tuple["Model", ...] = ()
    note: str = ""
    digest: str = ""
    """Tells two versions apart that have had the same number."""

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def versions_used(self) -> dict[str, int]:
        return {self.name: self.version} | {name: n for part in self.parts for name, n in part.versions_used.items()}

    @property
    def digests_used(self) -> dict[str, str]:
        return {self.name: self.digest} | {name: d for part in self.parts for name, d in part.digests_used.items()}


@dataclass(frozen=True)
class Failure:
    name: str
    version: int | None
    """None when the whole model is at fault."""
    error: OcrServeError
    inherited: bool = False
    """It fails only because a model that it points at does."""


@dataclass(frozen=True)
class Snapshot:
    """The state of a repository at one moment. A request uses one snapshot from start to end."""

    folders: Mapping[str, ModelFolder | None]
    live: Mapping[str, Mapping[int, Model]]
    """A model's highest is its default."""
    failures: Sequence[Failure]
    attempts: Mapping[tuple[str, int], Attempt] = field(default_factory=dict)
    unloaded: frozenset[str] = frozenset()
    """Models that a client has taken out of service."""
    ever_live: frozenset[tuple[str, int]] = frozenset()
    held: Mapping[str, Mapping[int, Model]] = field(default_factory=dict)
    """Staged and rolled-back versions that answer calls which name them."""
    fault: str | None = None
    """Why the repository is not followed. All else is from before that."""

    def served(self, name: str) -> dict[int, Model]:
        return {**self.held.get(name, {}), **self.live.get(name, {})}

    @property
    def models(self) -> list[Model]:
        return [model for name in self.live for model in self.served(name).values()]

    @property
    def networks(self) -> set[LoadedNetwork]:
        return {network for model in self.models for network in model.networks}

    def model(self, name: str, version: int | None = None) -> Model:
        """Return a served version, or the default. `NAME:VERSION` is a name too."""
        if name not in self.folders and (address := re.fullmatch("(.+):([1-9][0-9]{0,17})", name)):
            name, version = address[1], version or int(address[2])
        if name not in self.folders:
            raise NotFoundError(no_such_model(name, self.folders))
        live, served = self.live.get(name), self.served(name)
        if not live:
            raise NotFoundError(f"Model {name!r} has no available versions. GET /models on the app port says why.")
        if version is None or version in served:
            return served[version or max(live)]
        folder = self.folders[name]
        remedy = (
            f"that one is rolled back, which `ocrserve models promote {name} {version}` undoes"
            if folder and folder.holds.get(version) == "rolled back"
            else "version_policy in its config.yaml chooses them"
        )
        # As in Triton, a version that a swap has retired is unavailable, not unknown.
        raise (UnavailableError if (name, version) in self.ever_live else NotFoundError)(
            f"Model {name!r} does not serve version {version}. It serves {', '.join(map(str, sorted(served)))}; "
            f"{remedy}."
        )

    @property
    def can_read(self) -> bool:
        """A server is of use while `sys` answers. Where there never was one, any model will do."""
        has_main = MAIN in self.live or any(name == MAIN for name, _ in self.ever_live)
        return bool(self.live.get(MAIN)) if has_main else any(self.live.values())

    def require_reading(self) -> None:
        """Raise the causes, unless it can read. Other models may be broken."""
        if not self.can_read:
            self.require_live()

    def require_live(self) -> None:
        """Raise the causes, if any model that was asked for has no live version."""
        if all(self.live.values()):
            return
        causes = [f.error for f in self.failures if not f.inherited and not self.live.get(f.name)]
        causes = causes or [failure.error for failure in self.failures]
        worst = max(causes, key=lambda error: error.exit_status)
        raise type(worst)(Lines.of(said_once(causes)))
