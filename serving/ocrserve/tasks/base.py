"""What a task declares. Loading, a batch's identity, KServe's metadata and Triton's configs derive from it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from ocrserve.document.codec import to_json
from ocrserve.document.tree import Document, Page
from ocrserve.schema.manifest import Manifest
from ocrserve.tasks.tensors import ANY, TensorSpec

if TYPE_CHECKING:
    from ocrserve.networks.assembly import Assembled, Ingredients
    from ocrserve.stages.base import Stage

AnyManifest = TypeVar("AnyManifest", bound=Manifest)
Stages = Sequence["Stage"]
Outputs = Mapping[TensorSpec, Callable[[Document], Any]]

QUADS = (ANY, 4, 2)
IMAGE = TensorSpec("image", "BYTES", (1,))
TEXTS: Outputs = {TensorSpec("texts", "BYTES", (ANY,)): lambda read: [line.text.encode() for line in read.lines]}
SCORES: Outputs = {TensorSpec("scores", "FP32", (ANY,)): lambda read: [line.score for line in read.lines]}
DOCUMENT: Outputs = {TensorSpec("document", "BYTES", (1,)): lambda read: [to_json(read)]}


@dataclass(frozen=True)
class Task(Generic[AnyManifest]):
    manifest: type[AnyManifest]
    stages: Callable[[AnyManifest, Mapping[str, Stages]], Stages]
    """It is given the stages of each part."""
    outputs: Outputs
    input: TensorSpec = IMAGE
    parts: Mapping[str, str] = field(default_factory=dict)
    """The manifest's keys that refer to other models, with the task that each must have."""
    load: "Callable[[AnyManifest, Ingredients], Assembled] | None" = None
    """From the files that the manifest names to networks. Stages get these, and those of the parts."""
    one_page: bool = False
    """Whether its outputs cannot say which page a result is on."""
    finish: Callable[[list[Page], Mapping[str, Any]], list[Page]] | None = None
    """A step over all of a document's pages. Its settings are those of the task's last stage, `LeaveUnfinished`."""


def boxes(document: Document) -> list[Any]:
    return [line.box.round() for line in document.lines]
