"""The app routes that show and set the server's state."""

import asyncio
from statistics import fmean
from typing import Annotated

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from ocrserve.frontends import journal
from ocrserve.frontends.app import replies
from ocrserve.frontends.app.forms import MULTIPART, Choice, DeviceMode, or_json
from ocrserve.frontends.app.metrics import METRICS_TYPE, exposition
from ocrserve.frontends.app.routing import Routes, TheServices
from ocrserve.frontends.compat import paddlex
from ocrserve.frontends.http.door import json_reply, reply_of
from ocrserve.repository.loading.states import version_states

routes = Routes()


# Many clients would not follow a redirect with the body.
@routes.add("POST /set_task_model", include_in_schema=False)
@routes.add("POST /set_task_model/", openapi_extra=or_json(Choice))
async def set_task_model(services: TheServices, form: Annotated[Choice, MULTIPART]) -> Response:
    """Choose the model that a task's route uses from now on."""
    journal.note(task=form.task, model=form.model)
    services.choices.choose(services.door.plane.snapshot, form.task, form.model)
    return json_reply(None)


@routes.add("GET /get_status", Choice)
async def get_status(services: TheServices) -> Response:
    """The task and model that were last set."""
    return json_reply(services.choices.last)


@routes.add("GET /models", replies.Models)
async def models(services: TheServices) -> Response:
    """Every model and version, with its state and the reason for a failure."""
    snapshot = services.door.plane.snapshot
    tasks = {name: folder.task for name, folder in snapshot.folders.items() if folder}
    entries = [
        replies.ModelVersion(
            name=entry.name,
            task=tasks.get(entry.name),
            version=str(entry.version) if entry.version else None,
            state=entry.state,
            reason=entry.reason,
            note=entry.note,
            default=entry.version == max(snapshot.live.get(entry.name) or [0]),
            digest=snapshot.model(entry.name, entry.version).digest if entry.served else None,
        )
        for entry in version_states(snapshot)
    ]
    return json_reply(
        replies.Models(device=services.door.plane.device, models=entries, repository_error=snapshot.fault)
    )


@routes.add("GET /models/stats", replies.Counts)
async def model_counts(services: TheServices) -> Response:
    """Requests since the server started, also of versions that are no longer served."""
    plane = services.door.plane
    snapshot, versions = plane.snapshot, []
    for (name, version), tally in plane.statistics.tallies(snapshot.models).items():
        folder, answered, cancelled = snapshot.folders.get(name), tally.success, tally.failures["CANCELED"]
        counts = replies.VersionCounts(
            name=name,
            task=folder.task if folder else None,
            version=str(version),
            requests=answered.count + tally.fail.count,
            failed=tally.fail.count - cancelled,
            cancelled=cancelled,
            mean_seconds=answered.seconds / answered.count if answered.count else None,
            recent_seconds=fmean(tally.recent) if tally.recent else None,
        )
        versions.append(counts)
    return json_reply(replies.Counts(versions=versions))


@routes.add("GET /server", replies.Server)
async def server(services: TheServices) -> Response:
    """The release, the ports and what a client needs to call them."""
    return json_reply(services.about())


@routes.add("GET /health", paddlex.Reply)
async def health() -> Response:
    """PaddleX's health check, which says only that the process is up."""
    return json_reply(paddlex.envelope(0, "Healthy"))


@routes.add("GET /device", replies.DeviceStatus)
async def device(services: TheServices) -> Response:
    """Where the models run, and why."""
    return json_reply(await asyncio.to_thread(services.device.status))


@routes.add("POST /device/mode", replies.DeviceStatus, openapi_extra=or_json(DeviceMode))
async def set_mode(services: TheServices, form: Annotated[DeviceMode, MULTIPART]) -> Response:
    """Store the mode for the next start."""
    journal.note(mode=form.mode)
    await asyncio.to_thread(services.device.set_mode, form.mode)
    return await device(services)


@routes.add("POST /device/calibrate", replies.DeviceStatus)
async def calibrate(services: TheServices) -> Response:
    """Start timing the CPU and the accelerator. GET /device has the result."""
    await asyncio.to_thread(services.device.calibrate)
    return await device(services)


@routes.add("GET /metrics", response_class=PlainTextResponse)
async def metrics(services: TheServices) -> Response:
    """Prometheus metrics by model and version."""
    return reply_of(await asyncio.to_thread(exposition, services.door.plane, services.gauges), METRICS_TYPE)


@routes.add("GET /openapi.json")
async def openapi(request: Request) -> Response:
    """This description."""
    return json_reply(await asyncio.to_thread(request.app.openapi))
