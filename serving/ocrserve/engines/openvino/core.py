"""OpenVINO's one entry point for the process."""

import os
import threading
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np

from ocrserve.engines import telemetry

ONEDNN_LIMITS = ("ONEDNN_MAX_CPU_ISA", "DNNL_MAX_CPU_ISA")
OWN_LIMIT = "OV_CPU_MAX_ISA"
# These fused kernels save 2% of a line's time, but cost each stream of each shape 8 MiB and 50 ms at the start.
# The property is not a documented one, and nothing depends on it.
NO_SNIPPETS = {"SNIPPETS_MODE": "DISABLE"}
_STARTING = threading.Lock()


def shared_core() -> Any:
    """Never freed: once a Core has been destroyed, the next signal crashes the process."""
    with _STARTING:
        return _core()


@cache
def _core() -> Any:
    telemetry.switch_off()
    _limit_instructions_alike()
    import openvino as ov

    # The first array builds tables of NumPy's types under a C++ lock, and lets go of the GIL meanwhile. A second
    # thread would then wait for that lock with the GIL in hand, for ever.
    ov.Tensor(np.zeros(1, ov.Type.u8.to_dtype()), shared_memory=True)
    core = ov.Core()
    with suppress(RuntimeError):
        core.set_property("CPU", NO_SNIPPETS)
    return core


def instruction_limits() -> list[str]:
    return [os.environ.get(name, "") for name in (*ONEDNN_LIMITS, OWN_LIMIT)]


def cause_of(error: RuntimeError) -> str:
    """It comes last, after a list of OpenVINO's source files."""
    return str(error).strip().rpartition("\n")[2].strip()


def _limit_instructions_alike() -> None:
    """With only oneDNN limited to AVX2, OpenVINO builds its layer norms half for AVX-512, and they crash."""
    if limit := next(filter(None, map(os.environ.get, ONEDNN_LIMITS)), None):
        os.environ.setdefault(OWN_LIMIT, limit)
