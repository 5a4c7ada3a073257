"""What the app routes take and give, as /openapi.json states it."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from ocrserve.inputs.decode import KINDS
from ocrserve.inputs.selection import DEFAULT_DPI
from ocrserve.repository.loading.states import State

MEDIA_TYPES = {
    "json": "application/json",
    "txt": "text/plain",
    "hocr": "text/html",
    "pdf": "application/pdf",
    "overlay": "image/png",
}
ARCHIVE_TYPE, EVENTS_TYPE = "application/zip", "application/x-ndjson"
WARNING_HEADER = "OCRServe-Warning"

File = Annotated[bytes, Field(description=f"A {KINDS} file.")]
Box = Annotated[list[tuple[int, int]], Field(description="Four corners, clockwise from the text's own top left.")]
Versions = Annotated[dict[str, str], Field(description="The version of each model that ran.")]
Seconds = dict[str, float]


class ModelQuery(BaseModel):
    model: str = Field("", description="NAME or NAME:VERSION, for this request only.")


class ReadQuery(ModelQuery):
    task: Literal["sys", "det", "rec", "ser"] = "sys"
    format: Literal["json", "txt", "hocr", "pdf", "overlay"] = "json"
    pictures: bool = Field(False, description="Add each page's picture to the JSON.")
    stream: bool = Field(False, description="Send a line of JSON for each page as soon as it is read.")


class PdfFields(BaseModel):
    pages: str = Field("", description="Such as 1-3,7. By default all.")
    password: str = ""
    dpi: float = DEFAULT_DPI


class Upload(PdfFields):
    file: File


class Uploads(PdfFields):
    file: list[File]


class UploadAndDocument(Upload):
    document: bytes = Field(description="The JSON that /read gave for this file.")


class Server(BaseModel):
    version: str
    frontend: Literal["lite", "triton"]
    ports: dict[str, int] = Field(description="http, grpc and app.")
    tls: bool
    needs_key: bool
    max_upload_mib: int


class Choice(BaseModel):
    task: str
    model: str = Field(description="NAME or NAME:VERSION.")


class Boxes(BaseModel):
    polys: list[Box]
    scores: list[float]
    models: Versions


class Texts(BaseModel):
    rec_res: list[tuple[str, float]]
    models: Versions


class Lines(BaseModel):
    boxes: list[Box]
    texts: list[tuple[str, float]]
    pages: list[int]
    time_profile: Seconds
    models: Versions


class Word(BaseModel):
    text: str
    box: Box


class Line(Word):
    score: float
    words: list[Word]


class Entity(Word):
    id: int
    label: str
    score: float


class Pair(BaseModel):
    question: int = Field(description="An entity's id.")
    answer: int


class PlacedEntity(Entity):
    page: int


class FileFields(BaseModel):
    image_path: str
    label: list[PlacedEntity]
    pairs: list[Pair]


class Fields(BaseModel):
    res: list[FileFields]
    tot_time: float
    models: Versions


class Page(BaseModel):
    page: int
    width: int
    height: int
    rotation: Literal[0, 90, 180, 270] = Field(description="The clockwise turn that makes the page upright.")
    text: str
    lines: list[Line]
    entities: list[Entity] = Field([], description="Only from ser.")
    pairs: list[Pair] = Field([], description="Only from ser.")
    picture: str = Field("", description="A JPEG in base64, on request.")


class Document(BaseModel):
    source: str
    device: str
    models: Versions
    time_profile: Seconds
    pages: list[Page]


class ModelVersion(BaseModel):
    name: str
    task: str | None
    version: str | None = Field(description="Null where the whole model is at fault.")
    state: State
    reason: str | None = Field(description="What is wrong with its files.")
    note: str


class Models(BaseModel):
    device: str
    models: list[ModelVersion]


class PaddleXReply(BaseModel):
    logId: str
    errorCode: int
    errorMsg: str
    result: dict[str, Any] = {}


class Error(BaseModel):
    error: str


class DeviceMode(BaseModel):
    mode: Literal["auto", "gpu", "cpu"]


class DeviceStatus(BaseModel):
    mode: str
    mode_source: Literal["option", "settings", "default"]
    pending_mode: str | None
    device: str
    fallback_reason: str | None
    policy: dict[str, Any] | None
    candidates: list[str]
    trace: list[dict[str, str | None]]
    calibration: dict[str, Any] | None
    engine: dict[str, Any]
    settings_error: str | None = None
