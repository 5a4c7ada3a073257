"""Read a PDF with ocrserve and RapidOCR by turns, and score both against the PDF's own text."""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path

import pypdfium2 as pdfium

from benchmarks.compare import Contender, report, scores
from benchmarks.contenders import SAMPLE, Figures, Ocrserve, rapid_ocr
from benchmarks.processes import Watched
from ocrserve.engines.cores import usable_cores
from tools.weights import OCRSERVE, repository


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.scoreboard", description=__doc__)
    parser.add_argument("pdf", type=Path, help="a PDF that holds its text")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    # PDFium marks a hyphen at the end of a line, and leaves out the break.
    truths = [
        page.get_textpage().get_text_range().replace("\ufffe", "-\n") for page in pdfium.PdfDocument(arguments.pdf)
    ]
    rounds: dict[str, list[Figures]] = defaultdict(list)
    with repository() as root:
        # Fills the cache of compiled models.
        Watched([*OCRSERVE, "read", SAMPLE, "--repository", root]).finish()
        contenders: list[Contender] = [Ocrserve(root), peer := rapid_ocr(usable_cores())]
        for turn in range(arguments.rounds):
            for contender in contenders[:: -1 if turn % 2 else 1]:
                with tempfile.TemporaryDirectory() as out:
                    figures, texts = contender.document(arguments.pdf, Path(out))
                rounds[contender.name].append(figures | scores(list(zip(truths, texts, strict=True))))
    print(f"{arguments.pdf.name}: {len(truths)} pages, {usable_cores()} cores, medians of {arguments.rounds} rounds")
    report(rounds[Ocrserve.name], rounds[peer.name], peer.name)


if __name__ == "__main__":
    main()
