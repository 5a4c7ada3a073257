"""Trying a call again, with growing pauses."""

import random
import time
from collections.abc import Callable
from typing import TypeVar

from ocrserve_client.errors import OcrError

FIRST_PAUSE_SECONDS, MAX_PAUSE_SECONDS = 0.25, 5.0

Result = TypeVar("Result")


def retried(call: Callable[[], Result], judge: Callable[[OcrError, int, float], None]) -> Result:
    """`judge` is told each failure, the retries so far and the next pause. It gives up by raising."""
    retries, longest = 0, FIRST_PAUSE_SECONDS
    while True:
        try:
            return call()
        except OcrError as error:
            # Uneven, so that refused callers do not all come back together.
            judge(error, retries, pause := longest * random.uniform(0.5, 1))
        time.sleep(pause)
        retries, longest = retries + 1, min(2 * longest, MAX_PAUSE_SECONDS)
