"""Messages on stderr. File names and the like appear in them as text, never as terminal controls."""

import logging
import sys


def printable(text: object) -> str:
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in str(text))


def tell(message: object) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def complain(message: object) -> None:
    tell(f"error: {message}")


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(f"{record.levelname.lower()}: {super().format(record)}")


def log_to_stderr() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("ocrserve").setLevel(logging.INFO)
    # It would quote pieces of a malformed upload.
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)
