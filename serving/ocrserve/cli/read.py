"""`ocrserve read`"""

import os
import signal
import sys
import time
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ocrserve.cli import options
from ocrserve.cli.importing import importing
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


@dataclass(frozen=True)
class Folders:
    short_names: Annotated[bool, option("short-names", "With --out, write scan.pdf in place of scan.pdf.pdf.")] = False
    watch: Annotated[bool, typer.Option("--watch", help="With --out, keep reading what arrives in the folder.")] = False
    settle_seconds: Annotated[
        float, option("settle-seconds", "With --watch, how long a file must not change.", min=0, metavar="N")
    ] = 5
    move_done: Annotated[Path | None, option("move-done", "Move finished inputs here.", metavar="DIR")] = None
    move_failed: Annotated[Path | None, option("move-failed", "Move bad inputs here.", metavar="DIR")] = None

    @property
    def moves(self) -> list[Path | None]:
        return [folder and folder.expanduser() for folder in (self.move_done, self.move_failed)]

    def check(self, out: Path | None, redo: bool, ray: str | None) -> None:
        for name in ("short_names", "watch", "move_done", "move_failed"):
            if getattr(self, name) and not out:
                raise ConfigError(f"--{name.replace('_', '-')} needs a folder for the results. Add --out DIR.")
        if self.watch and (redo or ray):
            raise ConfigError(f"--watch does not work with {'--redo' if redo else '--ray'}. Leave one of them out.")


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
    folders: Folders,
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
    folders.check(out, redo, ray)
    with importing():
        from ocrserve.batch.filing import Filing
        from ocrserve.batch.flow import Batch
        from ocrserve.batch.output.destinations import Printout
        from ocrserve.batch.output.folder import OutputFolder
        from ocrserve.batch.output.writing import StreamWriter
        from ocrserve.batch.parts import Selection
        from ocrserve.batch.recipes import digest
        from ocrserve.batch.watching import Watch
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
    # Another value of any of these may get a file read that failed before.
    tried_with = [task, format_, folders.short_names, vars(limits), read_options.changed(secrets=False)]
    watched_with = digest([*tried_with, bool(read_options.password)]) if folders.watch else None
    folder = out and OutputFolder(
        out, formats, selection, redo=redo, short_names=folders.short_names, watched_with=watched_with
    )
    destination = folder or Printout(StreamWriter(sys.stdout.buffer, formats, selection))
    filing = Filing(folder, *folders.moves) if folder and any(folders.moves) else None

    runner: Runner
    if server:
        from ocrserve.batch.runners.server import ServerRunner
        from ocrserve.batch.runners.server_ports import Address

        key = os.environ.get("OCRSERVE_API_KEY", "").strip() or None
        address = Address(server, key, server_ca, client_cert, client_key)
        runner = ServerRunner(address, task, selection, requests, waits=folders.watch)
    else:
        from ocrserve.batch.runners.local import LocalRunner, Setup
        from ocrserve.batch.runners.ray_data import RayRunner
        from ocrserve.devices.settings import mode_for
        from ocrserve.startup import repository_root

        root, device = repository_root(where.repository), mode_for(where.device).name
        setup = Setup(root, task, device, where.threads, where.offline, selection)
        runner = RayRunner(ray, setup) if ray else LocalRunner(setup, following=folders.watch)

    batch = (
        Watch(
            runner, folder, selection, complain, lambda _: nullcontext(), filing, settle_seconds=folders.settle_seconds
        )
        if folder and folders.watch
        else Batch(runner, destination, selection, complain, partial(showing_progress, printing=not out), filing)
    )
    try:
        if folders.watch:
            # A shell starts a background job with Ctrl-C ignored.
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, signal.default_int_handler)
        batch.run(inputs)
    except KeyboardInterrupt:
        if folders.watch:
            return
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
