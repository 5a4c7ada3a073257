"""The options that commands share. Each is also an environment variable."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from ocrserve.document.options import OPTIONS


def option(name: str, help: str, **settings: Any) -> Any:
    return typer.Option(f"--{name}", envvar=f"OCRSERVE_{name.upper().replace('-', '_')}", help=help, **settings)


def with_read_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command a flag for each read option, in place of its `**` parameter."""
    *parameters, _ = inspect.signature(command).parameters.values()
    for name, field in OPTIONS.items():
        flag = option(name.replace("_", "-"), field.metadata["about"], metavar=field.metadata["metavar"])
        kind: Any = str | None if field.default is None else type(field.default)
        command.__annotations__[name] = annotation = Annotated[kind, flag]
        parameters.append(
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=field.default, annotation=annotation)
        )
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return command


Repository = Annotated[
    Path | None, option("repository", "The model repository. By default a per-user one.", metavar="DIR")
]
Device = Annotated[
    str | None,
    option(
        "device",
        "auto, gpu, cpu, cuda, cuda:N, coreml or reference. By default the stored mode, or auto.",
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
Offline = Annotated[bool, option("offline", "Never download weights.")]
MaxImagePixels = Annotated[int, option("max-image-pixels", "Refuse larger images.", min=1, metavar="N")]
MaxDecodeSeconds = Annotated[
    int, option("max-decode-seconds", "Give up a file if decoding a page takes longer.", min=1, metavar="N")
]
MaxPdfPixels = Annotated[
    int, option("max-pdf-pixels", "Render larger PDF pages at a lower resolution.", min=10_000, metavar="N")
]
