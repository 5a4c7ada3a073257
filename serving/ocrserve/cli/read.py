"""`ocrserve read`"""

import os
import sys
import time
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ocrserve.cli import options
from ocrserve.cli.options import option
from ocrserve.cli.terminal import complain, log_to_stderr, tell
from ocrserve.document.options import ReadOptions
from ocrserve.errors import ConfigError, InputError
from ocrserve.limits import FileLimits, Limits
from ocrserve.outputs import FORMAT_NAMES, format_named
from ocrserve.tasks import PUBLIC_TASKS, task_for

if TYPE_CHECKING:
    from ocrserve.batch.flow import Runner
    from ocrserve.batch.tally import Tally

INTERRUPTED = 130


@options.grouped
def read(
    inputs: Annotated[list[Path], typer.Argument(help="Images and PDFs, or folders of them.", readable=False)],
    format_: Annotated[
        str, option("format", f"{', '.join(FORMAT_NAMES)}; with --out several, like txt,pdf.", metavar="LIST")
    ] = "txt",
    out: Annotated[
        Path | None, option("out", "Write NAME.txt here for each file NAME. A rerun resumes.", metavar="DIR")
    ] = None,
    redo: Annotated[bool, typer.Option("--redo", help="With --out, read finished files again.")] = False,
    task: Annotated[
        str, option("task", f"{', '.join(PUBLIC_TASKS)}, or any other model's name.", metavar="MODEL")
    ] = "sys",
    *,
    read_options: ReadOptions,
    where: options.Where,
    limits: FileLimits,
    server: Annotated[
        str | None, option("server", "Read on this server, with the key in OCRSERVE_API_KEY.", metavar="URL")
    ] = None,
    requests: Annotated[int, option("requests", "Requests in flight to the server.", min=1, max=256, metavar="N")] = 8,
    server_ca: Annotated[Path | None, option("server-ca", "Trust this PEM authority.", metavar="FILE")] = None,
    client_cert: Annotated[Path | None, option("client-cert", "Show this PEM certificate.", metavar="FILE")] = None,
    client_key: Annotated[Path | None, option("client-key", "That certificate's PEM key.", metavar="FILE")] = None,
    ray: Annotated[str | None, option("ray", "Read on this Ray cluster; local starts one.", metavar="ADDRESS")] = None,
    log_format: options.LogFormat = "plain",
    log_level: options.LogLevel = "info",
) -> None:
    """Read files and folders, and print or write their text."""
    started = time.monotonic()
    log_to_stderr(log_format, log_level)
    from ocrserve.inputs.isolation import start_decoder

    start_decoder()
    from ocrserve.batch.flow import Batch
    from ocrserve.batch.output.destinations import Printout
    from ocrserve.batch.output.folder import OutputFolder
    from ocrserve.batch.output.writing import StreamWriter
    from ocrserve.batch.parts import Selection
    from ocrserve.cli.progress import showing_progress

    try:
        formats = list(dict.fromkeys(map(format_named, format_.split(","))))
        task = task_for(formats, task)
    except InputError as error:
        raise ConfigError(error) from None
    selection = Selection(read_options, Limits(**vars(limits), max_pages=None))
    if server and ray:
        raise ConfigError("--server and --ray are two places to read in. Choose one.")
    out = out and out.expanduser()
    destination = (
        OutputFolder(out, formats, selection, redo=redo)
        if out
        else Printout(StreamWriter(sys.stdout.buffer, formats, selection))
    )

    runner: Runner
    if server:
        from ocrserve.batch.runners.server import ServerRunner
        from ocrserve.batch.runners.server_ports import Address

        key = os.environ.get("OCRSERVE_API_KEY", "").strip() or None
        runner = ServerRunner(Address(server, key, server_ca, client_cert, client_key), task, selection, requests)
    else:
        from ocrserve.batch.runners.local import LocalRunner, Setup
        from ocrserve.batch.runners.ray_data import RayRunner
        from ocrserve.devices.settings import mode_for
        from ocrserve.startup import repository_root

        root, device = repository_root(where.repository), mode_for(where.device).name
        setup = Setup(root, task, device, where.threads, where.offline, selection)
        runner = RayRunner(ray, setup) if ray else LocalRunner(setup)

    batch = Batch(runner, destination, selection, complain, partial(showing_progress, printing=not out))
    try:
        batch.run(inputs)
    except KeyboardInterrupt:
        tell("Interrupted. The same command goes on from here." if out else "Interrupted.")
        raise typer.Exit(INTERRUPTED) from None
    finally:
        tally = batch.tally
        if out and (tally.read or tally.already_done or tally.failed):
            _summarise(tally, out, time.monotonic() - started)
    if tally.failed:
        raise typer.Exit(1)


def _summarise(tally: "Tally", out: Path, seconds: float) -> None:
    from ocrserve.batch.output.folder import FAILURES_FILE

    tell(
        f"{out}: {tally.read} read, {tally.already_done} already done, {tally.failed} failed, "
        f"{tally.skipped} skipped; {tally.finished_pages} pages in {seconds:.1f} s, "
        f"{tally.finished_pages / seconds:.1f} pages/s"
    )
    if tally.warned:
        kinds = ", ".join(f"{count} {kind}" for kind, count in sorted(tally.warnings.items()))
        tell(f"Files with warnings: {tally.warned} ({kinds}). The formats json and overlay show where.")
    if tally.unchecked:
        tell(
            f"{tally.unchecked} of the files already done were read by an earlier release, which could lose figures "
            "on dense pages without a warning. Add --redo to read them again."
        )
    if tally.failed:
        tell(f"The failures are listed in {out / FAILURES_FILE}")
