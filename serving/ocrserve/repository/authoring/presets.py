"""The official PP-OCRv6 exports, each pinned to a revision and a hash."""

from typing import NamedTuple

from ocrserve.schema import inference_yml
from ocrserve.schema.manifest import DetManifest, HubFile, NetworkManifest, RecManifest, StoredFile

WEIGHTS_FILE = "model.onnx"
TIERS = ("tiny", "small", "medium")


class Pin(NamedTuple):
    revision: str
    weights_sha256: str
    dictionary_sha256: str | None = None


PINS = {
    ("tiny", "det"): Pin(
        "2ba1506c0380b8f0b03dd142459aac66d4421f6c",
        "193bab7a04fca699a6c82e6abb5b81bdb28177f0abd4062552b04908dafb19f8",
    ),
    ("tiny", "rec"): Pin(
        "2612ab37152ae0a677521bae4e1e3d4fb4cf7c30",
        "9ef676d6ed3c88256a2d92c640c44f25b0c40947e111b14b8be8f594091563e6",
        "66170210bad538e83fff3c4a3867e547d6bf20b50d64b20347c4b913f3034ea1",
    ),
    ("small", "det"): Pin(
        "28fe5895c24fd108c19eb3e8479f4ab385fbfc62",
        "d73e0058b7a8086bbd57f3d10b8bcd4ff95363f67e06e2762b5e814fe9c9410e",
    ),
    ("small", "rec"): Pin(
        "b8f84f0b80c529de40b4fbb3544b84fa7233a513",
        "5435fd747c9e0efe15a96d0b378d5bd157e9492ed8fd80edf08f30d02fa24634",
        "ab078671bb49f06228eadccd34f1bb501e157f7a047095ffb943ba81512c77d1",
    ),
    ("medium", "det"): Pin(
        "61323801669c338b7891481ec7bac61ce31b576a",
        "eb13b44b25bb36f89528b68720af8a61d9cf381176107f465db1757b65d086e1",
    ),
    ("medium", "rec"): Pin(
        "50c7eacafc52fa7bcf4194e8cd08e46f8558504b",
        "9c09abf0957f7968c7586464b7397b84ad2387a0497a351af40e9acc71b673ba",
        "991b700facf5b50a7de193468207d5f4255b538dde0d312ae3b7c7a9b6873129",
    ),
}


def preset_manifest(tier: str, task: str) -> NetworkManifest:
    pin = PINS[tier, task]

    def stored(name: str, sha256: str | None, name_on_hub: str) -> StoredFile:
        source = HubFile(repo=f"PaddlePaddle/PP-OCRv6_{tier}_{task}_onnx", revision=pin.revision, file=name_on_hub)
        return StoredFile(file=name, sha256=sha256, hub=source)

    weights = stored(WEIGHTS_FILE, pin.weights_sha256, "inference.onnx")
    if task == "det":
        return DetManifest(weights=weights, box_thresh=0.4) if tier == "tiny" else DetManifest(weights=weights)
    dictionary = stored(inference_yml.FILE_NAME, pin.dictionary_sha256, inference_yml.FILE_NAME)
    return RecManifest(weights=weights, dictionary=dictionary)
