"""Whether this host can run Core ML. It takes milliseconds, and loads nothing of Core ML."""

import platform
import subprocess
import sys
from importlib.util import find_spec
from typing import NamedTuple

from ocrserve.errors import AdapterUnavailableError, PackageCorruptError, UnsupportedCapabilityError
from ocrserve.extras import install_command

MIN_MACOS = 15
# coremltools has no wheel from here on.
FIRST_PYTHON_WITHOUT = (3, 14)
# Processor families, such as "Apple M4", whose `ocrserve qualify` report has been reviewed.
VALIDATED_FAMILIES: tuple[str, ...] = ()


class Mac(NamedTuple):
    version: str
    build: str
    model: str
    processor: str

    @property
    def validated(self) -> bool:
        return _is_validated(self.processor)


def is_validated_mac() -> bool:
    """It holds even where `this_mac` refuses."""
    return bool(VALIDATED_FAMILIES) and _is_validated(_host()[-1])


def _is_validated(processor: str) -> bool:
    return any(f"{processor} ".startswith(f"{family} ") for family in VALIDATED_FAMILIES)


def is_apple_silicon() -> bool:
    return platform.mac_ver()[2] == "arm64"


def this_mac() -> Mac:
    version = platform.mac_ver()[0]
    if not is_apple_silicon():
        raise UnsupportedCapabilityError(
            f"Core ML needs macOS on Apple Silicon, and this is {platform.system()} on {platform.machine()}."
        )
    if sys.version_info >= FIRST_PYTHON_WITHOUT:
        raise UnsupportedCapabilityError("Core ML needs Python 3.13 or older, as coremltools does.")
    if int(version.partition(".")[0]) < MIN_MACOS:
        raise AdapterUnavailableError(f"Core ML needs macOS {MIN_MACOS} or later, and this is {version}. Upgrade it.")
    if find_spec("coremltools") is None:
        raise PackageCorruptError(f"coremltools is missing. Install it with: {install_command('coreml')}")
    return Mac(version, *_host())


def _host() -> list[str]:
    return _sysctl("kern.osversion", "hw.model", "machdep.cpu.brand_string")


def _sysctl(*names: str) -> list[str]:
    return subprocess.run(
        ["/usr/sbin/sysctl", "-n", *names], capture_output=True, text=True, check=True
    ).stdout.splitlines()
