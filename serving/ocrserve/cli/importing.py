"""The second or so in which a command that reads pages imports the rest of the program."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def importing() -> Iterator[None]:
    """A decoder starts on the idle core meanwhile. Modules are never garbage, so no collection looks through them."""
    gc.disable()
    try:
        from ocrserve.inputs.isolation import start_decoder

        start_decoder()
        yield
        gc.freeze()
    finally:
        gc.enable()
