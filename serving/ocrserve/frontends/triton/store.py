"""Triton's own model store, generated from a snapshot. Triton polls it, so each change appears whole."""

import json
import shutil
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from google.protobuf import json_format, text_format
from tritonclient.grpc.model_config_pb2 import ModelConfig

from ocrserve.dataplane.descriptions import Json, configured
from ocrserve.frontends.triton.host import SOCKET
from ocrserve.repository.loading.snapshot import Model, Snapshot
from ocrserve.tasks.base import Task
from ocrserve.tasks.tensors import ANY

SHARED_FORWARDER = "_crops"
FORWARDER = Path(__file__).with_name("forwarder.py")


@dataclass(frozen=True)
class Entry:
    config: Json
    versions: tuple[int, ...]

    @property
    def is_forwarder(self) -> bool:
        return "backend" in self.config


class Store:
    def __init__(self, folder: Path, drafts: Path, device: str) -> None:
        self.folder, self._drafts, self._device = folder, drafts, device
        folder.mkdir()
        self.entries: dict[str, Entry] = {}

    def write(self, snapshot: Snapshot) -> None:
        wanted = self._plan(snapshot)
        for name, entry in wanted.items():
            if entry != self.entries.get(name):
                self._write_model(name, entry)
        for name in self.entries.keys() - wanted.keys():
            shutil.rmtree((self.folder / name).rename(self._draft()))
        self.entries = wanted

    def _plan(self, snapshot: Snapshot) -> dict[str, Entry]:
        # First, so that no ensemble appears before it. It then stays, as requests may still be on their way.
        entries = {SHARED_FORWARDER: self.entries[SHARED_FORWARDER]} if SHARED_FORWARDER in self.entries else {}
        for name, versions in offered(snapshot).items():
            task = versions[max(versions)].folder.declaration
            if _can_share(versions):
                any_width = replace(task.input, shape=(*task.input.shape[:2], ANY, task.input.shape[3]))
                entries.setdefault(SHARED_FORWARDER, self._forwarder(replace(task, input=any_width), (1,), shared=True))
                entries[name] = self._ensemble(task)
            else:
                entries[name] = self._forwarder(task, tuple(sorted(versions)), shared=False)
        return entries

    def _forwarder(self, task: Task[Any], versions: tuple[int, ...], *, shared: bool) -> Entry:
        parameters = {"device": self._device, "settings": json.dumps({"socket": SOCKET, "shared": shared})}
        config = {
            "backend": "python",
            "instance_group": [{"kind": "KIND_CPU", "count": 1}],
            "parameters": {key: {"string_value": value} for key, value in parameters.items()},
        }
        return Entry(_public(task, versions) | config, versions)

    def _ensemble(self, task: Task[Any]) -> Entry:
        step = {
            "model_name": SHARED_FORWARDER,
            "model_version": 1,
            "input_map": {task.input.name: task.input.name},
            "output_map": {spec.name: spec.name for spec in task.outputs},
        }
        return Entry(_public(task, (1,)) | {"platform": "ensemble", "ensemble_scheduling": {"step": [step]}}, (1,))

    def _write_model(self, name: str, entry: Entry) -> None:
        draft, target = self._draft(), self.folder / name
        for version in entry.versions:
            (draft / str(version)).mkdir(parents=True)
            # This blocks Python's cache folder, or Triton would see a change and load the model again.
            (draft / str(version) / "__pycache__").touch()
            shutil.copyfile(FORWARDER, draft / str(version) / "model.py")
        config = text_format.MessageToString(json_format.ParseDict(entry.config, ModelConfig()))
        (draft / "config.pbtxt").write_text(config, "utf-8")
        if not target.exists():
            draft.rename(target)
            return
        # Folders of retired versions stay, as the config alone says which are served. So it comes last.
        for version in entry.versions:
            if not (target / str(version)).exists():
                (draft / str(version)).rename(target / str(version))
        (draft / "config.pbtxt").replace(target / "config.pbtxt")
        shutil.rmtree(draft)

    def _draft(self) -> Path:
        return self._drafts / uuid.uuid4().hex


def offered(snapshot: Snapshot) -> dict[str, dict[int, Model]]:
    """Return Triton's models, with their versions.

    Triton's default is always the highest, so a staged or rolled-back version above ours is a model NAME:VERSION.
    """
    models: dict[str, dict[int, Model]] = {}
    for model in snapshot.models:
        above = model.version > snapshot.model(model.name).version
        models.setdefault(f"{model.name}:{model.version}" if above else model.name, {})[model.version] = model
    return models


def _can_share(versions: Mapping[int, Model]) -> bool:
    """An ensemble costs no process, but passes on neither its name nor its version, so the width must tell both."""
    return list(versions) == [1] and versions[1].name == f"rec_{versions[1].folder.width}"


def _public(task: Task[Any], versions: tuple[int, ...]) -> Json:
    return {
        # Batching is the data plane's job, and any other value would add a dimension to the tensors.
        "max_batch_size": 0,
        "version_policy": {"specific": {"versions": list(versions)}},
        "input": [configured(task.input)],
        "output": [configured(spec) for spec in task.outputs],
    }
