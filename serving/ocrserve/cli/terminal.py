"""Messages on stderr. File names and the like appear in them as text, never as terminal controls or further lines."""

import logging
import sys

from ocrserve import logs
from ocrserve.errors import ConfigError, Lines

logger = logging.getLogger(__name__)

FORMATS = {"plain": logs.Plain, "text": logs.Text, "json": logs.Json}
LEVELS = "debug", "info", "warning", "error"


def printable(text: object) -> str:
    return "\n".join(map(logs.one_line, str(text).split("\n")))


def tell(message: object) -> None:
    logger.info("%s", message, extra={"bare": True})


def complain(message: object) -> None:
    text = message.args[0] if isinstance(message, Exception) and message.args else message
    for line in text.parts if isinstance(text, Lines) else [message]:
        logger.error("%s", line)


class _Handler(logging.Handler):
    """It looks up stderr each time, as a progress bar puts its own in place."""

    def emit(self, record: logging.LogRecord) -> None:
        try:
            # In one piece, so that the lines of two processes do not mix.
            print(f"{self.format(record)}\n", end="", file=sys.stderr, flush=True)
        except Exception:
            self.handleError(record)


_HANDLER = _Handler()


def log_to_stderr(format_: str = "plain", level: str = "info") -> None:
    for flag, given, known in (("format", format_, FORMATS), ("level", level, LEVELS)):
        if given.lower() not in known:
            raise ConfigError(f"There is no --log-{flag} {given!r:.40}. Choose from: {', '.join(known)}.")
    _HANDLER.setFormatter(FORMATS[format_.lower()]())
    logging.root.addHandler(_HANDLER)
    _HANDLER.setLevel(level.upper())
    # Libraries stay at warning, as below it they would log headers and bodies.
    logging.getLogger("ocrserve").setLevel(level.upper())
    logging.captureWarnings(format_.lower() != "plain")
    # It would quote pieces of a malformed upload.
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)
