"""What share of misread numbers gets a `doubtful_number` warning, and what share of right ones."""

import argparse
import io
import random
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from benchmarks.contenders import images_in
from ocrserve.document.scoring import numbers
from ocrserve.document.tree import Page
from ocrserve.engines.starting import start_engine
from ocrserve.ocr.network import Pixels
from ocrserve.repository.loading.loader import Loader
from tools.weights import repository

LABELS = ("Payment", "Balance", "Fee", "Invoice", "Transfer", "Ref", "Total", "Paid on", "Cheque")
SHAPES = ("n,###.##", "n#.##", "n##.##", "n.##", "-n##.##", "n#,###.##", "n.###,##", "##/##/20##", "n#######", "n#")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.figures.doubts", description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, help="PNG or JPEG pages, each with NAME.txt beside it")
    parser.add_argument("--fonts", nargs="*", type=Path, default=[], help="for the generated pages; else Pillow's")
    parser.add_argument("--pages", type=int, default=30, help="how many to generate, clean and again as bad scans")
    parser.add_argument("--seed", type=int, default=2000, help="the limits were chosen on seeds below 2000")
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    with repository() as root:
        pipeline = Loader(root, start_engine(arguments.device, 1), None).snapshot(["sys"]).model("sys").pipeline
    seeds = range(arguments.seed, arguments.seed + arguments.pages)
    sets = {str(folder): labelled(folder) for folder in arguments.folders}
    sets["generated, clean"] = (generated(seed, arguments.fonts, scanned=False) for seed in seeds)
    sets["generated, bad scans"] = (generated(seed, arguments.fonts, scanned=True) for seed in seeds)
    for name, pages in sets.items():
        print(f"{name}: {shares((pipeline.read(image), truth) for image, truth in pages)}", flush=True)


def shares(pages: Iterable[tuple[Page, str]]) -> str:
    """A number is misread if the page's true text lacks it. One that gave no digit at all is not counted."""
    counts: Counter[tuple[bool, bool]] = Counter()
    for page, truth in pages:
        printed = numbers(truth)
        boxes = [w.box for w in page.warnings if w.kind == "doubtful_number" and w.box is not None]
        for word in (word for line in page.lines for word in line.words):
            flagged = any(cv2.pointPolygonTest(box, word.box.mean(axis=0).tolist(), False) >= 0 for box in boxes)
            counts.update((number in printed, flagged) for number in numbers(word.text).elements())
    totals = {right: counts[right, True] + counts[right, False] for right in (False, True)}
    return ", ".join(
        f"{counts[right, True]} of {total} {'right' if right else 'misread'} ({counts[right, True] / (total or 1):.1%})"
        for right, total in totals.items()
    )


def labelled(folder: Path) -> Iterator[tuple[Pixels, str]]:
    for path in images_in(folder):
        with Image.open(path) as page:
            yield np.asarray(page.convert("RGB")), path.with_suffix(".txt").read_text("utf-8")


def generated(seed: int, fonts: Sequence[Path], *, scanned: bool) -> tuple[Pixels, str]:
    """Return a table of labels and figures, and its text."""
    chance = random.Random(seed)
    size = chance.randint(22, 32)
    font = ImageFont.truetype(chance.choice(fonts), size) if fonts else ImageFont.load_default(size)
    page, cells = Image.new("L", (50 * size, 36 * size), "white"), []
    for row in range(18):
        for column, left in enumerate((2, 18, 28, 38)):
            figure = re.sub("[n#]", lambda m: str(chance.randint(m[0] == "n", 9)), chance.choice(SHAPES))
            cells.append(figure if column else f"{chance.choice(LABELS)} {figure}")
            ImageDraw.Draw(page).text((left * size, (2 + 1.8 * row) * size), cells[-1], "black", font)
    return np.asarray((badly_scanned(page, size, chance) if scanned else page).convert("RGB")), "\n".join(cells)


def badly_scanned(page: Image.Image, size: int, chance: random.Random) -> Image.Image:
    """Askew, blurred, noisy, with print of 10 to 16 pixels; then a JPEG or, one time in three, black and white."""
    page = page.rotate(chance.uniform(-1.5, 1.5), Image.Resampling.BICUBIC, fillcolor="white")
    scale = chance.uniform(10, 16) / size
    page = page.resize((round(page.width * scale), round(page.height * scale)), Image.Resampling.LANCZOS)
    shades = np.asarray(page.filter(ImageFilter.GaussianBlur(chance.uniform(0.4, 1)))) * 0.75 + 45
    shades += np.random.default_rng(chance.getrandbits(32)).normal(0, chance.uniform(4, 14), shades.shape)
    if chance.random() < 1 / 3:
        return Image.fromarray(shades > 180)
    Image.fromarray(shades.clip(0, 255).astype(np.uint8)).save(saved := io.BytesIO(), "JPEG", quality=50)
    return Image.open(saved)


if __name__ == "__main__":
    main()
