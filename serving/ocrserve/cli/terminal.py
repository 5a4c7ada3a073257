"""Messages on stderr. File names and the like appear in them as text, never as terminal controls."""

import logging
import sys


def printable(text: object) -> str:
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in str(text))


def tell(message: object) -> None:
    # In one piece, so that the lines of two threads do not mix.
    print(f"{printable(message)}\n", end="", file=sys.stderr, flush=True)


def complain(message: object) -> None:
    tell(f"error: {message}")


class _Handler(logging.Handler):
    """It looks up stderr each time, as a progress bar puts its own in place."""

    def emit(self, record: logging.LogRecord) -> None:
        try:
            tell(f"{record.levelname.lower()}: {self.format(record)}")
        except Exception:
            self.handleError(record)


def log_to_stderr() -> None:
    logging.basicConfig(level=logging.WARNING, format="%(message)s", handlers=[_Handler()])
    logging.getLogger("ocrserve").setLevel(logging.INFO)
    # It would quote pieces of a malformed upload.
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)
