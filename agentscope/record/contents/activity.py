"""Picking what bears on files' contents out of either backend's reports."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from agentscope.journal import layout
from agentscope.journal.entries import Event, PackedEvents
from agentscope.journal.packed import among, record_bounds
from agentscope.journal.targets import join_name

CHANGING_KINDS = frozenset(
    ("create", "truncate", "write", "map_write", "delete", "rename", "link", "symlink", "chmod")
)

# The kernel reports a process's first write to a file in each such window, and only counts the rest.
_SUMMING_WINDOW_NS = 1 << 24
_PACKED_KINDS = {layout.KINDS[name]: name for name in ("create", "truncate", "write", "read")}
_IS_WANTED = among(_PACKED_KINDS)
_PIPE_KINDS = {"read": "pipe_read", "write": "pipe_write"}
_FIELDS = ("ts", "process", "kind", "type", "error", "inode")
_HEAD = np.dtype(
    {
        "names": _FIELDS,
        "formats": [f"<{layout.RECORD.codes[name]}" for name in _FIELDS],
        "offsets": [layout.RECORD.offset(name) for name in _FIELDS],
        "itemsize": layout.RECORD.size,
    }
)


class Access(NamedTuple):
    """A successful use of a file or a pipe. `kind` is an event's, or `pipe_read` or `pipe_write`."""

    ts: int
    process: int
    kind: str
    path: bytes
    inode: int = 0
    end: int = 0
    """A time by which the writes that this stands for were surely over."""
    second: bytes = b""
    detail: str | None = None


def from_event(event: Event) -> Iterator[Access]:
    target, kind = event.target, event.kind
    if event.error or not target:
        return
    if target.type == "pipe" and kind in _PIPE_KINDS:
        yield Access(event.ts, event.process, _PIPE_KINDS[kind], b"", target.inode)
    elif target.type != "file":
        return
    elif kind == "read" or (kind == "open" and event.access in ("r", "rw")):
        # Under strace a copy's write is stamped before its read, so the open stands in for the read.
        yield Access(event.ts, event.process, "read", target.name)
    elif kind in CHANGING_KINDS and (kind != "create" or event.access):  # without access, it is `mknod`
        second, end = event.second.name if event.second else b"", event.ts + event.duration_ns
        yield Access(event.ts, event.process, kind, target.name, target.inode, end, second, event.detail)


def from_packed(packed: PackedEvents) -> Iterator[Access]:
    span, offset, size = packed.data, packed.clock_offset, layout.RECORD.size
    starts, ends = record_bounds(span)
    octets = np.frombuffer(span, np.uint8)
    wanted = _IS_WANTED[octets[starts + layout.RECORD.offset("kind")]]
    starts, ends = starts[wanted], ends[wanted]
    heads = octets[starts[:, None] + np.arange(size)].view(_HEAD).ravel().tolist()
    is_file, is_pipe = layout.TYPES["file"], layout.TYPES["pipe"]
    for head, start, end in zip(heads, starts.tolist(), ends.tolist(), strict=True):
        ts, process, number, type_, error, inode = head
        kind = _PACKED_KINDS[number]
        if type_ == is_file and not error:
            last = ts | (_SUMMING_WINDOW_NS - 1) if kind == "write" else ts
            yield Access(ts + offset, process, kind, _path(span[start + size : end]), inode, last + offset)
        elif type_ == is_pipe and kind in _PIPE_KINDS:
            yield Access(ts + offset, process, _PIPE_KINDS[kind], b"", inode)


@lru_cache(1 << 16)
def _path(text: bytes) -> bytes:
    given, base = [*text.split(b"\0"), b""][:2]
    return join_name(given, base)[0]
