"""What decoder processes are made to run: real crashes and hangs in native code."""

import ctypes
import os
import time
from pathlib import Path

_damaged = False


def process_id(_):
    return os.getpid()


def read_at(file, offset, size):
    file.seek(offset)
    return file.read(size)


def crash(_):
    ctypes.string_at(0)


def hang(_, pid_file=None):
    """It keeps the interpreter's lock, so no other thread of the process runs."""
    if pid_file:
        Path(pid_file).write_text(str(os.getpid()))
    while True:
        ctypes.PyDLL(None).sleep(1000)


def hoard(file):
    kept = b"x" * (200 << 20)
    hang(file)
    return kept


def sleep(_, seconds):
    time.sleep(seconds)
    return seconds


def work_until_removed(_, mark):
    mark.touch()
    while mark.exists():
        time.sleep(0.05)


def damage_process(_):
    global _damaged
    _damaged = True


def crash_if_damaged(file):
    return crash(file) if _damaged else "whole"
