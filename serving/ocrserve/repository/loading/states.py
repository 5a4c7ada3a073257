"""The state of every version, for people and for the repository index."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Literal

from ocrserve.errors import ConfigError, NotPulledError
from ocrserve.repository.loading.snapshot import Snapshot
from ocrserve.schema.rollout import Held

State = Literal["live", "staged", "rolled back", "standby", "unloaded", "not pulled", "failed"]


@dataclass(frozen=True)
class VersionState:
    name: str
    version: int | None
    state: State
    note: str = ""
    reason: str | None = None
    """What is wrong with its files. A live version that has one serves what was loaded before."""
    inherited: bool = False
    served: bool = False
    """Whether it answers calls that name it."""

    @property
    def detail(self) -> str:
        return self.reason or self.note


def version_states(snapshot: Snapshot) -> list[VersionState]:
    states = []
    for name, folder in snapshot.folders.items():
        known = {version: _idle(snapshot, name, version) for version in (folder.versions if folder else ())}
        served = snapshot.served(name)
        for version, model in served.items():
            state: State = "live" if version in snapshot.live[name] else _held(snapshot, name, version) or "staged"
            known[version] = VersionState(name, version, state, model.note, snapshot.fault, bool(snapshot.fault), True)
        for failure in (failure for failure in snapshot.failures if failure.name == name):
            number, state = (
                failure.version or 0,
                "not pulled" if isinstance(failure.error, NotPulledError) else "failed",
            )
            note = _held(snapshot, name, number) or ""
            entry = known[number] if number in served else VersionState(name, failure.version, state, note)
            known[number] = replace(entry, reason=str(failure.error), inherited=failure.inherited)
        states += [known[version] for version in sorted(known)]
    return states


def _held(snapshot: Snapshot, name: str, version: int) -> Held | None:
    hold = folder.holds.get(version) if (folder := snapshot.folders[name]) else None
    return None if isinstance(hold, ConfigError) else hold


def _idle(snapshot: Snapshot, name: str, version: int) -> VersionState:
    if name in snapshot.unloaded:
        return VersionState(name, version, "unloaded", "unloaded")
    if held := _held(snapshot, name, version):
        return VersionState(name, version, held, held)
    return VersionState(name, version, "standby", "outside version_policy")


def folded_states(snapshot: Snapshot) -> list[VersionState]:
    """A recogniser's buckets are one entry, and those that differ keep their own. The web page has the same rule."""
    states, alike = version_states(snapshot), defaultdict(list)
    buckets = {
        name: folder.width or 0 for name, folder in snapshot.folders.items() if folder and folder.task == "bucket"
    }
    for entry in sorted((entry for entry in states if entry.name in buckets), key=lambda entry: buckets[entry.name]):
        alike[replace(entry, name="")].append(entry)
    folded = set()
    for shared, group in sorted(alike.items(), key=lambda item: -len(item[1])):
        # Only a live bucket's note names its recogniser. Others are the rule, and no exception, from half of all.
        recogniser = shared.note.partition(" ")[0]
        if len(group) > 1 and (recogniser not in folded if shared.state == "live" else 2 * len(group) >= len(buckets)):
            folded.add(recogniser)
            note = f"{len(group)} buckets (--all lists them): {shared.detail}"
            states[states.index(group[0])] = VersionState(
                f"{group[0].name}..{group[-1].name}", shared.version, shared.state, note
            )
            states = [entry for entry in states if entry not in group]
    return states
