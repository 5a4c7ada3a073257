"""The KServe v2 calls, free of any transport. Replies are in the protocol's JSON form."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any

from ocrserve import __version__
from ocrserve.dataplane.reader import Reader
from ocrserve.dataplane.tasks import task_of
from ocrserve.dataplane.tensors import Input, Output, TensorSpec, to_array
from ocrserve.documents.selection import DEFAULT_DPI, PageOptions
from ocrserve.errors import InputError, NotFoundError, UnavailableError, blamed_on
from ocrserve.repository.models import Model, Snapshot
from ocrserve.repository.states import version_states

Json = dict[str, Any]

EXTENSIONS = ["binary_tensor_data", "model_configuration", "model_repository", "parameters"]


@dataclass(frozen=True)
class InferRequest:
    model: str
    version: int | None
    inputs: Sequence[Input]
    outputs: Sequence[str]
    """Empty for all of them."""
    parameters: Mapping[str, Any]


@dataclass(frozen=True)
class InferReply:
    model: str
    version: int
    outputs: Sequence[Output]


class DataPlane:
    def __init__(self, reader: Reader) -> None:
        self.limits = reader.limits
        self._reader = reader
        self._snapshot: Snapshot | None = None
        self._places = threading.BoundedSemaphore(self.limits.max_queue)

    def publish(self, snapshot: Snapshot) -> None:
        self._reader.warm_up(snapshot)
        self._snapshot = snapshot

    @property
    def ready(self) -> bool:
        return self._snapshot is not None

    def server_metadata(self) -> Json:
        return {"name": "ocrserve", "version": __version__, "extensions": EXTENSIONS}

    def model_ready(self, name: str, version: int | None) -> bool:
        try:
            self._current().model(name, version)
        except (NotFoundError, UnavailableError):
            return False
        return True

    def model_metadata(self, name: str, version: int | None) -> Json:
        snapshot = self._current()
        task = task_of(snapshot.model(name, version).folder)
        return {
            "name": name,
            "versions": [str(number) for number in ([version] if version else sorted(snapshot.live[name]))],
            "platform": "ocrserve",
            "inputs": [_described(task.input)],
            "outputs": [_described(spec) for spec in task.outputs],
        }

    def model_config(self, name: str, version: int | None) -> Json:
        folder = self._current().model(name, version).folder
        task = task_of(folder)
        return {
            "name": name,
            "platform": "ocrserve",
            "backend": "ocrserve",
            "version_policy": folder.config.version_policy.model_dump(exclude_none=True),
            # Any other value would tell clients to add a batch dimension.
            "max_batch_size": 0,
            "input": [_configured(task.input)],
            "output": [_configured(spec) for spec in task.outputs],
            "parameters": {"device": {"string_value": self._reader.engine.device}},
        }

    def index(self, *, ready_only: bool) -> list[Json]:
        return [
            {"name": entry.name}
            | ({"version": str(entry.version)} if entry.version else {})
            | ({"state": "READY"} if entry.state == "live" else {"state": "UNAVAILABLE", "reason": entry.detail})
            for entry in version_states(self._current())
            if entry.state == "live" or not ready_only
        ]

    @contextmanager
    def admitted(self) -> Iterator[None]:
        """Hold a place in the queue, from before a request's body is read until its reply is made."""
        if not self._places.acquire(blocking=False):
            raise UnavailableError(
                f"The queue is full, at {self.limits.max_queue} requests. Try again shortly, or raise --max-queue."
            )
        try:
            yield
        finally:
            self._places.release()

    def infer(self, request: InferRequest) -> InferReply:
        model = self._current().model(request.model, request.version)
        task = task_of(model.folder)
        _check_names(model, request)
        with blamed_on(f"input {task.input.name!r}"):
            array = to_array(request.inputs[0], task.input)
        values = task.run(self._reader, model, array, _page_options(request.parameters))
        wanted = (spec for spec in task.outputs if not request.outputs or spec.name in request.outputs)
        return InferReply(model.name, model.version, [spec.filled(values[spec.name]) for spec in wanted])

    def _current(self) -> Snapshot:
        if self._snapshot is None:
            raise UnavailableError("The models are still loading. Wait until /v2/health/ready answers 200.")
        return self._snapshot


def _check_names(model: Model, request: InferRequest) -> None:
    task = task_of(model.folder)
    if (sent := [tensor.name for tensor in request.inputs]) != [task.input.name]:
        raise InputError(f"Model {model.name!r} takes one input, {task.input.name!r}, but got {sent!r:.200}.")
    known = [spec.name for spec in task.outputs]
    if unknown := [name for name in request.outputs if name not in known]:
        raise InputError(f"Model {model.name!r} has no output {unknown[0]!r:.80}. It has: {', '.join(known)}.")


def _page_options(parameters: Mapping[str, Any]) -> PageOptions:
    # A page number or a password of digits is often sent as a number, and dpi as text.
    pages, password = (str(parameters[key]) if key in parameters else None for key in ("pages", "password"))
    try:
        dpi = float(parameters.get("dpi", DEFAULT_DPI))
    except (ValueError, OverflowError):
        raise InputError(f"The parameter dpi is {parameters['dpi']!r:.40}. Send a number, like 200.") from None
    return PageOptions(pages or None, password, dpi)


def _described(spec: TensorSpec) -> Json:
    return asdict(spec) | {"shape": list(spec.shape)}


def _configured(spec: TensorSpec) -> Json:
    data_type = "STRING" if spec.datatype == "BYTES" else spec.datatype
    return {"name": spec.name, "data_type": f"TYPE_{data_type}", "dims": list(spec.shape)}
