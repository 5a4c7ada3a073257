"""From the files and folders that a user names to the documents in them."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ocrserve.documents.decode import HEAD_BYTES, is_document

# A file with such a name was meant to be read, so it is a failure, not a skip, if it cannot be.
DOCUMENT_SUFFIX = re.compile(r"\.(png|jpe?g|jfif|pdf|tiff?|webp|bmp|gif|jp2|p[bgpn]m|hei[cf])", re.IGNORECASE)


@dataclass(frozen=True)
class Job:
    path: Path
    relative: Path
    """Its place below the folder that was named; just its name if the file itself was named."""


@dataclass
class Found:
    jobs: list[Job] = field(default_factory=list)
    skipped: list[Path] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)


def find_documents(inputs: Sequence[Path], out: Path | None) -> Found:
    """Folders are searched in name order, through links, but never into `out`."""
    found = Found()
    for path in dict.fromkeys(inputs):
        if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises where access is denied)
            _search(path, Path(), {out.resolve()} if out else set(), found)
        else:
            found.jobs.append(Job(path, Path(path.name)))
    return found


def _search(root: Path, relative: Path, closed: set[Path], found: Found) -> None:
    folder = root / relative
    try:
        entries = [(path, path.is_dir()) for path in sorted(folder.iterdir())]
    except OSError as error:
        found.unreadable.append(f"{folder}: {error.strerror}. Check the folder's permissions.")
        return
    # A link back up the tree would never end.
    closed = closed | {folder.resolve()}
    for path, is_folder in entries:
        if is_folder:
            if path.resolve() not in closed:
                _search(root, relative / path.name, closed, found)
        elif _is_wanted(path):
            found.jobs.append(Job(path, relative / path.name))
        else:
            found.skipped.append(path)


def _is_wanted(path: Path) -> bool:
    # macOS leaves ._scan.png, which holds only attributes, beside scan.png on foreign disks.
    if DOCUMENT_SUFFIX.fullmatch(path.suffix) and not path.name.startswith("._"):
        return True
    if not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            return is_document(file.read(HEAD_BYTES))
    except OSError:
        # It may be a document, so reading it reports the cause.
        return True
