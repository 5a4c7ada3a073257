"""A recogniser at one width, for lines that the caller has cropped. The model's name gives the width."""

from ocrserve.schema.manifest import Manifest, Reference
from ocrserve.tasks.base import SCORES, TEXTS, Task
from ocrserve.tasks.tensors import ANY, TensorSpec

CROPS = TensorSpec("crops", "UINT8", (ANY, 48, ANY, 3))


class BucketManifest(Manifest):
    weights: Reference


TASK = Task(BucketManifest, lambda _, parts: parts["weights"], {**TEXTS, **SCORES}, CROPS, parts={"weights": "rec"})
