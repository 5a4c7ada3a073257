"""Compiling a model for the CPU, or taking it from the cache, which is several times as fast."""

import hashlib
import io
import logging
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ocrserve.engines.compiled_cache import CompiledCache, page_out
from ocrserve.engines.openvino.core import NO_SNIPPETS, cause_of, instruction_limits, shared_core

logger = logging.getLogger(__name__)


class Compiled(NamedTuple):
    model: Any
    weights: object = None
    """Memory that must live as long as the model does."""


def compiled(
    source: Callable[[], Any], name: object, config: Mapping[str, str], kept: CompiledCache | None
) -> Compiled:
    """The repr of `name` stands for all that `source` returns."""
    core = shared_core()
    import openvino as ov

    key = hashlib.sha256(repr([name, config, NO_SNIPPETS, _host(), instruction_limits()]).encode()).hexdigest()
    if kept and (entry := kept.get(key)) is not None:
        blob = ov.Tensor(np.frombuffer(entry, np.uint8), shared_memory=True)
        try:
            imported = core.import_model(blob, "CPU", config)
        except RuntimeError as error:
            logger.warning("OpenVINO refuses a cached model (%s), so it is compiled again.", cause_of(error))
        else:
            # Most weights are repacked by now. The few that are still read come back from the file.
            page_out(entry)
            return Compiled(imported, blob)
    model = core.compile_model(source(), "CPU", config)
    if kept:
        model.export_model(exported := io.BytesIO())
        kept.put(key, exported.getbuffer())
    return Compiled(model)


@cache
def _host() -> list[object]:
    """Hosts that share a cache can have one processor name and different features."""
    import openvino as ov

    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    known = (shared_core().get_property("CPU", key) for key in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES"))
    return [ov.__version__, *known, sorted({line for line in lines if line.startswith(("flags", "Features"))})]
