"""Events as the kernel side packs them, for journals that are written by hand."""

import zlib

import numpy as np

from agentscope.journal import layout
from agentscope.journal.entries import PackedEvents, PackedTotals


def record(kind, path, *, access="none", error=0, size=0, ticket=0):
    """One record of the ring, with its header and padding. `Records.at` fills in the time and the process."""
    fields = layout.RECORD.pack(
        kind=layout.KINDS[kind], access=layout.ACCESSES[access], error=error, value=size, second_value=ticket,
        inode=0 if error else zlib.crc32(path.encode()),
    )  # fmt: skip
    body = fields + b"\0" + "/".join(path.split("/")[::-1]).encode() + b"\0"
    return len(body).to_bytes(layout.RING_HEADER_SIZE, "little") + body + bytes(-len(body) % 8)


def total(ticket, size, last_ts):
    return PackedTotals(0, layout.TOTAL.pack(ticket=ticket, size=size, last_ts=last_ts))


class Records:
    """A series of records that any process can repeat at any time."""

    def __init__(self, records):
        self._data = b"".join(records)
        self._starts = np.cumsum([layout.RING_HEADER_SIZE, *map(len, records)])[:-1]

    def __len__(self):
        return len(self._starts)

    def at(self, ts, process, spacing=1000):
        data = np.frombuffer(self._data, np.uint8).copy()
        data.view("<u8")[self._starts // 8] = ts + spacing * np.arange(len(self))
        data.view("<u4")[(self._starts + layout.RECORD.offset("process")) // 4] = process
        return PackedEvents(0, data.tobytes())
