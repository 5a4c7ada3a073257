"""From a device's name to its engine. Which device to use is for `ocrserve.devices`."""

import re
from importlib.util import find_spec

from ocrserve.engines import memory, telemetry
from ocrserve.engines.base import Engine
from ocrserve.engines.cores import usable_cores
from ocrserve.errors import ConfigError
from ocrserve.extras import install_command

NAMES = re.compile(r"auto|gpu|cpu(:f32)?|reference|cuda(:[0-9]{1,4})?|coreml(:strict)?")


def check_name(device: str) -> str:
    if not NAMES.fullmatch(name := device.strip().lower()):
        raise ConfigError(
            f"There is no --device {device!r:.40}. "
            "Choose auto, gpu, cpu, cpu:f32, cuda, cuda:N, coreml, coreml:strict or reference."
        )
    return name


def start_engine(device: str, threads: int | None = None) -> Engine:
    """Nothing is chosen here, so `auto` and `gpu` give the CPU."""
    import cv2

    kind, _, detail = check_name(device).partition(":")
    telemetry.switch_off()
    memory.return_large_blocks_at_once()
    # Pages and lines are already spread over the cores.
    cv2.setNumThreads(1)
    threads = threads or usable_cores()
    if kind == "cuda":
        from ocrserve.engines.cuda.cards import choose_card
        from ocrserve.engines.cuda.starting import start_cuda

        return start_cuda(choose_card(int(detail) if detail else None), threads)
    if kind == "coreml":
        from ocrserve.engines.coreml.engine import CoreMlEngine
        from ocrserve.engines.coreml.mac import this_mac

        return CoreMlEngine(this_mac(), threads, strict=bool(detail))
    if kind == "reference":
        if find_spec("onnxruntime") is None:
            raise ConfigError(f"--device reference needs onnxruntime. Install it with: {install_command('reference')}")
        from ocrserve.engines.reference import ReferenceEngine

        return ReferenceEngine(threads)
    from ocrserve.engines.openvino.engine import OpenVinoEngine

    memory.share_heaps(threads)
    return OpenVinoEngine(threads, bf16=not detail)
