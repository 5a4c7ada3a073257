"""One file from the Hugging Face hub, over HTTP."""

import hashlib
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import closing
from pathlib import Path
from typing import TypeVar
from urllib.request import getproxies

import httpx
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn
from socksio import SOCKSError

from ocrserve.atomic import staged
from ocrserve.errors import HubError, HubUnreachableError, ModelError
from ocrserve.repository.hub.remedy import without_hub
from ocrserve.schema.manifest import HubFile

ANSWER_SECONDS = 8
STALL_SECONDS = 30
CERTIFICATE_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR")
PROXY_VARIABLES = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY")
# The hub's answers for a file or model that it does not have. Any other refusal is the same for every file.
NO_SUCH_FILE = (401, 404)

Result = TypeVar("Result")


def download(endpoint: str, source: HubFile, sha256: str | None, target: Path, *, quiet: bool) -> None:
    label = f"{source.repo}/{source.file}"
    with staged(target) as draft, _client() as client:
        with closing(_request(client, endpoint, source)) as response:
            try:
                received = _save(response, draft, label, quiet)
            except httpx.HTTPError as error:
                raise ModelError(f"The download of {label} was cut off ({error}). Run the command again.") from None
        if received != sha256:
            raise ModelError(
                f"The download of {label} is corrupt: its SHA-256 is {received}, and the manifest pins {sha256}. "
                f"Run the command again, and check for a proxy that alters files. {without_hub()}"
            )


def _client() -> httpx.Client:
    """It reads the trusted authorities and the proxies from the environment."""
    try:
        return httpx.Client(follow_redirects=True, timeout=STALL_SECONDS)
    except OSError as error:
        cause = f"the certificates of {_set(CERTIFICATE_VARIABLES)} cannot be read: {error.strerror}"
    except (ValueError, httpx.InvalidURL):
        # The error would show the proxy's address, which may hold a password.
        cause = f"{_set(PROXY_VARIABLES)} must be a URL that starts with http://, https://, socks5:// or socks5h://"
    raise _unreachable(f"{cause}. Correct or unset it")


def _set(variables: Sequence[str]) -> str:
    names = [name for variable in variables for name in (variable, variable.lower()) if os.environ.get(name)]
    return " or ".join(names) or "the system's setting"


def _unreachable(cause: str) -> HubUnreachableError:
    return HubUnreachableError(f"The Hugging Face hub cannot be reached ({cause}). {without_hub()}")


def _request(client: httpx.Client, endpoint: str, source: HubFile) -> httpx.Response:
    token = os.environ.get("HF_TOKEN", "").strip()
    headers = {"Accept-Encoding": "identity"} | ({"Authorization": f"Bearer {token}"} if token else {})
    try:
        url = httpx.URL(f"{endpoint}/{source.repo}/resolve/{source.revision}/{source.file}")
        request = client.build_request("GET", url, headers=headers)
        response = _within(ANSWER_SECONDS, lambda: client.send(request, stream=True))
    except (httpx.HTTPError, httpx.InvalidURL, SOCKSError, TimeoutError) as error:
        cause = str(error) or f"no answer in {ANSWER_SECONDS} s"
        if "CERTIFICATE_VERIFY_FAILED" in cause:
            cause += ". If a proxy signs for it, name its authority's certificate in SSL_CERT_FILE"
        elif getproxies().keys() & {"https", "http", "all"}:
            cause += f". Check the proxy in {_set(PROXY_VARIABLES)}"
        raise _unreachable(cause) from None
    if not response.is_success:
        response.close()
        subject = f" for {source.repo}/{source.file}" if response.status_code in NO_SUCH_FILE else ""
        raise HubError(
            f"The Hugging Face hub ({url.host}) answers {response.status_code} {response.reason_phrase}{subject}. "
            f"{without_hub()}"
        )
    return response


def _save(response: httpx.Response, path: Path, label: str, quiet: bool) -> str:
    """Write a response's body to a file, and return its SHA-256."""
    digest = hashlib.sha256()
    size = response.headers.get("Content-Length")
    columns = TextColumn("{task.description}", markup=False), BarColumn(), DownloadColumn()
    progress = Progress(*columns, console=Console(stderr=True), redirect_stdout=False, disable=quiet)
    with progress, path.open("wb") as file:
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
