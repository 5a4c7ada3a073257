"""An output folder that remembers what it holds."""

import fcntl
import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from ocrserve.atomic import remove_drafts
from ocrserve.batch.jobs import CHANGED, Job, Reading, Stamp, attempt
from ocrserve.batch.output.destinations import Destination, say_skipped
from ocrserve.batch.output.ledger import STATE_FOLDER, Entry, Ledger, Outputs
from ocrserve.batch.output.lists import Failures, Listing
from ocrserve.batch.output.naming import STALE, output_name, short_name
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
SKIPS_SHOWN = 5


class OutputFolder(Destination):
    folder: Path

    def __init__(
        self,
        folder: Path,
        formats: Sequence[Format],
        selection: Selection,
        *,
        redo: bool = False,
        short_names: bool = False,
        watched_with: str | None = None,
    ) -> None:
        """A watcher gives a digest of its options. It writes each output once, whatever becomes of it or the models."""
        self.folder, self._formats, self._redo, self._short_names = folder, formats, redo, short_names
        self._watched_with, self._files = watched_with, ExitStack()
        self._writer = FolderWriter(folder, selection)
        self._inputs: set[tuple[int, int] | None] = set()

    def open(self) -> None:
        state = self.folder / STATE_FOLDER
        try:
            state.mkdir(parents=True, exist_ok=True)
            self._lock(state / "lock")
            self._ledger = Ledger(self.folder)
            self._ledger.tidy()
            self._failures = Failures(self.folder / FAILURES_FILE, self._watched_with)
            self._skip_list = Listing(self.folder / SKIPPED_FILE)
        except OSError as error:
            raise ConfigError(f"--out {self.folder}: {error.strerror}. Give a folder that can be written.") from None
        unfinished = (name for name, entry in self._ledger.entries.items() if not all(entry.outputs.values()))
        for folder in {state, *((self.folder / name).parent for name in unfinished)}:
            remove_drafts(folder)

    def skipped(self, paths: Sequence[Path]) -> None:
        for path in paths:
            self._skip_list.add(source=str(path))
        rest = len(paths) - SKIPS_SHOWN
        more = f" and {rest} more, all listed in {self.folder / SKIPPED_FILE}"
        say_skipped(paths[:SKIPS_SHOWN], more if rest > 0 else "")

    def admit(self, jobs: Sequence[Job]) -> None:
        for _, error in self.clashes(jobs):
            raise ConfigError(error)
        self.protect(jobs)

    def clashes(self, jobs: Iterable[Job]) -> Iterator[tuple[str, InputError]]:
        """Yield the source of each file whose result would have the name of an earlier one's."""
        ignores_case = (self.folder / STATE_FOLDER.upper()).exists()
        owners: dict[str, Path] = {}
        for job in jobs:
            for name in (output_name(self.name_of(job), format_.suffix) for format_ in self._formats):
                owner = owners.setdefault(name.casefold() if ignores_case else name, job.path)
                if owner is not job.path and os.path.realpath(owner) != os.path.realpath(job.path):
                    yield job.source, self._clash(owner, job, name)

    def protect(self, jobs: Iterable[Job]) -> None:
        """Never write over these inputs."""
        # Through a link, an input of any name can be where an output would go.
        at_risk = (job.path for job in jobs if _is_named_like_a_result(job.path) or _is_link(job.path))
        self._inputs = set(map(_identity, at_risk)) - {None}

    def name_of(self, job: Job) -> str:
        """Return the path of its outputs below the folder, without their suffixes."""
        return str(short_name(job.relative) if self._short_names else job.relative)

    def knows(self, job: Job) -> bool:
        return bool(self._entry(job))

    def has_begun(self, job: Job) -> bool:
        return bool(self._entry_if_unchanged(job))

    def has_results(self, job: Job) -> bool:
        """Whether any file's are where this one's would go."""
        entry = self._ledger.entries.get(self.name_of(job))
        suffixes = {format_.suffix for format_ in self._formats}.union(entry.outputs if entry else ())
        return any(os.path.lexists(self._target(job, suffix)) for suffix in suffixes)

    def has_failed(self, job: Job) -> bool:
        return self._failures.has(job)

    def forget(self, job: Job) -> None:
        """For an input that has moved on. Among the inputs, only the ledger tells results apart."""
        if self.folder.resolve() not in job.path.resolve().parents:
            self._ledger.forget(self.name_of(job))

    def forget_failure(self, job: Job) -> None:
        self._failures.forget(job)

    def is_done(self, job: Job, recipe: Recipe | None) -> bool:
        entry = self._entry_if_unchanged(job) if recipe or self._watched_with else None
        if not entry or self._redo:
            return False
        # All of a format's files are recorded before the first is written.
        suffixes = [list(filter(format_.owns, entry.outputs)) for format_ in self._formats]
        return all(own and not self._missing(job, own, entry.outputs, recipe) for own in suffixes)

    def earlier_warnings(self, job: Job) -> Mapping[str, int] | None:
        return self._ledger.entries[self.name_of(job)].warnings

    def write(self, job: Job, reading: Reading) -> OcrServeError | None:
        return attempt(lambda job: self._write(job, reading), job)

    def retire(self, job: Job) -> None:
        stamp, entry = job.stamp_now(), self._entry(job)
        if not stamp or self._entry_if_unchanged(job) or (not entry and self.name_of(job) in self._ledger.entries):
            return
        # A folder without state tells only by its files' times, and holds no PDF or picture of ours.
        texts = (format_.suffix for format_ in _all_formats() if format_.is_text)
        stale = entry.outputs if entry else [name for name in texts if self._is_older(job, name, stamp)]
        if stale:
            self._record(job, Entry(stamp, "", dict.fromkeys(stale)))
            self._set_aside(job, list(stale))

    def failed(self, job: Job, error: OcrServeError) -> None:
        self._failures.report(job, str(error))

    def close(self) -> None:
        self._files.close()

    def _write(self, job: Job, reading: Reading) -> None:
        sha256, earlier = job.sha256(), self._entry(job)
        if not job.stamp or job.stamp != job.stamp_now():
            raise InputError(f"{job.source}: {CHANGED}")
        self._check_owner(job)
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
            for suffix in self._writer.write(self._renamed(job), reading.document, self._formats, set(missing)):
                outputs[suffix] = self._recipe_for(suffix, reading.recipe)
                if self._watched_with and suffix != missing[-1]:
                    # It may be taken away at once, and must not come again after a kill.
                    self._record(job, Entry(job.stamp, sha256, outputs, warnings))
                if suffix in known:
                    self._target(job, suffix + STALE).unlink(missing_ok=True)
            for suffix in dropped:
                self._remove(job, suffix)
                del outputs[suffix]
        finally:
            if not unchanged:
                self._set_aside(job, [name for name in known if not outputs.get(name)])
            self._record(job, Entry(job.stamp, sha256, outputs, warnings))

    def _check_owner(self, job: Job) -> None:
        """In an earlier run scan.tif may have taken the names that scan.png would get."""
        if (entry := self._ledger.entries.get(name := self.name_of(job))) and not self._entry(job):
            owner = job.path.with_name(Path(entry.source or name).name)
            if self.has_results(job) or owner.exists():
                raise self._clash(owner, job, output_name(name, self._formats[0].suffix))

    def _clash(self, owner: Path, job: Job, name: str) -> InputError:
        remedy = (
            "Rename one, or leave out --short-names"
            if self._short_names and owner.name != job.path.name
            else "Name the folder that holds both, or give each an --out of its own"
        )
        return InputError(f"{owner} and {job.path} would both be written to {self.folder / name}. {remedy}.")

    def _record(self, job: Job, entry: Entry, *, durably: bool = False) -> None:
        try:
            name, source = self.name_of(job), str(job.relative)
            self._ledger.record(name, entry._replace(source=None if source == name else source), durably=durably)
        except OSError as error:
            raise cannot_write(job, self.folder / STATE_FOLDER, error) from None

    def _entry(self, job: Job) -> Entry | None:
        entry = self._ledger.entries.get(name := self.name_of(job))
        return entry if entry and (entry.source or name) == str(job.relative) else None

    def _entry_if_unchanged(self, job: Job) -> Entry | None:
        entry, stamp = self._entry(job), job.stamp_now()
        # A pipe can be read only once, so it is not hashed here.
        if not entry or not stamp or entry.stamp.size != stamp.size or not entry.sha256 or not job.location.is_file():
            return None
        if entry.stamp != stamp:
            # It may only have been touched, moved or copied.
            if attempt(Job.sha256, job) != entry.sha256:
                return None
            self._record(job, entry._replace(stamp=stamp))
        return entry

    def _missing(self, job: Job, suffixes: Sequence[str], outputs: Outputs, recipe: Recipe | None) -> list[str]:
        def holds(name: str, made: Recipe) -> bool:
            if self._watched_with or not recipe:
                return bool(self._watched_with)
            return made.matches(self._recipe_for(name, recipe)) and self._target(job, name).is_file()

        return [name for name in suffixes if not ((made := outputs.get(name)) and holds(name, made))]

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
        return self._writer.target(self._renamed(job), name)

    def _renamed(self, job: Job) -> Job:
        return replace(job, relative=Path(self.name_of(job))) if self._short_names else job

    def _lock(self, path: Path) -> None:
        # The kernel frees this lock however the process ends.
        file = self._files.enter_context(path.open("ab"))
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            logger.info("Another run is writing to %s. Waiting until it ends.", self.folder)
            fcntl.flock(file, fcntl.LOCK_EX)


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
