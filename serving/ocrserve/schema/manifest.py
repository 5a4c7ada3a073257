"""`model.yaml`: what a version is."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt, field_validator, model_validator

from ocrserve.schema.yaml_files import Section, VersionedFile

LATEST = -1
NORMALISATION = {"mean", "std"}

Share = Annotated[float, Field(ge=0, le=1)]


def _sha256(text: str) -> str:
    if len(text) != 64 or text.lower().strip("0123456789abcdef"):
        raise ValueError("it is not 64 hexadecimal digits. Paste what `sha256sum` prints for the file")
    return text.lower()


class HubFile(Section):
    repo: str
    revision: str
    file: str


class StoredFile(Section):
    file: Annotated[str, Field(pattern=r"^[^\x00]+$")]
    """Relative to the version's folder."""
    sha256: Annotated[str, AfterValidator(_sha256)] | None = None
    hub: HubFile | None = None
    """Where to get it while it is missing."""

    @model_validator(mode="after")
    def _safe_to_download(self) -> Self:
        if self.hub and not self.sha256:
            raise ValueError("a file from the hub needs a sha256. Add it, or remove hub")
        if self.hub and Path(self.file).name != self.file:
            raise ValueError("a download stays in the version's folder. Set file to a plain name, like model.onnx")
        return self


class Reference(Section):
    model: str
    version: int = LATEST

    @field_validator("version")
    @classmethod
    def _latest_or_positive(cls, version: int) -> int:
        if version != LATEST and version < 1:
            raise ValueError(f"{version} is not a version. Give a version folder's number, or -1 for its default")
        return version


class Manifest(VersionedFile):
    records: ClassVar[tuple[str, ...]] = ()
    """The keys that are for people, and decide no result."""

    @property
    def files(self) -> dict[str, StoredFile]:
        return {key: value for key, value in self if isinstance(value, StoredFile)}


class DetManifest(Manifest):
    """The defaults are those of PP-OCRv6's own `inference.yml`."""

    weights: StoredFile
    mean: tuple[float, float, float] = (0.485, 0.456, 0.406)
    std: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = (0.229, 0.224, 0.225)
    long_side: Annotated[int, Field(ge=128, le=4096)] = 960
    thresh: Share = 0.2
    box_thresh: Share = 0.45
    unclip_ratio: Annotated[float, Field(ge=0, le=10)] = 1.4
    max_candidates: PositiveInt = 3000
    int8: bool = False
    tuning: Literal["auto", "off"] = "auto"

    @field_validator("tuning", mode="before")
    @classmethod
    def _bare_words(cls, value: Any) -> Any:
        # YAML reads a bare `off` as false.
        return "off" if value is False else "auto" if value is True or value is None else value

    def with_defaults(self, defaults: Mapping[str, Any]) -> Self:
        """A key that the file gives is never replaced, nor one half of its normalisation."""
        given = self.model_fields_set | (NORMALISATION if self.model_fields_set & NORMALISATION else set())
        return self.model_copy(update={key: value for key, value in defaults.items() if key not in given})


class TuningChoice(Section):
    """Departures from the profile of the weights."""

    line_height: Annotated[int, Field(ge=24, le=48, multiple_of=4)] | None = None
    squeeze: Annotated[float, Field(ge=0.5, le=1)] | None = None
    int8: bool | None = None
    space_thresh: Annotated[float, Field(gt=0, le=1)] | None = None
    draft_height: Literal[0, 24, 28, 32, 36, 40] | None = None
    draft_sure: Share | None = None
    shortlist: Share | None = None


class RecManifest(Manifest):
    weights: StoredFile
    dictionary: StoredFile | None = None
    """An `inference.yml`. Without one, the dictionary comes from the weights' metadata."""
    tuning: TuningChoice | None = TuningChoice()

    @field_validator("tuning", mode="before")
    @classmethod
    def _auto_or_off(cls, value: Any) -> Any:
        # YAML reads a bare `off` as false.
        if value in ("off", False):
            return None
        if value in ("auto", True, None):
            return {}
        if isinstance(value, str):
            raise ValueError(f"{value!r} is not known. Write auto, off, or a mapping like {{line_height: 48}}")
        return value


NetworkManifest = DetManifest | RecManifest
