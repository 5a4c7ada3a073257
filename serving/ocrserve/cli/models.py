"""`ocrserve models`"""

from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ocrserve.cli import options
from ocrserve.cli.terminal import complain, printable, tell
from ocrserve.errors import NotPulledError

if TYPE_CHECKING:
    from ocrserve.repository.loading.snapshot import Snapshot

app = typer.Typer(no_args_is_help=True, help="List, check and add model versions.")


@app.command("list")
@options.grouped
def list_(
    every_bucket: Annotated[bool, typer.Option("--all", help="Give every bucket a row of its own.")] = False,
    *,
    where: options.Where,
) -> None:
    """Show every version and its state. Nothing is downloaded."""
    from ocrserve.repository.loading.states import folded_states, version_states

    _, snapshot = _try_everything(where)
    rows = [("MODEL", "VERSION", "STATE", "DETAIL")]
    states = version_states(snapshot) if every_bucket else folded_states(snapshot)
    rows += [(s.name, str(s.version or "-"), s.state, s.detail) for s in states]
    width = max(len(row[0]) for row in rows)
    for name, version, state, detail in rows:
        print(printable(f"{name:{width}}  {version:7}  {state:10}  {detail}"))


@app.command()
@options.grouped
def check(
    where: options.Where,
) -> None:
    """Load and try every version without serving.

    Nothing is downloaded. Weights that are still on the hub are a fault only with --offline.
    """
    root, snapshot = _try_everything(where)
    errors = [failure.error for failure in snapshot.failures if not failure.inherited]
    faults = [error for error in errors if where.offline or not isinstance(error, NotPulledError)]
    for message in dict.fromkeys(map(str, faults)):
        complain(message)
    if faults:
        raise typer.Exit(max(error.exit_status for error in faults))
    unchecked = " Some weights are not downloaded yet, and so not checked: run `ocrserve pull`." if errors else ""
    print(printable(f"{root}: {len(snapshot.folders)} models, no faults.{unchecked}"))


@app.command()
@options.grouped
def add(
    name: Annotated[str, typer.Argument(help="A det, rec or ser model of the repository.")],
    source: Annotated[str, typer.Argument(help="An ONNX file, or a preset: tiny, small or medium; for ser, default.")],
    *,
    where: options.Where,
    coreml: options.CoreMl = True,
) -> None:
    """Add a model's next version, once it has loaded and run."""
    from ocrserve.devices.selection import select
    from ocrserve.repository.authoring.creating import add_version
    from ocrserve.repository.authoring.ser_versions import add_ser_version, is_ser

    start = where.start()
    if is_ser(start.root, name):
        print(printable(add_ser_version(start.root, name, source)))
        return
    # Nothing is downloaded for the device's self-test.
    with closing(select(replace(start, hub=None)).engine) as engine:
        folder = add_version(start.root, name, source, engine, start.hub, coreml=coreml)
    print(printable(folder))
    if not any(folder.glob("*.onnx")):
        tell("Its weights are not downloaded yet: run `ocrserve pull`.")


def _try_everything(where: options.Where) -> tuple[Path, "Snapshot"]:
    from ocrserve.devices.selection import select
    from ocrserve.repository.loading.loader import Loader

    selection = select(start := replace(where.start(), hub=None))
    with closing(selection.engine) as engine:
        loader = Loader(start.root, engine, None, selection.take_loaded())
        for folder in filter(None, loader.snapshot().folders.values()):
            for version in folder.versions:
                loader.try_version(folder, version)
        return start.root, loader.snapshot()
