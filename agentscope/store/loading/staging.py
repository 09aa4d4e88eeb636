"""Collecting events into temporary tables, as batches of integers."""

import os
from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agentscope.journal import layout
from agentscope.journal.entries import Event, PackedEvents, PackedTotals, Target
from agentscope.journal.kinds import EVENT_KINDS
from agentscope.journal.targets import read_target
from agentscope.store.schema import Database, insert_rows, read_sql
from agentscope.text import decode

KIND_NUMBERS = {kind: number for number, kind in enumerate(EVENT_KINDS)}

_COLUMNS = (
    "ts", "process", "kind", "target_id", "second_id", "error", "size", "access", "detail_id", "duration_us",
    "ticket", "source",
)  # fmt: skip
# Of events with the same time, the kernel's records come first, and those that the process table adds last.
_PACKED, _DECODED, _LIFECYCLE = range(3)
_NO_SIZE = -1
_BATCH_ROWS = 200_000
_BATCH_BYTES = 1 << 19
_REMEMBERED_TARGETS = 300_000

_NUMBER_OF_KERNEL_KIND = np.array(
    [KIND_NUMBERS.get(kind.removeprefix("failed_"), 0) for kind in layout.KINDS]
)
_IS_TRANSFER = np.array([kind in ("read", "write", "send", "receive") for kind in layout.KINDS])
_TARGET_AT = layout.RECORD.offset("inode")
_NO_TARGET = bytes(layout.RECORD.size - _TARGET_AT)

Columns = dict[str, NDArray[Any]]


def _dtype(struct: layout.Layout, size: int) -> np.dtype[Any]:
    """Return the NumPy type of the members in a struct's first `size` bytes."""
    return np.dtype([(name, f"<{code}") for name, code in struct.codes.items() if struct.offset(name) < size])


_RECORD_HEAD = _dtype(layout.RECORD, _TARGET_AT)
_TOTAL = _dtype(layout.TOTAL, layout.TOTAL.size)


def _record_bounds(span: bytes) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return the records' starts and ends, like `layout.ring_records` but five times faster on many."""
    lengths = np.frombuffer(span, "<u4")[::2] & layout.RING_LENGTH_MASK
    hops = ((lengths + 15) >> 3).data
    headers, position, size = [], 0, len(hops)
    while position < size:
        headers.append(position)
        position += hops[position]
    found = np.array(headers, np.int64)
    starts = found * 8 + layout.RING_HEADER_SIZE
    return starts, starts + lengths[found]


class _Batches:
    """Buffers columns for a table, since each insert has a fixed cost."""

    def __init__(self, db: Database, table: str) -> None:
        self._db = db
        self._table = table
        self._pending: list[Columns] = []
        self._rows = 0

    def add(self, columns: Columns) -> None:
        self._pending.append(columns)
        self._rows += len(next(iter(columns.values())))
        if self._rows >= _BATCH_ROWS:
            self.flush()

    def flush(self) -> None:
        if self._rows:
            joined = {name: np.concatenate([it[name] for it in self._pending]) for name in self._pending[0]}
            self._db.register("batch", joined)
            self._db.execute(f"INSERT INTO {self._table} BY NAME FROM batch")
            self._db.unregister("batch")
        self._pending, self._rows = [], 0


class _Targets:
    """Numbers each distinct target. Past a limit it forgets files, and may number one twice."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._files: dict[Target, int] = {}
        self._sockets: dict[tuple[object, ...], int] = {}
        self._rows: list[dict[str, object]] = [{"target_id": 0, "approximate": False}]
        self._peers: list[dict[str, object]] = []
        self._count = 0

    def number(self, target: Target | None) -> int:
        if target is None:
            return 0
        if target.type not in ("tcp", "udp", "unix", "socket"):
            if len(self._files) > _REMEMBERED_TARGETS:
                self._files.clear()
            if target not in self._files:
                self._files[target] = self._add(target, decode(target.name))
            return self._files[target]
        key = (target.type, target.inode, target.name, target.port)
        if key not in self._sockets:
            address = name = decode(target.name)
            if target.type in ("tcp", "udp"):
                name = f"[{address}]:{target.port}" if ":" in address else f"{address}:{target.port}"
            self._sockets[key] = number = self._add(target, name)
            ports = {"port": target.port or None, "local_port": target.local_port or None}
            self._peers.append({"target_id": number, "address": address, **ports})
        return self._sockets[key]

    def _add(self, target: Target, name: str) -> int:
        if len(self._rows) >= _BATCH_ROWS // 4:
            self.flush()
        self._count += 1
        is_utf8 = "\\" not in name or name.encode() == target.name
        self._rows.append(
            {
                "target_id": self._count,
                "name": name,
                "raw_name": None if is_utf8 else target.name.hex(),
                "type": target.type,
                "approximate": target.approximate,
                "device": target.device,
                "inode": target.inode,
                "generation": target.generation,
            }
        )
        return self._count

    def reserve(self, count: int) -> int:
        """Set aside numbers for targets that are made in SQL, and return the one before the first."""
        self._count += count
        return self._count - count

    def flush(self) -> None:
        insert_rows(self._db, "target_drafts", self._rows)
        insert_rows(self._db, "peers", self._peers)
        self._rows, self._peers = [], []


class _PackedTargets(dict[bytes, int]):
    """Caches target numbers by a kernel record's bytes, so that a repeated target is not decoded."""

    def __init__(self, targets: _Targets) -> None:
        self._targets = targets

    def __missing__(self, tail: bytes) -> int:
        if len(self) > _REMEMBERED_TARGETS:
            self.clear()
        if tail == _NO_TARGET:
            return 0
        whole = (bytes(_TARGET_AT) + tail).ljust(layout.RECORD.size, b"\0")
        target = read_target(layout.RECORD.unpack(whole), whole[layout.RECORD.size :])
        if target.approximate:
            target = Target(os.path.normpath(target.name), approximate=True)
        self[tail] = number = self._targets.number(target)
        return number


