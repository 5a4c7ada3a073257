"""The parent, as a child sees it."""

import mmap
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

from ocrserve.errors import OcrServeError
from ocrserve.processes.channel import Channel, FaultError, HungUpError, Question


def serve() -> None:
    """Run the parent's calls until it hangs up."""
    with suppress(HungUpError):
        while True:
            _run(*_channel().receive())


def ask(question: object) -> Any:
    """Within a call, return what the caller's `answer` makes of the question."""
    _channel().send(Question(question))
    return _channel().receive()


def _run(function: Callable[..., Any], arguments: tuple[Any, ...] | None) -> Any:
    if arguments is None:
        return function()
    try:
        outcome: tuple[Any, Exception | None] = function(*arguments), None
    except OcrServeError as error:
        outcome = None, error.detached()
    except Exception as error:
        outcome = None, FaultError(f"{type(error).__name__}: {error!s:.400}")
    return _channel().send(outcome)


@cache
def _channel() -> Channel:
    board = mmap.mmap(int(sys.argv[3]), 0) if sys.argv[3:] else None
    return Channel(socket.socket(fileno=int(sys.argv[1])), board=board)
