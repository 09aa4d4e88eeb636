"""Emptying a BPF ring buffer in bulk."""

import ctypes
import mmap

from agentscope.journal.layout import RING_HEADER_SIZE, RING_LENGTH_MASK
from agentscope.record.bpf.collector.bpf import Map

_BUSY = 0x80  # the top bit of a record's length, which is its header's fourth byte


class Ring:
    def __init__(self, ring: Map) -> None:
        self.fd = ring.fd
        self._size = ring.entries
        page = mmap.PAGESIZE
        self._consumer_page = mmap.mmap(ring.fd, page)
        # The kernel maps the data twice over, so a span that wraps round can be read in one piece.
        self._pages = mmap.mmap(ring.fd, page + 2 * self._size, prot=mmap.PROT_READ, offset=page)
        # Each position must move in one load or store; `struct` goes byte by byte, and loses records.
        self._consumer = ctypes.c_uint64.from_buffer(self._consumer_page)
        self._producer = memoryview(self._pages)[:8].cast("Q")

    @property
    def share_used(self) -> float:
        return (self._producer[0] - self._consumer.value) / self._size

    def take(self) -> bytes:
        """Every finished record, with the ring's own headers."""
        consumed = self._consumer.value
        start = mmap.PAGESIZE + consumed % self._size
        end = start + self._producer[0] - consumed
        # Headers are aligned, so if no aligned word looks busy there is no need to walk them.
        if _BUSY in self._pages[start + 3 : end : 8]:
            end = self._first_unfinished(start, end)
        span = self._pages[start:end]
        self._consumer.value = consumed + len(span)
        return span

    def _first_unfinished(self, position: int, end: int) -> int:
        with memoryview(self._pages) as view, view.cast("I") as words:
            while position < end and not (length := words[position // 4]) >> 31:
                position += RING_HEADER_SIZE + ((length & RING_LENGTH_MASK) + 7 & ~7)
        return position