class Staging:
    """Fills the temporary tables that events.sql reads, from decoded and from packed events."""

    def __init__(self, db: Database) -> None:
        db.execute(read_sql(__package__, "staging"))
        self._db = db
        self._events, self._totals = _Batches(db, "staged"), _Batches(db, "totals")
        self._targets = _Targets(db)
        self._packed_targets = _PackedTargets(self._targets)
        self._details: dict[str | None, int] = {None: 0}
        self._stored_details = 1
        self._rows: list[tuple[int, ...]] = []
        self._spans, self._clock_offset = bytearray(), 0
        self._earliest: int | None = None
        self.reserve_targets = self._targets.reserve

    def replace_lifecycle(self, since: int, events: Iterable[Event]) -> None:
        """Replace the events that the process table made, from this time on."""
        self._db.execute(f"DELETE FROM staged WHERE ts >= {since} AND source = {_LIFECYCLE}")
        self._note(since)
        for event in events:
            self.add(event, _LIFECYCLE)

    def add(self, event: Event, source: int = _DECODED) -> None:
        self._flush_spans()  # Targets are numbered in the journal's order.
        self._rows.append(
            (
                event.ts,
                event.process,
                KIND_NUMBERS[event.kind],
                self._targets.number(event.target),
                self._targets.number(event.second),
                event.error,
                _NO_SIZE if event.size is None else event.size,
                layout.ACCESSES[event.access or "none"],
                self._details.setdefault(event.detail, len(self._details)),
                event.duration_ns // 1000,
                0,
                source,
            )
        )
        if len(self._rows) >= _BATCH_ROWS // 4:
            self._flush_rows()

    def add_packed(self, packed: PackedEvents) -> None:
        """A quiet tick has few records, and unpacking has a fixed cost, so spans are joined first."""
        if packed.clock_offset != self._clock_offset or len(self._spans) >= _BATCH_BYTES:
            self._flush_spans()
        self._clock_offset = packed.clock_offset
        self._spans += packed.data

    def _flush_spans(self) -> None:
        if not self._spans:
            return
        data, self._spans = bytes(self._spans), bytearray()
        starts, ends = _record_bounds(data)
        words = np.frombuffer(data, "<u8")
        heads = words[starts[:, None] // 8 + np.arange(_TARGET_AT // 8)].view(_RECORD_HEAD)[:, 0]
        tails = map(data.__getitem__, map(slice, (starts + _TARGET_AT).tolist(), ends.tolist()))
        is_transfer = _IS_TRANSFER[heads["kind"]]
        columns = dict.fromkeys(_COLUMNS, np.zeros(len(heads), np.int64))
        columns |= {
            "ts": heads["ts"].astype(np.int64) + self._clock_offset,
            "process": heads["process"],
            "kind": _NUMBER_OF_KERNEL_KIND[heads["kind"]],
            "target_id": np.fromiter(map(self._packed_targets.__getitem__, tails), np.int64, len(heads)),
            "error": heads["error"],
            "size": np.where(is_transfer, heads["value"].astype(np.int64), _NO_SIZE),
            "access": heads["access"],
            "ticket": heads["second_value"].astype(np.int64),
            "source": np.full(len(heads), _PACKED),
        }
        self._add_columns(columns)

    def add_totals(self, packed: PackedTotals) -> None:
        totals = np.frombuffer(packed.data, _TOTAL)
        totals = totals[totals["size"] > 0]
        columns: Columns = {name: totals[name].astype(np.int64) for name in layout.TOTAL.codes}
        columns["last_ts"] += packed.clock_offset
        self._totals.add(columns)

    def flush(self) -> int | None:
        """Write what is buffered, and return the earliest time of an event added since the last call."""
        self._flush_spans()
        self._flush_rows()
        self._events.flush()
        self._totals.flush()
        self._targets.flush()
        details = islice(self._details.items(), self._stored_details, None)
        insert_rows(self._db, "details", ({"detail_id": number, "detail": text} for text, number in details))
        self._stored_details = len(self._details)
        earliest, self._earliest = self._earliest, None
        return earliest

    def _flush_rows(self) -> None:
        if self._rows:
            self._add_columns(dict(zip(_COLUMNS, np.array(self._rows, np.int64).T, strict=True)))
            self._rows = []

    def _add_columns(self, columns: Columns) -> None:
        if len(columns["ts"]):
            self._note(int(columns["ts"].min()))
            self._events.add(columns)

    def _note(self, ts: int) -> None:
        self._earliest = ts if self._earliest is None else min(ts, self._earliest)
