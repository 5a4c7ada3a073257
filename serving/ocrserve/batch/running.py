"""Reading files side by side, with the results in order."""

import io
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor

from ocrserve.batch.finding import Job
from ocrserve.dataplane.reader import Reader
from ocrserve.documents.document import Document
from ocrserve.documents.selection import PageOptions
from ocrserve.errors import InputError, OcrServeError
from ocrserve.repository.models import Model

Outcome = Document | OcrServeError


def read_files(
    reader: Reader, model: Model, jobs: Iterable[Job], options: PageOptions
) -> Iterator[tuple[Job, Outcome]]:
    """Yield each file's document, or why it has none."""
    # Files that finish early wait here for a slow one before them, while the cores go on.
    window: deque[tuple[Job, Future[Outcome]]] = deque()
    files = ThreadPoolExecutor(reader.open_pages + 1, "file")
    try:
        for job in jobs:
            window.append((job, files.submit(_read_file, reader, model, job, options)))
            if len(window) > 4 * reader.open_pages:
                first, future = window.popleft()
                yield first, future.result()
        for job, future in window:
            yield job, future.result()
    finally:
        files.shutdown(wait=False, cancel_futures=True)


def _read_file(reader: Reader, model: Model, job: Job, options: PageOptions) -> Outcome:
    try:
        with job.path.open("rb") as file:
            # A pipe, such as /dev/stdin, cannot go back.
            return reader.read(model, file if file.seekable() else io.BytesIO(file.read()), str(job.path), options)
    except OcrServeError as error:
        return error
    except OSError as error:
        return InputError(f"{job.path}: {error.strerror}. Check the path and its permissions.")
    except CancelledError:
        raise
    except Exception as error:
        # A fault in a decoder, or in this program, must not cost the other files.
        return OcrServeError(f"{job.path}: reading it failed unexpectedly ({error!r}). Please report this.")
