"""The `ocrserve` command. Commands import the rest of the program when they run, so that `--help` is instant."""

import gc
import sys
from typing import Annotated

import typer

from ocrserve.cli import device, init, keys, learning, models, pull, qualify, read, serve
from ocrserve.cli.terminal import complain, log_to_stderr
from ocrserve.errors import OcrServeError, refuse_windows
from ocrserve.version import __version__

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command()(serve.serve)
app.command()(read.read)
app.command()(init.init)
app.command()(pull.pull)
app.command()(qualify.qualify)
app.add_typer(models.app, name="models")
app.add_typer(keys.app, name="keys")
app.add_typer(device.app, name="device")
app.add_typer(learning.train_app, name="train")
app.add_typer(learning.eval_app, name="eval")


def _print_version(context: typer.Context, asked: bool) -> None:
    # Completion parses the line too, and would offer the version as a word.
    if asked and not context.resilient_parsing:
        print(f"ocrserve {__version__}")
        raise typer.Exit


@app.callback()
def _program(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Serve PP-OCRv6 text detection and recognition, or read files with it."""


def main() -> None:
    log_to_stderr()
    try:
        refuse_windows()
        app(prog_name="ocrserve")
    except OcrServeError as error:
        complain(error)
        sys.exit(error.exit_status)
    except OSError as error:
        complain(f"{error}. Check the path, its permissions and the disk's free space.")
        sys.exit(1)
    finally:
        # The interpreter would search every module for garbage on its way out.
        gc.freeze()
