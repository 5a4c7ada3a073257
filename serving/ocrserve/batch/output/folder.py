"""An output folder that remembers what it holds."""

import fcntl
import json
import logging
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import TextIO

from ocrserve.atomic import remove_drafts
from ocrserve.batch.jobs import CHANGED, Job, Reading, Stamp, attempt
from ocrserve.batch.output.destinations import Destination, say_skipped
from ocrserve.batch.output.ledger import STATE_FOLDER, Entry, Ledger, Outputs
from ocrserve.batch.output.naming import STALE
from ocrserve.batch.output.writing import FolderWriter, cannot_write
from ocrserve.batch.parts import Selection
from ocrserve.batch.recipes import Recipe
from ocrserve.document.warnings import counted
from ocrserve.errors import ConfigError, InputError, OcrServeError
from ocrserve.outputs import FORMAT_NAMES, format_named
from ocrserve.outputs.base import Format

logger = logging.getLogger(__name__)

FAILURES_FILE = f"{STATE_FOLDER}/failures.jsonl"
SKIPPED_FILE = f"{STATE_FOLDER}/skipped.jsonl"
LIST_VERSION = 1
SKIPS_SHOWN = 5


class OutputFolder(Destination):
    folder: Path

    def __init__(self, folder: Path, formats: Sequence[Format], selection: Selection, *, redo: bool = False) -> None:
        self.folder, self._formats, self._selection, self._redo = folder, formats, selection, redo
        self._files = ExitStack()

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
        unfinished = (name for name, entry in self._ledger.entries.items() if not all(entry.outputs.values()))
        for folder in {state, *((self.folder / name).parent for name in unfinished)}:
            remove_drafts(folder)

    def skipped(self, paths: Sequence[Path]) -> None:
        for path in paths:
            _add(self._skip_list, source=str(path))
        rest = len(paths) - SKIPS_SHOWN
        more = f" and {rest} more, all listed in {self.folder / SKIPPED_FILE}"
        say_skipped(paths[:SKIPS_SHOWN], more if rest > 0 else "")

    def admit(self, jobs: Sequence[Job]) -> None:
        ignores_case = (self.folder / STATE_FOLDER.upper()).exists()
        self._writer = FolderWriter(self.folder, self._formats, jobs, self._selection, ignores_case=ignores_case)
        # Through a link, an input of any name can be where an output would go.
        at_risk = (job.path for job in jobs if _is_named_like_a_result(job.path) or _is_link(job.path))
        self._inputs = set(map(_identity, at_risk)) - {None}

    def is_done(self, job: Job, recipe: Recipe) -> bool:
        entry = self._entry_if_unchanged(job)
        if not entry or self._redo:
            return False
        # All of a format's files are recorded before the first is written.
        suffixes = [list(filter(format_.owns, entry.outputs)) for format_ in self._formats]
        return all(own and not self._missing(job, own, entry.outputs, recipe) for own in suffixes)

    def earlier_warnings(self, job: Job) -> Mapping[str, int] | None:
        return self._ledger.entries[str(job.relative)].warnings

    def write(self, job: Job, reading: Reading) -> OcrServeError | None:
        return attempt(lambda job: self._write(job, reading), job)

    def retire(self, job: Job) -> None:
        stamp, entry = job.stamp_now(), self._ledger.entries.get(str(job.relative))
        if not stamp or self._entry_if_unchanged(job):
            return
        # A folder without state tells only by its files' times, and holds no PDF or picture of ours.
        texts = (format_.suffix for format_ in _all_formats() if format_.is_text)
        stale = entry.outputs if entry else [name for name in texts if self._is_older(job, name, stamp)]
        if stale:
            self._record(job, Entry(stamp, "", dict.fromkeys(stale)))
            self._set_aside(job, list(stale))

    def failed(self, source: str, error: OcrServeError) -> None:
        _add(self._failures, source=source, error=str(error))

    def close(self) -> None:
        self._files.close()

    def _write(self, job: Job, reading: Reading) -> None:
        sha256, earlier = job.sha256(), self._ledger.entries.get(str(job.relative))
        if not job.stamp or job.stamp != job.stamp_now():
            raise InputError(f"{job.source}: {CHANGED}")
        known = earlier.outputs if earlier else {}
        unchanged = earlier and earlier.sha256 == sha256
        outputs = dict(known) if unchanged else dict.fromkeys(known)
        due = [suffix for format_ in self._formats for suffix in format_.suffixes(reading.document.pages)]
        missing = due if self._redo else self._missing(job, due, outputs, reading.recipe)
        dropped = {suffix for format_ in self._formats for suffix in known if format_.owns(suffix)}.difference(due)
        for name in missing:
            if _identity(target := self._target(job, name)) in self._inputs:
                raise InputError(f"{job.source}: its result would overwrite the input {target}. Choose another --out.")
        outputs |= dict.fromkeys([*missing, *dropped])
        # A file counts as unchecked while one of the outputs that are asked for is from before there were warnings.
        unchecked = earlier and earlier.warnings is None and any(map(outputs.get, due))
        warnings = None if unchecked else dict(counted(reading.document))
        # First, so that a run that is killed leaves no file that the ledger is wrong about.
        self._record(job, Entry(job.stamp, sha256, outputs, warnings), durably=True)
        try:
            for format_ in self._formats:
                for suffix in self._writer.write(job, reading.document, format_, set(missing)):
                    outputs[suffix] = self._recipe_for(suffix, reading.recipe)
                    if suffix in known:
                        self._target(job, suffix + STALE).unlink(missing_ok=True)
            for suffix in dropped:
                self._remove(job, suffix)
                del outputs[suffix]
        finally:
            if not unchanged:
                self._set_aside(job, [name for name in known if not outputs.get(name)])
            self._record(job, Entry(job.stamp, sha256, outputs, warnings))

    def _record(self, job: Job, entry: Entry, *, durably: bool = False) -> None:
        try:
            self._ledger.record(str(job.relative), entry, durably=durably)
        except OSError as error:
            raise cannot_write(job, self.folder / STATE_FOLDER, error) from None

    def _entry_if_unchanged(self, job: Job) -> Entry | None:
        entry, stamp = self._ledger.entries.get(str(job.relative)), job.stamp_now()
        # A pipe can be read only once, so it is not hashed here.
        if not entry or not stamp or entry.stamp.size != stamp.size or not entry.sha256 or not job.location.is_file():
            return None
        if entry.stamp != stamp:
            # It may only have been touched, moved or copied.
            if attempt(Job.sha256, job) != entry.sha256:
                return None
            self._record(job, entry._replace(stamp=stamp))
        return entry

    def _missing(self, job: Job, suffixes: Sequence[str], outputs: Outputs, recipe: Recipe) -> list[str]:
        return [
            name
            for name in suffixes
            if not ((made := outputs.get(name)) and made.matches(self._recipe_for(name, recipe)))
            or not self._target(job, name).is_file()
        ]

    def _recipe_for(self, suffix: str, recipe: Recipe) -> Recipe:
        """A text or PDF stays done, whether or not another format brought its own task along."""
        lines_only = any(format_.lines_only and format_.owns(suffix) for format_ in self._formats)
        if recipe.of_lines and lines_only and any(format_.task for format_ in self._formats):
            return recipe.of_lines
        return recipe._replace(of_lines=None)

    def _is_older(self, job: Job, name: str, stamp: Stamp) -> bool:
        with suppress(OSError):
            return self._target(job, name).stat().st_mtime_ns < stamp.modified
        return False

    def _remove(self, job: Job, suffix: str) -> None:
        """For the picture of a page that is no longer read, which would pass for a part of the new result."""
        for path in (self._target(job, suffix), self._target(job, suffix + STALE)):
            if _identity(path) not in self._inputs:
                path.unlink(missing_ok=True)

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
        return self._writer.target(job, name)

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


@cache
def _all_formats() -> list[Format]:
    return list(map(format_named, FORMAT_NAMES))


def _is_named_like_a_result(path: Path) -> bool:
    parts = path.name.lower().split(".")[1:]
    return any(format_.owns(".".join(parts[-1 - format_.suffix.count(".") :])) for format_ in _all_formats())


def _is_link(path: Path) -> bool:
    with suppress(OSError):
        return path.is_symlink()
    return False


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
