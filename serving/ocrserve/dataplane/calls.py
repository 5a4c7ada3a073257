"""A request that has its place in the queue, and the ways to read what it sent."""

import base64
import binascii
import io
import re
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace

from ocrserve.dataplane.admission import Ticket
from ocrserve.dataplane.scheduler import Progress, Scheduler
from ocrserve.document.options import ReadOptions
from ocrserve.document.tree import Document
from ocrserve.errors import InputError, blamed_on
from ocrserve.inputs.decode import is_document, open_pages
from ocrserve.inputs.pages import SourcePage
from ocrserve.repository.loading.snapshot import Model

URL = re.compile(rb"\s{0,9}[a-z][a-z0-9+.-]{1,19}://", re.IGNORECASE)
BASE64_START = re.compile(rb"[A-Za-z0-9+/=\s]{0,64}")


@dataclass(frozen=True)
class Call:
    scheduler: Scheduler
    model: Model
    ticket: Ticket

    def read(self, source: str, content: bytes, options: ReadOptions, progress: Progress | None = None) -> Document:
        self.ticket.items += 1
        with io.BytesIO(_file_bytes(content, source)) as file:
            return self.scheduler.read(self.model, file, source, options, self.ticket, progress)

    def read_all(self, files: Sequence[tuple[str, bytes]], options: ReadOptions) -> list[Document]:
        """The limit on pages is for all files together, and a file that does not open is found before any work."""
        limits, count = self.scheduler.limits, 0
        for name, content in files if len(files) > 1 else ():
            file = io.BytesIO(_file_bytes(content, name))
            with blamed_on(name), open_pages(file, options, limits) as pages:
                count += len(pages)
            if limits.max_pages and max(count, len(files)) > limits.max_pages:
                raise InputError(
                    f"The files have more than {limits.max_pages:,} pages together. Send fewer, or raise --max-pages."
                )
        return [self.read(name, content, options) for name, content in files]

    def read_pages(self, pages: Iterable[SourcePage], options: ReadOptions) -> Document:
        document = self.scheduler.read_pages(self.model, pages, options, self.ticket)
        self.ticket.items += len(document.pages)
        return document

    def read_one_page_each(self, files: Iterable[tuple[str, bytes]], options: ReadOptions) -> Document:
        """Each file has the name that errors call it by."""
        with ExitStack() as opened:
            pages = (_only_page(opened, content, name, options, self.scheduler) for name, content in files)
            return self.read_pages(pages, options)


def _only_page(opened: ExitStack, element: bytes, label: str, options: ReadOptions, scheduler: Scheduler) -> SourcePage:
    file = opened.enter_context(io.BytesIO(_file_bytes(element, label)))
    with blamed_on(label):
        pages = opened.enter_context(scheduler.open(file, options, scheduler.limits))
        if len(pages) > 1:
            raise InputError(
                f"it has {len(pages)} pages, and this model reads one. Choose it with the parameter pages, or use sys."
            )
    return replace(pages[0], decode=blamed_on(label)(pages[0].decode))


def _file_bytes(element: bytes, label: str) -> bytes:
    if URL.match(element):
        raise InputError(f"{label}: this is a URL, and the server fetches nothing. Send the file's content.")
    return from_base64(element)


def from_base64(element: bytes) -> bytes:
    """Undo base64, the only way that a file travels in JSON. The base64 of a file never passes for a file."""
    if BASE64_START.fullmatch(element[:64]) and not is_document(element):
        with suppress(binascii.Error):
            return base64.b64decode(element.translate(None, b" \t\r\n"), validate=True)
    return element
