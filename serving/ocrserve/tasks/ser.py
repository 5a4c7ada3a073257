"""The headers, questions and answers of a form."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ocrserve.errors import blamed_on
from ocrserve.schema.manifest import Manifest, Reference, StoredFile
from ocrserve.tasks.base import DOCUMENT, Stages, Task

if TYPE_CHECKING:
    from ocrserve.networks.assembly import Assembled, Ingredients


class SerManifest(Manifest):
    weights: StoredFile
    sys: Reference
    training: dict[str, Any] | None = None
    scores: dict[str, Any] | None = None
    records = ("training", "scores")


def _load(_: SerManifest, ingredients: "Ingredients") -> "Assembled":
    from ocrserve.networks.assembly import Assembled
    from ocrserve.ser.stored import load_extractor

    with blamed_on(ingredients.labels["weights"]):
        extractor = load_extractor(ingredients.contents["weights"], ingredients.engine.cache)
    return Assembled({"ser": extractor}, (), f"the labels {', '.join(extractor.schema.labels)}")


def _stages(_: SerManifest, parts: Mapping[str, Stages]) -> Stages:
    from ocrserve.stages.fields import FindFields

    return *parts["sys"], FindFields()


TASK = Task(SerManifest, _stages, DOCUMENT, parts={"sys": "sys"}, load=_load)
