"""From a card to an engine, or to the reason why there is none."""

import io
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Any

from ocrserve.engines.base import Facts
from ocrserve.engines.cuda.cards import DRIVER_REMEDY, Card
from ocrserve.errors import (
    DeviceError,
    DeviceMemoryInsufficientError,
    DriverVersionUnsupportedError,
    ModelComputeUnsupportedError,
    RuntimeMissingError,
)
from ocrserve.extras import install_command, uninstall_command

if TYPE_CHECKING:
    from ocrserve.engines.cuda.engine import CudaEngine
    from ocrserve.engines.cuda.sessions import Provider

PROVIDER = "CUDAExecutionProvider"
TRIVIAL_MODEL = '<ir_version: 7, opset_import: ["": 13]> trivial (float[1] x) => (float[1] y) {y = Relu(x)}'
FOR_CUDA_12 = "onnxruntime-gpu[cuda,cudnn]<1.27"
MIN_CAPABILITY_FOR_13 = (7, 5)
ERRORS_ONLY = 3
MIN_FREE_BYTES = 512 << 20
# The rest is for CUDA's context, its libraries' workspaces and other programs.
BUDGET_SHARE, MAX_BUDGET = 0.7, 16 << 30


def start_cuda(card: Card, threads: int) -> "CudaEngine":
    onnxruntime = _runtime(card)
    from ocrserve.engines.cuda.engine import CudaEngine

    more = {"ordinal": card.ordinal, "uuid": card.uuid, "driver": card.driver}
    facts = Facts(f"onnxruntime-gpu {onnxruntime.__version__}", "f16", card.name, False, more)
    return CudaEngine(_provider(card), facts, threads)


def _runtime(card: Card) -> Any:
    try:
        import onnxruntime
    except ImportError as error:
        raise RuntimeMissingError(
            f"{card.name} needs the extra cuda ({error}). Install it with: {_reinstall()}"
        ) from None
    if PROVIDER not in onnxruntime.get_available_providers():
        raise RuntimeMissingError(
            f"{card.name} needs onnxruntime-gpu, and this is the CPU's package. Run: {_reinstall()}"
        )
    built_for = int(onnxruntime.cuda_version.partition(".")[0])
    if built_for >= 13 and card.capability < MIN_CAPABILITY_FOR_13:
        raise ModelComputeUnsupportedError(
            f"{card.name} is older than CUDA {built_for} supports. Run: {_reinstall(FOR_CUDA_12)}"
        )
    if card.max_cuda // 1000 < built_for:
        raise DriverVersionUnsupportedError(
            f"NVIDIA's driver {card.driver} runs CUDA {card.max_cuda // 1000}, and this onnxruntime-gpu needs "
            f"{built_for}. Upgrade the driver. For CUDA 12, you can instead run: {_reinstall(FOR_CUDA_12)}"
        )
    # It would warn at every session that it has no plug-in. Errors still show.
    onnxruntime.set_default_logger_severity(ERRORS_ONLY)
    # It prints what it misses, which must not end up among the results.
    with redirect_stdout(io.StringIO()):
        onnxruntime.preload_dlls()
    return onnxruntime


def _provider(card: Card) -> "Provider":
    from ocrserve.engines.cuda.sessions import Provider

    free = card.used_and_free_bytes()[1]
    if free < MIN_FREE_BYTES:
        raise DeviceMemoryInsufficientError(
            f"{card.name} has only {free >> 20} MiB free. `nvidia-smi` shows what uses it."
        )
    budget = min(int(BUDGET_SHARE * free), MAX_BUDGET)
    options = {
        "device_id": str(card.ordinal),
        "cudnn_conv_algo_search": "HEURISTIC",
        # A fixed shape asks for the same blocks every time, so an arena need not grow ahead.
        "arena_extend_strategy": "kSameAsRequested",
        "gpu_mem_limit": str(budget),
    }
    _check_libraries(options)
    return Provider(
        PROVIDER, options, "cuda", card.ordinal, lambda: card.used_and_free_bytes()[0], budget, card.switch()
    )


def _check_libraries(options: dict[str, str]) -> None:
    """A provider whose libraries do not load is only logged and left out."""
    import onnx.parser
    import onnxruntime

    model = onnx.parser.parse_model(TRIVIAL_MODEL).SerializeToString()
    try:
        session = onnxruntime.InferenceSession(model, providers=[(PROVIDER, options)], enable_fallback=0)
    except Exception as error:  # Its errors share no narrower base class.
        raise DeviceError(f"CUDA does not start ({' '.join(str(error).split()):.500}). {DRIVER_REMEDY}") from None
    if session.get_providers()[0] != PROVIDER:
        raise RuntimeMissingError(f"{PROVIDER} cannot load its CUDA and cuDNN libraries. Run: {_reinstall()}")


def _reinstall(*pins: str) -> str:
    # The two packages write the same folder.
    return f"{uninstall_command('onnxruntime', 'onnxruntime-gpu')} && {install_command('cuda', *pins)}"
