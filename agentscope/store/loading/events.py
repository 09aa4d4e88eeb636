"""Storing the staged events in order of time, with their targets and processes.

It can be done again as a journal grows. An entry can change events that are already stored: a late event or
process renumbers those after it, and a total or a connect's outcome completes an earlier event. So each pass
finds the earliest time that is affected, and stores the events again from there.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from string import Template

from agentscope.journal import entries, kinds
from agentscope.knowledge.linux import ERROR_NAMES
from agentscope.store.loading.processes import PLACE_FIELDS, Lifecycle, ProcessTable
from agentscope.store.loading.staging import KIND_NUMBERS, Staging
from agentscope.store.schema import IS_ACTION, Database, as_json, execute, insert_rows, read_sql

_KEPT_KINDS = {
    None: kinds.PROCESS_KINDS + kinds.FILE_KINDS + kinds.NETWORK_KINDS,
    "network": ("fork", "exec", "exit", *kinds.NETWORK_KINDS),
    "process": kinds.PROCESS_KINDS,
}
_BLOCK_SIZE = 1 << 16


class _Mirror:
    """Keeps a table equal to a dict, by writing only the rows that differ."""

    def __init__(self, db: Database, table: str, key: str) -> None:
        self._db, self._table, self._key = db, table, key
        self._stored: Mapping[int, object] = {}

    def update(self, states: Mapping[int, object], row: Callable[[int], object]) -> list[int]:
        """Return the keys that were added, changed or removed."""
        stored, self._stored = self._stored, states
        fresh = [key for key, state in states.items() if stored.get(key) != state]
        removed = stored.keys() - states.keys()
        if stale := [*removed, *filter(stored.__contains__, fresh)]:
            sql = f"DELETE FROM {self._table} WHERE {self._key} IN (SELECT unnest(?::BIGINT[]))"
            self._db.execute(sql, [as_json(stale)])
        insert_rows(self._db, self._table, map(row, fresh))
        return [*fresh, *removed]


class EventLoader:
    def __init__(self, db: Database) -> None:
        self._db = db
        self.staging = Staging(db)
        self._lifecycle: list[Lifecycle] = []
        self._stored_lifecycle = 0
        self._processes = ProcessTable()
        self._stored_totals = 0
        self._affected: list[int] = []
        self._spans: dict[int, tuple[int, int]] = {}
        self._serials = _Mirror(db, "serials", "process")
        self._drafts = _Mirror(db, "process_drafts", "process_id")

    def add_lifecycle(self, entry: Lifecycle) -> None:
        self._lifecycle.append(entry)

    def number_processes(self, filters: entries.Filters) -> ProcessTable:
        """Stage all that is new, and return the processes for `store`."""
        new = self._lifecycle[self._stored_lifecycle :]
        self._stored_lifecycle = len(self._lifecycle)
        since = min((entry.ts for entry in new), default=None)
        start = math.inf if since is None else since
        if not self._processes.can_take(start):
            self._processes, new = ProcessTable(), self._lifecycle
        processes = self._processes
        events = processes.take(new, start)
        if since is not None:
            self.staging.replace_lifecycle(since, events)
        if (earliest := self.staging.flush()) is not None:
            self._affected.append(earliest)
            sql = f"SELECT process, min(ts), max(ts) FROM staged WHERE ts >= {earliest} GROUP BY ALL"
            for serial, first, last in self._db.execute(sql).fetchall():
                known = self._spans.get(serial, (first, last))
                self._spans[serial] = min(first, known[0]), max(last, known[1])
        processes.add_unknown(self._spans)
        processes.number(filters.min_duration_ns)
        return processes

    def store(
        self,
        processes: ProcessTable,
        filters: entries.Filters,
        containers: Mapping[str, entries.ContainerSeen],
    ) -> None:
        """Bring the events up to date, and fill the empty tables of targets and processes."""
        mounts = {name: repr(container.mounts) for name, container in containers.items()}
        places = processes.places()
        moved = self._serials.update(
            {serial: (place, mounts.get(place[2] or "")) for serial, place in places.items()},
            lambda serial: {"process": serial, **dict(zip(PLACE_FIELDS, places[serial], strict=True))},
        )
        self._drafts.update(processes.states(), processes.row)
        starts = (self._spans[serial][0] for serial in moved if serial in self._spans)
        if times := [*self._affected, *starts, *self._newly_totalled(), *self._newly_settled()]:
            # Stored times are in microseconds.
            self._store_from(
                min(times) // 1000 * 1000, filters, has_mounts=any(it.mounts for it in containers.values())
            )
        self._affected = []
        execute(self._db, read_sql(__package__, "subjects"))

    def last_time(self) -> int:
        return max((last for _, last in self._spans.values()), default=0)

    def _newly_totalled(self) -> list[int]:
        """The time of the first event that has gained a total."""
        [(first, self._stored_totals)] = self._db.execute(
            "SELECT min(ts), (SELECT count(*) FROM totals) FROM staged "
            f"WHERE ticket IN (SELECT ticket FROM totals WHERE rowid >= {self._stored_totals})"
        ).fetchall()
        return [] if first is None else [first]

    def _newly_settled(self) -> list[int]:
        """The times of the connects whose outcome has changed."""
        before = set(self._db.execute("FROM settled").fetchall())
        in_progress = ERROR_NAMES.index("EINPROGRESS") + 1
        self._db.execute(
            f"CREATE OR REPLACE TEMP TABLE settled AS {_sql('connects', in_progress=in_progress)}"
        )
        return [ts for _, ts, _ in before.symmetric_difference(self._db.execute("FROM settled").fetchall())]

    def _store_from(self, since: int, filters: entries.Filters, *, has_mounts: bool) -> None:
        db = self._db
        db.execute(
            f"DELETE FROM evidence_events WHERE ts >= make_timestamp({since // 1000});"
            "DELETE FROM mounted_targets; DELETE FROM path_filters"
        )
        if has_mounts:
            script = _sql("bind_mounts", since=since, last_target=self.staging.reserve_targets(0))
            self.staging.reserve_targets(db.execute(script).fetchall()[0][0])
        patterns = [(filters.paths, False), (filters.excluded_paths, True)]
        rows = ({"pattern": it, "excludes": excludes} for group, excludes in patterns for it in group)
        insert_rows(db, "path_filters", rows)
        [(kept,)] = db.execute("SELECT count(*) FROM evidence_events").fetchall()
        script = _sql(
            "events",
            since=since,
            kept=kept,
            is_action=IS_ACTION,
            block=(kept + 1) // _BLOCK_SIZE,
            block_size=_BLOCK_SIZE,
            kept_kinds=_numbers(_KEPT_KINDS[filters.only]),
            unfiltered_kinds=_numbers(kinds.PROCESS_KINDS),
            kind_names=list(KIND_NUMBERS),
            error_names=ERROR_NAMES,
        )
        db.execute(script)


def _sql(name: str, **values: object) -> str:
    return Template(read_sql(__package__, name)).substitute(KIND_NUMBERS, **values)


def _numbers(names: Iterable[str]) -> str:
    return ", ".join(str(KIND_NUMBERS[name]) for name in names)
