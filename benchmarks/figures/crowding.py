"""How the CPU time of a page grows from 200 lines to 2,000."""

import argparse
import random
import statistics
import time
from collections import Counter

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ocrserve.engines.starting import start_engine
from ocrserve.ocr.network import Pixels
from ocrserve.repository.loading.loader import Loader
from tools.weights import repository

# A4 at 300 DPI, with 5-point figures.
SIZE, EM = (2480, 3508), 21
COLUMNS = 16
COUNTS = 200, 2000


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.figures.crowding", description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    with repository() as root:
        pipeline = Loader(root, start_engine("cpu", 1), None).snapshot(["sys"]).model("sys").pipeline
        pages = [crowded(count) for count in COUNTS]
        pipeline.read(pages[0][0])
        ratios = []
        for _ in range(rounds):
            seconds = []
            for image, amounts in pages:
                began = time.process_time()
                page = pipeline.read(image)
                seconds.append(time.process_time() - began)
                right = (amounts & Counter(page.text.split())).total()
                print(f"{amounts.total():5} lines: {seconds[-1]:6.2f} CPU s, {right} right", flush=True)
            ratios.append(seconds[1] / seconds[0])
    print(f"{statistics.median(ratios):.1f} times as much ({min(ratios):.1f} to {max(ratios):.1f})")


def crowded(count: int) -> tuple[Pixels, Counter[str]]:
    pick, page, font = random.Random(count), Image.new("RGB", SIZE, "white"), ImageFont.load_default(EM)
    amounts = [f"{pick.uniform(10, 9999):,.2f}" for _ in range(count)]
    for index, amount in enumerate(amounts):
        row, column = divmod(index, COLUMNS)
        ImageDraw.Draw(page).text((200 + 145 * column, 100 + 26 * row), amount, "black", font, "ra")
    return np.asarray(page), Counter(amounts)


if __name__ == "__main__":
    main()
