"""Starting the device that a mode asks for: the hardware gate, a real start, then a self-test."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ocrserve.devices import policy
from ocrserve.devices.self_test import self_test
from ocrserve.devices.settings import Mode
from ocrserve.engines.base import Engine
from ocrserve.engines.starting import start_engine
from ocrserve.errors import (
    ConfigError,
    DeviceError,
    InferenceError,
    ModelComputeUnsupportedError,
    ModelError,
    NotANumberError,
    OcrServeError,
)
from ocrserve.repository.hub.client import Hub
from ocrserve.repository.loading.loader import NOTHING, Loader
from ocrserve.repository.loading.snapshot import Model, Snapshot

logger = logging.getLogger(__name__)


class Step(NamedTuple):
    device: str
    status: str
    """skipped, selected or fatal."""
    reason: str | None = None
    detail: str | None = None


@dataclass(frozen=True)
class Start:
    mode: Mode
    root: Path
    threads: int | None = None
    hub: Hub | None = None
    names: Sequence[str] | None = None
    """The models that will be used; by default all."""
    warm: bool = False


@dataclass
class Selection:
    start: Start
    engine: Engine
    trace: tuple[Step, ...]
    fallback_reason: str | None
    loaded: Snapshot = field(repr=False)

    @property
    def warning(self) -> str | None:
        return self.fallback_reason and f"Running on the CPU, because {self.fallback_reason}"

    def take_loaded(self) -> Snapshot:
        """Return what an accelerator's self-test has loaded. Kept here, a retired version would never be freed."""
        loaded, self.loaded = self.loaded, NOTHING
        return loaded


class NoDeviceError(DeviceError):
    trace: tuple[Step, ...] = ()


def select(start: Start) -> Selection:
    """The device stays for the life of the process."""
    mode, fallback_reason = start.mode.name, None
    trace: list[Step] = []
    for candidate in policy.candidates_for(mode):
        try:
            policy.pass_gate(candidate, mode, start.root)
            engine, loaded = _started(candidate, start)
        except DeviceError as error:
            if not policy.may_go_on(candidate, mode, error):
                failure = NoDeviceError(policy.refusal(candidate, error))
                failure.trace = (*trace, Step(candidate, "fatal", error.reason, str(error)))
                raise failure from None
            trace.append(Step(candidate, "skipped", error.reason, str(error)))
            if policy.is_fallback(candidate, mode, error):
                fallback_reason = f"{candidate} cannot start: {error}"
        else:
            selection = Selection(start, engine, (*trace, Step(candidate, "selected")), fallback_reason, loaded)
            if selection.warning:
                logger.warning("%s", selection.warning)
            return selection
    raise AssertionError("The CPU is never skipped.")


def _started(candidate: str, start: Start) -> tuple[Engine, Snapshot]:
    if candidate.partition(":")[0] not in policy.ACCELERATORS:
        return start_engine(candidate, start.threads), NOTHING
    with _blamed_on_device(), ExitStack() as on_failure:
        engine = on_failure.enter_context(closing(start_engine(candidate, start.threads)))
        loaded = _proven(engine, start)
        on_failure.pop_all()
        return engine, loaded


@contextmanager
def _blamed_on_device() -> Iterator[None]:
    try:
        yield
    except ConfigError:
        raise
    except OcrServeError as error:
        raise (ModelComputeUnsupportedError if isinstance(error, NotANumberError) else DeviceError)(error) from None
    except Exception as error:
        logger.debug("The accelerator's start failed.", exc_info=True)
        raise DeviceError(f"its runtime failed ({error!r:.300}). Update the driver or the system.") from None


def _proven(engine: Engine, start: Start) -> Snapshot:
    """A fault that the CPU meets too is the repository's, and is left for whoever loads it."""

    def loaded_on_cpu(name: str) -> Snapshot:
        return Loader(start.root, start_engine("cpu", start.threads), None).snapshot([name])

    snapshot = Loader(start.root, engine, start.hub, warm=start.warm).snapshot(start.names)
    for failure in snapshot.failures if not all(snapshot.live.values()) else ():
        if failure.inherited or snapshot.live.get(failure.name):
            continue
        if isinstance(failure.error, DeviceError | InferenceError) or (
            isinstance(failure.error, ModelError) and loaded_on_cpu(failure.name).live.get(failure.name)
        ):
            raise failure.error.detached()

    def on_cpu(model: Model) -> Model:
        loaded = loaded_on_cpu(model.name)
        loaded.require_live()
        return loaded.model(model.name, model.version)

    covered = {part for model in snapshot.models if model.folder.task == "sys" for part in model.parts}
    for model in snapshot.models:
        if model not in covered and (model.folder.task != "bucket" or start.names):
            self_test(model, on_cpu)
    return snapshot
