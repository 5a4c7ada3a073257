"""What KServe v2 says about models, in the protocol's JSON form."""

from dataclasses import asdict
from typing import Any

from ocrserve.dataplane.statistics import Durations, Tally
from ocrserve.repository.loading.snapshot import Model, Snapshot
from ocrserve.repository.loading.states import version_states
from ocrserve.tasks.tensors import TensorSpec
from ocrserve.version import __version__

Json = dict[str, Any]

EXTENSIONS = ["binary_tensor_data", "model_configuration", "model_repository", "parameters", "statistics"]
SERVER = {"name": "ocrserve", "version": __version__, "extensions": EXTENSIONS}
# Triton's clients expect these, but decoding counts as computing here, and nothing is cached.
UNUSED_DURATIONS = ("compute_input", "compute_output", "cache_hit", "cache_miss")


def metadata(snapshot: Snapshot, name: str, version: int | None) -> Json:
    model = snapshot.model(name, version)
    task, one = model.folder.declaration, version or name != model.name
    return {
        "name": name,
        "versions": [str(number) for number in ([model.version] if one else sorted(snapshot.served(name)))],
        "platform": "ocrserve",
        "inputs": [_described(task.input)],
        "outputs": [_described(spec) for spec in task.outputs],
    }


def config(model: Model, device: str) -> Json:
    task = model.folder.declaration
    return {
        "name": model.name,
        "platform": "ocrserve",
        "backend": "ocrserve",
        "version_policy": model.folder.config.version_policy.model_dump(exclude_none=True),
        # Any other value would tell clients to add a batch dimension.
        "max_batch_size": 0,
        "input": [configured(task.input)],
        "output": [configured(spec) for spec in task.outputs],
        "parameters": {"device": {"string_value": device}},
    }


def configured(spec: TensorSpec) -> Json:
    data_type = "STRING" if spec.datatype == "BYTES" else spec.datatype
    return {"name": spec.name, "data_type": f"TYPE_{data_type}", "dims": list(spec.shape)}


def index(snapshot: Snapshot, *, ready_only: bool) -> list[Json]:
    return [
        {"name": entry.name}
        | ({"version": str(entry.version)} if entry.version else {})
        | ({"state": "READY"} if entry.served else {"state": "UNAVAILABLE", "reason": entry.detail})
        for entry in version_states(snapshot)
        if entry.served or not ready_only
    ]


def statistics(model: Model, tally: Tally) -> Json:
    durations = {"success": tally.success, "fail": tally.fail, "queue": tally.queue, "compute_infer": tally.compute}
    durations |= dict.fromkeys(UNUSED_DURATIONS, Durations())
    return {
        "name": model.name,
        "version": str(model.version),
        "last_inference": round(tally.last_inference * 1e3),
        "inference_count": tally.items,
        "execution_count": tally.success.count,
        "inference_stats": {key: {"count": d.count, "ns": round(d.seconds * 1e9)} for key, d in durations.items()},
        "response_stats": {},
        "batch_stats": [],
        "memory_usage": [],
    }


def _described(spec: TensorSpec) -> Json:
    return asdict(spec) | {"shape": list(spec.shape)}
