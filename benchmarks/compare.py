"""Run ocrserve, RapidOCR 3.10 on OpenVINO and faster-paddle by turns over folders of scans, and compare them."""

import argparse
import statistics
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path

from benchmarks.contenders import Figures, Ocrserve, Peer, faster_paddle, images_in, rapid_ocr
from ocrserve.document.scoring import characters, f1, numbers, words
from ocrserve.engines.cores import usable_cores
from tools.weights import repository

LATENCY_PAGES = 5

Contender = Ocrserve | Peer


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.compare", description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="PNG or JPEG pages; NAME.txt is the truth for NAME.png")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--pages", type=int, help="pages a run; a smaller folder is repeated (default: the folder)")
    parser.add_argument("--preset", choices=["small", "tiny"], default="small", help="RapidOCR runs only small")
    parser.add_argument("--no-latency", action="store_true", help="leave out the peers' runs of single pages")
    arguments = parser.parse_args()
    peers = [rapid_ocr(usable_cores())] if arguments.preset == "small" else []
    peers.append(faster_paddle(usable_cores(), arguments.preset))
    with repository(arguments.preset) as root:
        contenders: list[Contender] = [Ocrserve(root), *peers]
        for index, folder in enumerate(arguments.folders):
            images = images_in(folder)
            if index == 0:
                # Fills the caches of both.
                for contender in contenders:
                    measure(contender, images[:1])
            pages = list(islice(cycle(images), arguments.pages or len(images)))
            rounds: dict[str, list[Figures]] = defaultdict(list)
            for turn in range(arguments.rounds):
                for contender in contenders[:: -1 if turn % 2 else 1]:
                    served = isinstance(contender, Ocrserve) or not arguments.no_latency
                    rounds[contender.name].append(measure(contender, pages, served=served))
            print(f"\n{folder.name}: {len(pages)} pages, {usable_cores()} cores, medians of {arguments.rounds} rounds")
            for peer in peers:
                report(rounds[Ocrserve.name], rounds[peer.name], peer.name)


def measure(contender: Contender, pages: Sequence[Path], *, served: bool = True) -> Figures:
    with tempfile.TemporaryDirectory() as scratch:
        every, few, out, spare = (Path(tempfile.mkdtemp(dir=scratch)) for _ in range(4))
        names = {f"{index:06}{page.suffix}": page for index, page in enumerate(pages)}
        for index, (name, page) in enumerate(names.items()):
            for folder in (every, few) if index < LATENCY_PAGES else (every,):
                (folder / name).symlink_to(page.resolve())
        figures = contender.batch(every, out) | (contender.served(few, every, spare) if served else {})
        readings = {page.with_suffix(".txt"): (out / f"{name}.txt").read_text("utf-8") for name, page in names.items()}
    pairs = [(truth.read_text("utf-8-sig"), text) for truth, text in readings.items() if truth.exists()]
    return figures | scores(pairs)


def scores(pairs: Sequence[tuple[str, str]]) -> Figures:
    counters = {"word F1": words, "character F1": characters, "number F1": numbers}
    return {name: f1(pairs, counter) for name, counter in counters.items()} if pairs else {}


def report(ours: Sequence[Figures], theirs: Sequence[Figures], peer_name: str) -> None:
    print(f"{'':26}{Ocrserve.name:>10}{peer_name:>14}  ratio (lowest to highest round), or difference")
    for figure in [figure for figure in theirs[0] if figure in ours[0]]:
        mine = [run[figure] for run in ours]
        peer = [run[figure] for run in theirs]
        ratios = sorted(a / b if b else float("nan") for a, b in zip(mine, peer, strict=True))
        a, b = statistics.median(mine), statistics.median(peer)
        spread = f"{statistics.median(ratios):.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f})"
        print(f"{figure:26}{a:10.2f}{b:14.2f}  {f'{a - b:+.2f}' if 'F1' in figure else spread}", flush=True)


if __name__ == "__main__":
    main()
