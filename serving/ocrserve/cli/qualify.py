"""`ocrserve qualify`"""

import json
from pathlib import Path
from typing import Annotated

import typer

from ocrserve.cli import options
from ocrserve.cli.terminal import printable, tell

BUILT_IN_PAGES = 3


@options.grouped
def qualify(
    pages: Annotated[
        list[Path] | None, typer.Argument(help="Files or folders to compare on. By default built in.")
    ] = None,
    out: Annotated[Path, typer.Option(help="Write qualify-DEVICE.json and .md here.", metavar="DIR")] = Path(),
    thresholds: Annotated[Path | None, typer.Option(help="In place of the built-in gates.", metavar="FILE")] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Time fewer runs: a hint, not a qualification.")] = False,
    *,
    where: options.Where,
) -> None:
    """Measure a device's quality, speed and memory beside the reference. Exit with 1 if it misses a gate."""
    from ocrserve.atomic import write_atomically
    from ocrserve.batch.pages import pages_in
    from ocrserve.devices.qualification import gates
    from ocrserve.devices.qualification.acceptance import BUILT_IN, QUICK, Acceptance
    from ocrserve.devices.qualification.report import markdown
    from ocrserve.devices.samples import statement
    from ocrserve.errors import ConfigError
    from ocrserve.schema.yaml_files import read_yaml

    if thresholds and not thresholds.exists():
        raise ConfigError(f"There is no file {thresholds}. Start from a copy of {BUILT_IN}.")
    acceptance = read_yaml(thresholds or BUILT_IN, Acceptance)
    if quick:
        acceptance = acceptance.model_copy(update={"id": f"{acceptance.id}, quick", "effort": QUICK})
    # Before minutes of measuring.
    out.mkdir(parents=True, exist_ok=True)
    start = where.start()
    report = gates.qualify(
        start, acceptance, lambda: pages_in(pages) if pages else map(statement, range(BUILT_IN_PAGES))
    )
    stem, text = out / f"qualify-{report['status']['trace'][-1]['device'].replace(':', '-')}", markdown(report)
    write_atomically(stem.with_suffix(".json"), json.dumps(report, indent=1).encode())
    write_atomically(stem.with_suffix(".md"), text.encode())
    print(printable(text), end="")
    tell(f"The report is in {stem}.md and {stem}.json")
    if not report["passed"]:
        raise typer.Exit(1)
