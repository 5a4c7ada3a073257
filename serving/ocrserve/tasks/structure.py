"""The headings, paragraphs and tables of a document."""

from collections.abc import Mapping
from typing import Any

from ocrserve.document.tree import Document, Page
from ocrserve.schema.manifest import Manifest, Reference
from ocrserve.tasks.base import DOCUMENT, Stages, Task
from ocrserve.tasks.tensors import TensorSpec


class StructureManifest(Manifest):
    sys: Reference
    find_tables: bool = True
    check_balances: bool = True


def _stages(manifest: StructureManifest, parts: Mapping[str, Stages]) -> Stages:
    from ocrserve.stages.blocks import FindBlocks, KeepTyped
    from ocrserve.stages.finishing import LeaveUnfinished

    later = LeaveUnfinished("structure", {"check_balances": manifest.check_balances})
    return KeepTyped(), *parts["sys"], FindBlocks(manifest.find_tables), later


def _finish(pages: list[Page], settings: Mapping[str, Any]) -> list[Page]:
    from ocrserve.stages.blocks import finish_blocks

    return finish_blocks(pages, settings["check_balances"])


def _markdown(document: Document) -> list[bytes]:
    from ocrserve.outputs.md import markdown

    return [markdown(document).encode()]


OUTPUTS = {**DOCUMENT, TensorSpec("markdown", "BYTES", (1,)): _markdown}
TASK = Task(StructureManifest, _stages, OUTPUTS, parts={"sys": "sys"}, finish=_finish)
