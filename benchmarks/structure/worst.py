"""Read a folder's files, score their tables, and print the worst.

NAME.md holds the tables of NAME.pdf, NAME.png or NAME.jpg in HTML. NAME.csv holds the rows of NAME.pdf and
NAME-scan.pdf.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from benchmarks.structure.scoring import html_tables, longest_rows, paired
from tools.weights import OCRSERVE, repository

# The least TEDS of a found table that counts as a real one.
REAL = 0.3
SHOWN_ROWS = 3


class Result(NamedTuple):
    path: Path
    wanted: int
    found: int
    """Tables, or the rows of a statement."""
    right: int
    points: float
    """The sum of the tables' TEDS, or the right rows."""
    faults: list[str]

    @property
    def score(self) -> float:
        return self.points / most if (most := max(self.wanted, self.found)) else 1


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.structure.worst", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--files", default="*.pdf", help="which to read, such as '*.png' or '*-scan.pdf'")
    parser.add_argument("--worst", type=int, default=15, help="how many to print")
    arguments = parser.parse_args()
    truths = {
        path: truth
        for path in sorted(arguments.folder.glob(arguments.files))
        for suffix in (".md", ".csv")
        if (truth := path.with_name(path.stem.removesuffix("-scan") + suffix)).exists() and truth != path
    }
    if len(suffixes := {truth.suffix for truth in truths.values()}) != 1:
        parser.error(f"{arguments.folder} must hold files {arguments.files}, all with NAME.md or all with NAME.csv")
    kind, score = ("html", _of_tables) if ".md" in suffixes else ("csv", _of_rows)
    with repository() as root, tempfile.TemporaryDirectory() as out:
        subprocess.run([*OCRSERVE, "read", *truths, "--format", kind, "--out", out, "--repository", root], check=True)
        outputs = {path: Path(out, f"{path.name}.{kind}").read_text("utf-8") for path in truths}
    results = [score(path, truth.read_text("utf-8-sig"), outputs[path]) for path, truth in truths.items()]
    for result in sorted(results, key=lambda result: result.score)[: arguments.worst]:
        if result.score < 1:
            print(f"{result.score:.3f}  {result.path}", *result.faults, sep="\n       ")
    wanted, found, right, points = (sum(column) for column in zip(*(result[1:5] for result in results), strict=True))
    print(f"{sum(result.score == 1 for result in results)} of {len(results)} files are right throughout.")
    if kind == "html":
        print(f"TEDS {points / max(wanted, 1):.3f} of {wanted} tables, precision {right / max(found, 1):.3f}")
    else:
        print(f"F1 {200 * right / (wanted + found):.2f} of {wanted} rows")


def _of_tables(path: Path, truth: str, output: str) -> Result:
    wanted, found = html_tables(truth), html_tables(output)
    scores = paired(wanted, found)
    sizes = [", ".join(f"{len(t)} x {max(map(len, t))}" for t in tables) or "none" for tables in (wanted, found)]
    faults = ["wanted {}; found {}".format(*sizes)]
    return Result(path, len(wanted), len(found), sum(score >= REAL for score in scores), sum(scores), faults)


def _of_rows(path: Path, truth: str, output: str) -> Result:
    wanted, found = longest_rows(truth), longest_rows(output)
    wrong = {"-": wanted - found, "+": found - wanted}
    faults = [f"{sign} {'|'.join(row)}" for sign, rows in wrong.items() for row in list(rows)[:SHOWN_ROWS]]
    right = (wanted & found).total()
    return Result(path, wanted.total(), found.total(), right, right, faults)


if __name__ == "__main__":
    main()
