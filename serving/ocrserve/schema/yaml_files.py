"""Reading YAML that people edit. A complaint names the file, the key and the remedy."""

from collections.abc import Hashable, Iterator
from pathlib import Path
from typing import Any, ClassVar, TypeVar, get_args

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, field_validator, model_validator
from pydantic_core import ErrorDetails

from ocrserve.atomic import write_atomically
from ocrserve.errors import ConfigError, blamed_on

FORMAT = 1

Schema = TypeVar("Schema", bound=BaseModel)


class Section(BaseModel):
    model_config: ClassVar[ConfigDict] = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _empty_means_defaults(cls, content: Any) -> Any:
        return {} if content is None else content


class VersionedFile(Section):
    format: int = FORMAT

    @field_validator("format")
    @classmethod
    def _known(cls, value: int) -> int:
        if value != FORMAT:
            raise ValueError(f"this release reads format {FORMAT}, not {value}. Upgrade ocrserve")
        return value


class _Loader(yaml.CSafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        # PyYAML keeps the last of two equal keys without a word.
        keys = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in keys[:index]:
                raise ConfigError(f"{key.value}: it is given again on line {key.start_mark.line + 1}. Keep one.")
        return super().construct_mapping(node, deep)


def read_yaml(path: Path, schema: type[Schema]) -> Schema:
    with blamed_on(path):
        try:
            content = path.read_bytes()
        except FileNotFoundError:
            raise ConfigError("it is missing. Copy it from a similar folder; `ocrserve init` writes some.") from None
        except OSError as error:
            raise ConfigError(f"it cannot be read ({error.strerror}). Check its permissions.") from None
        return parse_yaml(content, schema)


def write_yaml(path: Path, content: VersionedFile) -> None:
    write_atomically(path, yaml.safe_dump(content.model_dump(mode="json"), sort_keys=False).encode())


def parse_yaml(content: bytes, schema: type[Schema], loader: Any = _Loader) -> Schema:
    try:
        parsed = yaml.load(content, loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ConfigError(
            f"line {line} is not valid YAML ({error.problem}). Check its colons, brackets and quotes, "
            "and indent with spaces."
        ) from None
    except (yaml.YAMLError, ValueError) as error:
        raise ConfigError(f"it is not valid YAML ({' '.join(str(error).split())}). Save it as UTF-8.") from None
    return validate(parsed, schema)


def validate(content: object, schema: type[Schema]) -> Schema:
    try:
        return schema.model_validate(content)
    except ValidationError as error:
        raise ConfigError(" ".join(_explain(details, schema) for details in error.errors()[:5])) from None


def _explain(details: ErrorDetails, schema: type[BaseModel]) -> str:
    key = ".".join(map(str, details["loc"]))
    match details["type"]:
        case "extra_forbidden":
            problem = f"there is no such key. Use one of: {', '.join(_keys_at(schema, details['loc'][:-1]))}"
        case "missing":
            problem = "it is missing. Add it"
        case "value_error":
            problem = str(details["ctx"]["error"])
        case "model_type":
            keys = ", ".join(_keys_at(schema, details["loc"]))
            problem = f"{details['input']!r:.60} is not a mapping. Write `key: value` pairs, with keys from: {keys}"
        case _:
            problem = f"{details['input']!r:.60} is not allowed. {details['msg'].replace('Input', 'It', 1)}"
    return f"{key}: {problem}." if key else f"{problem}."


def _keys_at(schema: type[BaseModel], location: tuple[int | str, ...]) -> list[str]:
    for key in location:
        if isinstance(key, str):
            schema = next(_sections_in(schema.model_fields[key].annotation))
    return list(schema.model_fields)


def _sections_in(annotation: Any) -> Iterator[type[BaseModel]]:
    for argument in get_args(annotation):
        yield from _sections_in(argument)
    if not get_args(annotation) and isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
