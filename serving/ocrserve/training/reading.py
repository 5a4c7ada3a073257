"""OCR on the images of labelled pages."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from ocrserve.batch.runners.side_by_side import side_by_side
from ocrserve.dataplane.scheduler import Scheduler
from ocrserve.devices.selection import Start, select
from ocrserve.document.options import ReadOptions
from ocrserve.document.tree import Page
from ocrserve.errors import InputError
from ocrserve.limits import Limits
from ocrserve.repository.loading.loader import Loader
from ocrserve.schema.manifest import Reference
from ocrserve.training.doubts import warn_of_misplaced_boxes
from ocrserve.training.pages import LabelledPage

Progress = Callable[[str, int, int], None]
"""It is told the activity, the steps done and their total."""


def read_images(
    pages: Sequence[LabelledPage], start: Start, manifest: Path, pipeline: Reference, progress: Progress
) -> dict[LabelledPage, Page]:
    """Pages without an image are left out."""
    if not (pictured := [page for page in pages if page.image]):
        return {}
    progress("Reading the images", 0, len(pictured))
    selection = select(replace(start, names=[pipeline.model]))
    with closing(selection.engine) as engine, closing(Scheduler(engine, Limits())) as scheduler:
        model = Loader(start.root, engine, start.hub, selection.take_loaded()).pipeline(manifest, pipeline)

        def read(page: LabelledPage) -> Page:
            assert page.image
            with page.image.open("rb") as file:
                (found,) = scheduler.read(model, file, str(page.image), ReadOptions(pages="1")).pages
            if page.size not in (None, (found.width, found.height)):
                raise InputError(
                    f"{page.image}: it has {found.width} x {found.height} pixels, but its labels are for "
                    f"{' x '.join(map(str, page.size))}. Use the image that was labelled."
                )
            return found

        results = {}
        for page, found in side_by_side(read, pictured, scheduler.open_pages, ordered=True):
            results[page] = found
            progress("Reading the images", len(results), len(pictured))
    warn_of_misplaced_boxes(results)
    return results
