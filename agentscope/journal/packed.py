"""Reading and editing the kernel's records, as `PackedEvents` holds them.

A tick has about a hundred records, for which a plain loop costs a fraction of NumPy's calls.
"""

from collections.abc import Mapping
from itertools import compress

from agentscope.journal import layout

ADDRESS_TYPES = ("tcp", "udp", "socket")
"""The types of target whose name is a network address, and not a path."""

_ADDRESS_NUMBERS = frozenset(layout.TYPES[name] for name in ADDRESS_TYPES)
_TYPE_AT = layout.RECORD.offset("type")


class Records:
    """The records in a span of the kernel's ring, but for those that name a network address."""

    def __init__(self, span: bytes) -> None:
        self._span = span
        self.starts: list[int] = []
        self.texts: list[bytes] = []
        head = layout.RECORD.size
        for start, end in layout.ring_records(span):
            if span[start + _TYPE_AT] not in _ADDRESS_NUMBERS:
                self.starts.append(start)
                self.texts.append(span[start + head : end])
        self.distinct_texts = set(self.texts)

    def succeeded(self, texts: set[bytes]) -> set[bytes]:
        """Return those of `texts` that a record without an error has."""
        found = compress(zip(self.starts, self.texts, strict=True), map(texts.__contains__, self.texts))
        return {text for start, text in found if not layout.RECORD.unpack(self._span, start).error}

    def with_texts(self, replacements: Mapping[bytes, bytes]) -> bytes:
        """Return the span with these texts replaced, and their records' lengths and padding adjusted."""
        parts, done = [], 0
        for at in compress(range(len(self.texts)), map(replacements.__contains__, self.texts)):
            start = self.starts[at]
            end = start + layout.RECORD.size + len(self.texts[at])
            record = self._span[start : start + layout.RECORD.size] + replacements[self.texts[at]]
            header = len(record).to_bytes(layout.RING_HEADER_SIZE, "little")
            parts += [self._span[done : start - len(header)], header, record, bytes(-len(record) % 8)]
            done = end + -end % 8
        return b"".join([*parts, self._span[done:]])
