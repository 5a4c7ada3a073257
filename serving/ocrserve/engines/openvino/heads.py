"""An ONNX file of several small, separate graphs, which run on the CPU whatever the device."""

import hashlib
import threading
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ocrserve.engines.compiled_cache import CompiledCache
from ocrserve.engines.openvino.compiling import compiled
from ocrserve.engines.openvino.core import cause_of, shared_core
from ocrserve.errors import ModelError

ROWS_SUFFIX = "_rows"
# Few enough for the intermediate tables to stay in a core's cache.
ROWS_AT_ONCE = 128
CONFIG = {
    # Trees compare with exact thresholds, and count their nodes past what bf16 holds.
    "INFERENCE_PRECISION_HINT": "f32",
    "NUM_STREAMS": "1",
    "INFERENCE_NUM_THREADS": "1",
    "ENABLE_CPU_PINNING": "NO",
    "CPU_RUNTIME_CACHE_CAPACITY": "100",
}


class Heads:
    """The output `NAME` has a row for each row of the input `NAME_rows`."""

    def __init__(self, content: bytes, cache: CompiledCache | None = None) -> None:
        core = shared_core()
        import openvino as ov

        try:
            whole, digest = core.read_model(content), hashlib.sha256(content).hexdigest()
            self._heads = {}
            for output in whole.outputs:
                name = output.any_name
                source = partial(ov.Model, [output.node], [whole.input(name + ROWS_SUFFIX).node])
                self._heads[name] = compiled(source, (digest, name), CONFIG, cache)
            self._requests = {name: head.model.create_infer_request() for name, head in self._heads.items()}
            self._widths = {output.any_name: output.partial_shape[1].get_length() for output in whole.outputs}
        except RuntimeError as error:
            raise ModelError(
                f"it cannot be loaded ({cause_of(error):.200}). Check that it is the right file."
            ) from None
        self._locks = {name: threading.Lock() for name in self._requests}

    def __call__(self, name: str, rows: NDArray[Any]) -> NDArray[np.float32]:
        results = np.empty((len(rows), self._widths[name]), np.float32)
        for start in range(0, len(rows), ROWS_AT_ONCE):
            block = slice(start, start + ROWS_AT_ONCE)
            with self._locks[name]:
                results[block] = self._requests[name].infer([rows[block]], share_outputs=True)[0]
        return results
