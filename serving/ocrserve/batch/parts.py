"""Splitting a long file by pages, and joining the results."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ocrserve.batch.jobs import Job, Reading
from ocrserve.document.options import ReadOptions
from ocrserve.errors import blamed_on
from ocrserve.inputs.decode import HEAD_BYTES, is_pdf, open_pages
from ocrserve.limits import Limits
from ocrserve.tasks.finishing import finished

TIFF_SIGNATURES = (b"II", b"MM")
# Enough to outweigh opening the file again, and few enough to spread a 15-page file.
PAGES_PER_PART = 4


@dataclass(frozen=True)
class Selection:
    """What is read of every file."""

    options: ReadOptions
    limits: Limits

    def opened(self, job: Job) -> list[int]:
        """Return the chosen pages, without decoding any."""
        with job.open() as file, blamed_on(job.source), open_pages(file, self.options, self.limits) as pages:
            return [page.number for page in pages]

    def page_numbers(self, job: Job) -> list[int]:
        """Return the chosen pages of a PDF or TIFF. Other files are read whole, and have none here."""
        with job.open() as file:
            head = file.read(HEAD_BYTES)
        return self.opened(job) if is_pdf(head) or head.startswith(TIFF_SIGNATURES) else []

    def split(self, numbers: Sequence[int], size: int = PAGES_PER_PART) -> list[ReadOptions]:
        runs = (numbers[start : start + size] for start in range(0, len(numbers), size))
        return [replace(self.options, pages=",".join(map(str, run))) for run in runs] or [self.options]


def joined(parts: Sequence[Reading], source: str) -> Reading | None:
    """Return nothing if the parts come from different models. Times are added up."""
    if len({part.recipe for part in parts}) > 1:
        return None
    seconds: Counter[str] = Counter()
    for part in parts:
        seconds.update(part.document.time_profile)
    pages = sorted((page for part in parts for page in part.document.pages), key=lambda page: page.number)
    # A server of the first release does not say the count, so each part has guessed it.
    about = replace(parts[0].document, page_count=max(part.document.page_count for part in parts))
    whole = finished(replace(about, source=source, time_profile=dict(seconds), pages=pages))
    return Reading(whole, parts[0].recipe)
