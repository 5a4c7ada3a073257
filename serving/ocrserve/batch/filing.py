"""Moving finished and failed inputs to folders of their own."""

import errno
import hashlib
import itertools
import logging
import os
import shutil
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ocrserve.atomic import flush
from ocrserve.batch.jobs import Job, PassingError
from ocrserve.batch.output.folder import OutputFolder
from ocrserve.batch.output.naming import output_name
from ocrserve.errors import ConfigError

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Filing:
    """An input is moved only while it is what was read, and never over another file."""

    out: OutputFolder
    done: Path | None = None
    failed: Path | None = None

    @property
    def folders(self) -> list[Path]:
        return [folder for folder in (self.done, self.failed) if folder]

    def open(self, inputs: Sequence[Path]) -> None:
        for flag, folder in (("--move-done", self.done), ("--move-failed", self.failed)):
            if not folder:
                continue
            for path in inputs:
                if (path if path.is_dir() else path.parent).resolve() == folder.resolve():
                    raise ConfigError(f"{flag} {folder} is where the inputs already are. Give another folder.")
            try:
                folder.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise ConfigError(f"{flag} {folder}: {error.strerror}. Give a folder that can be written.") from None

    def named(self, jobs: Iterable[Job]) -> Iterator[Job]:
        """Where inputs move on, a name that comes again is another document, whose results need another name."""
        taken: set[str] = set()
        for job in map(Job.stamped, jobs):
            if self.done:
                choices = (replace(job, relative=name) for name in _names(job.relative, job))
                job = next(c for c in choices if self.out.name_of(c).casefold() not in taken and self._suits(c))
                taken.add(self.out.name_of(job).casefold())
            yield job

    def finished(self, job: Job) -> None:
        if self.done and self._move(job, self.done / job.relative, self.out.folder / job.relative.parent):
            self.out.forget(job)

    def refused(self, job: Job) -> None:
        if self.failed and self._move(job, self.failed / job.relative.with_name(job.path.name), self.out.folder):
            self.out.forget_failure(job)

    def _suits(self, job: Job) -> bool:
        assert self.done
        return self.out.has_begun(job) or not (self.out.has_results(job) or os.path.lexists(self.done / job.relative))

    def _move(self, job: Job, wanted: Path, results: Path) -> bool:
        # A pipe has no place to leave.
        if not job.path.is_file() or job.content:
            return False
        try:
            # The results' own names must reach the disk before their input goes.
            for folder in (results, *results.parents[: len(results.relative_to(self.out.folder).parts)]):
                if folder.exists():
                    flush(folder)
            wanted.parent.mkdir(parents=True, exist_ok=True)
            target = _moved(job, wanted)
        except OSError as error:
            raise PassingError(
                f"{job.source} cannot be moved to {wanted.parent}: {error.strerror}. Check both folders' permissions."
            ) from None
        if target and target.name != job.path.name:
            logger.info("%s is now %s, as its name was taken.", job.source, target)
        return bool(target)


def _moved(job: Job, wanted: Path) -> Path | None:
    if job.stamp != job.stamp_now():
        return None
    # A relative link would break.
    if not job.path.is_symlink():
        try:
            return _renamed(job.path, wanted, job)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
    # Its name is the same each time, so a copy that is killed leaves nothing once it has been repeated.
    draft = wanted.with_name(f".{hashlib.sha256(bytes(job.path.absolute())).hexdigest()[:32]}.part")
    try:
        shutil.copy2(job.path, draft)
        flush(draft)
        flush((target := _renamed(draft, wanted, job)).parent)
    finally:
        draft.unlink(missing_ok=True)
    try:
        if job.stamp == job.stamp_now():
            job.path.unlink()
            return target
    except OSError:
        target.unlink()
        raise
    target.unlink()
    return None


def _renamed(source: Path, wanted: Path, job: Job) -> Path:
    """The name is reserved first, since a rename replaces what is there, and many network disks have no hard links."""
    for target in _names(wanted, job):
        try:
            target.touch(exist_ok=False)
        except FileExistsError:
            continue
        try:
            return source.replace(target)
        except OSError:
            target.unlink()
            raise
    raise AssertionError("The names never end.")


def _names(path: Path, job: Job) -> Iterator[Path]:
    """Its own, then with the file's time, since a scanner may give one name to thousands."""
    yield path
    saved = time.strftime("%Y%m%d-%H%M%S", time.localtime(job.stamp.modified // 10**9 if job.stamp else None))
    for number in itertools.count(1):
        ending = f"{saved}{f'-{number}' * (number > 1)}{path.suffix[:16]}"
        yield path.with_name(output_name(path.stem, ending, joint="-"))
