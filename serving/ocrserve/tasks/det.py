"""Where the lines of a page are."""

from typing import TYPE_CHECKING

from ocrserve.schema.manifest import DetManifest, NetworkManifest
from ocrserve.tasks.base import QUADS, SCORES, Stages, Task, boxes
from ocrserve.tasks.tensors import TensorSpec

if TYPE_CHECKING:
    from ocrserve.networks.assembly import Assembled, Ingredients


def load_network(manifest: NetworkManifest, ingredients: "Ingredients") -> "Assembled":
    from ocrserve.networks.assembly import assemble

    return assemble(manifest, ingredients)


def _stages(*_: object) -> Stages:
    from ocrserve.stages.detect import Detect
    from ocrserve.stages.order import Order

    return Detect(), Order()


TASK = Task(
    DetManifest, _stages, {TensorSpec("polys", "FP32", QUADS): boxes, **SCORES}, load=load_network, one_page=True
)
