"""Both runtimes report to their makers by default, starting with their import."""

import os


def switch_off() -> None:
    """Call this before importing a runtime. Child processes inherit it."""
    os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
