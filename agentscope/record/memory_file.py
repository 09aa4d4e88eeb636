"""Files that never reach a disk. Some builds of Python, such as conda's, have no `os.memfd_create`."""

import ctypes
import os

_MFD_CLOEXEC = 1
_libc = ctypes.CDLL(None, use_errno=True)


def memory_file(name: bytes) -> int:
    """Return the descriptor of a new, empty file in memory."""
    descriptor: int = _libc.memfd_create(name, _MFD_CLOEXEC)
    if descriptor < 0:
        raise OSError(code := ctypes.get_errno(), os.strerror(code))
    return descriptor
