"""How `ocrserve read --out` grows with a document's length, a folder's size and an image's declared size."""

import argparse
import io
import statistics
import struct
import tempfile
import zlib
from contextlib import ExitStack
from pathlib import Path

import pikepdf
from PIL import Image, ImageDraw

from benchmarks.contenders import SAMPLE
from benchmarks.processes import Watched
from tools.weights import OCRSERVE, repository

COPIES = 10
HUGE_SIDE = 100_000
QUICK_RUNS = 5


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.scale", description=__doc__)
    parser.add_argument("pdf", type=Path, help=f"it is compared with a PDF of {COPIES} copies of it")
    parser.add_argument("--rounds", type=int, default=1, help="runs of the long PDF, each between two of the short")
    parser.add_argument("--files", type=int, default=10_000, help="finished files to skip")
    arguments = parser.parse_args()
    with repository() as root, tempfile.TemporaryDirectory() as scratch:
        # Fills the cache of compiled models.
        read(root, SAMPLE, Path(scratch, "warm"))
        refusing(root, Path(scratch))
        skipping(root, arguments.files, Path(scratch))
        lengthening(root, arguments.pdf, arguments.rounds, Path(scratch))


def refusing(root: Path, scratch: Path) -> None:
    Image.new("RGB", (8, 8)).save(file := io.BytesIO(), "PNG")
    png = bytearray(file.getvalue())
    png[16:24] = struct.pack(">II", HUGE_SIDE, HUGE_SIDE)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (huge := scratch / "huge.png").write_bytes(png)
    runs = [read(root, huge, scratch / "refused", status=1, interval=0.02) for _ in range(QUICK_RUNS)]
    show(f"refusing {HUGE_SIDE} x {HUGE_SIDE} pixels", runs)


def skipping(root: Path, count: int, scratch: Path) -> None:
    (folder := scratch / "many").mkdir()
    for number in range(count):
        image = Image.new("L", (64, 24), "white")
        ImageDraw.Draw(image).text((8, 6), str(number))
        image.save(folder / f"{number}.png")
    show(f"reading {count} tiny files", [read(root, folder, scratch / "finished")])
    show("skipping them", [read(root, folder, scratch / "finished") for _ in range(QUICK_RUNS)])


def lengthening(root: Path, short: Path, rounds: int, scratch: Path) -> None:
    with pikepdf.new() as joined, ExitStack() as copies:
        # Opened anew each time, so that the copies share no font or image.
        for _ in range(COPIES):
            joined.add_pages_from(copies.enter_context(pikepdf.open(short)))
        joined.save(long := scratch / "long.pdf")
        count = len(joined.pages)
    runs = [read(root, pdf, scratch / f"run {turn}") for turn, pdf in enumerate([short, *[long, short] * rounds])]
    before, after = show(f"{count // COPIES} pages", runs[::2]), show(f"{count} pages", runs[1::2])
    print(f"{after[0] / before[0]:.2f} times as long, with {after[1] - before[1]:+.0f} MiB")


def read(root: Path, source: Path, out: Path, status: int = 0, interval: float = 0.1) -> Watched:
    run = Watched(
        [*OCRSERVE, "read", source, "--text-layer=ignore", "--out", out, "--repository", root], interval=interval
    )
    run.finish(status)
    return run


def show(name: str, runs: list[Watched]) -> tuple[float, float]:
    seconds, memory = statistics.median(run.seconds for run in runs), statistics.median(run.peak_mib for run in runs)
    print(f"{name:36}{seconds:8.2f} s {memory:6.0f} MiB  (median of {len(runs)})", flush=True)
    return seconds, memory


if __name__ == "__main__":
    main()
