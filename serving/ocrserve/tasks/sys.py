"""The lines of each page, found and read."""

from ocrserve.schema.manifest import Manifest, Reference, Share
from ocrserve.tasks.base import DOCUMENT, QUADS, SCORES, TEXTS, Outputs, Stages, Task, boxes
from ocrserve.tasks.tensors import ANY, TensorSpec

PAGES: Outputs = {TensorSpec("pages", "INT32", (ANY,)): lambda read: [p.number for p in read.pages for _ in p.lines]}


class SysManifest(Manifest):
    det: Reference
    rec: Reference
    min_score: Share = 0.65
    min_long_score: Share = 0


def _stages(manifest: SysManifest, _: object) -> Stages:
    from ocrserve.stages.detect import Detect
    from ocrserve.stages.figures import CheckFigures
    from ocrserve.stages.ink import AccountForInk
    from ocrserve.stages.order import Order
    from ocrserve.stages.recognise import Recognise
    from ocrserve.stages.typed.stages import JoinTyped, TakeTyped

    scores = manifest.min_score, manifest.min_long_score
    ocr = Detect(), Recognise(*scores), AccountForInk(max(scores)), CheckFigures()
    return TakeTyped(), *ocr, JoinTyped(), Order()


OUTPUTS = {TensorSpec("boxes", "FP32", QUADS): boxes, **TEXTS, **SCORES, **PAGES, **DOCUMENT}
TASK = Task(SysManifest, _stages, OUTPUTS, parts={"det": "det", "rec": "rec"})
