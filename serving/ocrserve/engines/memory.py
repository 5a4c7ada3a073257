"""Handing memory back to the system."""

import ctypes

# From glibc's malloc.h.
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8
LARGE_BLOCK_BYTES = 2 << 20


def return_large_blocks_at_once() -> None:
    """By default glibc comes to keep blocks of up to 32 MiB, and pages of mixed sizes then fragment each thread's."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK_BYTES)
        mallopt(M_TRIM_THRESHOLD, 4 * LARGE_BLOCK_BYTES)


def share_heaps(threads: int) -> None:
    """By default glibc has up to 8 heaps for each core, and each keeps the room of the largest page it has served."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(M_ARENA_MAX, max(threads // 2, 1))


def release_freed_memory() -> None:
    """glibc keeps what was freed for the thread that once used it, which after a load is hundreds of MiB."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
