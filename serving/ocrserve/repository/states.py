"""The state of every version, for people and for the repository index."""

from dataclasses import dataclass
from typing import Literal

from ocrserve.errors import NotPulledError
from ocrserve.repository.models import Snapshot

State = Literal["live", "standby", "not pulled", "failed"]


@dataclass(frozen=True)
class VersionState:
    name: str
    version: int | None
    state: State
    detail: str


def version_states(snapshot: Snapshot) -> list[VersionState]:
    states = []
    for name, folder in snapshot.folders.items():
        known = {
            version: VersionState(name, version, "standby", "outside version_policy")
            for version in (folder.versions if folder else ())
        }
        for version, model in snapshot.live.get(name, {}).items():
            known[version] = VersionState(name, version, "live", model.note)
        for failure in (failure for failure in snapshot.failures if failure.name == name):
            state: State = "not pulled" if isinstance(failure.error, NotPulledError) else "failed"
            known[failure.version or 0] = VersionState(name, failure.version, state, str(failure.error))
        states += [known[version] for version in sorted(known)]
    return states
