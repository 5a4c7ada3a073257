"""The app routes of jobs."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from typing import Annotated, Any, BinaryIO

from fastapi import Query
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool
from starlette.responses import Response

from ocrserve.dataplane.admission import Ticket
from ocrserve.document.codec import plain
from ocrserve.document.options import ReadOptions
from ocrserve.document.tree import Document, Page
from ocrserve.errors import ConflictError, InputError, NotFoundError, blamed_on
from ocrserve.frontends import journal
from ocrserve.frontends.access import Caller
from ocrserve.frontends.app.forms import MULTIPART, ModelName, Upload
from ocrserve.frontends.app.reading import EVENTS_TYPE, READ_TYPES, delivered, event_line, files_of
from ocrserve.frontends.app.routing import Routes, Services, TheCaller, TheOutlet, TheServices, TheTicket
from ocrserve.frontends.http.door import json_reply, reply_of
from ocrserve.frontends.http.streams import Outlet
from ocrserve.jobs.job import NO_SUCH_JOB, Job, State
from ocrserve.jobs.originals import with_pictures
from ocrserve.jobs.readers import models_asked
from ocrserve.outputs import FORMAT_NAMES, format_named
from ocrserve.outputs.base import Original
from ocrserve.outputs.txt import page_txt
from ocrserve.tasks import PUBLIC_TASKS, task_for

JPEG_TYPE = "image/jpeg"

routes = Routes()


class JobStatus(BaseModel):
    id: str
    state: State
    pages_done: int
    page_count: int = Field(description="The pages that were selected.")
    error: str | None
    source: str = Field(description="The file's name.")
    task: str
    models: dict[str, str]
    owner: str | None = Field(description="The name of the key that sent it.")
    created: str = Field(description="ISO 8601.")
    expires: str | None = Field(description="When it is erased. Null until it ends.")


class JobList(BaseModel):
    jobs: list[JobStatus]


@routes.add("POST /jobs", JobStatus, queued=True, status_code=202)
async def submit_job(
    services: TheServices,
    caller: TheCaller,
    form: Annotated[Upload, MULTIPART],
    model: ModelName = "",
    task: Annotated[str, Query(json_schema_extra={"enum": [*PUBLIC_TASKS]})] = "sys",
    format: Annotated[
        str, Query(description="The result's default.", json_schema_extra={"enum": [*FORMAT_NAMES]})
    ] = "json",
    pictures: Annotated[bool, Query(description="The result's default.")] = False,
) -> Response:
    """Store a file, to be read as /read does while no connection waits."""
    format_, options = format_named(format), replace(form.options, pictures=pictures)
    snapshot = services.door.plane.snapshot
    chosen = services.choices.model(snapshot, task_for([format_], task), model)
    pinned = ":" in model or chosen is not snapshot.model(chosen.name)
    job = services.jobs.submit(
        form.only_file(), options, snapshot, chosen, pinned=pinned, format=format_.name, owner=caller.name
    )
    journal.note(job=job.id)
    return json_reply(_status(job), 202, {"Location": f"/jobs/{job.id}"})


@routes.add("GET /jobs", JobList)
async def list_jobs(services: TheServices, caller: TheCaller) -> Response:
    """The caller's jobs, or for an admin all, the newest first."""

    def listed() -> Response:
        owner = None if caller.role == "admin" else caller.name
        # The web page asks at each visit, which is no reason to make a store.
        jobs = services.jobs.store.jobs(owner) if services.jobs.in_use() else []
        return json_reply(JobList(jobs=list(map(_status, jobs))))

    return await run_in_threadpool(listed)


@routes.add("GET /jobs/{id}", JobStatus)
async def get_job(services: TheServices, caller: TheCaller, id: str) -> Response:
    """A job's state and progress."""
    return json_reply(_status(await run_in_threadpool(_own, services, caller, id)))


@routes.add("DELETE /jobs/{id}", status_code=204)
async def delete_job(services: TheServices, caller: TheCaller, id: str) -> Response:
    """Stop a job, and erase its file and result."""
    await run_in_threadpool(lambda: services.jobs.erase(_own(services, caller, id)))
    return Response(status_code=204)


