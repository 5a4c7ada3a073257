"""Downloads from the Hugging Face hub: the only connection that ocrserve opens."""

import hashlib
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing
from pathlib import Path
from typing import TypeVar

import httpx
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn

from ocrserve.atomic import staged
from ocrserve.errors import ModelError
from ocrserve.repository.manifest import HubFile

ANSWER_SECONDS = 8
STALL_SECONDS = 30
OWN_FILES_REMEDY = (
    "Without hub access, use your own files: `ocrserve init DIR --det DET.onnx --rec REC.onnx`, then "
    "`--repository DIR`. Or run `ocrserve pull` on a connected host, and copy its repository here."
)

Result = TypeVar("Result")


class HubError(ModelError):
    """The hub does not hand out files to this host."""


class Hub:
    def __init__(self) -> None:
        self._endpoint = (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")
        # One at a time: a terminal has room for one progress bar, and one wait is enough to know the hub is away.
        self._turn = threading.Lock()
        self._unreachable: HubError | None = None

    def download(self, source: HubFile, sha256: str | None, target: Path) -> None:
        """Place the file at `target` if all of it arrives with that hash, and leave nothing otherwise."""
        label = f"{source.repo}/{source.file}"
        with self._turn, staged(target) as draft, httpx.Client(follow_redirects=True, timeout=STALL_SECONDS) as client:
            with closing(self._request(client, source)) as response:
                try:
                    received = _save(response, draft, label)
                except httpx.HTTPError as error:
                    raise ModelError(f"The download of {label} was cut off ({error}). Run the command again.") from None
            if received != sha256:
                raise ModelError(
                    f"The download of {label} is corrupt: its SHA-256 is {received}, and the manifest pins {sha256}. "
                    f"Run the command again, and check for a proxy that alters files. {OWN_FILES_REMEDY}"
                )

    def _request(self, client: httpx.Client, source: HubFile) -> httpx.Response:
        if self._unreachable:
            raise self._unreachable
        token = os.environ.get("HF_TOKEN", "").strip()
        headers = {"Accept-Encoding": "identity"} | ({"Authorization": f"Bearer {token}"} if token else {})
        try:
            url = httpx.URL(f"{self._endpoint}/{source.repo}/resolve/{source.revision}/{source.file}")
            request = client.build_request("GET", url, headers=headers)
            response = _within(ANSWER_SECONDS, lambda: client.send(request, stream=True))
        except (httpx.HTTPError, httpx.InvalidURL, TimeoutError) as error:
            cause = str(error) or f"no answer in {ANSWER_SECONDS} s"
            self._unreachable = HubError(f"The Hugging Face hub cannot be reached ({cause}). {OWN_FILES_REMEDY}")
            raise self._unreachable from None
        if not response.is_success:
            response.close()
            raise HubError(
                f"The Hugging Face hub ({url.host}) answers {response.status_code} {response.reason_phrase} for "
                f"{source.repo}/{source.file}. {OWN_FILES_REMEDY}"
            )
        return response


def _save(response: httpx.Response, path: Path, label: str) -> str:
    """Write a response's body to a file, and return its SHA-256."""
    digest = hashlib.sha256()
    size = response.headers.get("Content-Length")
    columns = TextColumn("{task.description}", markup=False), BarColumn(), DownloadColumn()
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as progress, path.open("wb") as file:
        bar = progress.add_task(label, total=int(size) if size else None)
        for chunk in response.iter_bytes():
            file.write(chunk)
            digest.update(chunk)
            progress.advance(bar, len(chunk))
    return digest.hexdigest()


def _within(seconds: float, call: Callable[[], Result]) -> Result:
    """A socket's time-out covers neither the name look-up nor the sum over a host's many addresses."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(call())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future.result(seconds)
