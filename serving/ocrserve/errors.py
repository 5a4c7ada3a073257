"""The one family of expected failures, with the exit status, HTTP status and gRPC code of each."""

import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Self

INTERNAL_ERROR = "Internal error. The server's log has the details."


class Lines(str):
    """A message that lists several faults. In any other, a line break comes from outside, and is shown escaped."""

    parts: list[str]

    @classmethod
    def of(cls, parts: Iterable[str]) -> Self:
        lines = cls("\n".join(listed := list(parts)))
        lines.parts = listed
        return lines


class OcrServeError(Exception):
    """A failure whose message tells the user the cause and the remedy."""

    exit_status = 1
    http_status = 500
    grpc_code = "INTERNAL"

    def detached(self) -> Self:
        """Return a copy to keep: a traceback would hold on to all that its frames had loaded."""
        return type(self)(str(self))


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


class WrongKeyError(OcrServeError):
    """A request without the server's API key."""

    http_status = 401
    grpc_code = "UNAUTHENTICATED"


class WrongRoleError(OcrServeError):
    """A request whose key is valid, but not for this call."""

    http_status = 403
    grpc_code = "PERMISSION_DENIED"


class ForeignOriginError(OcrServeError):
    """A request that a page from another site made through a browser."""

    http_status = 403
    grpc_code = "PERMISSION_DENIED"


class CancelledError(OcrServeError):
    """The client has left, so nobody reads the answer."""

    http_status = 499
    grpc_code = "CANCELLED"


class TimedOutError(OcrServeError):
    """A request that has run out of the time it was given."""

    http_status = 408
    grpc_code = "DEADLINE_EXCEEDED"


class NotFoundError(OcrServeError):
    """A model or version that is not being served."""

    exit_status = 2
    http_status = 404
    grpc_code = "NOT_FOUND"


class UnavailableError(OcrServeError):
    """The server cannot take the request now; the same request may succeed later."""

    http_status = 503
    grpc_code = "UNAVAILABLE"


class StoreError(UnavailableError):
    """The store of jobs cannot be reached or written."""


class ConflictError(OcrServeError):
    """A job that does not have the result that is asked for, or not yet."""

    http_status = 409


class ConfigError(OcrServeError):
    """A wrong option, or a wrong config or manifest in the repository."""

    exit_status = 2


class ModelError(OcrServeError):
    """Weights that cannot be fetched, loaded or run."""


class InferenceError(ModelError):
    """An accelerator that fails while it runs. The work is never tried again elsewhere."""


class NotANumberError(InferenceError):
    """An accelerator's output that is not finite."""


class NotPulledError(ModelError):
    """Weights that are still on the hub."""


class HubError(ModelError):
    """The hub does not hand out files to this host."""


class HubUnreachableError(HubError):
    pass


class DeviceError(ConfigError):
    """An accelerator that cannot start. Its class gives the reason in the selection's trace."""

    reason = "unrecoverable_load_failed"
    skippable = False
    """Whether it is the host's nature, and no sign of a damaged installation."""


class AdapterUnavailableError(DeviceError):
    reason, skippable = "adapter_unavailable", True


class DriverVersionUnsupportedError(DeviceError):
    reason, skippable = "driver_version_unsupported", True


class DeviceMemoryInsufficientError(DeviceError):
    reason, skippable = "device_memory_insufficient", True


class ModelComputeUnsupportedError(DeviceError):
    reason, skippable = "model_compute_unsupported", True


class UnsupportedCapabilityError(DeviceError):
    """The device is not delivered for this platform."""

    reason, skippable = "unsupported_capability", True


class RuntimeMissingError(DeviceError):
    reason = "runtime_missing"


class PackageCorruptError(DeviceError):
    reason = "package_corrupt"


class ArtifactHashMismatchError(DeviceError):
    reason = "artifact_hash_mismatch"


class ProviderAbiMismatchError(DeviceError):
    reason = "provider_abi_mismatch"


def refuse_windows() -> None:
    """File locks and child processes need POSIX, and would fail at an import."""
    if sys.platform == "win32":
        raise ConfigError(
            "ocrserve does not run on Windows itself. Run `wsl --install`, and install ocrserve inside WSL 2. "
            "Its ports can then be used from Windows."
        )


@contextmanager
def blamed_on(culprit: object) -> Iterator[None]:
    """Start the message of any expected failure with the file or input at fault."""
    try:
        yield
    except OcrServeError as error:
        raise type(error)(f"{culprit}: {error}") from None


@contextmanager
def unexpected_errors_logged() -> Iterator[None]:
    """Turn a fault of this program into a failure that can be shown to a client."""
    try:
        yield
    except OcrServeError:
        raise
    except Exception:
        logging.getLogger(__name__).exception("A request failed.")
        raise OcrServeError(INTERNAL_ERROR) from None