@routes.add("GET /jobs/{id}/result", Document, queued=True, responses=files_of(*READ_TYPES))
async def job_result(
    services: TheServices,
    caller: TheCaller,
    outlet: TheOutlet,
    ticket: TheTicket,
    id: str,
    format: Annotated[str, Query(json_schema_extra={"enum": [*FORMAT_NAMES]})] = "",
    task: Annotated[str, Query(description="structure, for the blocks of a sys job.")] = "",
    pictures: Annotated[bool | None, Query(description="Add each page's picture to the JSON.")] = None,
    stream: Annotated[bool, Query(description="Send the events of /read.")] = False,
    pages: Annotated[str, Query(description="Only these of its pages, such as 1-3,7.")] = "",
    so_far: Annotated[bool, Query(description="Of a job that has not ended, the pages that it has read.")] = False,
    upright: Annotated[bool | None, Query(description="The read option, in place of the job's.")] = None,
) -> Response:
    """What /read gives for the job's file. 409 until it is done."""
    job = _own(services, caller, id)
    if so_far and job.state in ("queued", "running"):
        job = replace(job, state="done", page_count=job.pages_done)
    format_, original = format_named(format or job.format), _original(services, job, ticket)
    if upright is not None:
        original = original._replace(options=replace(original.options, upright=upright))
    if not job.page_count and format_.name != "json":
        raise ConflictError("The job has read no page yet. Ask again once pages_done is above 0.")
    if stream and format_.name != "json":
        raise InputError(f"Only JSON comes as a stream. Leave out stream, or format={format_.name}.")
    document = services.jobs.document(job, format_.task or task or None)
    with blamed_on(job.source):
        document = _part(document, pages) if pages else document
        shown = iter(document.pages)
        if format_.name == "json" and (original.options.pictures if pictures is None else pictures):
            shown = with_pictures(job, document.pages, original, ticket.check)
        if stream:
            return _replay(outlet, document, shown)
        document = replace(document, pages=list(shown))
    return delivered(format_, document, original, outlet, ticket.check)


@routes.add("GET /jobs/{id}/pages/{page}/picture", queued=True, response_class=Response, responses=files_of(JPEG_TYPE))
async def job_picture(services: TheServices, caller: TheCaller, ticket: TheTicket, id: str, page: int) -> Response:
    """One page of the job's file, as `pictures` gives it."""
    job = _own(services, caller, id)
    if job.state == "failed":
        raise ConflictError(f"The job failed, so its file is erased. {job.error}")
    original = _original(services, job, ticket)
    if page not in original.options.page_numbers(job.head["page_count"]):
        raise NotFoundError(f"The job has no page {page!s:.20}. Choose one that it was sent to read.")
    with blamed_on(job.source):
        (shown,) = with_pictures(job, [Page(page, 1, 1)], original, ticket.check)
    return reply_of(shown.picture or b"", JPEG_TYPE)


def _original(services: Services, job: Job, ticket: Ticket) -> Original:
    stored = services.jobs.original(job)

    def opened() -> BinaryIO:
        """Out of the store, the file takes as much room as when it was sent."""
        services.door.plane.queue.account(ticket, job.file_bytes)
        return stored.open()

    return stored._replace(open=opened)


def _own(services: Services, caller: Caller, id: str) -> Job:
    job = services.jobs.store.job(id)
    if caller.role != "admin" and job.owner != caller.name:
        raise NotFoundError(NO_SUCH_JOB)
    return job


def _status(job: Job) -> JobStatus:
    def moment(seconds: float) -> str:
        return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")

    times: dict[str, Any] = {"created": moment(job.created), "expires": moment(job.expires) if job.expires else None}
    # Unchecked, as pydantic refuses a file name that is not UTF-8.
    return JobStatus.model_construct(**vars(job) | times, models=models_asked(job))


def _part(document: Document, pages: str) -> Document:
    wanted = set(ReadOptions(pages=pages).page_numbers(document.page_count))
    if not (chosen := [page for page in document.pages if page.number in wanted]):
        raise InputError(f"the job read none of the pages {pages!r:.40}. Choose other pages.")
    return replace(document, pages=chosen)


def _replay(outlet: Outlet, document: Document, pages: Iterator[Page]) -> Response:
    head = plain(replace(document, pages=[]))
    outlet.media_type = EVENTS_TYPE
    outlet.last_words = lambda error: event_line("error", error=str(error))
    end = {key: head.pop(key) for key in ("time_profile", "page_count")}
    del head["pages"]
    outlet.write(event_line("start", **head, page_count=len(document.pages)))
    for page in pages:
        outlet.write(event_line("page", page=page, txt=page_txt(page)))
    outlet.write(event_line("end", **end))
    return Response()
