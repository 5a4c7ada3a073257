"""From the files and folders that a user names to the documents in them."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ocrserve.atomic import is_draft
from ocrserve.batch.jobs import Job
from ocrserve.batch.output.ledger import STATE_FOLDER, Ledger
from ocrserve.batch.output.naming import STALE, output_name
from ocrserve.errors import ConfigError
from ocrserve.inputs.decode import HEAD_BYTES, is_document

# A file with such a name was meant to be read, so it is a failure, not a skip, if it cannot be.
DOCUMENT_SUFFIX = re.compile(r"\.(png|jpe?g|jfif|pdf|tiff?|webp|bmp|gif|jp2|p[bgpn]m|hei[cf]|avif)", re.IGNORECASE)


@dataclass
class Found:
    jobs: list[Job] = field(default_factory=list)
    skipped: list[Path] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)
    """A message for each of `closed_folders`."""
    closed_folders: list[Path] = field(default_factory=list)
    results: int = 0
    """Files that were left out because a batch wrote them."""


def find_documents(inputs: Sequence[Path], out: Path | None) -> Found:
    """Folders are searched in name order, through links, but never into `out`. Results of any batch are left out."""
    search = _Search(out)
    for path in dict.fromkeys(inputs):
        if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises where access is denied)
            search.below(path, Path(), {out.resolve()} if out else set())
        elif search.is_own_result(path):
            search.found.results += 1
        else:
            search.found.jobs.append(Job(path, Path(path.name)))
    return search.found


class _Search:
    def __init__(self, out: Path | None) -> None:
        self.found = Found()
        self._out = out and out.resolve()
        self._results: set[str] = set()
        self._noted: set[Path] = set()

    def below(self, folder: Path, relative: Path, closed: set[Path]) -> None:
        try:
            entries = sorted((entry.name, _is_folder(entry)) for entry in os.scandir(folder))
        except OSError as error:
            self.found.unreadable.append(f"{folder}: {error.strerror}. Check the folder's permissions.")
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
            if is_folder:
                if name != STATE_FOLDER and path.resolve() not in closed:
                    self.below(path, relative / name, closed)
            elif f"{real}/{name}" in self._results or is_draft(name):
                self.found.results += 1
            elif _is_wanted(path):
                self.found.jobs.append(Job(path, relative / name))
            else:
                self.found.skipped.append(path)

    def is_own_result(self, path: Path) -> bool:
        """As when a shell's * names the last run's results too."""
        if not self._out or self._out not in (real := path.parent.resolve() / path.name).parents:
            return False
        self._note_results(self._out)
        return str(real) in self._results

    def _note_results(self, folder: Path) -> None:
        if folder not in self._noted:
            self._noted.add(folder)
            # State that cannot be read hides nothing.
            with suppress(ConfigError, OSError):
                self._results.update(
                    f"{folder}/{output_name(relative, suffix)}"
                    for relative, entry in Ledger(folder).entries.items()
                    for name, recipe in entry.outputs.items()
                    for suffix in ([name] if recipe else [name, name + STALE])
                )


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:
        return False


def _is_wanted(path: Path) -> bool:
    # macOS leaves ._scan.png, which holds only attributes, beside scan.png on foreign disks.
    named_so = bool(DOCUMENT_SUFFIX.fullmatch(path.suffix)) and not path.name.startswith("._")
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
