"""Hunt for lost and changed figures, on generated pages and on folders, and show the worst pages."""

import argparse
import csv
import re
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

import ocrserve
from benchmarks.contenders import images_in, rapid_ocr
from benchmarks.figures.pages import write_pages
from ocrserve.document.scoring import f1, numbers, words
from ocrserve.engines.cores import usable_cores
from ocrserve_client.results import Page
from tools.weights import repository

AMOUNT = re.compile(r"(?<![\d.,])-?\d[\d.,]*[.,]\d\d(?![\d.,])")
SHOWN = 5


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.figures.hunt", description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, help="PNG or JPEG pages; NAME.txt is the truth for NAME.png")
    parser.add_argument("--statements", type=Path, help="a folder in which NAME.csv is the truth for NAME-scan.pdf")
    parser.add_argument("--pages", type=int, default=24, help="pages to generate")
    parser.add_argument("--seed", type=int, default=0, help="that of the first generated page")
    parser.add_argument("--fonts", type=Path, help="a folder of TrueType fonts to use besides Pillow's own")
    parser.add_argument("--keep", type=Path, help="an empty folder for the generated pages")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--beside", action="append", default=[], help="another device, such as reference, or rapidocr")
    arguments = parser.parse_args()
    with repository() as root, tempfile.TemporaryDirectory() as scratch:
        folders = list(arguments.folders)
        if arguments.pages:
            (generated := arguments.keep or Path(scratch, "generated")).mkdir(parents=True, exist_ok=True)
            fonts = sorted(arguments.fonts.rglob("*.ttf")) if arguments.fonts else []
            write_pages(generated, range(arguments.seed, arguments.seed + arguments.pages), fonts)
            folders.append(generated)
        with ocrserve.Reader(repository=root, device=arguments.device) as reader:
            for folder in folders:
                images = images_in(folder)
                others = {name: texts_of(name, root, images) for name in arguments.beside}
                report(images, [reader.read(image).pages[0] for image in images], others)
            if arguments.statements:
                report_amounts(reader, arguments.statements)


def texts_of(contender: str, root: Path, images: Sequence[Path]) -> list[str]:
    if contender != "rapidocr":
        with ocrserve.Reader(repository=root, device=contender) as reader:
            return [reader.read(image).text for image in images]
    with tempfile.TemporaryDirectory() as pages, tempfile.TemporaryDirectory() as out:
        for image in images:
            Path(pages, image.name).symlink_to(image.resolve())
        rapid_ocr(usable_cores()).batch(Path(pages), Path(out))
        return [Path(out, f"{image.name}.txt").read_text("utf-8") for image in images]


def report(images: Sequence[Path], pages: Sequence[Page], others: dict[str, list[str]]) -> None:
    truths = [image.with_suffix(".txt").read_text("utf-8-sig") for image in images]
    readings = {"ocrserve": [page.text for page in pages], **others}
    pairs = {name: list(zip(truths, texts, strict=True)) for name, texts in readings.items()}
    scores = {name: [f1([pair], numbers) for pair in pairs[name]] for name in pairs}
    print(f"\n{images[0].parent.name}: {len(images)} pages")
    print(f"{'':12}{'word F1':>10}{'number F1':>12}{'worst page':>12}{'most ahead':>12}")
    for name in pairs:
        lead = max(theirs - ours for theirs, ours in zip(scores[name], scores["ocrserve"], strict=True))
        totals = f"{f1(pairs[name], words):10.2f}{f1(pairs[name], numbers):12.2f}"
        print(f"{name:12}{totals}{min(scores[name]):12.2f}{lead:12.2f}")
    for index in sorted(range(len(images)), key=scores["ocrserve"].__getitem__)[:SHOWN]:
        if faults := differences(numbers(truths[index]), numbers(pages[index].text)):
            print(" ", *(f"{scores[name][index]:.1f}" for name in scores), images[index].name, faults)
    verdicts = Counter(verdict for pair in zip(truths, pages, strict=True) for verdict in judged(*pair))
    for right, name in ((False, "misread"), (True, "right")):
        flagged, count = verdicts[right, True], verdicts[right, True] + verdicts[right, False]
        print(f"doubtful_number: {flagged} of {count} {name} numbers ({flagged / max(count, 1):.1%})")
    unread = sum(any(warning.kind == "unread_text" for warning in page.warnings) for page in pages)
    print(f"unread_text: {unread} of {len(pages)} pages", flush=True)


def judged(truth: str, page: Page) -> Iterator[tuple[bool, bool]]:
    """Yield for each number that was read whether the truth has it, and whether a warning lies on it."""
    doubts = [np.array(w.box, np.float32) for w in page.warnings if w.kind == "doubtful_number" and w.box is not None]
    read = [
        (any(cv2.pointPolygonTest(box, np.mean(word.box, axis=0).tolist(), False) >= 0 for box in doubts), number)
        for line in page.lines
        for word in line.words
        for number in numbers(word.text).elements()
    ]
    left = numbers(truth)
    # If a number was read more often than it is printed, a flagged one counts as right first.
    for flagged, number in sorted(read, reverse=True):
        left[number] -= 1
        yield left[number] >= 0, flagged


def report_amounts(reader: ocrserve.Reader, folder: Path) -> None:
    """An amount is right only with its sign."""
    print(f"\n{folder.name}: amounts")
    right = count = 0
    for scan in sorted(folder.glob("*-scan.pdf")):
        with scan.with_name(scan.name.replace("-scan.pdf", ".csv")).open(encoding="utf-8-sig", newline="") as file:
            wanted = Counter(cell for row in csv.reader(file) for cell in row if AMOUNT.fullmatch(cell))
        found = wanted & Counter(AMOUNT.findall(reader.read(scan).text))
        right, count = right + found.total(), count + wanted.total()
        print(f"  {found.total()} of {wanted.total()}", scan.name, differences(wanted, found), flush=True)
    print(f"{right} of {count} ({right / max(count, 1):.2%})")


def differences(wanted: Counter[str], found: Counter[str]) -> str:
    sides = {"lacks": wanted - found, "adds": found - wanted}
    return "; ".join(f"{verb} {' '.join(list(side.elements())[:SHOWN])}" for verb, side in sides.items() if side)


if __name__ == "__main__":
    main()
