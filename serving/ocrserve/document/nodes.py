"""What lets pydantic read and write the tree, whose nodes are plain dataclasses."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar

from pydantic import ConfigDict, GetCoreSchemaHandler, GetPydanticSchema, JsonValue, model_serializer, model_validator
from pydantic.json_schema import SkipJsonSchema
from pydantic_core import CoreSchema, core_schema


def _keys(kind: Any) -> dict[str, bool]:
    """Return whether each key is optional."""
    return {f.metadata.get("alias", f.name): f.default is None for f in fields(kind) if f.name != "extra"}


def _name_required(schema: dict[str, Any], kind: Any) -> None:
    schema["required"] = [key for key, optional in _keys(kind).items() if not optional]


@dataclass(frozen=True, eq=False, slots=True)
class Node:
    """In JSON, a field whose default is None is left out while it has that value."""

    extra: SkipJsonSchema[Mapping[str, JsonValue] | None] = field(default=None, kw_only=True, repr=False)
    """The keys of a later release, which are written back as they came."""

    __pydantic_config__: ClassVar[ConfigDict] = ConfigDict(json_schema_extra=_name_required)

    @classmethod
    def upgraded(cls, content: dict[str, Any]) -> dict[str, Any]:
        """Add what the JSON of an earlier release lacks."""
        return content

    @model_validator(mode="before")
    @classmethod
    def _read(cls, content: Any) -> Any:
        if not isinstance(content, dict):
            return content
        known = _keys(cls)
        extra = {key: value for key, value in content.items() if key not in known}
        return cls.upgraded(content) | {"extra": extra or None}

    # A return type would replace the node's own in the schema.
    @model_serializer(mode="wrap")
    def _write(self, as_dict: Callable[["Node"], dict[str, Any]]):  # type: ignore[no-untyped-def]
        content, optional = as_dict(self), _keys(type(self))
        extra = content.pop("extra") or {}
        return {key: value for key, value in content.items() if value is not None or not optional[key]} | extra


def stored_as(
    kind: Any, read: Callable[[Any], Any], write: Callable[[Any], Any], *, typed: bool = True
) -> GetPydanticSchema:
    """Annotate a field that JSON holds as another type. Unless it is `typed`, what `write` gives is left as it is."""

    def schema(_: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        stored = handler.generate_schema(kind)
        writer = core_schema.plain_serializer_function_ser_schema(write, return_schema=stored if typed else None)
        return core_schema.no_info_after_validator_function(read, stored, serialization=writer)

    return GetPydanticSchema(schema)
