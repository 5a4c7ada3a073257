"""The files and fields of a request, from its form, its JSON or its query."""

import asyncio
import json
from dataclasses import dataclass, field
from typing import Any

from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request
from starlette.types import Message

from ocrserve.errors import InputError

FILE_FIELD, DOCUMENT_FIELD = "file", "document"
UPLOAD_EXAMPLE = "curl -F file=@scan.png"
MAX_FILES = 100_000

# The body is in memory already, and a document must not be left on a disk.
MultiPartParser.spool_max_size = 1 << 62


@dataclass
class Form:
    fields: dict[str, Any]
    uploads: list[tuple[str, bytes]] = field(default_factory=list)
    """Each file's name and content."""
    document: bytes | None = None
    """The JSON of an earlier reading."""

    @property
    def files(self) -> list[tuple[str, bytes]]:
        if FILE_FIELD in self.fields:
            raise InputError(
                f"The field {FILE_FIELD} holds text. The server opens no path and fetches no URL, "
                f"so upload the file itself: {UPLOAD_EXAMPLE}"
            )
        if not self.uploads:
            raise InputError(f"There is no whole file in the multipart field {FILE_FIELD}. Send one: {UPLOAD_EXAMPLE}")
        return self.uploads

    @property
    def only_file(self) -> tuple[str, bytes]:
        if len(self.files) > 1:
            raise InputError(f"This route reads one file, and got {len(self.files)}. Send a request for each.")
        return self.files[0]


def parse_form(request: Request, body: bytearray) -> Form:
    """Call this on a worker thread."""
    form = Form(dict(request.query_params))
    try:
        if request.headers.get("Content-Type", "").lower().startswith("application/json"):
            form.fields |= dict(json.loads(body or b"{}"))
        else:
            asyncio.run(_read_parts(request, bytes(body), form))
    except (MultiPartException, ValueError, TypeError, RecursionError) as error:
        raise InputError(
            f"The body does not fit its Content-Type ({error!s:.100}). Let your client set that."
        ) from None
    # A browser sends the fields that were left empty too.
    form.fields = {key: value for key, value in form.fields.items() if value not in ("", None)}
    return form


async def _read_parts(request: Request, body: bytes, form: Form) -> None:
    async def replay() -> Message:
        return {"type": "http.request", "body": body}

    scope = {"type": "http", "headers": request.scope["headers"]}
    async with Request(scope, replay).form(max_files=MAX_FILES) as parts:
        for key, value in parts.multi_items():
            if not isinstance(value, UploadFile):
                form.fields[key] = value
            elif key == FILE_FIELD:
                form.uploads.append((value.filename or FILE_FIELD, value.file.read()))
            elif key == DOCUMENT_FIELD:
                form.document = value.file.read()
