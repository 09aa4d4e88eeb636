"""The viewer's queries on events, files, connections and processes.

They read two tables of the viewer's own: `cited_events`, which `RunIndex` makes, and `routine_targets`.
A `condition` or `scope` is SQL, so recorded text gets into one only through `literal`.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from string import Template
from typing import Any, NamedTuple

from agentscope.journal.kinds import FILE_KINDS
from agentscope.knowledge.routine import EXPENDABLE_PLACES, ROUTINE_PLACES, TELLING_PATHS
from agentscope.query.facts.queries import NET_CHANGES
from agentscope.query.run import PEER_CONNECTIONS, read_query
from agentscope.query.viewer.scope import EvidenceScope, Filter, Location, all_of, contains, is_one_of
from agentscope.store.schema import Database, literal, read_sql, select_rows

ROUTINE_EVENT = (
    "(kind = 'thread' OR target_id IN (SELECT target_id FROM routine_targets WHERE expendable) "
    "OR kind IN ('open', 'read') AND coalesce(access, 'r') = 'r' "
    "AND target_id IN (SELECT target_id FROM routine_targets))"
)
# glibc tries nscd's absent socket in every process, and a UDP connect with no bytes only asks for a route.
ROUTINE_CONNECTION = (
    "(protocol = 'unix' AND error = 'ENOENT' OR protocol = 'udp' AND direction = 'out' "
    "AND coalesce(bytes_sent, 0) + coalesce(bytes_received, 0) = 0) IS TRUE "
    "AND target_id NOT IN (SELECT target_id FROM cited_events)"
)
_FILE_KINDS = ", ".join(map(literal, FILE_KINDS))


@dataclass(slots=True)
class Event:
    """An event with the names of its targets and of its program."""

    event_id: int
    ts: datetime
    process_id: int | None
    pid: int | None
    step_id: int | None
    kind: str
    error: str | None
    bytes: int | None
    access: str | None
    detail: str | None
    rank: int | None
    """As in `cited_events`: 1 to 3 for the severity of a finding that cites it, 0 for a claim."""
    host: str | None
    name: str | None
    type: str | None
    approximate: bool
    new_name: str | None
    program: str
    argv: list[str] | None
    """What a successful exec ran."""

    @property
    def verb(self) -> str:
        opens_to_write = self.kind == "open" and self.access not in (None, "r")
        return f"{self.kind} {self.access}" if opens_to_write else self.kind


class FoundEvent(NamedTuple):
    event_id: int
    process_id: int | None
    step_id: int | None
    is_routine: bool


class Target(NamedTuple):
    name: str
    type: str
    routine_folder: str | None


def fetch_value(db: Database, sql: str, parameters: Sequence[Any] = ()) -> Any:
    """The first value of the first row, or None if there is no row."""
    row = db.execute(sql, parameters).fetchone()
    return row[0] if row else None


def fetch_count(db: Database, source: str) -> int:
    """The number of rows in `source`, which is what would follow FROM."""
    return int(fetch_value(db, f"SELECT count(*) FROM {source}"))


def count_targets_and_processes(db: Database) -> int:
    return fetch_count(db, "evidence_targets") + fetch_count(db, "evidence_processes")


def create_routine_targets(db: Database) -> None:
    patterns = {
        "routine": f"^(?:{'|'.join(ROUTINE_PLACES)})",
        "expendable": "|".join(EXPENDABLE_PLACES),
        "never_folded": TELLING_PATHS,
    }
    db.execute(read_sql(__package__, "routine_targets"), patterns)


def read_schema(db: Database) -> dict[str, list[tuple[str, str]]]:
    """The public views, each with its columns' names and types."""
    return dict(db.execute(read_sql(__package__, "schema")).fetchall())


# Events.


def event_condition(scope: EvidenceScope, words: Filter) -> str:
    """An SQL condition for the events in `scope` that pass the filter."""
    return all_of(scope.events, words.condition(_event_matches))


def read_events(db: Database, condition: str, limit: str = "") -> list[Event]:
    """The events that meet `condition`, in order. `limit` is an SQL clause that picks a page of them."""
    return select_rows(db, Event, _fill("events", condition=condition, limit=limit))


def events_by_id(db: Database, event_ids: Sequence[int]) -> list[Event]:
    return read_events(db, is_one_of("event_id", event_ids)) if event_ids else []


def count_events(db: Database, condition: str) -> int:
    return fetch_count(db, f"derived_events WHERE {condition}")


def count_events_by_block(db: Database, condition: str, shown: str, size: int) -> list[tuple[int, int, int]]:
    """For each block of `size` ids: its number, and how many events meet both conditions and the first."""
    return db.execute(
        f"SELECT event_id // {size} AS block, count(*) FILTER ({shown}), count(*) "
        f"FROM derived_events WHERE {condition} GROUP BY block ORDER BY block"
    ).fetchall()


