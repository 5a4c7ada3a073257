"""`ocrserve read`"""

import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from ocrserve.cli import options
from ocrserve.cli.options import option
from ocrserve.cli.terminal import complain, tell
from ocrserve.errors import ConfigError, InputError, OcrServeError
from ocrserve.limits import Limits

SKIPS_SHOWN = 5


def read(
    inputs: Annotated[list[Path], typer.Argument(help="PNG, JPEG or PDF files, or folders of them.", readable=False)],
    format_: Annotated[str, option("format", "txt or json; with --out also txt,json.", metavar="LIST")] = "txt",
    out: Annotated[Path | None, option("out", "Write NAME.txt here for each file NAME.", metavar="DIR")] = None,
    task: Annotated[str, option("task", "sys, det, rec, or any other model's name.", metavar="MODEL")] = "sys",
    pages: Annotated[str | None, option("pages", "Such as 1-3,7. By default all.", metavar="LIST")] = None,
    password: Annotated[str | None, option("password", "For encrypted PDFs.", metavar="TEXT")] = None,
    dpi: Annotated[float, option("dpi", "The resolution of PDF pages.", metavar="N")] = 200,
    repository: options.Repository = None,
    device: options.Device = "auto",
    threads: options.Threads = None,
    offline: options.Offline = False,
    max_image_pixels: options.MaxImagePixels = Limits.max_image_pixels,
    max_pdf_pixels: options.MaxPdfPixels = Limits.max_pdf_pixels,
) -> None:
    """Read files and folders, and print or write their text."""
    from ocrserve.backends.devices import start_engine
    from ocrserve.batch.finding import find_documents
    from ocrserve.batch.running import read_files
    from ocrserve.batch.writing import FolderWriter, StreamWriter
    from ocrserve.cli.startup import load_models, repository_root
    from ocrserve.dataplane.reader import Reader
    from ocrserve.documents.selection import PageOptions

    formats = _formats(format_)
    try:
        page_options = PageOptions(pages, password, dpi)
    except InputError as error:
        raise ConfigError(error) from None
    found = find_documents(inputs, out)
    _report_skipped(found.skipped)
    if not found.jobs and not found.unreadable:
        raise InputError(f"There is no PNG, JPEG or PDF file in {', '.join(map(str, inputs))}. Check the folder.")
    writer = FolderWriter(out, formats, found.jobs) if out else StreamWriter(sys.stdout.buffer, formats)
    engine = start_engine(device, threads)
    model = load_models(repository_root(repository), engine, offline, [task]).model(task)
    limits = Limits(max_image_pixels=max_image_pixels, max_pdf_pixels=max_pdf_pixels, max_pages=None)

    for problem in found.unreadable:
        complain(problem)
    written = 0
    with closing(Reader(engine, limits)) as reader:
        for job, outcome in read_files(reader, model, found.jobs, page_options):
            try:
                if isinstance(outcome, OcrServeError):
                    raise outcome
                writer.write(job, outcome)
                written += 1
            except OcrServeError as error:
                complain(error)
    if out:
        tell(f"Read {written} of {len(found.jobs)} files into {out}")
    if found.unreadable or written < len(found.jobs):
        raise typer.Exit(1)


def _formats(text: str) -> list[str]:
    from ocrserve.documents.formats import FORMATS

    names = list(dict.fromkeys(name.strip().lower() for name in text.split(",")))
    if unknown := [name for name in names if name not in FORMATS]:
        raise ConfigError(f"There is no --format {unknown[0]!r}. Choose from: {', '.join(FORMATS)}.")
    return names


def _report_skipped(paths: list[Path]) -> None:
    if paths:
        more = f" and {len(paths) - SKIPS_SHOWN} more" if len(paths) > SKIPS_SHOWN else ""
        tell(f"Skipped, as not documents: {', '.join(map(str, paths[:SKIPS_SHOWN]))}{more}")
