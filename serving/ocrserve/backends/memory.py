"""Handing memory back to the system."""

import ctypes


def release_freed_memory() -> None:
    """glibc keeps what was freed for the thread that once used it, which after a load is hundreds of MiB."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
