"""`ocrserve models`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ocrserve.cli import options
from ocrserve.cli.terminal import complain, printable, tell
from ocrserve.errors import NotPulledError

if TYPE_CHECKING:
    from ocrserve.repository.models import Snapshot

app = typer.Typer(no_args_is_help=True, help="List, check and add model versions.")


@app.command("list")
def list_(
    repository: options.Repository = None,
    device: options.Device = "auto",
    threads: options.Threads = None,
    offline: options.Offline = False,
) -> None:
    """Show every version and its state. Nothing is downloaded."""
    from ocrserve.repository.states import version_states

    _, snapshot = _try_everything(repository, device, threads)
    rows = [("MODEL", "VERSION", "STATE", "DETAIL")]
    rows += [(s.name, str(s.version or "-"), s.state, s.detail) for s in version_states(snapshot)]
    width = max(len(row[0]) for row in rows)
    for name, version, state, detail in rows:
        print(printable(f"{name:{width}}  {version:7}  {state:10}  {detail}"))


@app.command()
def check(
    repository: options.Repository = None,
    device: options.Device = "auto",
    threads: options.Threads = None,
    offline: options.Offline = False,
) -> None:
    """Load and try every version without serving.

    Nothing is downloaded. Weights that are still on the hub are a fault only with --offline.
    """
    root, snapshot = _try_everything(repository, device, threads)
    errors = [failure.error for failure in snapshot.failures if not failure.inherited]
    faults = [error for error in errors if offline or not isinstance(error, NotPulledError)]
    for message in dict.fromkeys(map(str, faults)):
        complain(message)
    if faults:
        raise typer.Exit(max(error.exit_status for error in faults))
    unchecked = " Some weights are not downloaded yet, and so not checked: run `ocrserve pull`." if errors else ""
    print(printable(f"{root}: {len(snapshot.folders)} models, no faults.{unchecked}"))


@app.command()
def add(
    name: Annotated[str, typer.Argument(help="A det or rec model of the repository.")],
    source: Annotated[str, typer.Argument(help="An ONNX file, or a preset: tiny, small or medium.")],
    repository: options.Repository = None,
    device: options.Device = "auto",
    threads: options.Threads = None,
    offline: options.Offline = False,
) -> None:
    """Add a model's next version, once it has loaded and run."""
    from ocrserve.backends.devices import start_engine
    from ocrserve.cli.startup import hub_unless, repository_root
    from ocrserve.repository.creating import add_version

    folder = add_version(repository_root(repository), name, source, start_engine(device, threads), hub_unless(offline))
    print(printable(folder))
    if not any(folder.glob("*.onnx")):
        tell("Its weights are not downloaded yet: run `ocrserve pull`.")


def _try_everything(repository: Path | None, device: str, threads: int | None) -> tuple[Path, "Snapshot"]:
    from ocrserve.backends.devices import start_engine
    from ocrserve.cli.startup import repository_root
    from ocrserve.repository.loading import Loader

    root = repository_root(repository)
    loader = Loader(root, start_engine(device, threads), None)
    for folder in filter(None, loader.snapshot().folders.values()):
        for version in folder.versions:
            loader.try_version(folder, version)
    return root, loader.snapshot()
