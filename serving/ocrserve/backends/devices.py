"""From `--device` to an engine."""

from importlib.util import find_spec

import cv2

from ocrserve.backends import memory, telemetry
from ocrserve.backends.cores import usable_cores
from ocrserve.backends.engine import Engine
from ocrserve.errors import ConfigError


def start_engine(device: str, threads: int | None = None) -> Engine:
    telemetry.switch_off()
    memory.return_large_blocks_at_once()
    # Pages and lines are already spread over the cores.
    cv2.setNumThreads(1)
    threads = threads or usable_cores()
    if device in ("auto", "cpu"):
        from ocrserve.backends.openvino_engine import OpenVinoEngine

        return OpenVinoEngine(threads)
    if device == "reference":
        if find_spec("onnxruntime") is None:
            raise ConfigError("--device reference needs onnxruntime. Install it with: pip install '.[reference]'")
        from ocrserve.backends.reference_engine import ReferenceEngine

        return ReferenceEngine(threads)
    raise ConfigError(f"There is no engine for --device {device!r}. Choose auto, cpu or reference.")
