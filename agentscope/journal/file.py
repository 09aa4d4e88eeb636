"""The journal's bytes: a signature, then checksummed frames, so that a cut at any byte loses one frame."""

import contextlib
import fcntl
import os
import re
import struct
import uuid
import zlib
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import msgspec

from agentscope.errors import AgentscopeError
from agentscope.journal.entries import Entry, Gap

# The number changes with `entries.py` and `bpf/records.h`, unless older journals still read the same.
SIGNATURE = b"agentscope journal 1\n"
_ANY_SIGNATURE = re.compile(rb"agentscope journal \d[\d\n]")
_FRAME_HEADER = struct.Struct("<II")
_FRAME_DECODER = msgspec.msgpack.Decoder(list[Entry])
_ENTRY_DECODER: msgspec.msgpack.Decoder[Entry] = msgspec.msgpack.Decoder(Entry)
# A frame's header, then MessagePack for an array whose first item is a map with our tag as its first key.
_FRAME_START = re.compile(rb"(?s)(?=.{8}(?:[\x91-\x9f]|\xdc..|\xdd....)(?:[\x81-\x8f]|\xde..)\xa4type)")
_LONGEST_FRAME_START = 21
_SEARCH_WINDOW = 1 << 20
_ENTRIES_PER_REWRITTEN_FRAME = 100

DAMAGE = Gap(
    kind="incomplete",
    detail="Part of the journal could not be read, so anything may be missing. The journal has been kept.",
)


class JournalWriter:
    """Appends to a new journal. It locks the file while open, so readers can tell a live run from a crash."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._fd = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
        fcntl.flock(self._fd, fcntl.LOCK_EX)
        self._encoder = msgspec.msgpack.Encoder()
        self._size = 0
        self._replaced: JournalWriter | None = None

    def append(self, entries: Sequence[Entry]) -> None:
        if not self._size:
            self._write(SIGNATURE)
        body = self._encoder.encode(entries)
        self._write(_FRAME_HEADER.pack(len(body), zlib.crc32(body)) + body)

    def restart_if_cut(self) -> bool:
        """Empty the journal and return True if another process has truncated it."""
        if os.fstat(self._fd).st_size >= self._size:
            return False
        os.ftruncate(self._fd, 0)
        self._size = 0
        return True

    def rewrite(self, change: Callable[[Entry], Entry]) -> None:
        """Apply `change` to every entry.

        The file is replaced atomically, so readers see the old or the new.
        """
        draft = JournalWriter(self.path.with_suffix(f".{uuid.uuid4().hex}"))
        try:
            with self.reader() as file:
                file.seek(0)
                entries = read_entries(file)
                count = 1  # The header and its spare copy stay in separate frames.
                while frame := [*map(change, islice(entries, count))]:
                    draft.append(frame)
                    count = _ENTRIES_PER_REWRITTEN_FRAME
            draft.path.replace(self.path)
        except BaseException:
            draft.path.unlink(missing_ok=True)
            draft.close()
            raise
        self._fd, draft._fd, self._size = draft._fd, self._fd, draft._size
        # The old file stays locked, or a reader that has just opened it would take the run for a crash.
        if self._replaced:
            self._replaced.close()
        self._replaced = draft

    def reader(self) -> BinaryIO:
        """Open the journal for reading, even if it has been deleted."""
        return open(self._fd, "rb", closefd=False)

    def close(self) -> None:
        os.close(self._fd)
        if self._replaced:
            self._replaced.close()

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


class JournalReader:
    """Reads a journal that may still be growing."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._position = 0
        self._last_frame = 0, b""
        self._damaged = False

    def new_entries(self) -> Iterator[Entry]:
        """Yield the readable entries since the last call.

        `DAMAGE` follows them if anything but a truncated last frame was unreadable.
        """
        file, size = self._file, os.fstat(self._file.fileno()).st_size
        file.seek(self._position)
        if not self._position:
            signature = file.read(len(SIGNATURE))
            self._damaged = not SIGNATURE.startswith(signature)
            if self._damaged and _ANY_SIGNATURE.fullmatch(signature):
                raise AgentscopeError(
                    "The journal was written by another release of agentscope. Open it with that one."
                )
        while (start := file.tell()) + _FRAME_HEADER.size <= size:
            body, is_cut = _read_frame(file, size)
            if body is not None:
                entries, is_whole = _decode(body)
                self._damaged |= not is_whole
                self._position, self._last_frame = file.tell(), (start, self._header_at(start))
                yield from entries
            elif _seek_next_frame(file, start, size):
                self._damaged = True
            else:
                self._damaged |= not is_cut
                break
        if self._damaged:
            yield DAMAGE

    def unread_bytes(self) -> int:
        return os.fstat(self._file.fileno()).st_size - self._position

    def can_go_on(self, path: Path) -> bool:
        """Whether `path` still begins with what has been read.

        It does not once it has been replaced or erased. What looked like damage may have been a write in
        progress, so that is read again too.
        """
        status, (start, header) = os.fstat(self._file.fileno()), self._last_frame
        return (
            not self._damaged
            and os.path.samestat(status, path.stat())
            and status.st_size >= self._position
            and self._header_at(start).startswith(header)
        )

    def _header_at(self, offset: int) -> bytes:
        return os.pread(self._file.fileno(), _FRAME_HEADER.size, offset)


def read_entries(file: BinaryIO) -> Iterator[Entry]:
    """Yield every readable entry, and then `DAMAGE` if anything but a truncated last frame was unreadable."""
    return JournalReader(file).new_entries()


def _read_frame(file: BinaryIO, size: int) -> tuple[bytes | None, bool]:
    """Return the frame's body if it is intact, and whether the frame runs past the end of the file."""
    header = file.read(_FRAME_HEADER.size)
    length, checksum = _FRAME_HEADER.unpack(header.ljust(_FRAME_HEADER.size))
    if file.tell() + length > size:
        return None, True
    body = file.read(length)
    return (body if body and zlib.crc32(body) == checksum else None), False


def _seek_next_frame(file: BinaryIO, after: int, size: int) -> bool:
    """Seek to the first intact frame past the offset `after`, and return whether there is one."""
    for window in range(after + 1, size, _SEARCH_WINDOW):
        file.seek(window)
        for found in _FRAME_START.finditer(file.read(_SEARCH_WINDOW + _LONGEST_FRAME_START)):
            start = file.seek(window + found.start())
            if _read_frame(file, size)[0]:
                file.seek(start)
                return True
    return False


def _decode(body: bytes) -> tuple[list[Entry], bool]:
    """Return the entries of a frame that can be decoded, and whether that is all of them."""
    with contextlib.suppress(msgspec.DecodeError):
        return _FRAME_DECODER.decode(body), True
    entries = []
    with contextlib.suppress(msgspec.DecodeError):
        for raw in msgspec.msgpack.decode(body, type=list[msgspec.Raw]):
            with contextlib.suppress(msgspec.DecodeError):
                entries.append(_ENTRY_DECODER.decode(raw))
    return entries, False
