"""`ocrserve models`"""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ocrserve.cli import options
from ocrserve.cli.terminal import complain, printable, tell
from ocrserve.errors import NotPulledError

if TYPE_CHECKING:
    from ocrserve.devices.selection import Start
    from ocrserve.engines.base import Engine
    from ocrserve.repository.authoring.rollouts import Change
    from ocrserve.repository.loading.snapshot import Snapshot

app = typer.Typer(no_args_is_help=True, help="List, check, add, promote and roll back model versions.")

ModelName = Annotated[str, typer.Argument(help="A model of the repository.")]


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
    rows += [(s.name, str(s.version or "-"), s.state, "" if s.detail == s.state else s.detail) for s in states]
    width = max(len(row[0]) for row in rows)
    for name, version, state, detail in rows:
        print(printable(f"{name:{width}}  {version:7}  {state:11}  {detail}".rstrip()))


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
    stage: Annotated[bool, typer.Option("--stage", help="Serve it only to calls that name it.")] = False,
    keep_settings: Annotated[bool, typer.Option(help="Take over the default version's settings.")] = True,
    *,
    where: options.Where,
    coreml: options.CoreMl = True,
) -> None:
    """Add a model's next version, once it has loaded and run."""
    from ocrserve.repository.authoring.creating import add_version
    from ocrserve.repository.authoring.ser_versions import add_ser_version, is_ser

    start = where.start()
    if is_ser(start.root, name):
        folder = add_ser_version(start.root, name, source, stage=stage, keep_settings=keep_settings)
    else:
        with _engine(start) as engine:
            choices = {"coreml": coreml, "stage": stage, "keep_settings": keep_settings}
            folder = add_version(start.root, name, source, engine, start.hub, **choices)
    print(printable(folder))
    tell(_what_is_live(folder))


@app.command()
@options.grouped
def promote(
    name: ModelName,
    version: Annotated[int | None, typer.Argument(help="By default the newest staged one.", min=1)] = None,
    *,
    where: options.Where,
) -> None:
    """Make a version the default, if it loads. Newer live ones are rolled back."""
    from ocrserve.repository.authoring import rollouts

    with _engine(start := where.start()) as engine:
        _say(name, rollouts.promote(start.root, name, version, engine))


@app.command()
@options.grouped
def rollback(name: ModelName, *, where: options.Where) -> None:
    """Make the previous version the default again. Nothing is deleted."""
    from ocrserve.repository.authoring.rollouts import roll_back

    with _engine(start := where.start()) as engine:
        _say(name, roll_back(start.root, name, engine))


@contextmanager
def _engine(start: "Start") -> Iterator["Engine"]:
    from ocrserve.devices.selection import select

    # Nothing is downloaded for the device's self-test.
    with closing(select(replace(start, hub=None)).engine) as engine:
        yield engine


def _say(name: str, change: "Change") -> None:
    print(printable(f"{name} {change.default} is live."))
    for version in change.rolled_back:
        print(printable(f"{name} {version} is rolled back."))


def _what_is_live(added: Path) -> str:
    from ocrserve.repository.authoring.settings import default_version
    from ocrserve.repository.folders import CONFIG_FILE, read_folder

    folder, version = read_folder(added.parent), int(added.name)
    name, default = folder.name, default_version(folder)
    if version == default:
        return f"{name} {version} is live."
    steps = [] if any(added.glob("*.onnx")) else ["run `ocrserve pull`, as its weights are not downloaded yet"]
    steps += [] if version in folder.allowed else [f"put it in the version_policy of {folder.path / CONFIG_FILE}"]
    steps += [f"run `ocrserve models promote {name} {version}`"] if version in folder.holds else []
    return (
        f"{name} {version} is {'staged' if version in folder.holds else 'added'}, and "
        f"{f'{name} {default} stays' if default else 'no version is'} live. For it to go live, {', then '.join(steps)}."
    )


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
