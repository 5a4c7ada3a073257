"""From the files and folders that a user names to the documents in them."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from ocrserve.atomic import is_draft
from ocrserve.batch.jobs import Job, Stamp
from ocrserve.batch.output.ledger import LEDGER_FILE, STATE_FOLDER, Ledger
from ocrserve.batch.output.naming import DOCUMENT_SUFFIX, STALE, output_name
from ocrserve.errors import ConfigError
from ocrserve.inputs.decode import HEAD_BYTES, is_document

# What copying programs, browsers and Office call a file that they have not finished.
UNFINISHED = re.compile(r"^~\$|\.(part|partial|filepart|tmp|crdownload|download)$", re.IGNORECASE)


@dataclass
class Found:
    jobs: list[Job] = field(default_factory=list)
    skipped: list[Path] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)
    """A message for each of `closed_folders`."""
    closed_folders: list[Path] = field(default_factory=list)
    results: int = 0
    """Files that were left out because a batch wrote them."""


def find_documents(inputs: Sequence[Path], out: Path | None, *closed: Path, folders_only: bool = False) -> Found:
    """Folders are searched in name order, through links, but never into `out` or one that is `closed`.

    Results of any batch are left out, and so are hidden and unfinished files unless they are named.
    """
    search = _Search(out)
    for path in dict.fromkeys(inputs):
        if folders_only or os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises where access is denied)
            search.below(path, Path(), {folder.resolve() for folder in (out, *closed) if folder})
        elif search.is_own_result(path):
            search.found.results += 1
        else:
            search.found.jobs.append(Job(path, Path(path.name)))
    return search.found


class _Search:
    def __init__(self, out: Path | None) -> None:
        self.found = Found()
        self._out = out and out.resolve()
        self._results: dict[Path, frozenset[str]] = {}

    def below(self, folder: Path, relative: Path, closed: set[Path]) -> None:
        try:
            entries = sorted((entry.name, _is_folder(entry)) for entry in os.scandir(folder))
        except OSError as error:
            self.found.unreadable.append(f"{folder}: {error.strerror}. Check the folder and its permissions.")
            self.found.closed_folders.append(folder)
            return
        real = folder.resolve()
        if (STATE_FOLDER, True) in entries:
            self._note_results(real)
        if self._out and self._out in real.parents:
            self._note_results(self._out)
        # A link back up the tree would never end.
        closed = closed | {real}
        for name, is_folder in entries:
            path = folder / name
            if is_folder and (name == STATE_FOLDER or path.resolve() in closed):
                continue
            if not is_folder and (self._is_result(f"{real}/{name}") or is_draft(name)):
                self.found.results += 1
            elif name.startswith(".") or UNFINISHED.search(name):
                self.found.skipped.append(path)
            elif is_folder:
                self.below(path, relative / name, closed)
            elif _is_wanted(path):
                self.found.jobs.append(Job(path, relative / name))
            else:
                self.found.skipped.append(path)

    def is_own_result(self, path: Path) -> bool:
        """As when a shell's * names the last run's results too."""
        if not self._out or self._out not in (real := path.parent.resolve() / path.name).parents:
            return False
        self._note_results(self._out)
        return self._is_result(str(real))

    def _is_result(self, path: str) -> bool:
        return any(path in results for results in self._results.values())

    def _note_results(self, folder: Path) -> None:
        if folder not in self._results:
            self._results[folder] = _results_in(folder, Job(folder / STATE_FOLDER / LEDGER_FILE, folder).stamp_now())


@lru_cache(maxsize=8)
def _results_in(folder: Path, _: Stamp | None) -> frozenset[str]:
    """A watcher asks every second, and the answer changes only with the ledger's stamp."""
    # State that cannot be read hides nothing.
    with suppress(ConfigError, OSError):
        return frozenset(
            f"{folder}/{output_name(relative, suffix)}"
            for relative, entry in Ledger(folder).entries.items()
            for name, recipe in entry.outputs.items()
            for suffix in ([name] if recipe else [name, name + STALE])
        )
    return frozenset()


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:
        return False


def _is_wanted(path: Path) -> bool:
    # A file with such a name was meant to be read, so it is a failure, not a skip, if it cannot be.
    named_so = bool(DOCUMENT_SUFFIX.fullmatch(path.suffix))
    try:
        if not path.is_file():
            # A broken link is reported, but a pipe would wait for ever.
            return named_so and not path.exists()
        if named_so:
            return True
        with path.open("rb") as file:
            return is_document(file.read(HEAD_BYTES))
    except OSError:
        # It may be a document, so reading it reports the cause.
        return True
