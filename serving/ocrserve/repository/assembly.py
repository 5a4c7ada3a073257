"""From a manifest and the content of its files to a detector or recogniser that is known to run."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ocrserve.backends import networks
from ocrserve.backends.batching import BatchCounts
from ocrserve.backends.engine import Engine, LoadedNetwork
from ocrserve.backends.graph import parse_graph
from ocrserve.backends.recogniser_head import find_head
from ocrserve.backends.tuning import DetectorProfile, choose_tuning
from ocrserve.errors import ConfigError, ModelError, blamed_on
from ocrserve.ocr.boxes import BoxSettings
from ocrserve.ocr.ctc import alphabet_of
from ocrserve.ocr.detect import Detector
from ocrserve.ocr.pipeline import Pipeline
from ocrserve.ocr.recognise import Recogniser
from ocrserve.ocr.strip_recogniser import StripRecogniser
from ocrserve.repository.inference_yml import parse_inference_yml
from ocrserve.repository.manifest import NORMALISATION, DetManifest, NetworkManifest, RecManifest


@dataclass(frozen=True)
class Assembled:
    pipeline: Pipeline
    networks: tuple[LoadedNetwork, ...]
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
    tuned = manifest.tuning == "auto"
    profile = DetectorProfile.of(engine, graph) if tuned else DetectorProfile(engine, {})
    manifest = manifest.with_defaults(profile.defaults)
    # The ranges were measured with the profile's normalisation.
    as_measured = all(list(getattr(manifest, key)) == profile.defaults.get(key) for key in NORMALISATION)
    ranges = profile.int8_ranges() if tuned and manifest.int8 and (as_measured or not profile.content) else {}
    network = networks.load_detector(engine, graph, manifest.mean, manifest.std, ranges, home)
    boxes = BoxSettings(manifest.thresh, manifest.box_thresh, manifest.unclip_ratio, manifest.max_candidates)
    detector = Detector(network, manifest.long_side, boxes)
    note = f"{profile.name}: long side {manifest.long_side}, {'INT8' if ranges else 'no INT8'}"
    return Assembled(Pipeline(detector=detector), (network,), note)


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
    classes = find_head(graph).bias.size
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
    network, *drafts = networks.load_recogniser(engine, graph, tuning, alphabet, widths, home)
    reading = network, alphabet, tuning.reading
    recogniser = StripRecogniser(*reading, draft=drafts[0]) if drafts else Recogniser(*reading)
    return Assembled(Pipeline(recogniser=recogniser), (network, *drafts), note)


def _dictionary_of(content: bytes) -> list[str]:
    dictionary = parse_inference_yml(content).post.character_dict
    if not dictionary:
        raise ConfigError("PostProcess.character_dict: it is missing. Use the inference.yml of the rec model.")
    return dictionary
