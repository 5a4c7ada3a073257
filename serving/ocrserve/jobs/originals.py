"""A job's file, and the options that it is opened with."""

import io
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache

from ocrserve.document.options import ReadOptions
from ocrserve.document.tree import Page
from ocrserve.errors import ConflictError, InputError
from ocrserve.inputs.decode import open_pages
from ocrserve.jobs.job import Job
from ocrserve.limits import Limits
from ocrserve.outputs.base import Original
from ocrserve.outputs.pictures import picture_of

PASSWORD_LOST = (
    "this server does not know its password, which is never stored in the clear. Send the job again. "
    "To keep passwords over a restart and between servers, give all the same OCRSERVE_JOBS_KEY."
)


def original_of(job: Job, fetch: Callable[[Job], bytes], password: str | None, limits: Limits) -> Original:
    """The file is fetched only once it is opened, as most formats do without it."""
    options = ReadOptions(**job.options, password=password)

    @cache
    def content() -> bytes:
        whole = fetch(job)
        if job.password is not None and password is None:
            # Callers send one password with every file, so this one may need none.
            try:
                with open_pages(io.BytesIO(whole), options, limits):
                    pass
            except InputError:
                raise ConflictError(PASSWORD_LOST) from None
        return whole

    return Original(lambda: io.BytesIO(content()), options, limits)


def with_pictures(job: Job, pages: Iterable[Page], original: Original, check: Callable[[], None]) -> Iterator[Page]:
    """They are drawn again, as the scheduler draws them: stored, they would take more room than the file."""
    with original.open() as file, open_pages(file, original.options, original.limits) as opened:
        sources = {source.number: source for source in opened}
        for page in pages:
            check()
            source = sources[page.number]
            pixels = source.examine().pixels if source.examine and job.task not in ("det", "rec") else source.decode()
            yield replace(page, picture=picture_of(pixels))
