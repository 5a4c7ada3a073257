"""The state of every version, for people and for the repository index."""

from dataclasses import dataclass, replace
from typing import Literal

from ocrserve.errors import NotPulledError
from ocrserve.repository.loading.snapshot import Snapshot

State = Literal["live", "standby", "unloaded", "not pulled", "failed"]


@dataclass(frozen=True)
class VersionState:
    name: str
    version: int | None
    state: State
    note: str = ""
    reason: str | None = None
    """What is wrong with its files. A live version that has one serves what was loaded before."""
    inherited: bool = False

    @property
    def detail(self) -> str:
        return self.reason or self.note


def version_states(snapshot: Snapshot) -> list[VersionState]:
    states = []
    for name, folder in snapshot.folders.items():
        idle: tuple[State, str] = (
            ("unloaded", "unloaded") if name in snapshot.unloaded else ("standby", "outside version_policy")
        )
        known = {version: VersionState(name, version, *idle) for version in (folder.versions if folder else ())}
        live = snapshot.live.get(name, {})
        known |= {version: VersionState(name, version, "live", model.note) for version, model in live.items()}
        for failure in (failure for failure in snapshot.failures if failure.name == name):
            state: State = "not pulled" if isinstance(failure.error, NotPulledError) else "failed"
            entry = (
                known[failure.version or 0] if failure.version in live else VersionState(name, failure.version, state)
            )
            known[failure.version or 0] = replace(entry, reason=str(failure.error), inherited=failure.inherited)
        states += [known[version] for version in sorted(known)]
    return states
