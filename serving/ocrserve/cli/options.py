"""The options that commands share. Each is also an environment variable."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, is_dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_origin

import typer

from ocrserve.errors import ConfigError, InputError

if TYPE_CHECKING:
    from ocrserve.devices.selection import Start


def option(name: str, help: str, **settings: Any) -> Any:
    return typer.Option(f"--{name}", envvar=f"OCRSERVE_{name.upper().replace('-', '_')}", help=help, **settings)


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command a flag for each field of its parameters that are dataclasses."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {name: p.annotation for name, p in own.items() if is_dataclass(p.annotation)}
    flags = {name: list(_flags(group)) for name, group in groups.items()}

    @wraps(command)
    def run(**given: Any) -> None:
        try:
            for name, group in groups.items():
                given[name] = group(**{flag.name: given.pop(flag.name) for flag in flags[name]})
        except InputError as error:
            raise ConfigError(error) from None
        command(**given)

    parameters = [flag.replace(kind=flag.KEYWORD_ONLY) for name in own for flag in flags.get(name, [own[name]])]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _flags(group: Any) -> Iterator[inspect.Parameter]:
    for field in fields(group):
        kind: Any = field.type
        if about := field.metadata.get("about"):
            settings = {key: field.metadata.get(key) for key in ("metavar", "min")}
            plain = str if get_origin(kind) is Literal else kind
            kind = Annotated[plain, option(field.name.replace("_", "-"), about, **settings)]
        if get_origin(kind) is Annotated:
            yield inspect.Parameter(field.name, inspect.Parameter.KEYWORD_ONLY, default=field.default, annotation=kind)


Repository = Annotated[
    Path | None, option("repository", "The model repository. By default a per-user one.", metavar="DIR")
]
Device = Annotated[
    str | None,
    option(
        "device",
        "auto, gpu, cpu, cpu:f32, cuda, cuda:N, coreml or reference. By default the stored mode, or auto.",
        metavar="NAME",
    ),
]
CoreMl = Annotated[
    bool,
    typer.Option(
        "--coreml/--no-coreml",
        envvar="OCRSERVE_COREML",
        help="Where coremltools is installed, convert for Core ML too.",
    ),
]
Threads = Annotated[int | None, option("threads", "Cores to use. By default all that are allowed.", min=1, metavar="N")]
LogFormat = Annotated[str, option("log-format", "plain, text (with times) or json.", metavar="NAME")]
LogLevel = Annotated[str, option("log-level", "debug, info, warning or error.", metavar="NAME")]
Offline = Annotated[bool, option("offline", "Never download weights.")]


@dataclass(frozen=True)
class Where:
    repository: Repository = None
    device: Device = None
    threads: Threads = None
    offline: Offline = False

    def start(self) -> "Start":
        from ocrserve.startup import start_for

        return start_for(self.repository, self.device, self.threads, self.offline)
