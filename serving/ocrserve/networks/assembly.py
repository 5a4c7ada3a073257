"""From a manifest and the content of its files to a detector or recogniser that is known to run."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ocrserve.engines.base import Engine, LoadedNetwork
from ocrserve.engines.batching import BatchCounts
from ocrserve.errors import blamed_on
from ocrserve.networks.prepared import Prepared, keep, key_for, recall
from ocrserve.ocr.detect.boxes import BoxSettings
from ocrserve.ocr.detect.detector import Detector
from ocrserve.ocr.recognise.recogniser import Reading, Recogniser
from ocrserve.ocr.recognise.strip_recogniser import StripRecogniser
from ocrserve.schema.manifest import DetManifest, NetworkManifest


@dataclass(frozen=True)
class Assembled:
    named: Mapping[str, Any]
    """What stages get."""
    networks: tuple[LoadedNetwork, ...]
    note: str
    batches: BatchCounts = field(default_factory=Counter)


class Ingredients(NamedTuple):
    """`contents`, and the `labels` that errors call them by, have the keys of the manifest's files."""

    engine: Engine
    contents: Mapping[str, bytes]
    labels: Mapping[str, object]
    widths: Sequence[int]
    home: Path | None = None


def assemble(manifest: NetworkManifest, ingredients: Ingredients) -> Assembled:
    engine, contents, labels, widths, home = ingredients
    key = key_for(engine, repr([type(manifest), manifest.model_dump(exclude_unset=True), widths]), contents.values())
    if prepared := recall(engine, key):
        return _loaded(engine, manifest, prepared, home)
    # A start from the cache does without onnx.
    from ocrserve.networks import preparing

    dictionary = None
    if "dictionary" in contents:
        with blamed_on(labels["dictionary"]):
            dictionary = preparing.dictionary_of(contents["dictionary"])
    with blamed_on(labels["weights"]):
        if isinstance(manifest, DetManifest):
            prepared, try_out = preparing.detector(engine, manifest, contents["weights"]), preparing.try_detector
        else:
            prepared = preparing.recogniser(engine, manifest, contents["weights"], dictionary, widths)
            try_out = preparing.try_recogniser
        assembled = _loaded(engine, manifest, prepared, home)
        try_out(assembled.networks[0])
    # Only now, so that what is recalled needs no trial.
    keep(engine, key, prepared)
    return assembled


def _loaded(engine: Engine, manifest: NetworkManifest, prepared: Prepared, home: Path | None) -> Assembled:
    settings = prepared.settings
    network, *drafts = (engine.load(model, shapes, home) for model, shapes in prepared.graphs)
    if isinstance(manifest, DetManifest):
        detector = Detector(
            network, settings["long_side"], BoxSettings(*settings["boxes"]), few_sizes=engine.plans_each_shape
        )
        return Assembled({"det": detector}, (network,), settings["note"])
    reading = network, settings["alphabet"], Reading(**settings["reading"])
    recogniser = StripRecogniser(*reading, draft=drafts[0]) if drafts else Recogniser(*reading)
    return Assembled({"rec": recogniser}, (network, *drafts), settings["note"])
