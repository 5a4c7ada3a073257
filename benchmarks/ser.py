"""What `ser` adds to a page: its time beside OCR's on one core, and its memory on a page of 2,000 lines."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from benchmarks.contenders import images_in
from benchmarks.processes import Watched
from ocrserve.document.codec import from_json
from ocrserve.engines.starting import start_engine
from ocrserve.repository.loading.loader import Loader
from ocrserve.repository.loading.snapshot import Model
from tools.weights import OCRSERVE, repository

COLUMNS, ROWS = 16, 125
KEYS = ("Name", "Date", "Total", "Account", "Branch", "Code", "Limit")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.ser", description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="PNG or JPEG pages")
    parser.add_argument("--pages", type=int, help="read only the first so many")
    arguments = parser.parse_args()
    with repository() as root:
        model = Loader(root, start_engine("cpu", 1), None, warm=True).snapshot(["ser"]).model("ser")
        for folder in arguments.folders:
            ocr, ser = np.mean([seconds(model, path) for path in images_in(folder)[: arguments.pages]], axis=0)
            print(f"{folder.name}: {1e3 * ser:.0f} ms a page, {ser / ocr:+.1%} of OCR's {1e3 * ocr:.0f} ms", flush=True)
        crowded(root)


def seconds(model: Model, path: Path) -> tuple[float, float]:
    with Image.open(path) as page:
        image = np.asarray(page.convert("RGB"))
    spent = model.pipeline.work_on(image).seconds
    return sum(spent.values()) - spent["ser"], spent["ser"]


def crowded(root: Path) -> None:
    image, font = Image.new("L", (260 * COLUMNS, 44 * ROWS), "white"), ImageFont.load_default(22)
    for cell in range(COLUMNS * ROWS):
        place = 20 + 260 * (cell % COLUMNS), 10 + 44 * (cell // COLUMNS)
        ImageDraw.Draw(image).text(place, f"{KEYS[cell % len(KEYS)]}: {cell * 37}", "black", font)
    with tempfile.NamedTemporaryFile(suffix=".png") as file:
        image.save(file.name)
        # The first run fills the cache of compiled models.
        for turn, task in enumerate(("sys", "ser", "sys")):
            run = Watched([*OCRSERVE, "read", file.name, "--task", task, "--format=json", "--repository", root])
            document = from_json(run.finish()[0].encode())
            if turn:
                lines, spent = len(document.pages[0].lines), document.time_profile["all"]
                print(f"{task} on {lines} lines: {spent:.1f} s, {run.peak_mib:.0f} MiB", flush=True)


if __name__ == "__main__":
    main()
