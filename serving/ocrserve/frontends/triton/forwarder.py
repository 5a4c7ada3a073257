"""The `model.py` of every public model in Triton. It runs in Triton's processes, and imports nothing of ocrserve.

Each request goes to the data plane as KServe's binary HTTP, on a Unix connection of its own. Closing that cancels it.
"""

import http.client
import json
import select
import socket
import struct
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from typing import Any
from urllib.parse import quote

import numpy as np
import triton_python_backend_utils as backend

JSON_LENGTH = "Inference-Header-Content-Length"
PIECE_BYTES = 1 << 20
# Triton tells of a cancellation only when it is asked.
CANCEL_CHECK_SECONDS = 0.2
# By HTTP status. Triton has fewer codes.
CODES = {400: "INVALID_ARG", 408: "UNAVAILABLE", 413: "INVALID_ARG", 501: "UNSUPPORTED", 503: "UNAVAILABLE"}


class TritonPythonModel:
    """`execute` hands on one request at a time, and keeps none of its bytes. One thread waits for all the replies."""

    def initialize(self, arguments: dict[str, str]) -> None:
        self._settings = json.loads(json.loads(arguments["model_config"])["parameters"]["settings"]["string_value"])
        self._name, self._version = arguments["model_name"], arguments["model_version"]
        # By descriptor: the connection and Triton's sender. Once they are here, only the answering thread uses them.
        self._calls: dict[int, tuple[socket.socket, Any]] = {}
        self._replies, self._lock, self._stopping = select.epoll(), threading.Lock(), False
        self._answering = threading.Thread(target=self._answer_all)
        self._answering.start()

    def execute(self, requests: list[Any]) -> None:
        for request in requests:
            sender = request.get_response_sender()
            try:
                connection = _sent(self._settings["socket"], self._message(request))
            except OSError as error:
                _send(sender, _unreachable(error))
            except Exception as error:
                _send(sender, _failure("INVALID_ARG", f"The request cannot be read ({error!s:.200})."))
            else:
                with self._lock:
                    self._calls[connection.fileno()] = connection, sender
                    self._replies.register(connection, select.EPOLLIN)

    def finalize(self) -> None:
        self._stopping = True
        self._answering.join()

    def _message(self, request: Any) -> list[bytes]:
        (tensor,) = request.inputs()
        array = tensor.as_numpy()
        if array.dtype == object:
            datatype, parts = "BYTES", [part for item in array.flat for part in (struct.pack("<I", len(item)), item)]
        else:
            datatype, parts = array.dtype.name.upper(), [array.tobytes()]
        size = sum(map(len, parts))
        described = {"name": tensor.name(), "datatype": datatype, "shape": array.shape}
        own = {"timeout": request.timeout(), "binary_data_output": True}
        inputs = [described | {"parameters": {"binary_data_size": size}}]
        content = json.dumps({"inputs": inputs, "parameters": json.loads(request.parameters() or "{}") | own}).encode()
        # The buckets' shared forwarder is not told which ensemble calls it, but the width says.
        name = f"rec_{array.shape[2]}" if self._settings["shared"] else self._name
        head = (
            f"POST /v2/models/{quote(name, safe=':')}/versions/{self._version}/infer HTTP/1.1\r\nHost: ocrserve\r\n"
            f"X-Request-ID: {quote(request.request_id()[:512], safe=':/@+=,')}\r\n"
            f"Content-Length: {len(content) + size}\r\n{JSON_LENGTH}: {len(content)}\r\n\r\n"
        )
        return [head.encode() + content, *parts]

    def _answer_all(self) -> None:
        next_check = 0.0
        while not self._stopping or self._calls:
            for descriptor, _ in self._replies.poll(CANCEL_CHECK_SECONDS):
                self._end(descriptor, _reply(self._calls[descriptor][0]))
            if time.monotonic() > next_check:
                for descriptor, (_, sender) in self._calls.copy().items():
                    if sender.is_cancelled():
                        self._end(descriptor, _failure("CANCELLED", "The request was cancelled."))
                next_check = time.monotonic() + CANCEL_CHECK_SECONDS

    def _end(self, descriptor: int, response: Any) -> None:
        with self._lock:
            connection, sender = self._calls.pop(descriptor)
            self._replies.unregister(descriptor)
        connection.close()
        _send(sender, response)


def _sent(address: str, message: list[bytes]) -> socket.socket:
    """A refusal comes as soon as the head is read, and the rest is then not sent."""
    with ExitStack() as on_failure:
        connection = on_failure.enter_context(socket.socket(socket.AF_UNIX))
        connection.connect(address)
        (answered := select.poll()).register(connection, select.POLLIN)
        with suppress(ConnectionError):
            for part in message:
                for start in range(0, len(part), PIECE_BYTES):
                    if not answered.poll(0):
                        connection.sendall(part[start : start + PIECE_BYTES])
        on_failure.pop_all()
    return connection


def _reply(connection: socket.socket) -> Any:
    try:
        with closing(http.client.HTTPResponse(connection)) as reply:
            reply.begin()
            body = reply.read()
        if reply.status != 200:
            return _failure(CODES.get(reply.status, "INTERNAL"), json.loads(body)["error"])
        return backend.InferenceResponse(list(_tensors(body, int(reply.headers[JSON_LENGTH]))))
    except Exception as error:
        return _unreachable(error)


def _tensors(body: bytes, start: int) -> Iterator[Any]:
    for output in json.loads(body[:start])["outputs"]:
        raw = body[start : start + output["parameters"]["binary_data_size"]]
        start += len(raw)
        if output["datatype"] == "BYTES":
            array = backend.deserialize_bytes_tensor(raw)
        else:
            array = np.frombuffer(raw, backend.triton_string_to_numpy(f"TYPE_{output['datatype']}"))
        yield backend.Tensor(output["name"], array.reshape(output["shape"]))


def _send(sender: Any, response: Any) -> None:
    try:
        sender.send(response, flags=backend.TRITONSERVER_RESPONSE_COMPLETE_FINAL)
    except Exception as error:
        backend.Logger.log_error(f"A reply could not be sent: {error}")


def _unreachable(error: Exception) -> Any:
    return _failure("UNAVAILABLE", f"Triton cannot reach the models ({error!s:.200}). Try again.")


def _failure(code: str, message: str) -> Any:
    return backend.InferenceResponse(error=backend.TritonError(message, getattr(backend.TritonError, code)))
