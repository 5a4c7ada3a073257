"""The lists of a run's failed and skipped files."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from ocrserve.atomic import write_atomically
from ocrserve.batch.jobs import Job

LIST_VERSION = 1


class Listing:
    """A JSON line for each file."""

    def __init__(self, path: Path, kept: bytes = b"") -> None:
        self._path = path
        write_atomically(path, kept)

    def add(self, **fields: object) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._path.open("a", encoding="ascii") as file:
            file.write(json.dumps({"version": LIST_VERSION, **fields}) + "\n")


class Failures(Listing):
    """With a digest of its `options`, a run keeps those failures of the last that it would only meet again."""

    def __init__(self, path: Path, options: str | None) -> None:
        self._options = options
        self._stamps: dict[str, list[int] | None] = {}
        lines = path.read_bytes().splitlines(keepends=True) if options and path.exists() else []
        super().__init__(path, b"".join(line for line in lines if self._holds(line)))

    def report(self, job: Job, error: str) -> None:
        if self._options:
            self._stamps[job.source] = _stamp(job)
        self.add(
            source=job.source, error=error, **({"stamp": job.stamp, "options": self._options} if self._options else {})
        )

    def has(self, job: Job) -> bool:
        return job.source in self._stamps and self._stamps[job.source] == _stamp(job)

    def forget(self, job: Job) -> None:
        self._stamps.pop(job.source, None)

    def _holds(self, line: bytes) -> bool:
        with suppress(ValueError, TypeError, KeyError):
            entry: dict[str, Any] = json.loads(line)
            job = Job(path := Path(entry["source"]), path).stamped()
            if (entry["options"], entry["stamp"]) == (self._options, _stamp(job)) and line.endswith(b"\n"):
                self._stamps[job.source] = entry["stamp"]
                return True
        return False


def _stamp(job: Job) -> list[int] | None:
    return list(job.stamp) if job.stamp else None
