"""Cross-validate the training of `ser`: every page is scored by a model that was trained without it."""

import argparse
from collections.abc import Callable
from pathlib import Path

from ocrserve.devices.selection import Start
from ocrserve.devices.settings import Mode
from ocrserve.repository.authoring.ser_versions import DEFAULT_PIPELINE
from ocrserve.ser.extractor import Extractor
from ocrserve.ser.stored import load_extractor
from ocrserve.training.baseline import ColonRule
from ocrserve.training.commands import fit_weights
from ocrserve.training.label_files import read_labels
from ocrserve.training.pages import LabelledPage, shuffled
from ocrserve.training.reading import read_images
from ocrserve.training.scoring import from_image, from_segments, scores
from tools.weights import repository


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.ser_folds", description=__doc__)
    parser.add_argument("data", nargs="+", type=Path, help="as for `ocrserve train ser`")
    parser.add_argument("--folds", type=int, default=4)
    arguments = parser.parse_args()
    sets = {path: shuffled(read_labels(path)) for path in arguments.data}
    every = [page for pages in sets.values() for page in pages]
    with repository() as root:
        readings = read_images(every, Start(Mode("cpu", "option"), root, None, None), root, DEFAULT_PIPELINE, quiet)
    unseeing: dict[LabelledPage, Extractor] = {}
    for fold in range(arguments.folds):
        held = {page for pages in sets.values() for page in pages[fold :: arguments.folds]}
        weights = fit_weights([page for page in every if page not in held], readings, 0, 0, quiet)
        unseeing |= dict.fromkeys(held, load_extractor(weights))
    models: dict[str, Callable[[LabelledPage], Extractor | ColonRule]]
    models = {"model": unseeing.__getitem__, "rule": lambda _: ColonRule()}
    for path, pages in sets.items():
        pictured = [page for page in pages if page in readings]
        for name, model in models.items():
            given = scores((page, from_segments(page, model(page).label)) for page in pages)
            print(f"{path.name}, {len(pages)} pages, given segments, {name}: {given}")
            if pictured:
                read = scores((page, from_image(page, readings[page], model(page).fields)) for page in pictured)
                print(f"{path.name}, {len(pictured)} pages, images, {name}: {read}")


def quiet(*_: object) -> None:
    """Takes the progress."""


if __name__ == "__main__":
    main()
