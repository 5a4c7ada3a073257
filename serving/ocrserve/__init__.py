"""An OCR server for PP-OCRv6. Its public surface is the `ocrserve` command and the KServe v2 protocol."""

__version__ = "0.1.0"
__all__ = ["__version__"]
