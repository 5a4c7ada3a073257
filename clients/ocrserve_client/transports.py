"""One call through tritonclient, with the same result and errors over HTTP and gRPC."""

import re
import ssl
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from http.client import HTTPException
from typing import Any

import numpy as np
import tritonclient.grpc
import tritonclient.http
from tritonclient.utils import InferenceServerException

from ocrserve_client.errors import TIMED_OUT, UNAVAILABLE, OcrError, UnreachableError

HTTP_STATUS_OF = {
    "INVALID_ARGUMENT": 400,
    "UNAUTHENTICATED": 401,
    "PERMISSION_DENIED": 403,
    "NOT_FOUND": 404,
    "DEADLINE_EXCEEDED": TIMED_OUT,
    "RESOURCE_EXHAUSTED": 413,
    "UNIMPLEMENTED": 501,
    "UNAVAILABLE": UNAVAILABLE,
}
MAX_CONNECT_SECONDS = 10.0
# gRPC has one code for a busy server and for none, so only its own words tell them apart.
NO_CONNECTION = re.compile("failed to connect|resolving|resolution failed|socket closed|connection reset", re.I)


@dataclass(frozen=True)
class Tls:
    ca_file: str | None
    cert_file: str | None
    key_file: str | None


@dataclass(frozen=True)
class Request:
    model: str
    version: str
    files: Sequence[bytes]
    outputs: Sequence[str]
    parameters: Mapping[str, Any]


class HttpTransport:
    """It connects for each call. tritonclient's connections belong to one thread, and keep their first time-out."""

    def __init__(self, address: str, key: str | None, tls: Tls | None) -> None:
        # Both front ends take this header.
        self._address, self._headers = address, {"triton-access-token": key} if key else None
        self._settings: dict[str, Any] = {}
        if tls:
            import gevent.ssl

            context = gevent.ssl.create_default_context(cafile=tls.ca_file)
            if tls.cert_file:
                context.load_cert_chain(tls.cert_file, tls.key_file)
            self._settings = {"ssl": True, "ssl_context_factory": lambda **_: context}

    def infer(self, request: Request, seconds: float) -> tuple[Any, str]:
        """Return tritonclient's result, and the version that ran."""
        waits = {"network_timeout": seconds, "connection_timeout": min(seconds, MAX_CONNECT_SECONDS)}
        try:
            with tritonclient.http.InferenceServerClient(self._address, **waits, **self._settings) as client:
                # Triton does not notice an HTTP client that leaves, so the server is told the time too.
                result = _infer(
                    tritonclient.http, client, request, headers=self._headers, timeout=round(seconds * 1e6) + 1
                )
        except InferenceServerException as error:
            raise OcrError(error.message(), int(error.status() or 500)) from None
        except TimeoutError:
            raise OcrError(f"{self._address} did not answer in time. Raise timeout.", TIMED_OUT) from None
        except ssl.SSLCertVerificationError as error:
            raise OcrError(f"{self._address} is not trusted ({error.verify_message}). Check ca_file.", 495) from None
        except (OSError, HTTPException) as error:
            raise UnreachableError(f"{self._address} cannot be reached ({error}). Check the URL.") from None
        return result, result.get_response()["model_version"]

    def close(self) -> None:
        """Nothing stays open."""


class GrpcTransport:
    def __init__(self, address: str, key: str | None, tls: Tls | None) -> None:
        self._headers = {"triton-grpc-protocol-triton-access-token": key} if key else None
        files = {"root_certificates": tls.ca_file, "certificate_chain": tls.cert_file} if tls else {}
        files |= {"private_key": tls.key_file or tls.cert_file} if tls else {}
        self._client = tritonclient.grpc.InferenceServerClient(address, ssl=bool(tls), **files)

    def infer(self, request: Request, seconds: float) -> tuple[Any, str]:
        """Return tritonclient's result, and the version that ran."""
        try:
            result = _infer(tritonclient.grpc, self._client, request, headers=self._headers, client_timeout=seconds)
        except InferenceServerException as error:
            status = HTTP_STATUS_OF.get(error.status().removeprefix("StatusCode."), 500)
            if status == UNAVAILABLE and NO_CONNECTION.search(error.message()):
                raise UnreachableError(error.message()) from None
            # Triton calls a wrong key UNAVAILABLE, but trying again would not help.
            raise OcrError(error.message(), 403 if "is restricted" in error.message() else status) from None
        return result, result.get_response().model_version

    def close(self) -> None:
        self._client.close()


def _infer(module: Any, client: Any, request: Request, **settings: Any) -> Any:
    image = module.InferInput("image", [len(request.files)], "BYTES")
    image.set_data_from_numpy(np.array(request.files, object))
    outputs = [module.InferRequestedOutput(name) for name in request.outputs]
    return client.infer(
        request.model, [image], request.version, outputs, parameters=dict(request.parameters), **settings
    )
