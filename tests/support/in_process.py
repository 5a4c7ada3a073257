"""The command line inside the test's process, which saves the start of Python and its imports."""

import gc
import logging
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, chdir, contextmanager, redirect_stderr, redirect_stdout
from functools import cache, lru_cache
from pathlib import Path
from unittest import mock

from ocrserve.cli import main
from ocrserve.engines.starting import start_engine
from ocrserve.ser import stored

# A detector and a recogniser's two networks, with room for other versions.
NETWORKS_KEPT = 16
_networks = {}
_heads = lru_cache(maxsize=4)(stored.Heads)


def run(arguments, timeout, cwd=None):
    """Like `subprocess.run`, for the main thread. What a program may change in its process is put back."""
    with ExitStack() as stack:
        stack.enter_context(chdir(cwd or Path.cwd()))
        stack.enter_context(mock.patch.dict(os.environ))
        stack.enter_context(mock.patch.object(sys, "argv", ["ocrserve", *arguments]))
        stack.enter_context(mock.patch.object(logging.root, "handlers", []))
        stack.enter_context(mock.patch.object(gc, "freeze"))
        stack.callback(logging.getLogger("ocrserve").setLevel, logging.getLogger("ocrserve").level)
        stack.enter_context(reusing_networks())
        stack.enter_context(_interrupted_after(timeout))
        streams = [stack.enter_context(_captured(*stream)) for stream in ((1, redirect_stdout), (2, redirect_stderr))]
        try:
            status = main() or 0
        except SystemExit as ended:
            status = ended.code or 0
        return subprocess.CompletedProcess(arguments, status, *(written() for written in streams))


@contextmanager
def reusing_networks():
    """The `cpu` engine and ser give the networks that they have loaded before from the same bytes."""
    kind = _cpu_engine()
    load = kind.load

    def remembered(engine, model, shapes, *more, **named):
        folders = [os.environ.get(name) for name in ("OCRSERVE_CACHE", "XDG_CACHE_HOME")]
        key = repr([hash(model), shapes, engine.threads, engine.facts.precision, folders])
        _networks[key] = network = _networks.pop(key, None) or load(engine, model, shapes, *more, **named)
        for oldest in list(_networks)[:-NETWORKS_KEPT]:
            _networks.pop(oldest, None)
        return network

    with mock.patch.object(kind, "load", remembered), mock.patch.object(stored, "Heads", _heads):
        yield


@cache
def _cpu_engine():
    return type(start_engine("cpu"))


@contextmanager
def _captured(descriptor, redirect):
    """The descriptor too, for what native code and child processes print."""
    kept = os.dup(descriptor)
    errors = "backslashreplace" if descriptor == 2 else "surrogateescape"
    with tempfile.TemporaryFile("a+", buffering=1, encoding="utf-8", errors=errors) as file, redirect(file):

        def written():
            file.seek(0)
            return file.read()

        os.dup2(file.fileno(), descriptor)
        try:
            yield written
        finally:
            os.dup2(kept, descriptor)
            os.close(kept)


@contextmanager
def _interrupted_after(seconds):
    handlers = {number: signal.getsignal(number) for number in (signal.SIGALRM, signal.SIGINT, signal.SIGTERM)}
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.alarm(seconds)
    try:
        yield
    finally:
        in_time = signal.alarm(0)
        for number, handler in handlers.items():
            signal.signal(number, handler)
        assert in_time, "The command did not end."
