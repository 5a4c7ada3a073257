"""A document to files. Each format is the module of its name, which declares its `FORMAT`."""

from importlib import import_module
from typing import TYPE_CHECKING

from ocrserve.errors import InputError

if TYPE_CHECKING:
    from ocrserve.outputs.base import Format

FORMAT_NAMES = ("txt", "json", "hocr", "pdf", "pdfa", "overlay", "md", "html", "csv", "xlsx")


def format_named(name: str) -> "Format":
    if (known := name.strip().lower()) not in FORMAT_NAMES:
        raise InputError(f"There is no format {name!r:.40}. Choose from: {', '.join(FORMAT_NAMES)}.")
    found: Format = import_module(f"{__name__}.{known}").FORMAT
    return found
