"""/openapi.json, from the table that also makes the routes."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema
from starlette.requests import Request
from starlette.responses import Response

from ocrserve import __version__
from ocrserve.frontends.app import schemas
from ocrserve.frontends.http.door import HEALTH_CHECKS

REFERENCE = "#/components/schemas/{model}"

Schema = type[BaseModel] | None


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    handler: Callable[[Request], Awaitable[Response]]
    reply: Schema = None
    query: Schema = None
    form: Schema = None
    json: Schema = None
    media_type: str = "application/json"
    formats: Sequence[str] = ()
    """The media types of a reply that is a document in one of the output formats."""


def describe(operations: Sequence[Operation]) -> dict[str, Any]:
    used: set[type[BaseModel]] = {schemas.Error, *(s for o in operations for s in (o.reply, o.form, o.json) if s)}
    _, definitions = models_json_schema([(schema, "validation") for schema in used], ref_template=REFERENCE)
    return {
        "openapi": "3.1.0",
        "info": {"title": "ocrserve", "version": __version__},
        "paths": {operation.path: {operation.method.lower(): _operation(operation)} for operation in operations},
        "components": {
            "schemas": definitions["$defs"],
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(operation: Operation) -> dict[str, Any]:
    bodies = {"multipart/form-data": operation.form, "application/json": operation.json}
    content = {media_type: _content(schema) for media_type, schema in bodies.items() if schema}
    query = operation.query.model_json_schema()["properties"] if operation.query else {}
    error = operation.reply if operation.reply is schemas.PaddleXReply else schemas.Error
    return {
        "operationId": operation.handler.__name__,
        "summary": operation.handler.__doc__,
        "parameters": [{"name": name, "in": "query", "schema": schema} for name, schema in query.items()],
        **({"requestBody": {"required": True, "content": content}} if content else {}),
        "responses": {
            "200": _success(operation),
            "default": {"description": "The cause and the remedy.", "content": {"application/json": _content(error)}},
        },
        # The key is needed only if the server has one.
        "security": [] if HEALTH_CHECKS.fullmatch(operation.path) else [{"key": []}, {}],
    }


def _success(operation: Operation) -> dict[str, Any]:
    content = {operation.media_type: _content(operation.reply)}
    if not operation.formats:
        return {"description": "Done.", "content": content}
    warning = {"description": "Only with a warning, such as of a signature that is lost.", "schema": {"type": "string"}}
    return {
        "description": "The document, in the format that was asked for.",
        "content": dict.fromkeys(operation.formats, _content(None)) | content,
        "headers": {schemas.WARNING_HEADER: warning},
    }


def _content(schema: Schema) -> dict[str, Any]:
    return {"schema": {"$ref": REFERENCE.format(model=schema.__name__)} if schema else {}}
