"""Timing the same pages on the CPU and on the accelerator."""

import statistics
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime

from ocrserve.devices import records
from ocrserve.devices.policy import likely_device
from ocrserve.devices.runtime import Runtime
from ocrserve.devices.samples import statement
from ocrserve.devices.selection import Selection, Start, select
from ocrserve.devices.settings import Mode
from ocrserve.errors import DeviceError
from ocrserve.inputs.pages import SourcePage
from ocrserve.ocr.network import Pixels

PAGES = 3


def calibrate(start: Start, pages: Sequence[Pixels] = ()) -> records.Calibration:
    """Without pages of the user's, built-in ones are read. The result is stored."""
    pages = pages or [statement(seed, rows=14) for seed in range(PAGES)]
    setting, start = records.setting_of(start.root), replace(start, names=[records.MODEL])
    first = select(replace(start, mode=Mode("gpu", "option")))
    if first.engine.device != likely_device("gpu", start.root):
        raise DeviceError(
            "Nothing was calibrated, because the accelerator does not start. " + str(first.fallback_reason)
        )
    seconds = {first.engine.device: _median_seconds(first, pages)}
    if "cpu" not in seconds:
        seconds["cpu"] = _median_seconds(select(replace(start, mode=Mode("cpu", "option"))), pages)
    accelerator = next((device for device in seconds if device != "cpu"), None)
    calibration = records.Calibration(
        setting=setting,
        date=datetime.now(UTC).isoformat(timespec="seconds"),
        cpu_seconds=seconds["cpu"],
        accelerator=accelerator,
        accelerator_seconds=seconds[accelerator] if accelerator else None,
    )
    records.remember(calibration)
    return calibration


def source_of(image: Pixels) -> SourcePage:
    return SourcePage(1, image.size // 3, lambda: image)


def _median_seconds(selection: Selection, pages: Sequence[Pixels]) -> float:
    seconds = []
    with closing(Runtime(selection)) as runtime:
        model = runtime.model(records.MODEL)
        # The first pass loads the shapes that these pages need.
        for image in (*pages, *pages):
            began = time.perf_counter()
            runtime.scheduler.read_pages(model, [source_of(image)])
            seconds.append(time.perf_counter() - began)
    return round(statistics.median(seconds[len(pages) :]), 4)
