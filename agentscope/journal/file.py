"""The journal's bytes: a signature, then checksummed frames, so that a cut at any byte loses one frame."""

import fcntl
import os
import struct
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import msgspec

from agentscope.errors import AgentscopeError
from agentscope.journal.entries import Entry

# The number changes with `entries.py` and `bpf/records.h`, unless older journals still read the same.
SIGNATURE = b"agentscope journal 1\n"
_FRAME_HEADER = struct.Struct("<II")


class JournalWriter:
    """Holds a lock for as long as the recorder lives, which is how readers tell a live run from a crash."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._fd = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
        fcntl.flock(self._fd, fcntl.LOCK_EX)
        self._encoder = msgspec.msgpack.Encoder()
        self._size = 0

    def append(self, entries: Sequence[Entry]) -> None:
        if not self._size:
            self._write(SIGNATURE)
        body = self._encoder.encode(entries)
        self._write(_FRAME_HEADER.pack(len(body), zlib.crc32(body)) + body)

    def restart_if_cut(self) -> bool:
        """Empty the journal if somebody else has cut it short, since nothing after the cut could be read."""
        if os.fstat(self._fd).st_size >= self._size:
            return False
        os.ftruncate(self._fd, 0)
        self._size = 0
        return True

    def reader(self) -> BinaryIO:
        """Works even if the journal has been deleted."""
        return open(self._fd, "rb", closefd=False)

    def close(self) -> None:
        os.close(self._fd)

    def _write(self, data: bytes) -> None:
        remaining = memoryview(data)
        while remaining:
            written = os.pwrite(self._fd, remaining, self._size)
            self._size += written
            remaining = remaining[written:]


def is_being_written(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except OSError:
        return False
    return False


def read_entries(file: BinaryIO) -> Iterator[Entry]:
    """Every entry before the first damaged or unfinished frame, as of the file's size now."""
    size = os.fstat(file.fileno()).st_size
    signature = file.read(len(SIGNATURE))
    if not SIGNATURE.startswith(signature):
        raise AgentscopeError("the journal is damaged, or was written by another release of agentscope")
    decode = msgspec.msgpack.Decoder(list[Entry]).decode
    while len(header := file.read(_FRAME_HEADER.size)) == _FRAME_HEADER.size:
        length, checksum = _FRAME_HEADER.unpack(header)
        if file.tell() + length > size or zlib.crc32(body := file.read(length)) != checksum:
            return
        try:
            yield from decode(body)
        except msgspec.DecodeError:
            return
