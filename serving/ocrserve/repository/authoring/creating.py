"""Writing a new repository, or a new version. Each appears whole or not at all."""

import hashlib
import logging
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml
from filelock import FileLock

from ocrserve.atomic import staged
from ocrserve.engines.base import Engine
from ocrserve.errors import ConfigError, OcrServeError, blamed_on
from ocrserve.repository.authoring.converting import convert_for_coreml
from ocrserve.repository.authoring.numbering import new_version
from ocrserve.repository.authoring.presets import TIERS, WEIGHTS_FILE, preset_manifest
from ocrserve.repository.folders import MANIFEST_FILE, ModelFolder, scan
from ocrserve.schema import inference_yml
from ocrserve.schema.manifest import NORMALISATION, DetManifest, Manifest, NetworkManifest, RecManifest, StoredFile
from ocrserve.schema.yaml_files import FORMAT, validate
from ocrserve.user_folders import user_folder

# The hub and the runtimes are imported where they are used, so that `read` can refuse a file without them.
if TYPE_CHECKING:
    from ocrserve.repository.hub.client import Hub

logger = logging.getLogger(__name__)

TEMPLATE = Path(__file__).parents[1] / "default"
TRIAL_WIDTHS = [320]


@dataclass(frozen=True)
class Draft:
    """A version that is not written yet. `contents` has the keys of the manifest's files."""

    manifest: Manifest
    contents: Mapping[str, bytes] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Keys that go before the manifest's."""

    @property
    def keys(self) -> dict[str, Any]:
        # A stock value is left out, so that the profile of the weights can have its say.
        keys = {"format": FORMAT, **self.manifest.model_dump(mode="json", exclude_defaults=True)}
        return keys | ({"tuning": "auto"} if isinstance(self.manifest, NetworkManifest) else {}) | dict(self.settings)

    def write(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        (folder / MANIFEST_FILE).write_text(yaml.safe_dump(self.keys, sort_keys=False, allow_unicode=True), "utf-8")
        for key, data in self.contents.items():
            (folder / self.manifest.files[key].file).write_bytes(data)


def default_repository() -> Path:
    """Return the per-user repository, which is written on first use."""
    root = user_folder("data") / "model_repository"
    try:
        if not root.exists():
            root.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(root.with_suffix(".lock")):
                if not root.exists():
                    write_repository(root, {})
    except OSError as error:
        raise ConfigError(
            f"The default repository cannot be written to {root} ({error.strerror}). "
            "Make one elsewhere with `ocrserve init DIR`, and give --repository DIR."
        ) from None
    return root


def check_vacant(root: Path) -> None:
    if root.exists() and (
        not root.is_dir() or any(e.name[0] != "." and e.name != "lost+found" for e in root.iterdir())
    ):
        raise ConfigError(
            f"{root} exists and is not an empty folder. Choose another, or add a version to a repository "
            f"with: ocrserve models add NAME FILE --repository {root}"
        )


def write_repository(root: Path, first_versions: Mapping[str, Draft]) -> None:
    """Write the default repository, with the given drafts as version 1 of the models that they are keyed by."""
    if root.is_dir():
        # It may be a mount point or the working directory, which cannot be replaced.
        for template in filter(Path.is_dir, TEMPLATE.iterdir()):
            with staged(root / template.name) as draft:
                _write_model(template, draft, first_versions)
        return
    with staged(root) as draft:
        for template in filter(Path.is_dir, TEMPLATE.iterdir()):
            _write_model(template, draft / template.name, first_versions)


def _write_model(template: Path, target: Path, first_versions: Mapping[str, Draft]) -> None:
    # Only ser's weights come with the package. Others may have been pulled into a checkout.
    for file in template.rglob("*.*" if template.name == "ser" else "*.yaml"):
        copy = target / file.relative_to(template)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
    if template.name in first_versions:
        first_versions[template.name].write(target / "1")


def draft_from_file(engine: Engine, task: str, weights: Path) -> Draft:
    """Return a version with the user's own weights, once they have loaded and run."""
    from ocrserve.networks.assembly import Ingredients, assemble

    if not weights.is_file():
        raise ConfigError(f"There is no file {weights}. Give the path of the {task} model's .onnx file.")
    contents = {"weights": weights.read_bytes()}
    beside = weights.with_name(inference_yml.FILE_NAME)
    described = _description(beside, task)
    stored = _stored(WEIGHTS_FILE, contents["weights"])
    manifest: NetworkManifest
    if task == "det":
        with blamed_on(beside):
            manifest = validate({"weights": stored, **(described.det_settings() if described else {})}, DetManifest)
    elif described:
        contents["dictionary"] = beside.read_bytes()
        manifest = RecManifest(weights=stored, dictionary=_stored(beside.name, contents["dictionary"]))
    else:
        manifest = RecManifest(weights=stored)
    assemble(manifest, Ingredients(engine, contents, {"weights": weights, "dictionary": beside}, TRIAL_WIDTHS))
    return Draft(manifest, contents)


def add_version(
    root: Path,
    name: str,
    source: str,
    engine: Engine,
    hub: "Hub | None",
    *,
    coreml: bool = False,
    stage: bool = False,
    keep_settings: bool = True,
) -> Path:
    """Write the next version from a file or a preset. Without a hub, a preset's files are left for `pull`."""
    from ocrserve.networks.assembly import Ingredients, assemble
    from ocrserve.repository.hub.stored_files import read_stored

    folder = _network_folder(root, name)
    is_preset = source in TIERS and not Path(source).is_file()
    if not is_preset and not Path(source).exists():
        raise ConfigError(f"There is no file {source}. Give an .onnx file, or a preset: {', '.join(TIERS)}.")
    draft = (
        Draft(preset_manifest(source, folder.task)) if is_preset else draft_from_file(engine, folder.task, Path(source))
    )
    if keep_settings:
        draft = _with_settings_of(folder, draft, is_preset)
    manifest = validate(draft.keys, type(draft.manifest))
    assert isinstance(manifest, NetworkManifest)
    with new_version(folder.path, stage=stage) as (path, target):
        draft.write(path)
        if hub if is_preset else draft.settings:
            contents = {key: read_stored(path, key, stored, hub) for key, stored in manifest.files.items()}
            try:
                assemble(manifest, Ingredients(engine, contents, dict.fromkeys(contents, source), TRIAL_WIDTHS))
            except OcrServeError as error:
                remedy = " Or add it without the kept settings, with --no-keep-settings." if draft.settings else ""
                raise type(error)(f"{error}{remedy}") from None
        if coreml and (hub or not is_preset):
            convert_for_coreml(path, manifest)
    return target


def _with_settings_of(folder: ModelFolder, draft: Draft, is_preset: bool) -> Draft:
    from ocrserve.repository.authoring.settings import settings_in_use, shown

    version, kept = settings_in_use(folder)
    # Weights that come with a normalisation need that one.
    if is_preset or draft.manifest.model_fields_set & NORMALISATION:
        left = {key: kept.pop(key) for key in sorted(NORMALISATION) if key in kept}
        if left := {key: value for key, value in left.items() if value != draft.keys.get(key)}:
            logger.warning(
                "Not kept from %s %s, as these weights have their own: %s", folder.name, version, shown(left)
            )
    if kept:
        logger.info("Keeping the settings of %s %s: %s", folder.name, version, shown(kept))
    return replace(draft, settings=kept)


def _network_folder(root: Path, name: str) -> ModelFolder:
    scanned = scan(root)
    if isinstance(entry := scanned.get(name), ConfigError):
        raise entry
    choices = {key: f for key, f in scanned.items() if isinstance(f, ModelFolder) and f.task in ("det", "rec")}
    if name not in choices:
        raise ConfigError(f"{root} has no model {name!r} with weights of its own. Choose from: {', '.join(choices)}.")
    return choices[name]


def _description(path: Path, task: str) -> inference_yml.InferenceYml | None:
    if not path.exists():
        return None
    with blamed_on(path):
        described = inference_yml.parse_inference_yml(path.read_bytes())
    if described.task != task:
        logger.warning("%s describes another kind of model, and is not used for %s.", path, task)
        return None
    return described


def _stored(name: str, content: bytes) -> StoredFile:
    return StoredFile(file=name, sha256=hashlib.sha256(content).hexdigest())
