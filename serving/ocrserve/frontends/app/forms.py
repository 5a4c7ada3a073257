"""What the app routes take."""

from typing import TYPE_CHECKING, Annotated, Any

from fastapi import Form, Query, UploadFile
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, WithJsonSchema, create_model

from ocrserve.document.options import OPTIONS, ReadOptions
from ocrserve.errors import InputError
from ocrserve.frontends.http import bodies
from ocrserve.inputs.decode import KINDS

FILE = {"type": "string", "format": "binary", "description": f"A {KINDS} file."}
REMEDIES = {
    "file": "There is no whole file in the multipart field file. The server opens no path and fetches no URL, "
    "so upload the file itself: curl -F file=@scan.png",
    "document": "The field document must be a file with the JSON that /read gave: curl -F document=@scan.json",
    "mode": "Give the mode in a form, the query or JSON: mode=auto, mode=gpu or mode=cpu.",
    **dict.fromkeys(("task", "model"), "Give both task and model, in a form, the query or JSON: task=rec&model=rec:2"),
    **{name: f"{name} is a switch. Send true or false." for name in ("pictures", "stream", "so_far")},
}

MULTIPART = Form(media_type="multipart/form-data")
ModelName = Annotated[str, Query(description="NAME or NAME:VERSION, for this request only.")]

if TYPE_CHECKING:
    _Options = BaseModel
else:
    _FIELDS = {name: (o.type, Field(o.default, description=o.metadata["about"])) for name, o in OPTIONS.items()}
    _Options = create_model("Options", **_FIELDS)


class Uploads(_Options, extra="allow"):
    file: Annotated[list[UploadFile], WithJsonSchema({"type": "array", "items": FILE})]

    @property
    def options(self) -> ReadOptions:
        return ReadOptions.sent({name: getattr(self, name) for name in OPTIONS} | (self.model_extra or {}))

    def files(self) -> list[tuple[str, bytes]]:
        return [(upload.filename or "file", taken(upload)) for upload in self.file]


class Upload(Uploads):
    file: Annotated[list[UploadFile], WithJsonSchema(FILE)]

    def only_file(self) -> tuple[str, bytes]:
        if len(self.file) > 1:
            raise InputError(f"This route reads one file, and got {len(self.file)}. Send a request for each.")
        return self.files()[0]


class UploadAndDocument(Upload):
    document: UploadFile = Field(description="The JSON that /read gave for this file.")


class DocumentUpload(Upload):
    file: Annotated[list[UploadFile], WithJsonSchema(FILE)] = Field([], description="For formats that show the pages.")
    document: UploadFile = Field(description="The JSON that /read gave.")


class DocumentAlone(BaseModel):
    document: UploadFile = Field(description="The JSON that /read gave with the task structure.")


class Choice(BaseModel):
    task: str
    model: str = Field(description="NAME or NAME:VERSION.")


class DeviceMode(BaseModel):
    mode: Annotated[str, WithJsonSchema({"type": "string", "enum": ["auto", "gpu", "cpu"]})]


def taken(upload: UploadFile) -> bytes:
    """Return its content without a copy. `_file` is the documented buffer of a SpooledTemporaryFile."""
    return bodies.taken(upload.file._file)  # type: ignore[attr-defined]


def or_json(form: type[BaseModel]) -> dict[str, Any]:
    """For `openapi_extra`."""
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": form.model_json_schema()}}}}


def explained(error: RequestValidationError) -> str:
    first = error.errors()[0]
    name = str(first["loc"][:2][-1])
    return REMEDIES.get(name) or f"{name} is {first['input']!r:.40}. {first['msg'].replace('Input', 'It')}."
