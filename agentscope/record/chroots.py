"""Which of its two paths a file in a chroot is recorded under, as `append_path` in bpf/paths.c decides it."""

import os
import re
import time
from functools import lru_cache

from agentscope.record import proc

_MOUNTS_SECONDS = 0.1


def recorded_path(path: bytes, root: bytes) -> bytes:
    """`path` is as seen from outside. A mount in the chroot usually stands for the machine's own folder."""
    if root == b"/":
        return path
    mounts = _mounts_under(root, time.monotonic() // _MOUNTS_SECONDS)
    return (path[len(root) :] or b"/") if (path + b"/").startswith(mounts) else path


@lru_cache(16)
def _mounts_under(root: bytes, _period: float) -> tuple[bytes, ...]:
    escaped = (line.split()[4] for line in proc.read(os.getpid(), "mountinfo").splitlines())
    folders = (re.sub(rb"\\([0-7]{3})", lambda it: bytes([int(it[1], 8)]), it) + b"/" for it in escaped)
    return tuple(folder for folder in folders if folder.startswith(root + b"/"))
