"""`ocrserve device`"""

import json
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import typer

from ocrserve.cli import options
from ocrserve.cli.terminal import printable, tell

app = typer.Typer(no_args_is_help=True, help="Show, set and calibrate where the models run.")

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


@app.command()
@options.grouped
def status(
    as_json: AsJson = False,
    *,
    where: options.Where,
) -> None:
    """Choose the device as a start would, and say why."""
    from ocrserve.devices.selection import NoDeviceError, select
    from ocrserve.devices.status import status_of, status_without_device
    from ocrserve.repository.folders import scan

    start = where.start()
    scan(start.root)
    try:
        selection = select(start)
    except NoDeviceError as error:
        if as_json:
            print(json.dumps(status_without_device(start, error.trace)))
        raise
    with closing(selection.engine):
        # An accelerator that had no model to read with has proved nothing.
        selection.loaded.require_reading()
        found = status_of(selection)
    print(json.dumps(found) if as_json else printable(_described(found)))


@app.command("set")
def set_(mode: Annotated[str, typer.Argument(help="auto, gpu or cpu.")]) -> None:
    """Store the mode for every later start that has no --device."""
    from ocrserve.devices.settings import settings_file, store_mode

    print(printable(f"From the next start the mode is {store_mode(mode)}. It is stored in {settings_file()}"))


@app.command()
def calibrate(
    pages: Annotated[list[Path] | None, typer.Argument(help="Your files or folders; 3 pages are read.")] = None,
    as_json: AsJson = False,
    repository: options.Repository = None,
    threads: options.Threads = None,
    offline: options.Offline = False,
) -> None:
    """Time three pages on the CPU and the accelerator. `auto` then passes over a card that is not 10% faster."""
    from ocrserve.batch.pages import pages_in
    from ocrserve.devices import calibration
    from ocrserve.devices.status import calibration_json
    from ocrserve.startup import start_for

    own = list(islice(pages_in(pages), calibration.PAGES)) if pages else []
    tell("Calibrating. Other work on this host changes the result.")
    result = calibration_json(calibration.calibrate(start_for(repository, "gpu", threads, offline), own))
    print(json.dumps(result) if as_json else _timings(result))


def _described(status: dict[str, Any]) -> str:
    engine, calibration = status["engine"], status["calibration"]
    rows = [
        ("Mode", f"{status['mode']} ({status['mode_source']})"),
        ("Device", f"{status['device']}: {engine['runtime']}, {engine['precision']}, {engine['device_name']}"),
        ("Validated", "yes" if engine["device_validated"] else "no: experimental on this hardware"),
        *(
            (step["status"].title(), ": ".join(filter(None, (step["device"], step["detail"]))))
            for step in status["trace"]
        ),
        ("Calibration", _timings(calibration) if calibration else "none"),
    ]
    return "\n".join(f"{name:12} {value}" for name, value in rows)


def _timings(result: dict[str, Any]) -> str:
    cpu = f"A page takes {result['cpu_seconds']:.3f} s on the CPU"
    if not result["accelerator"]:
        return f"{cpu}. There is no accelerator to compare it with."
    return f"{cpu}, and {result['accelerator_seconds']:.3f} s on {result['accelerator']}: {result['winner']} wins."
