"""The step of a task that needs all of a document's pages."""

import time
from dataclasses import replace

from ocrserve.document.tree import Document
from ocrserve.errors import OcrServeError
from ocrserve.tasks import TASK_NAMES, task_named


def finished(document: Document) -> Document:
    """Whoever reads a file in parts, with the option `part`, calls this on the whole. Others come back as they are."""
    if not (left := next((page.unfinished for page in document.pages if page.unfinished), None)):
        return document
    if left.task not in TASK_NAMES or not (finish := task_named(left.task).finish):
        raise OcrServeError(f"This release cannot finish the task {left.task!r:.40}. Install the server's release.")
    began = time.perf_counter()
    pages = finish([replace(page, unfinished=None) for page in document.pages], left.settings)
    taken, seconds = time.perf_counter() - began, dict(document.time_profile)
    seconds |= {key: seconds[key] + taken for key in ("finish", "all") if key in seconds}
    return replace(document, pages=pages, time_profile=seconds)
