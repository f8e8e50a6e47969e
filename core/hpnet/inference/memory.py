"""Handing freed memory back to the system, which glibc does only when asked."""

import ctypes
import platform

_LIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3


def keep_little() -> None:
    """Left alone, each thread's arena learns to keep Pillow's 16 MiB blocks, 64 MiB at a time."""
    if _LIBC:
        _LIBC.mallopt(_MMAP_THRESHOLD, 2 * 2**20)
        _LIBC.mallopt(_TRIM_THRESHOLD, 8 * 2**20)


def give_back() -> None:
    if _LIBC:
        _LIBC.malloc_trim(0)
