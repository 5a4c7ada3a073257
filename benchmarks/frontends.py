"""Run `ocrserve read` and both front ends under load by turns over a folder of scans, and compare them."""

import argparse
import statistics
import subprocess
import time
from collections import defaultdict
from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path

from benchmarks.contenders import SAMPLE, Figures, images_in
from benchmarks.servers import FRONTENDS, serving
from tools.weights import OCRSERVE, repository


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.frontends", description=__doc__)
    parser.add_argument("folder", type=Path, help="PNG or JPEG pages")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--pages", type=int, help="read only the first so many")
    arguments = parser.parse_args()
    pages = images_in(arguments.folder)[: arguments.pages]
    doors = ["read", *FRONTENDS]
    rounds: dict[str, list[Figures]] = defaultdict(list)
    with repository() as root:
        # Fills the cache of compiled models.
        through_server(root, "lite", pages[:1])
        for turn in range(arguments.rounds):
            for door in islice(cycle(doors), turn, turn + len(doors)):
                rounds[door].append(locally(root, pages) if door == "read" else through_server(root, door, pages))
    print(f"{arguments.folder.name}: {len(pages)} pages, medians of {arguments.rounds} rounds")
    for door, runs in rounds.items():
        print(f"\n{door}")
        for figure in runs[0]:
            print(f"  {figure:24}{statistics.median(run[figure] for run in runs):8.2f}")
        if door != "read":
            ratios = sorted(a["pages/s"] / b["pages/s"] for a, b in zip(runs, rounds["read"], strict=True))
            print(f"  {'ratio to read':24}{statistics.median(ratios):8.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f})")


def locally(root: Path, pages: Sequence[Path]) -> Figures:
    """The clock starts with the result of a small first file, as a server's start is not counted either."""
    command = [*OCRSERVE, "read", f"--repository={root}", "--format=json", *map(str, [SAMPLE, *pages])]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        printed = [time.monotonic() for _ in process.stdout or []]
    if process.returncode or len(printed) != len(pages) + 1:
        raise subprocess.CalledProcessError(process.returncode, command)
    return {"pages/s": len(pages) / (printed[-1] - printed[0])}


def through_server(root: Path, frontend: str, pages: Sequence[Path]) -> Figures:
    with serving(root, frontend) as server:
        figures = {"start, s": server.seconds_to_ready, "MiB when ready": server.memory_mib()}
        started = time.monotonic()
        server.read_all(page.read_bytes() for page in pages)
        return {"pages/s": len(pages) / (time.monotonic() - started), **figures, "MiB after": server.memory_mib()}


if __name__ == "__main__":
    main()
