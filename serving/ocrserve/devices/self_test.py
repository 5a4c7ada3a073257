"""Reading a built-in line on a device that has just started. A model that loads has not shown that it computes."""

from collections.abc import Callable

from ocrserve.devices.samples import CANARY_TEXT, canary_line, canary_page
from ocrserve.errors import ModelComputeUnsupportedError
from ocrserve.repository.loading.snapshot import Model


def self_test(model: Model, on_cpu: Callable[[Model], Model]) -> None:
    texts = _reading(model)
    # The user's own weights may not know these letters at all.
    if texts != [CANARY_TEXT if model.pipeline.recogniser else ""] and texts != (expected := _reading(on_cpu(model))):
        raise ModelComputeUnsupportedError(
            f"its self-test failed: {model.name} reads {texts!r:.100} where the CPU reads {expected!r:.100}. "
            "Update the driver or the system."
        )


def _reading(model: Model) -> list[str]:
    pipeline = model.pipeline
    image = canary_page() if pipeline.detector else canary_line()
    return [line.text for line in pipeline.read(image).lines]
