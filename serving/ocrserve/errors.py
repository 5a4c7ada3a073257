"""The one family of expected failures, with the exit status, HTTP status and gRPC code of each."""

from collections.abc import Iterator
from contextlib import contextmanager


class OcrServeError(Exception):
    """A failure whose message tells the user the cause and the remedy."""

    exit_status = 1
    http_status = 500
    grpc_code = "INTERNAL"


class InputError(OcrServeError):
    """A file or request that cannot be read as it is."""

    http_status = 400
    grpc_code = "INVALID_ARGUMENT"


class TooLargeError(InputError):
    """An upload past the size limit."""

    http_status = 413
    grpc_code = "RESOURCE_EXHAUSTED"


class UnsupportedError(InputError):
    """A part of the protocol that this server does not speak."""

    http_status = 501
    grpc_code = "UNIMPLEMENTED"


class NotFoundError(OcrServeError):
    """A model or version that is not being served."""

    exit_status = 2
    http_status = 404
    grpc_code = "NOT_FOUND"


class UnavailableError(OcrServeError):
    """The server cannot take the request now; the same request may succeed later."""

    http_status = 503
    grpc_code = "UNAVAILABLE"


class ConfigError(OcrServeError):
    """A wrong option, or a wrong config or manifest in the repository."""

    exit_status = 2


class ModelError(OcrServeError):
    """Weights that cannot be fetched, loaded or run."""


class NotPulledError(ModelError):
    """Weights that are still on the hub."""


@contextmanager
def blamed_on(culprit: object) -> Iterator[None]:
    """Start the message of any expected failure with the file or input at fault."""
    try:
        yield
    except OcrServeError as error:
        raise type(error)(f"{culprit}: {error}") from None
