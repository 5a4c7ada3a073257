"""What the task structure costs, in alternating runs."""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import TypeVar

import pikepdf

from benchmarks.contenders import SAMPLE, python_with
from benchmarks.processes import Watched
from ocrserve import Reader
from ocrserve.engines.cores import usable_cores
from tools.weights import OCRSERVE, repository

PEER = "pymupdf4llm==2.2"
Cost = TypeVar("Cost")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.structure.speed", description=__doc__)
    commands = parser.add_subparsers(required=True)
    for name, measure in {"peer": beside_peer, "scans": on_scans, "length": by_length}.items():
        command = commands.add_parser(name, help=measure.__doc__)
        command.add_argument("files", nargs="+", type=Path)
        command.add_argument("--rounds", type=int, default=3)
        command.set_defaults(measure=measure)
    arguments = parser.parse_args()
    with repository() as root, tempfile.TemporaryDirectory() as scratch:
        # Fills the cache of compiled models.
        _as_markdown(root, SAMPLE)
        arguments.measure(root, arguments.files, arguments.rounds, Path(scratch))


def beside_peer(root: Path, pdfs: list[Path], rounds: int, scratch: Path) -> None:
    """Typed PDFs to Markdown, beside pymupdf4llm. The starts of both are counted."""
    pages, worker = 0, [python_with([PEER]), Path(__file__).with_name("pymupdf_worker.py"), scratch]
    for number, path in enumerate(pdfs):
        (scratch / f"{number:06}.pdf").symlink_to(path.resolve())
        with pikepdf.open(path) as pdf:
            pages += len(pdf.pages)

    def peer(workers: int) -> Watched:
        with tempfile.TemporaryDirectory() as out:
            (run := Watched(*[[*worker, out]] * workers)).finish()
        return run

    # It has no setting for threads, so the better of the two set-ups is not known beforehand.
    peers = {f"{PEER}, processes: {count}": partial(peer, count) for count in (1, usable_cores())}
    runs = _by_turns({"ocrserve": partial(_as_markdown, root, scratch), **peers}, rounds)
    _show(runs, dict.fromkeys(runs, pages))
    ratios = [min(run.seconds for run in others) / ours.seconds for ours, *others in zip(*runs.values(), strict=True)]
    print(f"{_spread(ratios)} times the pages/s of the peer's better set-up, on {pages} pages")


def on_scans(root: Path, files: list[Path], rounds: int, _: Path) -> None:
    """The CPU time of structure beside that of sys, on one core."""
    with Reader(root, "cpu", threads=1) as reader:

        def read(path: Path, task: str) -> float:
            started = time.process_time()
            reader.read(path, task=task, text_layer="ignore")
            return time.process_time() - started

        totals = {task: [0.0] * rounds for task in ("structure", "sys")}
        for path in files:
            # The first use of a shape costs extra.
            read(path, "structure")
            for task, seconds in _by_turns({task: partial(read, path, task) for task in totals}, rounds).items():
                totals[task] = list(map(sum, zip(totals[task], seconds, strict=True)))
    ratios = [whole / ocr for whole, ocr in zip(*totals.values(), strict=True)]
    print(f"{_spread(ratios)} times the {statistics.median(totals['sys']):.1f} s of sys")


def by_length(root: Path, pdfs: list[Path], rounds: int, scratch: Path) -> None:
    """A PDF of 30 of the files' pages, beside one of ten times those."""
    lengths = {"30 pages": 30, "300 pages": 300}
    for name, count in lengths.items():
        with pikepdf.new() as joined, ExitStack() as copies:
            for _ in range(count // 30):
                # Opened anew each time, so that the copies share no font or image.
                pages = (page for path in cycle(pdfs) for page in copies.enter_context(pikepdf.open(path)).pages)
                joined.pages.extend(islice(pages, 30))
            joined.save(scratch / f"{name}.pdf")
    runs = _by_turns({name: partial(_as_markdown, root, scratch / f"{name}.pdf") for name in lengths}, rounds)
    _show(runs, lengths)
    pairs = list(zip(*runs.values(), strict=True))
    longer, larger = [b.seconds / a.seconds for a, b in pairs], [b.peak_mib - a.peak_mib for a, b in pairs]
    print(f"{_spread(longer)} times as long, with {_spread(larger, '+.0f')} MiB")


def _as_markdown(root: Path, source: Path) -> Watched:
    with tempfile.TemporaryDirectory() as out:
        (run := Watched([*OCRSERVE, "read", source, "--format=md", "--out", out, "--repository", root])).finish()
    return run


def _by_turns(ways: Mapping[str, Callable[[], Cost]], rounds: int) -> dict[str, list[Cost]]:
    costs: dict[str, list[Cost]] = {name: [] for name in ways}
    for turn in range(rounds):
        for name in list(ways)[:: -1 if turn % 2 else 1]:
            costs[name].append(ways[name]())
    return costs


def _show(runs: Mapping[str, list[Watched]], pages: Mapping[str, int]) -> None:
    print(f"{'':34}{'pages/s':>9}{'seconds':>9}{'CPU':>9}{'peak MiB':>9}")
    for name, each in runs.items():
        figures = [(pages[name] / run.seconds, run.seconds, run.cpu_seconds, run.peak_mib) for run in each]
        print(f"{name:34}", *(f"{statistics.median(column):9.1f}" for column in zip(*figures, strict=True)), sep="")


def _spread(values: list[float], form: str = ".2f") -> str:
    return f"{statistics.median(values):{form}} ({min(values):{form}} to {max(values):{form}})"


if __name__ == "__main__":
    main()
