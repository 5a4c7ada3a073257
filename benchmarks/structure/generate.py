"""Write seeded pages of reports, or statements, as typed PDFs with their truth; or scans of a folder's PDFs."""

import argparse
import random
import shutil
import subprocess
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

import pypdfium2

from benchmarks.figures.pages import POINTS_PER_INCH, Style, scanned
from benchmarks.structure import looks
from benchmarks.structure.reports import report
from benchmarks.structure.statements import statement
from tools.browser import chromium

KINDS = {"tables": (report, ".md"), "statements": (statement, ".csv")}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.structure.generate", description=__doc__)
    commands = parser.add_subparsers(dest="kind", required=True)
    for kind in KINDS:
        command = commands.add_parser(kind)
        command.add_argument("folder", type=Path)
        command.add_argument("--count", type=int, default=40)
        command.add_argument("--first-seed", type=int, default=0)
    command = commands.add_parser("scans", help="NAME.jpg beside a copy of NAME.md, NAME-scan.pdf beside NAME.csv")
    command.add_argument("folder", type=Path)
    command.add_argument("pdfs", nargs="+", type=Path)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    if arguments.kind == "scans":
        for path in arguments.pdfs:
            write_scan(path, arguments.folder)
    else:
        write_typed(
            arguments.kind, arguments.folder, range(arguments.first_seed, arguments.first_seed + arguments.count)
        )


def write_typed(kind: str, folder: Path, seeds: Iterable[int]) -> None:
    installed = subprocess.run(["fc-list", ":", "family"], capture_output=True, text=True, check=True).stdout
    if missing := {font for font in looks.SERIF + looks.SANS + looks.MONO + looks.CHINESE if font not in installed}:
        raise SystemExit(f"Fonts are missing: {', '.join(sorted(missing))}. On Debian, install {looks.FONT_PACKAGES}.")
    lay_out, suffix = KINDS[kind]
    with chromium() as browser:
        tab = browser.new_page()
        for seed in seeds:
            name, truth = lay_out(tab, random.Random(seed))
            path = folder / f"{seed:04}-{name}.pdf"
            tab.pdf(path=path, prefer_css_page_size=True, print_background=True)
            path.with_suffix(suffix).write_text(truth, "utf-8")


def write_scan(path: Path, folder: Path) -> None:
    """Each page is skewed and shifted in its own way, blurred, and compressed as JPEG."""
    pick, pages = random.Random(path.stem), []
    dpi = pick.choice([150, 200, 200])
    with closing(pypdfium2.PdfDocument(path)) as document:
        for page in document:
            image = page.render(dpi / POINTS_PER_INCH, grayscale=True).to_pil()
            shift = round(pick.uniform(-0.15, 0.15) * dpi), round(pick.uniform(-0.1, 0.1) * dpi)
            style = Style(None, dpi=dpi, quality="scan", degrees=pick.uniform(-2, 2))
            pages.append(scanned(image.rotate(0, translate=shift, fillcolor=255), style, pick))
    if (truth := path.with_suffix(".md")).exists() and len(pages) == 1:
        pages[0].save(folder / f"{path.stem}.jpg", quality="keep", dpi=(dpi, dpi))
    else:
        truth = path.with_suffix(".csv")
        pages[0].save(folder / f"{path.stem}-scan.pdf", save_all=True, append_images=pages[1:], resolution=dpi)
    if truth.exists() and not (folder / truth.name).exists():
        shutil.copyfile(truth, folder / truth.name)


if __name__ == "__main__":
    main()
