"""What the routes and the worker call: it takes jobs in, and gives their documents out."""

import io
import threading
from dataclasses import replace
from typing import TYPE_CHECKING
from uuid import uuid4

from ocrserve.document.codec import from_json, json_bytes, page_from_json, plain
from ocrserve.document.options import ReadOptions
from ocrserve.document.tree import Document
from ocrserve.document.warnings import unknown_options
from ocrserve.errors import ConflictError, blamed_on
from ocrserve.inputs.decode import open_pages
from ocrserve.jobs.job import Job
from ocrserve.jobs.originals import original_of
from ocrserve.jobs.passwords import Passwords
from ocrserve.jobs.places import Place, unusable
from ocrserve.jobs.readers import STRUCTURE, about, as_asked, has_structure, reader_for
from ocrserve.jobs.settings import JobSettings
from ocrserve.limits import Limits
from ocrserve.outputs.base import Original
from ocrserve.repository.loading.snapshot import Model, Snapshot
from ocrserve.tasks import public_task
from ocrserve.tasks.finishing import finished

if TYPE_CHECKING:
    from ocrserve.jobs.store import Store


class Keeper:
    def __init__(self, place: Place, settings: JobSettings, passwords: Passwords, limits: Limits, device: str) -> None:
        self.settings, self.passwords = settings, passwords
        self.arrival = threading.Event()
        self.place, self._limits, self._device = place, limits, device
        self._store: Store | None = None
        self._opening = threading.Lock()

    @property
    def store(self) -> "Store":
        with self._opening:
            if self._store is None:
                # Only here, so that a server that never gets a job does without SQLAlchemy's time and memory.
                from ocrserve.jobs.store import Store

                self._store = Store(self.place, self.settings)
            return self._store

    def in_use(self) -> bool:
        try:
            return not self.place.is_unused()
        except OSError as error:
            raise unusable(self.place, error) from None

    def submit(
        self,
        file: tuple[str, bytes],
        options: ReadOptions,
        snapshot: Snapshot,
        model: Model,
        *,
        pinned: bool,
        format: str,
        owner: str | None,
    ) -> Job:
        """A file that does not open is refused. Once this returns, the job is on disk."""
        (source, content), id = file, uuid4().hex
        with blamed_on(source), open_pages(io.BytesIO(content), options, self._limits) as pages:
            head = {"source": source, "page_count": pages[0].pages_in_file, "time_profile": {}}
        head["warnings"] = list(map(plain, unknown_options(options)))
        with self.passwords.sealed(id, options.password) as password:
            job = Job(
                id=id,
                owner=owner,
                source=source,
                task=public_task(model.folder.task),
                model=model.name,
                version=model.version if pinned else None,
                options=options.changed(secrets=False) | {"pictures": options.pictures},
                password=password,
                format=format,
                page_count=len(pages),
                file_bytes=len(content),
                head=head | about(reader_for(snapshot, model), self._device),
            )
            job = self.store.add(job, content, reserved=password == b"")
        self.arrival.set()
        return job

    def original(self, job: Job) -> Original:
        return original_of(job, self.store.file, self.passwords.of(job), self._limits)

    def document(self, job: Job, task: str | None = None) -> Document:
        """Return what its own task gives, or `structure`."""
        if job.state == "failed":
            raise ConflictError(f"The job failed, so it has no result. {job.error}")
        if job.state != "done":
            progress = f"{job.pages_done} of {job.page_count} pages"
            raise ConflictError(f"The job is {job.state}, with {progress} done. Ask again once its state is done.")
        if (other := task not in (None, job.task)) and not (task == STRUCTURE and has_structure(job)):
            raise ConflictError(f"The job was read as {job.task} alone. Send it again with task={task:.40}.")
        head = from_json(json_bytes(job.head | {"pages": []}))
        document = replace(head, pages=list(map(page_from_json, self.store.pages(job))))
        return finished(document if other else as_asked(job, document))

    def erase(self, job: Job) -> None:
        """Whichever server reads it stops at its next page or renewal."""
        self.store.erase(job.id)

    def close(self) -> None:
        if self._store:
            self._store.close()
