"""The conversion, as a process of its own: building.py KIND FOLDER, with the edited ONNX model on stdin."""

import logging
import os
import sys
import warnings
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from ocrserve.errors import OcrServeError

UNSUPPORTED = 3


def main(kind: str, folder: Path) -> None:
    model = sys.stdin.buffer.read()
    # coremltools draws a bar for every pass, and on Linux warns of all that only a Mac can do.
    os.environ["TQDM_DISABLE"] = "1"
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    from ocrserve.engines.coreml import converter

    convert = converter.convert_detector if kind == "detector" else converter.convert_recogniser
    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task(f"Converting the {kind}")
        convert(model, folder, lambda share: bar.update(task, advance=100 * share))


if __name__ == "__main__":
    try:
        main(sys.argv[1], Path(sys.argv[2]))
    except OcrServeError as error:
        print(error)
        sys.exit(UNSUPPORTED)
    except Exception as error:
        print(f"{error!r:.300}")
        sys.exit(1)
