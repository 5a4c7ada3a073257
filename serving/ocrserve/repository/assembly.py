"""From a manifest and the content of its files to a detector or recogniser that is known to run."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ocrserve.backends import networks
from ocrserve.backends.batching import BatchCounts
from ocrserve.backends.engine import Engine, LoadedNetwork
from ocrserve.backends.graph import parse_graph
from ocrserve.backends.tuning import STOCK, choose_tuning, detector_tuning
from ocrserve.errors import ConfigError, ModelError, blamed_on
from ocrserve.ocr.boxes import BoxSettings
from ocrserve.ocr.ctc import alphabet_of
from ocrserve.ocr.detect import Detector
from ocrserve.ocr.pipeline import Pipeline
from ocrserve.ocr.recognise import Recogniser
from ocrserve.repository.inference_yml import parse_inference_yml
from ocrserve.repository.manifest import DetManifest, NetworkManifest, RecManifest


@dataclass(frozen=True)
class Assembled:
    pipeline: Pipeline
    network: LoadedNetwork
    note: str
    batches: BatchCounts = field(default_factory=Counter)


def assemble(
    engine: Engine,
    manifest: NetworkManifest,
    contents: Mapping[str, bytes],
    labels: Mapping[str, object],
    widths: Sequence[int],
    home: Path | None = None,
) -> Assembled:
    """`contents`, and the `labels` that errors call them by, have the keys of the manifest's files."""
    dictionary = None
    if "dictionary" in contents:
        with blamed_on(labels["dictionary"]):
            dictionary = _dictionary_of(contents["dictionary"])
    with blamed_on(labels["weights"]):
        if isinstance(manifest, DetManifest):
            return _detector(engine, manifest, contents["weights"], home)
        return _recogniser(engine, manifest, contents["weights"], dictionary, widths, home)


def _detector(engine: Engine, manifest: DetManifest, weights: bytes, home: Path | None) -> Assembled:
    graph = parse_graph(weights)
    defaults, note = detector_tuning(engine, graph) if manifest.tuning == "auto" else ({}, STOCK)
    manifest = manifest.with_defaults(defaults)
    network = networks.load_detector(engine, graph, manifest.mean, manifest.std, home)
    boxes = BoxSettings(manifest.thresh, manifest.box_thresh, manifest.unclip_ratio, manifest.max_candidates)
    detector = Detector(network, manifest.long_side, boxes)
    return Assembled(Pipeline(detector=detector), network, f"{note}: long side {manifest.long_side}")


def _recogniser(
    engine: Engine,
    manifest: RecManifest,
    weights: bytes,
    dictionary: Sequence[str] | None,
    widths: Sequence[int],
    home: Path | None,
) -> Assembled:
    graph = parse_graph(weights)
    choice = manifest.tuning.model_dump(exclude_none=True) if manifest.tuning else None
    tuning, note = choose_tuning(engine, graph, choice)
    network, classes = networks.load_recogniser(engine, graph, tuning, widths, home)
    if dictionary is None:
        if "character" not in graph.metadata:
            raise ModelError(
                "it has no dictionary in its metadata. Put the model's inference.yml beside it; "
                "a manifest names that with `dictionary: {file: inference.yml}`."
            )
        # Only line ends go: U+3000 and others that strip() or splitlines() would take are entries.
        dictionary = graph.metadata["character"].replace("\r\n", "\n").removesuffix("\n").split("\n")
    alphabet = alphabet_of(dictionary)
    if len(alphabet) != classes:
        raise ModelError(
            f"it needs a dictionary of {classes - 2:,} entries, but this one has {len(dictionary):,}. "
            "Use the inference.yml that came with these weights."
        )
    return Assembled(Pipeline(recogniser=Recogniser(network, alphabet, tuning.reading)), network, note)


def _dictionary_of(content: bytes) -> list[str]:
    dictionary = parse_inference_yml(content).post.character_dict
    if not dictionary:
        raise ConfigError("PostProcess.character_dict: it is missing. Use the inference.yml of the rec model.")
    return dictionary
