"""Finding functions in an ELF file. A traced process chose the file, so nothing in it is trusted."""

import os
import struct
from collections.abc import Iterable, Iterator

_MAGIC = b"\x7fELF\x02\x01"  # 64-bit, little-endian
_SECTION = struct.Struct("<IIQQQQIIQQ")
_SYMBOL = struct.Struct("<IBBHQQ")
_SYMBOL_TABLES = (2, 11)  # .symtab, .dynsym
_FUNCTION = 2
_EXECUTABLE = 4
_LARGEST_TABLE = 64 << 20


def find_functions(fd: int, names: Iterable[str]) -> dict[str, int]:
    """The file offset of each of these functions that the file defines."""
    header = os.pread(fd, 64, 0)
    if not header.startswith(_MAGIC):
        return {}
    found: dict[str, int] = {}
    try:
        table_at, count = struct.unpack_from("<Q12xH", header, 40)
        sections = list(_SECTION.iter_unpack(os.pread(fd, count * _SECTION.size, table_at)))
        for table in [section for section in sections if section[1] in _SYMBOL_TABLES][:2]:
            symbols, strings = (
                os.pread(fd, min(it[5], _LARGEST_TABLE), it[4]) for it in (table, sections[table[6]])
            )
            for name in names:
                for _, info, _, home, address, _ in _symbols_named(name, symbols, strings):
                    if info & 0xF == _FUNCTION and home < count and sections[home][2] & _EXECUTABLE:
                        found[name] = address - sections[home][3] + sections[home][4]
    except (struct.error, IndexError, OverflowError):
        return {}
    return {name: offset for name, offset in found.items() if 0 < offset < 1 << 62}


def _symbols_named(name: str, symbols: bytes, strings: bytes) -> Iterator[tuple[int, ...]]:
    """By searching bytes, since unpacking all of Node's symbols would lose the race to its first request."""
    for string_at in _occurrences(strings, name.encode() + b"\0"):
        for symbol_at in _occurrences(symbols, struct.pack("<I", string_at)):
            if symbol_at % _SYMBOL.size == 0:
                yield _SYMBOL.unpack_from(symbols, symbol_at)


def _occurrences(haystack: bytes, needle: bytes) -> Iterator[int]:
    at = -1
    for _ in range(64):
        if (at := haystack.find(needle, at + 1)) < 0:
            return
        yield at
