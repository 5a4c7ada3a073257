"""An OCR server for PP-OCRv6, and `Reader`, which reads files in this process. Only the names here are public."""

from typing import TYPE_CHECKING

from ocrserve.errors import ConfigError, InputError, ModelError, OcrServeError
from ocrserve.version import __version__

if TYPE_CHECKING:
    from ocrserve.api import Document, Reader

__all__ = ["ConfigError", "Document", "InputError", "ModelError", "OcrServeError", "Reader", "__version__"]

if not TYPE_CHECKING:

    def __getattr__(name):
        # The command line and every child process import this package too, and need none of it.
        if name not in __all__:
            raise AttributeError(f"module 'ocrserve' has no attribute {name!r}")
        from ocrserve.errors import refuse_windows

        refuse_windows()
        from ocrserve import api

        return getattr(api, name)
