"""OpenVINO's one entry point for the process."""

from functools import cache
from typing import Any

from ocrserve.backends import telemetry


@cache
def shared_core() -> Any:
    """Never freed: once a Core has been destroyed, the next signal crashes the process."""
    telemetry.switch_off()
    import openvino as ov

    return ov.Core()
