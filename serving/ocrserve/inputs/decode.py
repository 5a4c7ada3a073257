"""One decoder for paths and uploads. The content decides the format, never the name."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any, BinaryIO, Literal

from ocrserve.document.options import ReadOptions
from ocrserve.errors import InputError
from ocrserve.inputs.isolation import IsolatedFile
from ocrserve.inputs.pages import PagePlan, Sheet, SourcePage
from ocrserve.inputs.signatures import HEAD_BYTES, kind_of
from ocrserve.limits import Limits
from ocrserve.ocr.network import Pixels
from ocrserve.processes.shared import shared

__all__ = ["HEAD_BYTES", "KINDS", "is_document", "is_pdf", "open_pages"]

KINDS = "PNG, JPEG, TIFF, WebP, BMP, GIF, JPEG 2000, PNM, HEIC, AVIF or PDF"

Form = Literal["rgb", "plain", "shared"]
"""How pixels come. Plain ones may be grey [height, width]. So may shared ones, which are for another process."""


def is_document(head: bytes) -> bool:
    return kind_of(head) is not None


def is_pdf(head: bytes) -> bool:
    return kind_of(head) == "PDF"


@contextmanager
def open_pages(file: BinaryIO, options: ReadOptions, limits: Limits, form: Form = "rgb") -> Iterator[list[SourcePage]]:
    """Yield the chosen pages of a seekable file; they can be decoded, from any thread, until the block ends."""
    head = file.read(HEAD_BYTES)
    if not head:
        raise InputError("the file is empty. Copy or scan it again.")
    if not (kind := kind_of(head)):
        raise InputError(f"this is not a {KINDS} file. Convert it to one of those.")
    with closing(IsolatedFile(file, partial(_open, kind, options), limits)) as isolated:
        plans = isolated.call(plan_pages, kind, options, limits)
        yield [_source(isolated, plan, form) for plan in plans]


def _source(isolated: IsolatedFile, plan: PagePlan, form: Form) -> SourcePage:
    def decode() -> Pixels:
        from ocrserve.ocr.shades import as_rgb

        pixels = isolated.call(_draw, plan.draw, form)
        return as_rgb(pixels) if form == "rgb" else pixels

    examine = partial(isolated.call, _examine, plan.examine, form) if plan.examine else None
    return SourcePage(plan.number, plan.pixel_count, decode, plan.pages_in_file, examine)


# These run in a decoder process, which loads only the libraries that its files need.


def _draw(opened: Any, draw: Callable[[Any], Pixels], form: Form) -> Pixels:
    return shared(draw(opened)) if form == "shared" else draw(opened)


def _examine(opened: Any, examine: Callable[[Any], Sheet], form: Form) -> Sheet:
    sheet = examine(opened)
    # It is the parent that takes typed text off a page.
    return replace(sheet, pixels=shared(sheet.pixels)) if form == "shared" and not sheet.typed else sheet


def _open(kind: str, options: ReadOptions, file: BinaryIO) -> AbstractContextManager[Any]:
    if kind != "PDF":
        return nullcontext(file)
    from ocrserve.inputs.pdf import open_pdf

    return open_pdf(file, options.password)


def plan_pages(opened: Any, kind: str, options: ReadOptions, limits: Limits) -> list[PagePlan]:
    if kind == "PDF":
        from ocrserve.inputs.pdf import plan_pdf

        return plan_pdf(opened, options, limits)
    if kind == "TIFF":
        from ocrserve.inputs.tiff import plan_tiff

        return plan_tiff(opened, options, limits)
    from ocrserve.inputs.images import plan_image

    return plan_image(opened, kind, options, limits)
