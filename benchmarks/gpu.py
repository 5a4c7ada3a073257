"""Check a GPU machine: the gates, then a server's pages/s beside RapidOCR on the same card."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path

from benchmarks.contenders import RUNNING_RATE, Peer, images_in, rapid_ocr
from benchmarks.servers import serving
from ocrserve.engines.cores import usable_cores
from tools.weights import OCRSERVE, repository

CLIENTS = 64
# RapidOCR changes its shapes with every call, so more processes than this only wait for the card.
PEER_PROCESSES = 4


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("folder", type=Path, help="PNG or JPEG pages")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="cpu tries this script out")
    parser.add_argument("--pages", type=int, default=1500, help="a run of ocrserve; the peer gets a thirtieth")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--quick", action="store_true", help="as for `ocrserve qualify`")
    arguments = parser.parse_args()
    images, os.environ["OCRSERVE_DEVICE"] = images_in(arguments.folder), arguments.device
    peer = rapid_ocr(min(PEER_PROCESSES, usable_cores()), arguments.device)
    with repository() as root:
        gates = [*OCRSERVE, "qualify", *map(str, images[:14]), f"--repository={root}", *["--quick"] * arguments.quick]
        if (status := subprocess.run(gates, check=False).returncode) > 1:
            sys.exit(status)
        files, rounds = [image.read_bytes() for image in images[: arguments.pages]], []
        with serving(root, "lite") as server:
            # Opens the shapes and the processes that these pages need.
            server.read_all(files, CLIENTS)
            for _ in range(arguments.rounds):
                began = time.perf_counter()
                server.read_all(islice(cycle(files), arguments.pages), CLIENTS)
                ours = arguments.pages / (time.perf_counter() - began)
                rounds.append((ours, peers_rate(peer, images[: max(arguments.pages // 30, peer.cores)])))
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    print(
        f"pages/s: ocrserve {ours:.2f}, RapidOCR {theirs:.2f}; ratio {statistics.median(a / b for a, b in rounds):.2f}"
    )
    sys.exit(status)


def peers_rate(peer: Peer, images: Sequence[Path]) -> float:
    with tempfile.TemporaryDirectory() as pages, tempfile.TemporaryDirectory() as out:
        for image in images:
            Path(pages, image.name).symlink_to(image.resolve())
        return peer.batch(Path(pages), Path(out))[RUNNING_RATE]


if __name__ == "__main__":
    main()
