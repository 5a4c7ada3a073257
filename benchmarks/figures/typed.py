"""How much faster typed PDFs are read from their own text than with text_layer=ignore, in alternating runs."""

import argparse
import statistics
import time
from pathlib import Path
from typing import Literal

import psutil

from ocrserve import Reader
from tools.weights import repository


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.figures.typed", description=__doc__)
    parser.add_argument("pdfs", nargs="+", type=Path, help="PDFs that hold their text")
    parser.add_argument("--pages", help="read only these of each, such as 1-3")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()
    modes: list[Literal["auto", "ignore"]] = ["auto", "ignore"]
    totals = {mode: [0.0, 0.0] for mode in modes}
    with repository() as root, Reader(root, "cpu", threads=arguments.threads) as reader:
        # The first use of a decoder and of a shape costs extra.
        for mode in modes:
            reader.read(arguments.pdfs[0], pages="1-2", text_layer=mode)
        print(f"{'':36}{'pages':>6}{'typed':>7}{'ms a page':>11}{'ignoring':>10}{'ratio':>7}{'in CPU time':>13}")
        for path in arguments.pdfs:
            runs: dict[str, list[tuple[float, float]]] = {mode: [] for mode in modes}
            for _ in range(arguments.rounds):
                modes.reverse()
                for mode in modes:
                    clock, cpu = time.perf_counter(), cpu_seconds()
                    document = reader.read(path, pages=arguments.pages, text_layer=mode)
                    runs[mode].append((time.perf_counter() - clock, cpu_seconds() - cpu))
                    if mode == "auto":
                        origins = [line.origin for page in document.pages for line in page.lines]
            medians = {mode: list(map(statistics.median, zip(*runs[mode], strict=True))) for mode in modes}
            totals = {mode: list(map(sum, zip(totals[mode], medians[mode], strict=True))) for mode in modes}
            count, typed = len(document.pages), origins.count("pdf") / max(len(origins), 1)
            times = "".join(f"{1000 * medians[mode][0] / count:10.0f}" for mode in sorted(modes))
            print(f"{path.name:36.36}{count:6}{typed:7.0%} {times}{ratios(**medians)}", flush=True)
    print(f"{'all':70}{ratios(**totals)}")


def ratios(auto: list[float], ignore: list[float]) -> str:
    return f"{ignore[0] / auto[0]:7.1f}{ignore[1] / auto[1]:13.1f}"


def cpu_seconds() -> float:
    """The decoder processes count too."""
    return time.process_time() + sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())


if __name__ == "__main__":
    main()
