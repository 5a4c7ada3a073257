"""The `model.py` of every public model in Triton. It runs in Triton's processes, and imports nothing of ocrserve."""

import json
import threading
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any

import numpy as np
import triton_python_backend_utils as backend

from . import envelope

HOST = "_host"
CANCEL_CHECK_SECONDS = 0.2
# Above the queue's length, so that it is the data plane that refuses a request, and at once.
SPARE_THREADS = 16
# Triton has fewer codes than gRPC.
CODES = {
    "INVALID_ARGUMENT": "INVALID_ARG",
    "RESOURCE_EXHAUSTED": "INVALID_ARG",
    "DEADLINE_EXCEEDED": "UNAVAILABLE",
    "UNIMPLEMENTED": "UNSUPPORTED",
}


class TritonPythonModel:
    """`execute` returns at once and a thread sends each answer, so that one process keeps many requests in flight."""

    def initialize(self, arguments: dict[str, str]) -> None:
        config = json.loads(arguments["model_config"])
        self._settings = json.loads(config["parameters"]["settings"]["string_value"])
        self._name, self._version = arguments["model_name"], int(arguments["model_version"])
        self._threads = ThreadPoolExecutor(self._settings["max_queue"] + SPARE_THREADS)
        self._in_flight: dict[str, Any] = {}
        self._lock, self._stopping = threading.Lock(), threading.Event()
        self._watcher = threading.Thread(target=self._pass_on_cancellations)
        self._watcher.start()

    def execute(self, requests: list[Any]) -> None:
        for request in requests:
            sender = request.get_response_sender()
            try:
                self._threads.submit(self._answer, sender, *self._packed(request))
            except Exception as error:
                _send(sender, _failure("INVALID_ARGUMENT", f"The request cannot be read ({error!s:.200})."))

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
            # The buckets' shared forwarder is not told which ensemble calls it, but the width says.
            "model": f"rec_{array.shape[2]}" if self._settings["shared"] else self._name,
            "version": self._version,
            "shape": array.shape,
            "size": size,
            "parameters": json.loads(request.parameters() or "{}") | {"timeout": request.timeout()},
        }
        # Shared memory never shrinks again, so what will be refused for its size is not copied there.
        return call, envelope.pack(head, parts if size <= self._settings["max_upload_bytes"] else [])

    def _answer(self, sender: Any, call: str, packed: Any) -> None:
        with self._lock:
            self._in_flight[call] = sender
        try:
            head, parts = envelope.unpack(_call_host(packed))
            response = _failure(head["code"], head["error"]) if "error" in head else _success(head, iter(parts))
        except Exception as error:
            response = _failure("UNAVAILABLE", f"Triton cannot reach the models ({error!s:.200}). Try again.")
        with self._lock:
            self._in_flight.pop(call)
        _send(sender, response)

    def _pass_on_cancellations(self) -> None:
        while not self._stopping.wait(CANCEL_CHECK_SECONDS):
            with self._lock:
                calls = [call for call, sender in self._in_flight.items() if sender.is_cancelled()]
            try:
                if calls:
                    _call_host(envelope.pack({"cancel": calls}))
            except Exception as error:
                backend.Logger.log_warn(f"A cancellation was not passed on: {error}")


def _call_host(packed: Any) -> Any:
    inputs = [backend.Tensor("call", packed)]
    request = backend.InferenceRequest(model_name=HOST, inputs=inputs, requested_output_names=["reply"])
    response, *_ = request.exec(decoupled=True)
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


def _send(sender: Any, response: Any) -> None:
    sender.send(response, flags=backend.TRITONSERVER_RESPONSE_COMPLETE_FINAL)
