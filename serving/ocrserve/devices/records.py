"""The stored result of a calibration. It holds only for the hardware, driver and models that it was made with."""

import hashlib
import json
import logging
import platform
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from pydantic import PositiveFloat

from ocrserve.devices.settings import settings_file, store
from ocrserve.engines.coreml.mac import is_apple_silicon, this_mac
from ocrserve.engines.cores import usable_cores
from ocrserve.engines.cuda.cards import choose_card
from ocrserve.errors import ConfigError, DeviceError, OcrServeError
from ocrserve.repository.identity import Identities
from ocrserve.schema.yaml_files import VersionedFile, read_yaml

logger = logging.getLogger(__name__)

MODEL = "sys"
MIN_SPEEDUP = 1.1
RUNTIMES = ("openvino", "onnxruntime-gpu", "coremltools")


class Calibration(VersionedFile):
    setting: str
    """A digest of all that it depends on."""
    date: str
    cpu_seconds: PositiveFloat
    """The median for a page."""
    accelerator: str | None = None
    accelerator_seconds: PositiveFloat | None = None

    @property
    def speedup(self) -> float | None:
        return self.cpu_seconds / self.accelerator_seconds if self.accelerator_seconds else None

    @property
    def accelerator_loses(self) -> bool:
        return self.speedup is not None and self.speedup < MIN_SPEEDUP


def calibration_file() -> Path:
    return settings_file().with_name("calibration.yaml")


def remember(calibration: Calibration) -> None:
    store(calibration_file(), calibration)


def recall(root: Path) -> Calibration | None:
    try:
        calibration = read_yaml(calibration_file(), Calibration) if calibration_file().exists() else None
    except (ConfigError, OSError) as error:
        logger.warning("%s It is ignored: `ocrserve device calibrate` writes it anew.", error)
        return None
    # Loading reports what is wrong with a repository.
    with suppress(OcrServeError):
        return calibration if calibration and calibration.setting == setting_of(root) else None
    return None


def setting_of(root: Path) -> str:
    identities = Identities(root)
    models = [versions := identities.versions(MODEL), identities.contents(versions, "cpu")]
    setting = [_processor(), usable_cores(), _accelerator(), list(map(_version, RUNTIMES)), models]
    return hashlib.sha256(json.dumps(setting, sort_keys=True).encode()).hexdigest()[:16]


def _accelerator() -> object:
    try:
        return this_mac() if is_apple_silicon() else [(card := choose_card()).uuid, card.name, card.driver]
    except DeviceError:
        return None


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    return next((line for line in lines if line.startswith(("model name", "CPU part"))), platform.machine())


def _version(package: str) -> str | None:
    try:
        return version(package)
    except PackageNotFoundError:
        return None
