"""From a manifest and its files to edited graphs and their settings, and the trial of what they compile to."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from ocrserve.engines.base import Engine, LoadedNetwork
from ocrserve.errors import ConfigError, ModelError
from ocrserve.graphs.graph import Graph, parse_graph
from ocrserve.graphs.recogniser_head import find_head
from ocrserve.networks import editing
from ocrserve.networks.prepared import Prepared
from ocrserve.networks.tuning import DetectorProfile, choose_tuning
from ocrserve.ocr.network import Shape
from ocrserve.ocr.recognise.ctc import STEP_WIDTH, alphabet_of
from ocrserve.schema.inference_yml import parse_inference_yml
from ocrserve.schema.manifest import NORMALISATION, DetManifest, RecManifest

DETECTOR_TRIAL = (64, 96)


def detector(engine: Engine, manifest: DetManifest, weights: bytes) -> Prepared:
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


def recogniser(
    engine: Engine, manifest: RecManifest, weights: bytes, dictionary: Sequence[str] | None, widths: Sequence[int]
) -> Prepared:
    graph = parse_graph(weights)
    choice = manifest.tuning.model_dump(exclude_none=True) if manifest.tuning else None
    tuning, note = choose_tuning(engine, graph, choice)
    classes = find_head(graph).bias.size
    dictionary = dictionary or dictionary_in(graph)
    alphabet = alphabet_of(dictionary)
    if len(alphabet) != classes:
        raise ModelError(
            f"it needs a dictionary of {classes - 2:,} entries, but this one has {len(dictionary):,}. "
            "Use the inference.yml that came with these weights."
        )
    edited = editing.prepare_recogniser(graph, tuning, alphabet, widths)
    return Prepared(edited, {"alphabet": alphabet, "reading": asdict(tuning.reading), "note": note})


def dictionary_of(content: bytes) -> list[str]:
    dictionary = parse_inference_yml(content).post.character_dict
    if not dictionary:
        raise ConfigError("PostProcess.character_dict: it is missing. Use the inference.yml of the rec model.")
    return dictionary


def dictionary_in(graph: Graph) -> list[str]:
    if "character" not in graph.metadata:
        raise ModelError(
            "it has no dictionary in its metadata. Put the model's inference.yml beside it; "
            "a manifest names that with `dictionary: {file: inference.yml}`."
        )
    # Only line ends go: U+3000 and others that strip() or splitlines() would take are entries.
    return graph.metadata["character"].replace("\r\n", "\n").removesuffix("\n").split("\n")


def try_detector(network: LoadedNetwork) -> None:
    _try(network, DETECTOR_TRIAL, (1, *DETECTOR_TRIAL), "detector")


def try_recogniser(network: LoadedNetwork) -> None:
    _try(network, network.shapes[0], (1, network.shapes[0][1] // STEP_WIDTH), "recogniser")


def _try(network: LoadedNetwork, shape: Shape, expected: tuple[int, ...], kind: str) -> None:
    for output in network.run(np.full((1, *shape, 3), 255, np.uint8)):
        if output.shape != expected:
            raise ModelError(
                f"it is not a PP-OCR {kind}: for {shape[0]} x {shape[1]} pixels it gives the shape {output.shape}, "
                f"not {expected}. Check that it is the right file."
            )
        if not np.isfinite(output).all():
            raise ModelError("its output is not a number, so its weights are damaged. Copy or export it again.")
