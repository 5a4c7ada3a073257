"""What the app routes give, besides a document."""

from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, Field

from ocrserve.document.tree import Cell
from ocrserve.repository.loading.states import State


@dataclass
class Error:
    error: str


class Pages(BaseModel):
    page_count: int = Field(description="The pages in the file.")
    pages: list[int] = Field(description="Those that would be read.")


class Tables(BaseModel):
    tables: list[list[list[Cell]]] = Field(description="Each one's rows, and in a row the cells that start there.")


class Output(BaseModel, from_attributes=True):
    name: str
    suffix: str
    task: str | None = Field(description="The task that it needs, if lines are not enough.")
    needs_file: bool = Field(description="Whether /export needs the file as well as the document.")


class Server(BaseModel):
    version: str
    frontend: Literal["lite", "triton"]
    ports: dict[str, int] = Field(description="http, grpc and app.")
    tls: bool
    needs_key: bool
    max_upload_mib: int
    formats: list[Output]


class ModelVersion(BaseModel):
    name: str
    task: str | None
    version: str | None = Field(description="Null where the whole model is at fault.")
    state: State
    reason: str | None = Field(description="What is wrong with its files.")
    note: str
    default: bool = Field(description="Whether it answers the calls that name no version.")
    digest: str | None = Field(description="Of what it holds, if it is served.")


class Models(BaseModel):
    device: str
    models: list[ModelVersion]
    repository_error: str | None = Field(description="Why changes to the repository are not followed.")


class VersionCounts(BaseModel):
    name: str
    task: str | None
    version: str
    requests: int = Field(description="Those that have ended, in whatever way.")
    failed: int
    cancelled: int = Field(description="By their callers. They are not among the failed.")
    mean_seconds: float | None = Field(description="Of those that were answered.")
    recent_seconds: float | None = Field(description="The mean of the last few of those.")


class Counts(BaseModel):
    versions: list[VersionCounts]


class DeviceStatus(BaseModel):
    mode: str
    mode_source: Literal["option", "settings", "default"]
    pending_mode: str | None
    stored_mode: str | None
    device: str
    fallback_reason: str | None
    policy: dict[str, Any] | None
    candidates: list[str]
    trace: list[dict[str, str | None]]
    calibration: dict[str, Any] | None
    last_calibration: dict[str, Any] | None = Field(description="The last that succeeded.")
    engine: dict[str, Any]
    settings_error: str | None = None
