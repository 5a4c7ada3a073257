"""An output folder that remembers what it holds."""

import errno
import fcntl
import json
import logging
import os
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TextIO

from ocrserve.atomic import remove_drafts, write_atomically
from ocrserve.batch.jobs import Job, Reading, Stamp, StoppedError, attempt
from ocrserve.batch.ledger import STATE_FOLDER, Entry, Ledger, Outputs
from ocrserve.batch.naming import STALE, output_name
from ocrserve.batch.parts import Selection
from ocrserve.batch.recipes import Recipe
from ocrserve.batch.writing import Writer
from ocrserve.documents.formats import FORMATS
from ocrserve.errors import ConfigError, InputError, OcrServeError

logger = logging.getLogger(__name__)

FAILURES_FILE = f"{STATE_FOLDER}/failures.jsonl"
SKIPPED_FILE = f"{STATE_FOLDER}/skipped.jsonl"
LIST_VERSION = 1
SKIPS_SHOWN = 5
DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)


class FolderWriter(Writer):
    folder: Path

    def __init__(self, folder: Path, formats: Sequence[str], selection: Selection) -> None:
        super().__init__(formats, selection)
        self.folder = folder
        self._files = ExitStack()
        self._owners: dict[str, str] = {}
        self._inputs: set[tuple[int, int] | None] = set()
        self._skips = 0

    def open(self) -> None:
        state = self.folder / STATE_FOLDER
        try:
            state.mkdir(parents=True, exist_ok=True)
            self._lock(state / "lock")
            self._ledger = Ledger(self.folder)
            self._ledger.tidy()
            self._failures, self._skip_list = self._new_list(FAILURES_FILE), self._new_list(SKIPPED_FILE)
        except OSError as error:
            raise ConfigError(f"--out {self.folder}: {error.strerror}. Give a folder that can be written.") from None
        self._ignores_case = (self.folder / STATE_FOLDER.upper()).exists()
        unfinished = (name for name, entry in self._ledger.entries.items() if not all(entry.outputs.values()))
        for folder in {state, *((self.folder / name).parent for name in unfinished)}:
            remove_drafts(folder)

    def admit(self, job: Job) -> None:
        owner = self._owners.setdefault(job.relative.casefold() if self._ignores_case else job.relative, job.source)
        if owner != job.source and os.path.realpath(owner) != os.path.realpath(job.source):
            raise ConfigError(
                f"{owner} and {job.source} would both be written to {self._target(job, self._formats[0])}. "
                "Name the folder that holds both, or read them in separate runs."
            )
        # Through a link, an input of any name can be where an output would go.
        if job.source.rpartition(".")[2].lower() in FORMATS or job.path.is_symlink():
            self._inputs.add(_identity(job.path))

    def is_done(self, job: Job, recipe: Recipe) -> bool:
        entry = self._entry_if_unchanged(job)
        return bool(entry and not self._missing(job, entry.outputs, recipe))

    def skipped(self, source: str) -> None:
        _add(self._skip_list, source=source)
        self._skips += 1
        if self._skips <= SKIPS_SHOWN:
            super().skipped(source)

    def all_found(self, more: str = "") -> None:
        self._owners.clear()
        self._inputs.discard(None)
        if self._skips > SKIPS_SHOWN:
            more = f" and {self._skips - SKIPS_SHOWN} more, all listed in {self.folder / SKIPPED_FILE}"
        super().all_found(more)

    def write(self, job: Job, reading: Reading) -> OcrServeError | None:
        return attempt(lambda job: self._write(job, reading), job)

    def retire(self, job: Job) -> None:
        stamp, entry = job.stamp_now(), self._ledger.entries.get(job.relative)
        if not stamp or self._entry_if_unchanged(job):
            return
        # A folder without state tells only by its files' times.
        stale = entry.outputs if entry else [name for name in FORMATS if self._is_older(job, name, stamp)]
        if stale:
            self._ledger.record(job.relative, Entry(stamp, "", dict.fromkeys(stale)))
            self._set_aside(job, list(stale))

    def failed(self, source: str, error: OcrServeError) -> None:
        _add(self._failures, source=source, error=str(error))

    def close(self) -> None:
        self._files.close()

    def _write(self, job: Job, reading: Reading) -> None:
        sha256, earlier = job.sha256(), self._ledger.entries.get(job.relative)
        known = earlier.outputs if earlier else {}
        unchanged = bool(earlier and job.stamp and (earlier.stamp[:2], earlier.sha256) == (job.stamp[:2], sha256))
        outputs = known if unchanged else dict.fromkeys(known)
        missing = self._missing(job, outputs, reading.recipe)
        for name in missing:
            if _identity(target := self._target(job, name)) in self._inputs:
                raise InputError(f"{job.source}: its result would overwrite the input {target}. Choose another --out.")
        contents = {name: self._rendered(name, job, reading) for name in missing}
        if not job.stamp or job.stamp != job.stamp_now():
            raise InputError(f"{job.source}: it changed while it was read. Run again once it is complete.")
        try:
            # First, so that a run that is killed leaves no file that the ledger is wrong about.
            entry = Entry(job.stamp, sha256, {**outputs, **dict.fromkeys(missing)})
            self._ledger.record(job.relative, entry, durably=True)
            if not unchanged:
                self._set_aside(job, [name for name in known if name not in missing])
            for name, content in contents.items():
                write_atomically(self._target(job, name), content)
                if name in known:
                    self._target(job, name + STALE).unlink(missing_ok=True)
            self._ledger.record(job.relative, entry._replace(outputs=outputs | dict.fromkeys(missing, reading.recipe)))
        except OSError as error:
            raise (StoppedError if error.errno in DISK_FAULTS else OcrServeError)(
                f"{job.source}: {self._target(job, name='*')} cannot be written: {error.strerror}. "
                "Check the folder and the disk."
            ) from None

    def _entry_if_unchanged(self, job: Job) -> Entry | None:
        entry, stamp = self._ledger.entries.get(job.relative), job.stamp_now()
        if not entry or not stamp or entry.stamp[:2] != stamp[:2] or not entry.sha256:
            return None
        if entry.stamp != stamp:
            # It was moved, or its mode was changed, or a copy put other content under the old size and time.
            if attempt(Job.sha256, job) != entry.sha256:
                return None
            self._ledger.record(job.relative, entry._replace(stamp=stamp))
        return entry

    def _missing(self, job: Job, outputs: Outputs, recipe: Recipe) -> list[str]:
        return [
            name
            for name in self._formats
            if not ((made := outputs.get(name)) and made.matches(recipe) and self._target(job, name).is_file())
        ]

    def _is_older(self, job: Job, name: str, stamp: Stamp) -> bool:
        # A folder without state holds no PDF of ours.
        with suppress(OSError):
            return name != "pdf" and self._target(job, name).stat().st_mtime_ns < stamp.modified
        return False

    def _set_aside(self, job: Job, names: Sequence[str]) -> None:
        for name in names:
            target, stale = self._target(job, name), self._target(job, name + STALE)
            if (identity := _identity(target)) and identity not in self._inputs:
                try:
                    target.replace(stale)
                    logger.warning("%s has changed, so its earlier result is now %s", job.source, stale)
                except OSError as error:
                    logger.warning("%s is out of date, and cannot be renamed: %s.", target, error.strerror)

    def _target(self, job: Job, name: str) -> Path:
        return self.folder / output_name(job.relative, name)

    def _lock(self, path: Path) -> None:
        # The kernel frees this lock however the process ends.
        file = self._files.enter_context(path.open("ab"))
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            logger.info("Another run is writing to %s. Waiting until it ends.", self.folder)
            fcntl.flock(file, fcntl.LOCK_EX)

    def _new_list(self, name: str) -> TextIO:
        return self._files.enter_context((self.folder / name).open("w", buffering=1, encoding="ascii"))


def _add(listing: TextIO, **fields: str) -> None:
    listing.write(json.dumps({"version": LIST_VERSION, **fields}) + "\n")


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
