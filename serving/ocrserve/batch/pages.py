"""The pixels of the pages in files and folders, for timing and comparing devices."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from ocrserve.batch.finding import find_documents
from ocrserve.batch.jobs import failures_of
from ocrserve.document.options import ReadOptions
from ocrserve.errors import InputError, blamed_on
from ocrserve.inputs.decode import KINDS, open_pages
from ocrserve.limits import Limits
from ocrserve.ocr.network import Pixels


def pages_in(inputs: Sequence[Path]) -> Iterator[Pixels]:
    if not (jobs := find_documents(inputs, None).jobs):
        raise InputError(f"There is no {KINDS} file in {', '.join(map(str, inputs))}. Check the folder.")
    for job in jobs:
        with (
            failures_of(job),
            job.open() as file,
            blamed_on(job.source),
            open_pages(file, ReadOptions(), Limits(max_pages=None)) as pages,
        ):
            yield from (page.decode() for page in pages)
