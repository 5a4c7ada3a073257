"""What the app routes give, besides a document."""

from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, Field

from ocrserve.repository.loading.states import State


@dataclass
class Error:
    error: str


class Server(BaseModel):
    version: str
    frontend: Literal["lite", "triton"]
    ports: dict[str, int] = Field(description="http, grpc and app.")
    tls: bool
    needs_key: bool
    max_upload_mib: int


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
