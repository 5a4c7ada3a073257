"""From a manifest and the content of its files to a detector or recogniser that is known to run."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ocrserve.engines.base import Engine, LoadedNetwork
from ocrserve.engines.batching import BatchCounts
from ocrserve.errors import ConfigError, ModelError, blamed_on
from ocrserve.networks.prepared import Prepared, keep, key_for, recall
from ocrserve.ocr.detect.boxes import BoxSettings
from ocrserve.ocr.detect.detector import Detector
from ocrserve.ocr.recognise.ctc import alphabet_of
from ocrserve.ocr.recognise.recogniser import Reading, Recogniser
from ocrserve.ocr.recognise.strip_recogniser import StripRecogniser
from ocrserve.schema.inference_yml import parse_inference_yml
from ocrserve.schema.manifest import NORMALISATION, DetManifest, NetworkManifest, RecManifest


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
    # Here and below, so that a start from the cache does without onnx.
    from ocrserve.networks import editing

    dictionary = None
    if "dictionary" in contents:
        with blamed_on(labels["dictionary"]):
            dictionary = _dictionary_of(contents["dictionary"])
    with blamed_on(labels["weights"]):
        if isinstance(manifest, DetManifest):
            prepared, try_out = _detector(engine, manifest, contents["weights"]), editing.try_detector
        else:
            prepared = _recogniser(engine, manifest, contents["weights"], dictionary, widths)
            try_out = editing.try_recogniser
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


def _detector(engine: Engine, manifest: DetManifest, weights: bytes) -> Prepared:
    from ocrserve.graphs.graph import parse_graph
    from ocrserve.networks import editing
    from ocrserve.networks.tuning import DetectorProfile

    graph = parse_graph(weights)
    tuned = manifest.tuning == "auto"
    profile = DetectorProfile.of(engine, graph) if tuned else DetectorProfile(engine, {})
    manifest = manifest.with_defaults(profile.defaults)
    # The calibration was made with the profile's normalisation.
    as_measured = all(list(getattr(manifest, key)) == profile.defaults.get(key) for key in NORMALISATION)
    measured = profile.calibration() if tuned and manifest.int8 and (as_measured or not profile.content) else {}
    edited = editing.prepare_detector(engine, graph, manifest.mean, manifest.std, measured)
    boxes = manifest.thresh, manifest.box_thresh, manifest.unclip_ratio, manifest.max_candidates
    note = f"{profile.name}: long side {manifest.long_side}, {'INT8' if measured else 'no INT8'}"
    return Prepared([edited], {"long_side": manifest.long_side, "boxes": boxes, "note": note})


def _recogniser(
    engine: Engine, manifest: RecManifest, weights: bytes, dictionary: Sequence[str] | None, widths: Sequence[int]
) -> Prepared:
    from ocrserve.graphs.graph import parse_graph
    from ocrserve.graphs.recogniser_head import find_head
    from ocrserve.networks import editing
    from ocrserve.networks.tuning import choose_tuning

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
    edited = editing.prepare_recogniser(graph, tuning, alphabet, widths)
    return Prepared(edited, {"alphabet": alphabet, "reading": asdict(tuning.reading), "note": note})


def _dictionary_of(content: bytes) -> list[str]:
    dictionary = parse_inference_yml(content).post.character_dict
    if not dictionary:
        raise ConfigError("PostProcess.character_dict: it is missing. Use the inference.yml of the rec model.")
    return dictionary
