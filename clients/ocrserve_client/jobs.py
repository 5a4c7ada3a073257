"""Jobs: long files that the server keeps and reads while no connection waits."""

import json
import logging
import math
import os
import ssl
import time
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, Unpack
from urllib.parse import quote, urlsplit

from ocrserve_client.client import File
from ocrserve_client.errors import TIMED_OUT, UNAVAILABLE, OcrError, UnreachableError
from ocrserve_client.images import Image, encoded, name_of
from ocrserve_client.options import Options, as_text
from ocrserve_client.results import Document, document_of
from ocrserve_client.retrying import retried

if TYPE_CHECKING:
    import httpx

logger = logging.getLogger(__name__)

FAILED = 409
FIRST_POLL_SECONDS, MAX_POLL_SECONDS, MAX_CONNECT_SECONDS = 0.05, 2.0, 10.0


@dataclass(frozen=True)
class Job:
    """As it was when the server was asked."""

    id: str
    state: Literal["queued", "running", "done", "failed"]
    pages_done: int
    page_count: int
    error: str | None
    source: str


class JobClient:
    """`url` is the app port's. The other arguments are those of `Client`. Methods take a job, or its id."""

    def __init__(
        self,
        url: str = "http://127.0.0.1:5000",
        *,
        api_key: str | None = None,
        timeout: float = 300.0,
        retries: int = 6,
        ca_file: File = None,
        cert_file: File = None,
        key_file: File = None,
    ) -> None:
        import httpx

        if (parts := urlsplit(url)).scheme not in ("http", "https") or not parts.netloc:
            raise ValueError(f"{url!r} is not the URL of an app port. Write http://HOST:5000.")
        if parts.scheme == "http" and (ca_file or cert_file or key_file):
            raise ValueError(f"{url!r} does not use TLS, but certificate files are given. Write https://.")
        context = ssl.create_default_context(cafile=ca_file and os.fspath(ca_file))
        if cert_file:
            context.load_cert_chain(cert_file, key_file)
        headers = {"Authorization": f"Bearer {api_key.strip()}"} if api_key else {}
        # As with `Client`, no proxy of the environment gets to see documents.
        self._http = httpx.Client(base_url=url, headers=headers, verify=context, trust_env=False)
        self._url, self._timeout, self._retries = url, timeout, retries

    def submit(
        self, image: Image, *, task: str = "", model: str = "", format: str = "", **options: Unpack[Options]
    ) -> Job:
        """The task is by default `sys`, or the one that `format` needs. `model` is NAME or NAME:VERSION."""
        name = Path(name_of(image) or "image").name.encode(errors="replace").decode()
        query = {key: value for key, value in {"task": task, "model": model, "format": format}.items() if value}
        files = {"file": (name, encoded(image))}
        return _job(self._call("POST", "/jobs", params=query, data=as_text(options), files=files).json())

    def status(self, job: Job | str) -> Job:
        return _job(self._call("GET", _path(job)).json())

    def jobs(self) -> list[Job]:
        """The newest first."""
        return list(map(_job, self._call("GET", "/jobs").json()["jobs"]))

    def wait(self, job: Job | str, seconds: float = math.inf) -> Job:
        """Return it once it is done, or raise why it failed. The server may be away for `timeout` meanwhile."""
        deadline, pause = time.monotonic() + seconds, FIRST_POLL_SECONDS
        while (job := _job(self._call("GET", _path(job), patient_until=deadline).json())).state != "done":
            if job.state == "failed":
                raise OcrError(job.error or "The job failed.", FAILED)
            if (left := deadline - time.monotonic()) <= 0:
                progress = f"{job.pages_done} of {job.page_count} pages"
                raise OcrError(f"Job {job.id} has {progress} done, and goes on. Wait for it again.", TIMED_OUT)
            time.sleep(min(pause := min(pause * 1.5, MAX_POLL_SECONDS), left))
        return job

    def result(self, job: Job | str, format: str = "") -> bytes:
        """In any of the server's formats, by default the one that it was sent with. Warnings are logged."""
        reply = self._call("GET", f"{_path(job)}/result", params={"format": format} if format else {})
        if warning := reply.headers.get("OCRServe-Warning"):
            logger.warning("%s", warning)
        return reply.content

    def document(self, job: Job | str) -> Document:
        content = json.loads(self._call("GET", f"{_path(job)}/result", params={"format": "json"}).content)
        return document_of(content, content["source"])

    def delete(self, job: Job | str) -> None:
        """Stop it, and erase its file and result."""
        self._call("DELETE", _path(job))

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _call(self, method: str, path: str, patient_until: float = 0, **content: Any) -> "httpx.Response":
        deadline = time.monotonic() + self._timeout

        def judge(error: OcrError, retries: int, pause: float) -> None:
            then = time.monotonic() + pause
            spent = then >= patient_until if patient_until else retries >= self._retries
            if error.status != UNAVAILABLE or spent or then >= deadline:
                raise error

        return retried(lambda: self._send(method, path, max(deadline - time.monotonic(), 1e-3), content), judge)

    def _send(self, method: str, path: str, seconds: float, content: dict[str, Any]) -> "httpx.Response":
        import httpx

        waits = httpx.Timeout(seconds, connect=min(seconds, MAX_CONNECT_SECONDS))
        try:
            reply = self._http.request(method, path, timeout=waits, **content)
        except (httpx.ReadTimeout, httpx.WriteTimeout, httpx.PoolTimeout):
            raise OcrError(f"{self._url} did not answer in time. Raise timeout.", TIMED_OUT) from None
        except httpx.TransportError as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise OcrError(f"{self._url} is not trusted ({error}). Check ca_file.", 495) from None
            if method == "POST" and not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
                # Sent again, it could be stored twice.
                lost = f"The connection to {self._url} broke ({error}). See in jobs() whether the job arrived."
                raise UnreachableError(lost, 502) from None
            raise UnreachableError(f"{self._url} cannot be reached ({error}). Check the URL.") from None
        if reply.is_success:
            return reply
        ours = reply.headers.get("Content-Type") == "application/json" and reply.json().get("error")
        raise OcrError(ours or f"{self._url} answered {reply.status_code}. Check the URL.", reply.status_code)


def _path(job: Job | str) -> str:
    return f"/jobs/{quote(job if isinstance(job, str) else job.id, safe='')}"


def _job(content: dict[str, Any]) -> Job:
    return Job(**{field.name: content[field.name] for field in fields(Job)})