def count_events_by_time(db: Database, start: datetime, microseconds: int) -> list[tuple[int, int]]:
    """For each interval of this length since `start`: its number, and how many events or steps it has."""
    return db.execute(
        "SELECT (epoch_us(ts) - epoch_us(?::TIMESTAMP)) // ? AS part, count(*) "
        "FROM (SELECT ts FROM evidence_events UNION ALL SELECT started_at FROM derived_steps) "
        "WHERE ts IS NOT NULL GROUP BY part",
        [start, microseconds],
    ).fetchall()


def find_event(db: Database, location: Location) -> FoundEvent | None:
    """The location's event, or else the first event on its path."""
    named = "(SELECT target_id FROM evidence_targets WHERE name = $1)"
    by_path = location.event_id is None
    which = f"target_id IN {named} OR second_id IN {named}" if by_path else "event_id = $1"
    found = db.execute(
        f"SELECT event_id, process_id, step_id, {ROUTINE_EVENT} "
        f"FROM (FROM derived_events WHERE {which} ORDER BY event_id LIMIT 1)",
        [location.path if by_path else location.event_id],
    ).fetchone()
    return FoundEvent(*found) if found else None


# Files.


def count_paths(db: Database, scope: str) -> int:
    used = f"SELECT target_id FROM derived_events WHERE {scope} AND kind IN ({_FILE_KINDS})"
    return fetch_count(
        db, f"(SELECT DISTINCT name FROM evidence_targets WHERE type <> 'pipe' AND target_id IN ({used}))"
    )


def read_file_table(db: Database, changes: str, **parts: object) -> Mapping[str, Any]:
    """The columns of files.sql as NumPy arrays. `changes` comes from `FileHistory.as_parameter`."""
    sql = _fill("files", kinds=_FILE_KINDS, net_changes=NET_CHANGES, **parts)
    return db.execute(sql, {"changes": changes}).fetchnumpy()


def target_ids_named(db: Database, name: str) -> list[int]:
    found = db.execute("SELECT target_id FROM evidence_targets WHERE name = ?", [name]).fetchall()
    return [target_id for (target_id,) in found]


def targets_by_id(db: Database, target_ids: Iterable[int]) -> dict[int, Target]:
    found = db.execute(
        "SELECT target_id, name, type, folder FROM evidence_targets "
        f"LEFT JOIN routine_targets USING (target_id) WHERE {is_one_of('target_id', target_ids)}"
    ).fetchall()
    return {target_id: Target(*rest) for target_id, *rest in found}


# Connections and processes.


def peers_query(condition: str, model_calls: str) -> str:
    """A subquery for the rows of the Network pane. `model_calls` is one for the agent's own calls."""
    return _fill("network", condition=condition, model_calls=model_calls)


def count_peers(db: Database, condition: str) -> int:
    peers = f"SELECT DISTINCT peer, peer_port, protocol, direction FROM {PEER_CONNECTIONS} WHERE {condition}"
    return fetch_count(db, f"({peers})")


def process_condition(scope: EvidenceScope) -> str:
    """An SQL condition for the processes in `scope`, and those that caused its events.

    A tool that runs inside the agent starts no process, so its step would otherwise show none.
    """
    acted = f"process_id IN (SELECT process_id FROM derived_events WHERE {scope.events})"
    return "true" if scope.processes == "true" else f"({scope.processes} OR {acted})"


def cited_by_process(db: Database, scope: str) -> list[tuple[int, int, int, bool]]:
    """The process, id and rank of the cited events in `scope`, and whether each gets a row in the tree."""
    return db.execute(_fill("cited_by_process", scope=scope)).fetchall()


def process_command(db: Database, location: Location) -> tuple[list[str], str | None] | None:
    """The arguments and working folder of the location's process, or of its event's."""
    return db.execute(
        "SELECT argv, cwd FROM evidence_processes "
        "WHERE process_id = coalesce(?, (SELECT process_id FROM evidence_events WHERE event_id = ?))",
        [location.process_id, location.event_id],
    ).fetchone()


def _event_matches(word: str) -> str:
    """An SQL condition for events whose kind, error, path or host has `word`. Each name is searched once."""
    named = f"SELECT target_id FROM evidence_targets WHERE {contains(word, 'name')}"
    renames = f"SELECT event_id FROM evidence_events WHERE second_id > 0 AND second_id IN ({named})"
    return (
        f"(kind = {literal(word)} OR error IS NOT DISTINCT FROM {literal(word.upper())}\n"
        f"  OR target_id IN ({named})\n"
        f"  OR target_id IN (SELECT target_id FROM connections WHERE {contains(word, 'host')})\n"
        f"  OR event_id IN ({renames}))"
    )


def _fill(name: str, **parts: object) -> str:
    """The text of an .sql file, with each `$part` replaced by SQL."""
    return Template(read_query(__package__, name)).substitute(parts)
