"""glibc keeps a heap for nearly every thread, each as large as it has ever been, and soon stops
giving large blocks back. A daemon that runs for months would only ever grow."""

import ctypes
import gc
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8  # from malloc.h


def keep_the_heap_small() -> None:
    gc.set_threshold(10_000)  # at the usual 700, it collects a dozen times in every turn
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_ARENA_MAX, 2)
        mallopt(_MMAP_THRESHOLD, 2 << 20)
        mallopt(_TRIM_THRESHOLD, 8 << 20)


def give_back_memory() -> None:
    """What was freed in the middle of the heap stays resident until it is asked for."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
