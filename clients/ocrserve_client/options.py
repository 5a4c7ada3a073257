"""The read options, as keywords."""

from collections.abc import Iterable, Mapping
from typing import Literal, TypedDict


class Options(TypedDict, total=False):
    pages: str | int | Iterable[int] | None
    password: str | None
    dpi: float | None
    text_layer: Literal["auto", "ignore"] | None
    upright: bool | None


def as_text(options: Mapping[str, object]) -> dict[str, str]:
    """Text is the one type that every transport and front end carries unchanged."""
    if unknown := [name for name in options if name not in Options.__annotations__]:
        raise TypeError(f"There is no read option {unknown[0]!r}. Choose from: {', '.join(Options.__annotations__)}.")
    return {name: _text(name, value) for name, value in options.items() if value is not None}


def _text(name: str, value: object) -> str:
    if isinstance(value, str | bytes) or not isinstance(value, Iterable):
        return str(value)
    # The server would take an empty text for the default, and read every page.
    if not (text := ",".join(map(str, value))):
        raise ValueError(f"{name} is empty. List at least one, or leave it out.")
    return text
