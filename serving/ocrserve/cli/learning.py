"""`ocrserve train` and `ocrserve eval`"""

import json
from pathlib import Path
from typing import Annotated

import typer

from ocrserve.cli import options
from ocrserve.cli.options import option
from ocrserve.cli.terminal import complain, tell
from ocrserve.document.options import ReadOptions

train_app = typer.Typer(no_args_is_help=True, help="Train a model on labelled pages.")
eval_app = typer.Typer(no_args_is_help=True, help="Score a model on labelled pages.")

Data = Annotated[list[Path], typer.Argument(help="FUNSD folders, XFUND-style .jsonl files, or PPOCRLabel's Label.txt.")]
VALIDATION = 0.15


@train_app.command("ser")
@options.grouped
def train(
    data: Data,
    model: Annotated[str, option("model", "The model to write a version of. It may be new.", metavar="NAME")] = "ser",
    validation: Annotated[
        float, option("validation", "The share of each DATA to hold out.", min=0.01, max=0.9, metavar="SHARE")
    ] = VALIDATION,
    seed: Annotated[int, option("seed", "The same seed gives the same model.", min=0, max=2**31 - 1, metavar="N")] = 0,
    force: Annotated[bool, typer.Option("--force", help="Go live even if the version in use is better.")] = False,
    *,
    where: options.Where,
) -> None:
    """Train the next version of the key-information model, and print its scores as JSON."""
    from ocrserve.cli.progress import showing_steps
    from ocrserve.training import commands

    start = where.start()
    with showing_steps() as progress:
        report = commands.train(data, start, model, validation, seed, force, progress)
    print(json.dumps(report))
    if report["live"]:
        tell(f"Wrote {report['path']}. Its mean F1 on {report['held_out']} held-out pages is {report['merit']}.")
    else:
        tell(f"warning: The new model is not live: {report['reason']}")


@eval_app.command("ser")
@options.grouped
def evaluate(
    data: Data,
    given_text: Annotated[bool, option("given-text", "Use the labelled segments in place of OCR.")] = False,
    model: Annotated[str, option("model", "NAME or NAME:VERSION.", metavar="NAME")] = "ser",
    validation: Annotated[
        float | None,
        option(
            "validation", "Only the pages that training holds out at this share.", min=0.01, max=0.9, metavar="SHARE"
        ),
    ] = None,
    *,
    where: options.Where,
) -> None:
    """Print the entity and link F1 of a key-information model as JSON, beside those of a simple rule."""
    from ocrserve.cli.progress import showing_steps
    from ocrserve.training import commands

    start = where.start()
    with showing_steps() as progress:
        report = commands.evaluate(data, start, model, given_text, validation, progress)
    print(json.dumps(report))


@eval_app.command("sys")
@options.grouped
def evaluate_reading(
    data: Annotated[list[Path], typer.Argument(help="Pages with NAME.txt beside them, typed PDFs, or folders.")],
    model: Annotated[str, option("model", "NAME or NAME:VERSION, of sys, det or rec.", metavar="NAME")] = "sys",
    against: Annotated[str | None, option("against", "Another, to compare it with.", metavar="NAME")] = None,
    password: Annotated[str | None, option("password", "For encrypted PDFs.", metavar="TEXT")] = None,
    *,
    where: options.Where,
) -> None:
    """Print the word, character and number F1 of reading, and the worst pages, as JSON."""
    from ocrserve.cli.progress import showing_steps
    from ocrserve.evaluation import report

    names = [model, against] if against else [model]
    with showing_steps() as progress:
        scores = report.evaluate(data, where.start(), names, ReadOptions(password=password), progress)
    print(json.dumps(scores))
    for message in scores["failed"]:
        complain(message)
    if scores["failed"]:
        raise typer.Exit(1)
