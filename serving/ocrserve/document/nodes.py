"""What lets pydantic read and write the tree, whose nodes are plain dataclasses."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from pydantic import GetCoreSchemaHandler, GetPydanticSchema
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

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        known = {item.metadata.get("alias", item.name) for item in fields(cls)} - {"extra"}
        optional = {item.name for item in fields(cls) if item.default is None}

        def read(content: Any) -> Any:
            if not isinstance(content, dict):
                return content
            extra = {key: value for key, value in content.items() if key not in known}
            return cls.upgraded(content) | {"extra": extra or None}

        def write(node: Node, as_dict: Callable[[Node], dict[str, Any]]) -> dict[str, Any]:
            content = as_dict(node)
            extra = content.pop("extra") or {}
            return {key: value for key, value in content.items() if value is not None or key not in optional} | extra

        writer = core_schema.wrap_serializer_function_ser_schema(write)
        return core_schema.no_info_before_validator_function(read, handler(source), serialization=writer)


def stored_as(
    kind: Any, read: Callable[[Any], Any], write: Callable[[Any], Any], *, typed: bool = True
) -> GetPydanticSchema:
    """Annotate a field that JSON holds as another type. Unless it is `typed`, what `write` gives is left as it is."""

    def schema(_: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        stored = handler.generate_schema(kind)
        writer = core_schema.plain_serializer_function_ser_schema(write, return_schema=stored if typed else None)
        return core_schema.no_info_after_validator_function(read, stored, serialization=writer)

    return GetPydanticSchema(schema)
