"""From a card to an engine, or to the reason why there is none."""

import io
import os
import platform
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
# Relu is a kernel of onnxruntime's own, and Conv is cuDNN's, which is loaded only then.
TRIAL_MODEL = """<ir_version: 7, opset_import: ["": 13]>
    trial (float[1,1,2,2] x) => (float[1,1,2,2] y) <float[1,1,1,1] w = {2}> {r = Relu(x) y = Conv(r, w)}"""
# It has code for compute 6.0 to 9.0, and PTX, which the driver compiles for later cards. There is none for Arm.
FOR_CUDA_12 = "onnxruntime-gpu[cuda,cudnn]<1.27"
FOR_OLD_CARDS = "nvidia-cudnn-cu12<9.11"
MIN_CAPABILITY, MIN_CAPABILITY_FOR_13, MIN_CAPABILITY_ON_ARM = (6, 0), (7, 5), (8, 7)
# B200 and B300, for which the x86-64 wheel of CUDA 13 has no code.
LEFT_OUT_OF_13 = 10
# Each pair writes one folder.
CLASHING = ("onnxruntime", "onnxruntime-gpu", "nvidia-cudnn-cu12", "nvidia-cudnn-cu13")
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
    _check_card(card)
    try:
        import onnxruntime
    except ImportError as error:
        raise RuntimeMissingError(f"{card.name} needs the extra cuda ({error}). Run: {_reinstall(card)}") from None
    if PROVIDER not in onnxruntime.get_available_providers():
        raise RuntimeMissingError(
            f"{card.name} needs onnxruntime-gpu, and this is the CPU's package. Run: {_reinstall(card)}"
        )
    built_for = int(onnxruntime.cuda_version.partition(".")[0])
    if built_for >= 13 and card.capability < MIN_CAPABILITY_FOR_13:
        raise _no_code(card)
    if card.max_cuda // 1000 < built_for:
        raise DriverVersionUnsupportedError(f"{_old_driver(card, built_for)} Or run: {_reinstall(card)}")
    # It would warn at every session that it has no plug-in. Errors still show.
    onnxruntime.set_default_logger_severity(ERRORS_ONLY)
    # It prints what it misses, which must not end up among the results.
    with redirect_stdout(io.StringIO()):
        onnxruntime.preload_dlls()
    return onnxruntime


def _check_card(card: Card) -> None:
    """Raise if no release of onnxruntime-gpu would help."""
    capability, cuda = (MIN_CAPABILITY_ON_ARM, 13) if _on_arm() else (MIN_CAPABILITY, 12)
    if card.capability < capability:
        raise ModelComputeUnsupportedError(
            f"onnxruntime-gpu for {platform.machine()} needs compute capability {capability[0]}.{capability[1]}, and "
            f"{card.name} has {card.capability[0]}.{card.capability[1]}. `ocrserve device set cpu` passes it over."
        )
    if card.max_cuda // 1000 < cuda:
        raise DriverVersionUnsupportedError(_old_driver(card, cuda))


def _old_driver(card: Card, needed: int) -> str:
    return (
        f"NVIDIA's driver {card.driver} runs CUDA {card.max_cuda // 1000}, and onnxruntime-gpu needs {needed}. "
        "Upgrade the driver."
    )


def _on_arm() -> bool:
    return platform.machine() == "aarch64"


def _no_code(card: Card) -> ModelComputeUnsupportedError:
    remedy = "Try a later release." if _on_arm() else f"Run: {_reinstall(card, cuda_12=True)}"
    return ModelComputeUnsupportedError(f"This onnxruntime-gpu has no code for {card.name}. {remedy}")


def _provider(card: Card) -> "Provider":
    from ocrserve.engines.cuda.driver import Context
    from ocrserve.engines.cuda.pool import GRAPHS_VARIABLE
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
    _try_libraries(card, options)
    options["enable_cuda_graph"] = (
        "0" if os.environ.get(GRAPHS_VARIABLE, "").lower() in ("0", "false", "no", "off") else "1"
    )
    link = Context(card.ordinal).link
    return Provider(PROVIDER, options, "cuda", card.ordinal, lambda: card.used_and_free_bytes()[0], budget, link)


def _try_libraries(card: Card, options: dict[str, str]) -> None:
    import numpy as np
    import onnx.parser
    import onnxruntime

    from ocrserve.engines.cuda.sessions import GATE, cause_of
    from ocrserve.engines.reference import FATAL_ONLY

    model, quiet = onnx.parser.parse_model(TRIAL_MODEL).SerializeToString(), onnxruntime.SessionOptions()
    quiet.log_severity_level = FATAL_ONLY
    with GATE.shared():
        try:
            session = onnxruntime.InferenceSession(model, quiet, [(PROVIDER, options)], enable_fallback=0)
            # A provider whose libraries do not load is only logged and left out.
            if loaded := session.get_providers()[0] == PROVIDER:
                session.run(None, {"x": np.ones((1, 1, 2, 2), np.float32)})
            del session
        except Exception as error:  # Its errors share no narrower base class.
            cause = cause_of(error)
            if "no kernel image" in cause:
                raise _no_code(card) from None
            if "cudnn" in cause.lower():
                raise RuntimeMissingError(f"cuDNN does not work ({cause}). Run: {_reinstall(card)}") from None
            raise DeviceError(f"CUDA does not start ({cause}). {DRIVER_REMEDY}") from None
    if not loaded:
        raise RuntimeMissingError(f"{PROVIDER} cannot load its CUDA and cuDNN libraries. Run: {_reinstall(card)}")


def _reinstall(card: Card, *, cuda_12: bool = False) -> str:
    """Return the commands that install the releases for this card and driver."""
    old = card.capability < MIN_CAPABILITY_FOR_13
    cuda_12 |= old or card.max_cuda // 1000 < 13 or (card.capability[0] == LEFT_OUT_OF_13 and not _on_arm())
    pins = [FOR_CUDA_12] * cuda_12 + [FOR_OLD_CARDS] * old
    return f"{uninstall_command(*CLASHING)} && {install_command('cuda', *pins)}"
