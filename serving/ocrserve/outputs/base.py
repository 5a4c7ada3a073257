"""What an output format declares. The command line, batches, /read and Python derive from it."""

import io
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple

from ocrserve.document.options import ReadOptions
from ocrserve.document.tree import Document, Page
from ocrserve.limits import Limits

ARCHIVE_TYPE = "application/zip"
NO_TABLES = "No table was found, so the spreadsheet is empty. The format md has all of the text."


class Original(NamedTuple):
    """The file that was read, and how."""

    open: Callable[[], BinaryIO]
    options: ReadOptions
    limits: Limits


class Rendered(NamedTuple):
    content: bytes
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Format:
    """A document and its copy through JSON give the same bytes."""

    name: str
    suffix: str
    media_type: str
    render: Callable[[Document, Original], Iterable[Rendered]]
    """It gives one file in pieces, of which the first has the warnings, or with `per_page` a file for each page."""
    per_page: bool = False
    separator: bytes | None = None
    """Between two documents in one stream, if several can follow each other."""
    task: str | None = None
    """The task that it needs, if lines are not enough."""
    lines_only: bool = False
    """Whether it is the same with and without blocks."""
    needs_file: bool = False
    """Whether it opens the original, as the document is not enough."""

    @property
    def is_text(self) -> bool:
        return self.media_type.startswith("text/") or self.media_type.endswith("json")

    def suffixes(self, pages: Sequence[Page]) -> list[str]:
        """Return the suffix of each file, in order."""
        numbers = [page.number for page in pages]
        if not self.per_page or numbers == [1]:
            return [self.suffix]
        return [self.suffix.replace(".", f"-{number:04}.", 1) for number in numbers]

    def owns(self, suffix: str) -> bool:
        return self.suffix == (re.sub(r"-[0-9]+\.", ".", suffix) if self.per_page else suffix)

    def is_archive(self, document: Document) -> bool:
        return self.per_page and len(document.pages) > 1

    def as_one_file(self, document: Document, original: Original) -> Iterator[Rendered]:
        """Yield it in pieces. Several files make a ZIP archive, which gets no directory after a failure."""
        files = self.render(document, original)
        if not self.is_archive(document):
            yield from files
            return
        with zipfile.ZipFile(pending := _Pending(), "w") as archive:
            for page, (content, warnings) in zip(document.pages, files, strict=True):
                entry = zipfile.ZipInfo(f"page-{page.number:04}.{self.suffix.rpartition('.')[2]}")
                entry.external_attr = 0o644 << 16
                # Some readers take an entry of a streamed archive only if it is deflated.
                archive.writestr(entry, content, zipfile.ZIP_DEFLATED, compresslevel=0)
                yield Rendered(pending.take(), warnings)
        yield Rendered(pending.take())


class _Pending(io.RawIOBase):
    """It cannot seek, so zipfile never goes back to what has been taken."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []

    def write(self, part: bytes) -> int:  # type: ignore[override]
        self._parts.append(part)
        return len(part)

    def take(self) -> bytes:
        parts, self._parts = self._parts, []
        return b"".join(parts)
