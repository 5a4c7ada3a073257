"""What is loaded from a repository."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ocrserve.engines.base import LoadedNetwork
from ocrserve.errors import OWN_FILES_REMEDY, NotFoundError, OcrServeError, UnavailableError
from ocrserve.repository.folders import ModelFolder, no_such_model
from ocrserve.repository.loading.attempts import Attempt
from ocrserve.stages.base import Pipeline


@dataclass(frozen=True, eq=False)
class Model:
    """One version, ready to run."""

    folder: ModelFolder
    version: int
    pipeline: Pipeline
    networks: tuple[LoadedNetwork, ...]
    parts: tuple["Model", ...] = ()
    note: str = ""

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def versions_used(self) -> dict[str, int]:
        return {self.name: self.version} | {name: n for part in self.parts for name, n in part.versions_used.items()}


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
    failures: Sequence[Failure]
    attempts: Mapping[tuple[str, int], Attempt] = field(default_factory=dict)
    unloaded: frozenset[str] = frozenset()
    """Models that a client has taken out of service."""
    ever_live: frozenset[tuple[str, int]] = frozenset()

    @property
    def models(self) -> list[Model]:
        return [model for versions in self.live.values() for model in versions.values()]

    @property
    def networks(self) -> set[LoadedNetwork]:
        return {network for model in self.models for network in model.networks}

    def model(self, name: str, version: int | None = None) -> Model:
        """Return a live version, by default the highest."""
        if name not in self.folders:
            raise NotFoundError(no_such_model(name, self.folders))
        live = self.live.get(name, {})
        if not live:
            raise NotFoundError(f"Model {name!r} has no available versions. GET /models on the app port says why.")
        if version is None or version in live:
            return live[version or max(live)]
        # As in Triton, a version that a swap has retired is unavailable, not unknown.
        raise (UnavailableError if (name, version) in self.ever_live else NotFoundError)(
            f"Model {name!r} does not serve version {version}. It serves {', '.join(map(str, sorted(live)))}; "
            "version_policy in its config.yaml chooses them."
        )

    def require_live(self) -> None:
        """Raise the causes, if any model that was asked for has no live version."""
        if all(self.live.values()):
            return
        causes = [f.error for f in self.failures if not f.inherited and not self.live.get(f.name)]
        causes = causes or [failure.error for failure in self.failures]
        worst = max(causes, key=lambda error: error.exit_status)
        *messages, last = dict.fromkeys(map(str, causes))
        if last.endswith(OWN_FILES_REMEDY):
            messages = [message.removesuffix(f" {OWN_FILES_REMEDY}") for message in messages]
        raise type(worst)("\n".join([*messages, last]))
