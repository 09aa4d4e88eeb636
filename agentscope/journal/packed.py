"""Reading and editing the kernel's records in bulk, as `PackedEvents` holds them."""

from collections.abc import Iterable, Mapping
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from agentscope.journal import layout

ADDRESS_TYPES = ("tcp", "udp", "socket")
"""The types of target whose name is a network address, and not a path."""


def among(numbers: Iterable[int]) -> NDArray[np.bool_]:
    """Return a table that says of each byte whether it is one of these. `np.isin` is slow on few records."""
    return np.isin(np.arange(256), list(numbers))


_IS_ADDRESS = among(layout.TYPES[name] for name in ADDRESS_TYPES)
_FIELDS = ("ts", "process", "kind", "type", "error", "inode")
_HEAD = np.dtype(
    {
        "names": _FIELDS,
        "formats": [f"<{layout.RECORD.codes[name]}" for name in _FIELDS],
        "offsets": [layout.RECORD.offset(name) for name in _FIELDS],
        "itemsize": layout.RECORD.size,
    }
)
_TYPE_AT = layout.RECORD.offset("type")


def record_bounds(span: bytes) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return the records' starts and ends, like `layout.ring_records` but five times faster."""
    lengths = np.frombuffer(span, "<u4")[::2] & layout.RING_LENGTH_MASK
    hops = ((lengths + 15) >> 3).data
    headers, position, size = [], 0, len(hops)
    while position < size:
        headers.append(position)
        position += hops[position]
    found = np.array(headers, np.int64)
    starts = found * 8 + layout.RING_HEADER_SIZE
    return starts, starts + lengths[found]


class Records:
    """The records in a span of the kernel's ring, but for those that name a network address."""

    def __init__(self, span: bytes) -> None:
        starts, ends = record_bounds(span)
        named = ~_IS_ADDRESS[np.frombuffer(span, np.uint8)[starts + _TYPE_AT]]
        self._span, self._starts, self._ends = span, starts[named], ends[named]
        # A record can start at any multiple of 8, so this view has a head at each.
        places = max((len(span) - _HEAD.itemsize) // 8 + 1, 0)
        self.heads = np.ndarray(places, _HEAD, span, strides=8)[self._starts >> 3]
        bounds = zip((self._starts + layout.RECORD.size).tolist(), self._ends.tolist(), strict=True)
        self.texts = [span[start:end] for start, end in bounds]
        self.distinct_texts = set(self.texts)

    def succeeded(self) -> set[bytes]:
        """Return the texts of the records that have no error."""
        return set(compress(self.texts, (self.heads["error"] == 0).tolist()))

    def with_texts(self, replacements: Mapping[bytes, bytes]) -> bytes:
        """Return the span with these texts replaced, and their records' lengths and padding adjusted."""
        parts, done = [], 0
        for at in compress(range(len(self.texts)), map(replacements.__contains__, self.texts)):
            start, end = int(self._starts[at]), int(self._ends[at])
            record = self._span[start : start + layout.RECORD.size] + replacements[self.texts[at]]
            header = len(record).to_bytes(layout.RING_HEADER_SIZE, "little")
            parts += [self._span[done : start - len(header)], header, record, bytes(-len(record) % 8)]
            done = end + -end % 8
        return b"".join([*parts, self._span[done:]])
