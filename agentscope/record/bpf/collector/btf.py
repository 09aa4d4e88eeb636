"""Struct offsets from the running kernel's own type information."""

import struct
from collections.abc import Iterable, Iterator

_STRUCT, _UNION = 4, 5
_ALIASES = (8, 9, 10, 11, 18)  # typedef, volatile, const, restrict, type tag
_WORDS_AFTER = {1: 1, 3: 3, 14: 1, 17: 1}  # int, array, variable, declaration tag
_WORDS_PER_MEMBER = {
    _STRUCT: 3,
    _UNION: 3,
    6: 2,
    13: 2,
    15: 3,
    19: 3,
}  # ..., enum, prototype, section, enum64


class Btf:
    def __init__(self, data: bytes) -> None:
        header_size, types_at, types_size, names_at, names_size = struct.unpack_from("<5I", data, 4)
        body = memoryview(data)[header_size:]
        self._words = body[types_at : types_at + types_size].cast("I")
        self._names = bytes(body[names_at : names_at + names_size])
        self._starts = [0]  # type 0 is void
        position, words = 0, self._words
        while position < len(words):
            self._starts.append(position)
            info = words[position + 1]
            kind = info >> 24 & 0x1F
            position += 3 + _WORDS_AFTER.get(kind, 0) + _WORDS_PER_MEMBER.get(kind, 0) * (info & 0xFFFF)

    def offsets(self, struct_names: Iterable[str]) -> dict[tuple[str, str], int]:
        """The byte offset of every member of these structs, by struct and member."""
        wanted = set(struct_names)
        found: dict[tuple[str, str], int] = {}
        for start in self._starts[1:]:
            if self._kind(start) == _STRUCT and (name := self._name(self._words[start])) in wanted:
                for member, offset in self._members(start):
                    found.setdefault((name, member), offset)
        return found

    def _kind(self, start: int) -> int:
        return self._words[start + 1] >> 24 & 0x1F

    def _name(self, offset: int) -> str:
        return self._names[offset : self._names.index(0, offset)].decode()

    def _members(self, start: int) -> Iterator[tuple[str, int]]:
        """Members of anonymous structs and unions count as the outer struct's own."""
        while self._kind(start) in _ALIASES:
            start = self._starts[self._words[start + 2]]
        if self._kind(start) not in (_STRUCT, _UNION):
            return
        for index in range(self._words[start + 1] & 0xFFFF):
            name, type_id, bits = self._words[start + 3 + 3 * index : start + 6 + 3 * index]
            offset = (bits & 0xFFFFFF) // 8
            if name:
                yield self._name(name), offset
            else:
                for inner, inner_offset in self._members(self._starts[type_id]):
                    yield inner, offset + inner_offset
