"""From the files and folders that a user names to the documents in them."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ocrserve.atomic import is_draft
from ocrserve.batch.jobs import Job
from ocrserve.batch.ledger import STATE_FOLDER, Ledger
from ocrserve.batch.naming import STALE, output_name
from ocrserve.documents.decode import HEAD_BYTES, is_document
from ocrserve.errors import ConfigError, InputError

# A file with such a name was meant to be read, so it is a failure, not a skip, if it cannot be.
DOCUMENT_NAME = re.compile(r".+\.(png|jpe?g|jfif|pdf|tiff?|webp|bmp|gif|jp2|p[bgpn]m|hei[cf])", re.IGNORECASE | re.S)


@dataclass(frozen=True)
class Skipped:
    source: str


@dataclass(frozen=True)
class Unreadable:
    source: str
    error: InputError


Found = Job | Skipped | Unreadable


def find_documents(inputs: Sequence[Path], out: Path | None) -> Iterator[Found]:
    """Folders are searched in name order, through links, but never into `out`. Results of any batch are left out."""
    search = _Search(out)
    for path in dict.fromkeys(inputs):
        if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises where access is denied)
            yield from search.below(path, "", {out.resolve()} if out else set())
        else:
            yield Job(str(path), path.name)


class _Search:
    def __init__(self, out: Path | None) -> None:
        self._out = out and out.resolve()
        self._results: set[str] = set()
        self._noted: set[Path] = set()

    def below(self, folder: Path, relative: str, closed: set[Path]) -> Iterator[Found]:
        try:
            entries = sorted((entry.name, _is_folder(entry)) for entry in os.scandir(folder))
        except OSError as error:
            yield Unreadable(str(folder), InputError(f"{folder}: {error.strerror}. Check the folder's permissions."))
            return
        real = folder.resolve()
        if (STATE_FOLDER, True) in entries:
            self._note_results(real)
        if self._out in real.parents:
            self._note_results(self._out)
        # A link back up the tree would never end.
        closed = closed | {real}
        for name, is_folder in entries:
            path = folder / name
            if is_folder:
                if name != STATE_FOLDER and path.resolve() not in closed:
                    yield from self.below(path, f"{relative}{name}/", closed)
            elif f"{real}/{name}" not in self._results and not is_draft(name):
                yield Job(str(path), relative + name) if _is_wanted(path) else Skipped(str(path))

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
    named_so = bool(DOCUMENT_NAME.fullmatch(path.name)) and not path.name.startswith("._")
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
