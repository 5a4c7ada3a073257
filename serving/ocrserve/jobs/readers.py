"""Which models read a job, and what of their work its document shows."""

from dataclasses import replace
from typing import Any

from ocrserve.document.codec import plain
from ocrserve.document.tree import Document
from ocrserve.jobs.job import Job
from ocrserve.repository.loading.snapshot import Model, Snapshot

STRUCTURE = "structure"


def reader_for(snapshot: Snapshot, asked: Model) -> Model:
    """A format is chosen only once the pages are gone, so `sys` is read by way of `structure`, which some need."""
    if not snapshot.live.get(STRUCTURE):
        return asked
    wider = snapshot.model(STRUCTURE)
    return wider if [about(part, "") for part in wider.parts] == [about(asked, "")] else asked


def about(reader: Model, device: str) -> dict[str, Any]:
    """Return the keys of a document's JSON that say who read it. Pages belong together only if all are equal."""
    head = plain(Document("", device, reader.versions_used, {}, [], page_count=0, model_digests=reader.digests_used))
    return {key: head[key] for key in ("device", "models", "model_digests")}


def has_structure(job: Job) -> bool:
    return job.task == STRUCTURE or _is_widened(job)


def models_asked(job: Job) -> dict[str, str]:
    return {name: version for name, version in job.head["models"].items() if name != STRUCTURE or not _is_widened(job)}


def as_asked(job: Job, document: Document) -> Document:
    """Take out what `reader_for` has added."""
    if not _is_widened(job):
        return document
    pages = [
        replace(page, blocks=None, unfinished=None, warnings=[w for w in page.warnings if w.kind != "unknown_layout"])
        for page in document.pages
    ]
    kept: dict[str, Any] = {
        key: {name: value for name, value in getattr(document, key).items() if name not in (STRUCTURE, "finish")}
        for key in ("models", "model_digests", "time_profile")
    }
    return replace(document, pages=pages, **kept)


def _is_widened(job: Job) -> bool:
    # The model that ran is named before its parts.
    return bool(next(iter(job.head["models"])) != job.model)
