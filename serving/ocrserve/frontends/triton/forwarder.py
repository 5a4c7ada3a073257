"""The `model.py` of every public model in Triton. It runs in Triton's processes, and imports nothing of ocrserve."""

import json
import threading
import uuid
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any

import numpy as np
import triton_python_backend_utils as backend

from . import envelope

HOST = "_host"
CANCEL_CHECK_SECONDS = 0.2
# A reply of the host is kept for this many checks.
KEPT_CHECKS = 25
QUEUE_FULL = "The queue is full. Try again shortly, or raise --max-queue."
# Triton has fewer codes than gRPC.
CODES = {
    "INVALID_ARGUMENT": "INVALID_ARG",
    "RESOURCE_EXHAUSTED": "INVALID_ARG",
    "DEADLINE_EXCEEDED": "UNAVAILABLE",
    "UNIMPLEMENTED": "UNSUPPORTED",
}


class Sender:
    """Triton's own may not be asked about its request once it has sent the answer."""

    def __init__(self, request: Any) -> None:
        self._sender, self._lock, self._answered = request.get_response_sender(), threading.Lock(), False

    def is_cancelled(self) -> bool:
        with self._lock:
            return not self._answered and bool(self._sender.is_cancelled())

    def send(self, response: Any) -> None:
        with self._lock:
            self._answered = True
        self._sender.send(response, flags=backend.TRITONSERVER_RESPONSE_COMPLETE_FINAL)


class TritonPythonModel:
    """`execute` returns at once and a thread sends each answer, so that one process keeps many requests in flight."""

    def initialize(self, arguments: dict[str, str]) -> None:
        config = json.loads(arguments["model_config"])
        self._settings = json.loads(config["parameters"]["settings"]["string_value"])
        self._name, self._version = arguments["model_name"], int(arguments["model_version"])
        self._threads = ThreadPoolExecutor(self._settings["threads"])
        self._in_flight: dict[str, Sender] = {}
        self._kept: deque[list[Any]] = deque([[]], maxlen=KEPT_CHECKS)
        self._stopping = threading.Event()
        self._watcher = threading.Thread(target=self._pass_on_cancellations)
        self._watcher.start()

    def execute(self, requests: list[Any]) -> None:
        for request in requests:
            sender = Sender(request)
            # A flood comes faster than the data plane can refuse it, and must not pile up here.
            if len(self._in_flight) >= self._settings["threads"]:
                sender.send(_failure("UNAVAILABLE", QUEUE_FULL))
                continue
            try:
                call, packed = self._packed(request)
            except Exception as error:
                sender.send(_failure("INVALID_ARGUMENT", f"The request cannot be read ({error!s:.200})."))
            else:
                self._in_flight[call] = sender
                self._threads.submit(self._answer, call, packed)

    def finalize(self) -> None:
        self._threads.shutdown()
        self._stopping.set()
        self._watcher.join()

    def _packed(self, request: Any) -> tuple[str, Any]:
        (tensor,) = request.inputs()
        array = tensor.as_numpy()
        parts = envelope.parts_of(array)
        size, call = sum(map(len, parts)), uuid.uuid4().hex
        head = {
            "call": call,
            "id": request.request_id(),
            # The buckets' shared forwarder is not told which ensemble calls it, but the width says.
            "model": f"rec_{array.shape[2]}" if self._settings["shared"] else self._name,
            "version": self._version,
            "shape": array.shape,
            "size": size,
            "parameters": json.loads(request.parameters() or "{}") | {"timeout": request.timeout()},
        }
        # Shared memory never shrinks again, so what will be refused for its size is not copied there.
        return call, envelope.pack(head, parts if size <= self._settings["max_upload_bytes"] else [])

    def _answer(self, call: str, packed: Any) -> None:
        try:
            head, parts = envelope.unpack(self._call_host(packed))
            response = _failure(head["code"], head["error"]) if "error" in head else _success(head, iter(parts))
        except Exception as error:
            response = _failure("UNAVAILABLE", f"Triton cannot reach the models ({error!s:.200}). Try again.")
        self._in_flight.pop(call).send(response)

    def _pass_on_cancellations(self) -> None:
        while not self._stopping.wait(CANCEL_CHECK_SECONDS):
            self._kept.append([])
            calls = [call for call, sender in self._in_flight.copy().items() if sender.is_cancelled()]
            try:
                if calls:
                    self._call_host(envelope.pack({"cancel": calls}))
            except Exception as error:
                backend.Logger.log_warn(f"A cancellation was not passed on: {error}")

    def _call_host(self, packed: Any) -> Any:
        inputs = [backend.Tensor("call", packed)]
        request = backend.InferenceRequest(model_name=HOST, inputs=inputs, requested_output_names=["reply"])
        responses = request.exec(decoupled=True)
        response, *_ = responses
        # One of Triton's threads lets go of these soon, without the GIL. If it were the last to, it would free their
        # arrays and corrupt Python's heap.
        self._kept[-1].append(responses)
        if response.has_error():
            raise RuntimeError(response.error().message())
        return backend.get_output_tensor_by_name(response, "reply").as_numpy()


def _success(head: dict[str, Any], parts: Iterator[bytes]) -> Any:
    tensors = []
    for name, dtype, shape in head["outputs"]:
        if np.dtype(dtype) == object:
            array = np.array(list(islice(parts, int(np.prod(shape)))), object)
        else:
            array = np.frombuffer(next(parts), dtype)
        tensors.append(backend.Tensor(name, array.reshape(shape)))
    return backend.InferenceResponse(tensors)


def _failure(code: str, message: str) -> Any:
    error = backend.TritonError(message, getattr(backend.TritonError, CODES.get(code, code)))
    return backend.InferenceResponse(error=error)
