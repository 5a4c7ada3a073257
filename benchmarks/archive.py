"""Make scans into one PDF, and have ocrserve and OCRmyPDF with Tesseract make it a searchable PDF/A by turns."""

import argparse
import shutil
import statistics
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from pikepdf import Dictionary, Pdf

from benchmarks.compare import scores
from benchmarks.contenders import SAMPLE, Figures, python_with
from benchmarks.processes import Command, Watched
from ocrserve.engines.cores import usable_cores
from ocrserve.inputs.pdf import POINTS_PER_INCH
from ocrserve.outputs.searchable.streams import copied_jpeg
from tools.weights import OCRSERVE, repository

PEER = "ocrmypdf==17.13.0"


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.archive", description=__doc__)
    parser.add_argument("scans", nargs="+", type=Path, help="JPEG pages; NAME.txt is the truth for NAME.jpg")
    parser.add_argument("--dpi", type=float, default=200, help="the scans' resolution")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    if absent := [name for name in ("tesseract", "gs", "pdftotext") if not shutil.which(name)]:
        parser.error(f"put {', '.join(absent)} on the PATH")
    truths = [scan.with_suffix(".txt").read_text("utf-8-sig") for scan in arguments.scans]
    rounds: dict[str, list[Figures]] = defaultdict(list)
    with repository() as root, tempfile.TemporaryDirectory() as scratch:
        source, result = Path(scratch, "scans.pdf"), Path(scratch, "out", "scans.pdf.pdfa.pdf")
        bind(arguments.scans, arguments.dpi, source)
        ours = [*OCRSERVE, "read", "--repository", root]
        peer = [python_with([PEER]), "-m", "ocrmypdf", "--quiet", "--jobs", usable_cores()]
        commands: list[tuple[str, Command]] = [
            ("ocrserve", [*ours, source, "--format", "pdfa", "--out", result.parent, "--redo"]),
            ("OCRmyPDF", [*peer, "--output-type", "pdfa-2", source, result]),
        ]
        # Fills the cache of compiled models.
        Watched([*ours, SAMPLE]).finish()
        for turn in range(arguments.rounds):
            for name, command in commands[:: -1 if turn % 2 else 1]:
                rounds[name].append(measure(command, source, result, truths))
    print(f"{len(truths)} pages, {usable_cores()} cores, medians of {arguments.rounds} rounds")
    print(f"{'':20}{''.join(f'{name:>10}' for name in rounds)}")
    for figure in rounds["ocrserve"][0]:
        print(f"{figure:20}", *(f"{statistics.median(run[figure] for run in runs):9.3f}" for runs in rounds.values()))
    ratios = sorted(one["pages/s"] / other["pages/s"] for one, other in zip(*rounds.values(), strict=True))
    print(f"ratio of pages/s: {statistics.median(ratios):.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f})")


def bind(scans: Sequence[Path], dpi: float, target: Path) -> None:
    """As a scanner does: each JPEG as it is, on a page of its own."""
    with Pdf.new() as pdf:
        for scan in scans:
            if not (stored := copied_jpeg(scan.read_bytes())):
                raise SystemExit(f"{scan} is no grey or RGB JPEG.")
            width, height = (int(side) * POINTS_PER_INCH / dpi for side in (stored.keys.Width, stored.keys.Height))
            page = pdf.add_blank_page(page_size=(width, height))
            page.Resources = Dictionary(XObject=Dictionary(Scan=pdf.make_stream(stored.content, stored.keys)))
            page.Contents = pdf.make_stream(f"{width} 0 0 {height} 0 0 cm /Scan Do".encode())
        pdf.save(target)


def measure(command: Command, source: Path, result: Path, truths: Sequence[str]) -> Figures:
    (watched := Watched(command)).finish()
    texts = subprocess.check_output(["pdftotext", result, "-"], encoding="utf-8").split("\f")[:-1]
    figures = {"pages/s": len(truths) / watched.seconds, "size / input": result.stat().st_size / source.stat().st_size}
    return figures | scores(list(zip(truths, texts, strict=True)))


if __name__ == "__main__":
    main()
