"""What lets pydantic read and write the tree, whose nodes are plain dataclasses."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from functools import cache
from typing import Any

from pydantic import GetCoreSchemaHandler, GetPydanticSchema, model_serializer, model_validator
from pydantic.json_schema import SkipJsonSchema
from pydantic_core import CoreSchema, core_schema


@dataclass(frozen=True, eq=False, slots=True)
class Node:
    """In JSON, a field whose default is None is left out while it has that value."""

    extra: SkipJsonSchema[Mapping[str, Any] | None] = field(default=None, kw_only=True, repr=False)
    """The keys of a later release, which are written back as they came."""

    @classmethod
    def upgraded(cls, content: dict[str, Any]) -> dict[str, Any]:
        """Add what the JSON of an earlier release lacks."""
        return content

    @model_validator(mode="before")
    @classmethod
    def _read(cls, content: Any) -> Any:
        if not isinstance(content, dict):
            return content
        extra = {key: value for key, value in content.items() if key not in _keys(cls)}
        return cls.upgraded(content) | {"extra": extra or None}

    # A return type would replace the node's own in the schema.
    @model_serializer(mode="wrap")
    def _write(self, as_dict: Callable[["Node"], dict[str, Any]]):  # type: ignore[no-untyped-def]
        content, optional = as_dict(self), _keys(type(self))
        extra = content.pop("extra") or {}
        return {key: value for key, value in content.items() if value is not None or not optional[key]} | extra


def _keys_of(kind: type[Node]) -> dict[str, bool]:
    """Return whether each key is optional."""
    return {
        item.metadata.get("alias", item.name): item.default is None for item in fields(kind) if item.name != "extra"
    }


_keys: Callable[[type[Node]], dict[str, bool]] = cache(_keys_of)


def stored_as(
    kind: Any, read: Callable[[Any], Any], write: Callable[[Any], Any], *, typed: bool = True
) -> GetPydanticSchema:
    """Annotate a field that JSON holds as another type. Unless it is `typed`, what `write` gives is left as it is."""

    def schema(_: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        stored = handler.generate_schema(kind)
        writer = core_schema.plain_serializer_function_ser_schema(write, return_schema=stored if typed else None)
        return core_schema.no_info_after_validator_function(read, stored, serialization=writer)

    return GetPydanticSchema(schema)
