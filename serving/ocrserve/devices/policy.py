"""Which devices a mode tries, and what can be told of them without starting one."""

import platform
from pathlib import Path

from ocrserve.devices.records import MIN_SPEEDUP, recall
from ocrserve.engines.coreml.mac import is_apple_silicon, is_validated_mac, this_mac
from ocrserve.engines.cuda.cards import choose_card
from ocrserve.errors import AdapterUnavailableError, DeviceError

POLICY = {"id": "accelerator-then-cpu", "version": 1}
CHOOSING_MODES = ("auto", "gpu")
ACCELERATORS = ("cuda", "coreml")


class LostCalibrationError(DeviceError):
    reason = "lost_calibration"


def candidates_for(mode: str) -> list[str]:
    if mode not in CHOOSING_MODES:
        return [mode]
    if not platform.mac_ver()[0]:
        return ["cuda", "cpu"]
    # On an Intel Mac, `gpu` must still say why it got none.
    return ["coreml", "cpu"] if is_apple_silicon() or mode == "gpu" else ["cpu"]


def pass_gate(candidate: str, mode: str, root: Path) -> None:
    """Raise if the hardware is missing, or is known to be too slow."""
    kind, _, ordinal = candidate.partition(":")
    if kind == "coreml":
        this_mac()
    elif kind == "cuda":
        card = choose_card(int(ordinal) if ordinal else None)
        if mode == "auto" and (calibration := recall(root)) and calibration.accelerator_loses:
            raise LostCalibrationError(
                f"Calibration found {card.name} {calibration.speedup:.2f} times as fast as the CPU, and {MIN_SPEEDUP} "
                "is needed. `ocrserve device set gpu` uses it anyway."
            )


def may_go_on(candidate: str, mode: str, error: DeviceError) -> bool:
    """On a Mac where Core ML is known to work, a fault means a damaged installation, which must be noticed."""
    return mode == "gpu" or (mode == "auto" and (candidate == "cuda" or error.skippable or not is_validated_mac()))


def is_fallback(candidate: str, mode: str, error: DeviceError) -> bool:
    """Whether the user had reason to expect that device."""
    return mode == "gpu" or candidate != "cuda" or not isinstance(error, AdapterUnavailableError | LostCalibrationError)


def refusal(candidate: str, error: DeviceError) -> str:
    return f"{candidate} cannot start: {error} To run on the CPU, add --device cpu."


def likely_device(mode: str, root: Path) -> str:
    """Return the device that a start would try first. One that was asked for by name must pass its gate."""
    for candidate in candidates_for(mode):
        try:
            pass_gate(candidate, mode, root)
        except DeviceError as error:
            if not may_go_on(candidate, mode, error):
                raise DeviceError(refusal(candidate, error)) from None
        else:
            break
    return candidate.partition(":")[0]
