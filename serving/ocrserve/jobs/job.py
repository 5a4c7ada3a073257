"""What is stored of a job, besides its file and its pages."""

from dataclasses import dataclass, field
from typing import Any, Literal

State = Literal["queued", "running", "done", "failed"]
NO_SUCH_JOB = "There is no such job. It may have been erased; GET /jobs lists the others."


@dataclass(frozen=True, kw_only=True)
class Job:
    """Times are seconds since 1970 on the store's clock, which all servers share."""

    id: str
    owner: str | None
    """The name of the key that sent it."""
    source: str
    task: str
    model: str
    version: int | None
    """Only if the caller named one."""
    options: dict[str, Any]
    """The fields of `ReadOptions`, without the password."""
    password: bytes | None = field(default=None, repr=False)
    """Encrypted, or empty if only a server's memory has it."""
    format: str
    """That of its result, unless another is asked for."""
    page_count: int
    file_bytes: int

    head: dict[str, Any]
    """Its document so far, as JSON without pages. It names the device and the content of the models."""

    state: State = "queued"
    pages_done: int = 0
    error: str | None = None
    holder: str | None = None
    """The server that reads it, or that alone knows its password."""
    deaths: int = 0
    """The servers that were lost while they read it, since its last finished page."""
    created: float = 0
    expires: float | None = None
