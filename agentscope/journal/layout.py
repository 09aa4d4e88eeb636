"""The kernel side's structs and enums, read from `bpf/records.h` so that they are written only once.

The collector imports this module, so it uses only the standard library.
"""

import re
import struct
from collections import namedtuple
from pathlib import Path
from typing import Any

_PACKAGE = Path(__file__).resolve().parent.parent
# Inside the package in a wheel, and beside it in a checkout.
BPF_DIRECTORY = _PACKAGE / "bpf" if (_PACKAGE / "bpf").is_dir() else _PACKAGE.parent / "bpf"

_HEADER = re.sub(r"//.*", "", (BPF_DIRECTORY / "records.h").read_text(encoding="utf-8"))
_INTEGER_CODES = {"u8": "B", "u16": "H", "u32": "I", "u64": "Q"}

RING_HEADER_SIZE = 8
RING_LENGTH_MASK = (1 << 30) - 1


def _body(keyword: str, name: str) -> str:
    return _HEADER.partition(f"{keyword} {name} {{")[2].partition("};")[0]


class Layout:
    """The binary layout of one C struct."""

    def __init__(self, name: str) -> None:
        members = re.findall(r"(\w+) (\w+)(?:\[(\d+)\])?;", _body("struct", name))
        self.name = name
        self.codes = {member: f"{size}s" if size else _INTEGER_CODES[kind] for kind, member, size in members}
        self._struct = struct.Struct("<" + "".join(self.codes.values()))
        self._row: Any = namedtuple(name, list(self.codes))  # type: ignore[misc]
        self.size = self._struct.size
        self._zeros = self._struct.unpack(bytes(self.size))

    def offset(self, member: str) -> int:
        before = list(self.codes.values())[: list(self.codes).index(member)]
        return struct.calcsize("<" + "".join(before))

    def only(self, *members: str) -> struct.Struct:
        """A struct that skips the other members. It gives these in the C struct's order."""
        codes = (code if it in members else f"{struct.calcsize(code)}x" for it, code in self.codes.items())
        return struct.Struct("<" + "".join(codes))

    def unpack(self, data: bytes, offset: int = 0) -> Any:
        """A named tuple of the members."""
        return tuple.__new__(self._row, self._struct.unpack_from(data, offset))

    def pack(self, **values: int | bytes) -> bytes:
        """Members that are not given are zero."""
        return self._struct.pack(*map(values.get, self.codes, self._zeros))


def _enum(name: str) -> dict[str, int]:
    """Each enumerator's value, by its name in lower case and without the prefix."""
    found = re.findall(rf"{name.upper()}_(\w+)(?: = (\d+))?,", _body("enum", name))
    return {member.lower(): int(value or position) for position, (member, value) in enumerate(found)}


RECORD = Layout("record")
PROCESS_RECORD = Layout("process_record")
PAYLOAD = Layout("payload")
OUTPUT = Layout("output")
COPY = Layout("copy")
TOTAL_KEY = Layout("total_key")
TOTAL = Layout("total")
LOSSES = Layout("losses")
CORE_TIME = Layout("core_time")
SETTINGS = Layout("settings")
SYSCALL = Layout("syscall")
ENGINE_MESSAGE = Layout("engine_message")
SHORT_ID = Layout("short_id")
START_REQUEST = Layout("start_request")
LAYOUTS = (
    RECORD, PROCESS_RECORD, PAYLOAD, OUTPUT, COPY, TOTAL_KEY, TOTAL, LOSSES, CORE_TIME, SETTINGS, SYSCALL,
    ENGINE_MESSAGE, SHORT_ID, START_REQUEST,
)  # fmt: skip

KINDS = _enum("kind")
ACCESSES = _enum("access")
TYPES = _enum("type")
CHANNELS = _enum("channel")
LIMITS = _enum("limit")
ACTIONS = _enum("action")
NAMES = _enum("name")
HANDLERS = _enum("handler")
SHAPES = _enum("shape")
COOKIES = _enum("cookie")
SERIALS = _enum("serial")


def ring_records(span: bytes) -> list[tuple[int, int]]:
    """Return the start and end of each record in bytes copied from a BPF ring buffer."""
    found, start, size = [], RING_HEADER_SIZE, len(span)
    words = memoryview(span)[: size & ~3].cast("I")
    while start <= size:
        end = start + (words[(start - RING_HEADER_SIZE) >> 2] & RING_LENGTH_MASK)
        found.append((start, end))
        start = (end + 7 & ~7) + RING_HEADER_SIZE
    return found


def unwind_path(leaf_first: bytes) -> bytes:
    """Reverse a path that the kernel side wrote leaf first: `hosts/etc/` becomes `/etc/hosts`."""
    return b"/".join(leaf_first.split(b"/")[::-1]) or b"/"
