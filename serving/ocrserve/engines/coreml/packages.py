"""A version's Core ML packages: where they are kept, building them once, and checking them."""

import hashlib
import json
import logging
import os
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock
from rich.console import Console
from rich.progress import Progress

from ocrserve.atomic import staged
from ocrserve.engines.cache_folder import cache_folder
from ocrserve.engines.coreml import routes
from ocrserve.errors import (
    ArtifactHashMismatchError,
    DeviceError,
    ModelComputeUnsupportedError,
    OcrServeError,
    PackageCorruptError,
    ProviderAbiMismatchError,
)
from ocrserve.processes.channel import ChildError
from ocrserve.processes.child import Child

logger = logging.getLogger(__name__)

FORMAT = 1
CACHED_PACKAGES = "coreml-packages"
MANIFEST_FILE = "manifest.json"
NAMES = {"detector": (routes.PAGES, routes.ANY_SIZE), "recogniser": (routes.LINES,)}
LOCKED = {
    "format": FORMAT,
    "converter": routes.CONVERTER_VERSION,
    "target": "macOS15",
    "precision": "f16",
    "buckets": list(routes.BUCKETS),
    "max_neural_engine_width": routes.MAX_NEURAL_ENGINE_WIDTH,
    "max_loaded_functions": routes.MAX_LOADED_FUNCTIONS,
    "page_shapes": [list(shape) for shape in routes.PAGE_SHAPES],
    "side_range": list(routes.SIDE_RANGE),
}


@dataclass(frozen=True)
class Packages:
    folder: Path
    source: str
    """The SHA-256 of the edited ONNX model."""
    hashes: dict[str, str]
    """By package name."""

    @property
    def size(self) -> int:
        return sum(path.stat().st_size for path in self.folder.rglob("*") if path.is_file())


def packages_for(model: bytes, kind: str, home: Path | None) -> Packages:
    """Find or build them: in the version's folder `home`, or in the user's cache if that cannot be written."""
    source = hashlib.sha256(model).hexdigest()
    name = f"coreml-{routes.CONVERTER_VERSION}-{source[:16]}"
    places = [*([home / name] if home else []), cache_folder() / CACHED_PACKAGES / name]
    if found := next(filter(Path.exists, places), None):
        return _checked(found, source, kind)
    for place in places:
        try:
            place.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(place.with_name(".coreml.lock")):
                if not place.exists():
                    _build(model, source, kind, place)
            return _checked(place, source, kind)
        except OSError as error:
            logger.warning("The Core ML packages cannot be kept in %s (%s).", place.parent, error.strerror)
    raise DeviceError("there is no place for its Core ML packages. Set OCRSERVE_CACHE to a folder that can be written.")


def _build(model: bytes, source: str, kind: str, place: Path) -> None:
    logger.info("Converting the %s for Core ML. This is done once.", kind)
    with staged(place) as draft:
        draft.mkdir()
        try:
            # coremltools would draw a bar for every pass.
            Child(__name__, {"TQDM_DISABLE": "1"}).call_once(_convert, model, kind, draft)
        except OcrServeError as error:
            raise ModelComputeUnsupportedError(str(error)) from None
        except ChildError as error:
            remedy = "Reinstall coremltools, or use --device cpu."
            raise DeviceError(f"its conversion for Core ML failed ({error}). {remedy}") from None
        files = {str(path.relative_to(draft)): _entry(path) for path in sorted(draft.rglob("*")) if path.is_file()}
        manifest = {**LOCKED, "coremltools": version("coremltools"), "source": source, "files": files}
        (draft / MANIFEST_FILE).write_text(json.dumps(manifest, sort_keys=True), "utf-8")


def _convert(model: bytes, kind: str, folder: Path) -> None:
    from ocrserve.engines.coreml import converter

    convert = converter.convert_detector if kind == "detector" else converter.convert_recogniser
    with Progress(console=Console(stderr=True), transient=True, disable=not os.isatty(2)) as bar:
        task = bar.add_task(f"Converting the {kind}")
        convert(model, folder, lambda share: bar.update(task, advance=100 * share))


def _checked(folder: Path, source: str, kind: str) -> Packages:
    remedy = f"Delete {folder}, and it is built again."
    try:
        manifest = json.loads((folder / MANIFEST_FILE).read_bytes())
        files = {name: (entry["size"], entry["sha256"]) for name, entry in manifest["files"].items()}
        found = {name: _entry(folder / name) for name in files}
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise PackageCorruptError(f"its Core ML packages are incomplete ({error}). {remedy}") from None
    if changed := [key for key, value in LOCKED.items() if manifest.get(key) != value]:
        raise ProviderAbiMismatchError(f"its Core ML packages were built with another {changed[0]}. {remedy}")
    if manifest.get("source") != source:
        raise ArtifactHashMismatchError(f"its Core ML packages were built from other weights. {remedy}")
    for name, (size, sha256) in files.items():
        if found[name]["size"] != size:
            raise PackageCorruptError(f"{name} has {found[name]['size']} bytes, not {size}. {remedy}")
        if found[name]["sha256"] != sha256:
            raise ArtifactHashMismatchError(f"{name} does not have its recorded SHA-256. {remedy}")
    parts = {package: sorted(item for item in files.items() if item[0].startswith(package)) for package in NAMES[kind]}
    if not all(parts.values()):
        raise PackageCorruptError(f"its Core ML manifest lacks a package. {remedy}")
    return Packages(
        folder, source, {name: hashlib.sha256(repr(part).encode()).hexdigest() for name, part in parts.items()}
    )


def _entry(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        return {"sha256": hashlib.file_digest(file, "sha256").hexdigest(), "size": file.tell()}
