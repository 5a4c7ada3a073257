"""Jobs, their files and their pages, and the queue that they form.

A server holds a job by a lease that it keeps renewing. Each of its writes is one transaction that first checks that
it is still the holder, so a server that comes back from the dead changes nothing.
"""

import io
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import asdict, fields
from typing import Any
from uuid import uuid4

from sqlalchemy import Connection, Table, case, func, or_, select

from ocrserve.errors import CancelledError, NotFoundError, TooLargeError, UnavailableError
from ocrserve.jobs.database import CHUNKS, JOBS, NOW, PAGES, Database
from ocrserve.jobs.job import NO_SUCH_JOB, Job
from ocrserve.jobs.places import Place
from ocrserve.jobs.settings import JobSettings

# The drivers copy a value several times, so a file is stored in pieces.
CHUNK_BYTES = 1 << 20
PIECES_AT_ONCE = 16
NO_SERVER = "No server has had its model since it was sent. GET /models says why. Send it again once that is mended."

job_ = JOBS.c
_RECORDS = select(*(job_[field.name] for field in fields(Job)))
_UNFINISHED = job_.state.in_(("queued", "running"))


class Store:
    def __init__(self, place: Place, settings: JobSettings) -> None:
        self._database, self._settings = Database(place), settings
        self._me = uuid4().hex
        self._lease_end, self._keep_seconds = NOW + settings.job_lease_seconds, settings.keep_jobs_hours * 3600

    def add(self, job: Job, content: bytes, *, reserved: bool) -> Job:
        """A job that is `reserved` waits for this server, as long as that lives."""
        start = {"holder": self._me if reserved else None, "held_until": self._lease_end, "created": NOW}
        with self._database.writing(alone=True) as connection:
            self._check_room(connection, len(content))
            connection.execute(JOBS.insert().values(asdict(job) | start | {"result_bytes": 0}))
            for number, offset in enumerate(range(0, len(content), CHUNK_BYTES)):
                chunk = {"job": job.id, "number": number, "content": content[offset : offset + CHUNK_BYTES]}
                connection.execute(CHUNKS.insert(), chunk)
            return _one(connection, job.id)

    def job(self, id: str) -> Job:
        with self._database.reading() as connection:
            return _one(connection, id)

    def jobs(self, owner: str | None) -> list[Job]:
        """Return one owner's, or all, the newest first."""
        chosen = _RECORDS if owner is None else _RECORDS.where(job_.owner == owner)
        with self._database.reading() as connection:
            return [Job(**row) for row in connection.execute(chosen.order_by(job_.turn.desc())).mappings()]

    def with_passwords(self) -> set[str]:
        with self._database.reading() as connection:
            return set(connection.scalars(select(job_.id).where(job_.password.is_not(None))))

    def unfinished(self) -> int:
        with self._database.reading() as connection:
            return connection.execute(select(func.count()).where(_UNFINISHED)).scalar_one()

    def file(self, job: Job) -> bytes:
        content = io.BytesIO()
        content.writelines(self._pieces(CHUNKS, job, -(-job.file_bytes // CHUNK_BYTES)))
        return content.getvalue()

    def pages(self, job: Job) -> Iterator[bytes]:
        """Yield the JSON of each."""
        return map(zlib.decompress, self._pieces(PAGES, job, job.page_count))

    def erase(self, id: str) -> None:
        with self._database.writing() as connection:
            connection.execute(JOBS.delete().where(job_.id == id))

    def fail_unserved(self, models: Collection[str]) -> list[str]:
        """A job that no server can read has to end too, or its file would stay for good. Return their ids."""
        stale = _UNFINISHED, job_.model.not_in(models), job_.held_until + self._keep_seconds < NOW
        with self._database.writing() as connection:
            ids = list(connection.scalars(select(job_.id).where(*stale).with_for_update(skip_locked=True)))
            for id in ids:
                self._end(connection, id, NO_SERVER)
        return ids

    def sweep(self) -> list[str]:
        """Erase the jobs whose time is up, and return their ids."""
        with self._database.reading() as connection:
            expired = list(connection.scalars(select(job_.id).where(job_.expires < NOW)))
        for id in expired:
            self.erase(id)
        return expired

    def claim(self, models: Collection[str]) -> Job | None:
        """Take the oldest job for one of these models that no other living server holds."""
        free = or_(job_.holder.is_(None), job_.holder == self._me, job_.held_until < NOW)
        waiting = select(job_.id).where(_UNFINISHED, job_.model.in_(models), free).order_by(job_.turn).limit(1)
        died = case(((job_.state == "running") & (job_.holder != self._me), 1), else_=0)
        mine = {"state": "running", "holder": self._me, "held_until": self._lease_end, "deaths": job_.deaths + died}
        with self._database.writing() as connection:
            if not (id := connection.scalar(waiting.with_for_update(skip_locked=True))):
                return None
            connection.execute(JOBS.update().where(job_.id == id).values(mine))
            return _one(connection, id)

    def renew(self) -> set[str]:
        """Return the jobs that are still this server's."""
        mine = _UNFINISHED, job_.holder == self._me
        with self._database.writing() as connection:
            connection.execute(JOBS.update().where(*mine).values(held_until=self._lease_end))
            return set(connection.scalars(select(job_.id).where(*mine)))

    def release(self) -> None:
        """Give this server's jobs back to the queue."""
        with self._database.writing() as connection:
            connection.execute(
                JOBS.update().where(_UNFINISHED, job_.holder == self._me).values(state="queued", holder=None)
            )

    def start_again(self, job: Job) -> None:
        """Drop its pages, and note its new `head`."""
        with self._holding(job, head=job.head, pages_done=0, result_bytes=0) as connection:
            connection.execute(PAGES.delete().where(PAGES.c.job == job.id))

    def add_page(self, job: Job, index: int, page: bytes, head: dict[str, Any]) -> None:
        content = zlib.compress(page, 1)
        progress = {"pages_done": index + 1, "result_bytes": job_.result_bytes + len(content), "deaths": 0}
        with self._holding(job, **progress, head=head) as connection:
            connection.execute(PAGES.insert(), {"job": job.id, "number": index, "content": content})

    def end(self, job: Job, error: str | None = None) -> None:
        with self._holding(job, head=job.head) as connection:
            self._end(connection, job.id, error)

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def _holding(self, job: Job, **changes: Any) -> Iterator[Connection]:
        with self._database.writing() as connection:
            update = JOBS.update().where(job_.id == job.id, job_.holder == self._me)
            if not connection.execute(update.values(**changes, held_until=self._lease_end)).rowcount:
                raise CancelledError("The job was erased, or another server has it.")
            yield connection

    def _end(self, connection: Connection, id: str, error: str | None) -> None:
        ended: dict[str, Any] = {"state": "done", "error": error, "holder": None, "expires": NOW + self._keep_seconds}
        if error is not None:
            # Nothing can be fetched of it, so nothing is kept.
            ended |= {"state": "failed", "password": None, "file_bytes": 0, "result_bytes": 0}
            for table in (CHUNKS, PAGES):
                connection.execute(table.delete().where(table.c.job == id))
        connection.execute(JOBS.update().where(job_.id == id).values(ended))

    def _check_room(self, connection: Connection, size: int) -> None:
        most, mib = self._settings.max_jobs, self._settings.max_jobs_mib
        count, used = connection.execute(select(func.count(), func.sum(job_.file_bytes + job_.result_bytes))).one()
        if size > mib << 20:
            raise TooLargeError(f"The file is larger than the job store's {mib:,} MiB. Raise --max-jobs-mib.")
        if count >= most or (used or 0) + size > mib << 20:
            limit, flag = (f"{most:,} jobs", "--max-jobs") if count >= most else (f"{mib:,} MiB", "--max-jobs-mib")
            raise UnavailableError(f"The job store is full, at {limit}. Erase some with DELETE, or raise {flag}.")

    def _pieces(self, table: Table, job: Job, count: int) -> Iterator[bytes]:
        """A few at a time, so that no lock is held while the caller works."""
        for first in range(0, count, PIECES_AT_ONCE):
            last = min(first + PIECES_AT_ONCE, count) - 1
            chosen = select(table.c.content).where(table.c.job == job.id, table.c.number.between(first, last))
            with self._database.reading() as connection:
                found = connection.scalars(chosen.order_by(table.c.number)).all()
            if len(found) <= last - first:
                raise NotFoundError(NO_SUCH_JOB)
            yield from found


def _one(connection: Connection, id: str) -> Job:
    row = connection.execute(_RECORDS.where(job_.id == id)).mappings().first() if id.isalnum() else None
    if row is None:
        raise NotFoundError(NO_SUCH_JOB)
    return Job(**row)
