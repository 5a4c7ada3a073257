"""What a line of the log looks like. Whatever a caller or a file's name puts in it, it stays one line of text."""

import json
import logging
import re
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

from ocrserve.errors import OcrServeError

REQUEST_ID: ContextVar[str | None] = ContextVar("request_id", default=None)
"""Marks all that is logged on a request's behalf."""


def fields(**values: object) -> dict[str, Any]:
    """For the `extra` of a logging call. They become keys of the JSON, and NAME=VALUE in text."""
    return {"fields": values}


def reason_of(error: OcrServeError) -> str:
    """Its kind, such as `too_large`. Its message may quote the document."""
    words = re.findall("[A-Z][a-z]*", type(error).__name__.removesuffix("Error"))
    return "internal" if type(error) is OcrServeError else "_".join(words).lower()


def one_line(text: object) -> str:
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


class Plain(logging.Formatter):
    """For a person who waits at the terminal."""

    def format(self, record: logging.LogRecord) -> str:
        return self._body(record, "" if hasattr(record, "bare") else f"{record.levelname.lower()}: ")

    def _body(self, record: logging.LogRecord, prefix: str) -> str:
        pairs = [f"{name}={_word(value)}" for name, value in _fields(record).items() if value is not None]
        lines = [" ".join([prefix + record.getMessage(), *pairs])]
        if record.exc_info:
            lines += self.formatException(record.exc_info).split("\n")
        return "\n    ".join(map(one_line, lines))


class Text(Plain):
    def format(self, record: logging.LogRecord) -> str:
        return self._body(record, f"{_time(record)} {record.levelname.lower()}: ")


class Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {"time": _time(record), "level": record.levelname.lower(), "message": record.getMessage()}
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return json.dumps(entry | _fields(record), default=str)


def _fields(record: logging.LogRecord) -> dict[str, Any]:
    request_id = REQUEST_ID.get()
    return ({"request_id": request_id} if request_id else {}) | getattr(record, "fields", {})


def _time(record: logging.LogRecord) -> str:
    return datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _word(value: object) -> str:
    """Quote what could pass for another field."""
    text = ",".join(f"{name}:{part}" for name, part in value.items()) if isinstance(value, dict) else str(value)
    return text if re.fullmatch(r"[\w.,:@/+-]+", text, re.ASCII) else json.dumps(text, ensure_ascii=False)
