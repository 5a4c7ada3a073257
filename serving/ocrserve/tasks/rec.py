"""The text of images of one line each."""

from dataclasses import replace

from ocrserve.schema.manifest import RecManifest
from ocrserve.tasks.base import IMAGE, SCORES, TEXTS, Stages, Task
from ocrserve.tasks.det import load_network
from ocrserve.tasks.tensors import ANY


def _stages(*_: object) -> Stages:
    from ocrserve.stages.recognise import RecogniseWhole

    return [RecogniseWhole()]


TASK = Task(RecManifest, _stages, {**TEXTS, **SCORES}, replace(IMAGE, shape=(ANY,)), load=load_network, one_page=True)
