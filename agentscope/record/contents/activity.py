"""Picking what bears on files' contents out of either backend's reports."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from agentscope.journal import layout
from agentscope.journal.entries import Event, PackedEvents
from agentscope.journal.targets import join_name

CHANGING_KINDS = frozenset(
    ("create", "truncate", "write", "map_write", "delete", "rename", "link", "symlink", "chmod")
)

# The kernel reports a process's first write to a file in each such window, and only counts the rest.
_SUMMING_WINDOW_NS = 1 << 24
_PACKED_KINDS = {layout.KINDS[name]: name for name in ("create", "truncate", "write", "read")}
_KIND_AT = layout.RECORD.offset("kind")
_HEAD = layout.RECORD.only("ts", "process", "kind", "error", "inode", "type")
_PIPE_KINDS = {"read": "pipe_read", "write": "pipe_write"}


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


class Reads(NamedTuple):
    """One process's successful reads of files, in order. Runs read millions, and few of them matter."""

    process: int
    times: list[int]
    paths: list[bytes]

    @property
    def ts(self) -> int:
        return self.times[-1]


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


def from_packed(packed: PackedEvents) -> list[Access | Reads]:
    span, offset, unpack = packed.data, packed.clock_offset, _HEAD.unpack_from
    is_file, is_pipe, is_read = layout.TYPES["file"], layout.TYPES["pipe"], layout.KINDS["read"]
    found: list[Access] = []
    reads: dict[int, Reads] = {}
    for start, text in zip(packed.records.starts, packed.records.texts, strict=True):
        if span[start + _KIND_AT] not in _PACKED_KINDS:
            continue
        ts, process, number, error, inode, type_ = unpack(span, start)
        if error:
            continue
        if type_ == is_file and number == is_read:
            _, times, paths = reads.get(process) or reads.setdefault(process, Reads(process, [], []))
            times.append(ts + offset)
            paths.append(_path(text))
        elif type_ == is_file:
            kind = _PACKED_KINDS[number]
            last = ts | (_SUMMING_WINDOW_NS - 1) if kind == "write" else ts
            found.append(Access(ts + offset, process, kind, _path(text), inode, last + offset))
        elif type_ == is_pipe and (kind := _PIPE_KINDS.get(_PACKED_KINDS[number], "")):
            found.append(Access(ts + offset, process, kind, b"", inode))
    return [*found, *reads.values()]


@lru_cache(1 << 16)
def _path(text: bytes) -> bytes:
    given, base = [*text.split(b"\0"), b""][:2]
    return join_name(given, base)[0]
