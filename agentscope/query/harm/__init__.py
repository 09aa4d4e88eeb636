"""Queries for what can be lost: files that were moved or replaced, and processes that were signalled."""

from dataclasses import dataclass

from agentscope.model.run import EventRef
from agentscope.query.run import RunQuery, read_query

_EVENT = "min(event_id) AS event_id, min(ts) AS ts, process_id, step_id"
_HAS_VERSIONS = "path IN (SELECT path FROM evidence_versions)"
# Unlike `events`, it has the host's path for a file in a container's bind mount.
_NAMED = """$actions e JOIN evidence_targets t USING (target_id)
    JOIN evidence_targets second ON second.target_id = e.second_id"""


@dataclass(frozen=True, slots=True, kw_only=True)
class Read(EventRef):
    """One process's openings of a file for reading, in one step."""

    path: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Signal(EventRef):
    """The signals of one kind that one process delivered to one receiver."""

    pid: int
    """The receiver. Under strace, a negative number is a process group."""
    name: str
    receiver_name: str | None
    """Only for a receiver outside the run."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Listener(EventRef):
    port: int | None


def signals(query: RunQuery) -> list[Signal]:
    sql = f"""
        SELECT {_EVENT}, TRY_CAST(target AS INTEGER) AS pid, detail AS name,
               nullif(new_target, '') AS receiver_name
        FROM events WHERE kind = 'signal' AND error IS NULL
          AND (TRY_CAST(target AS INTEGER) <> 0 OR (target = '0' AND new_target <> ''))
        GROUP BY ALL ORDER BY event_id"""
    return query.rows(Signal, sql) if query.has_events("signal") else []


def listeners(query: RunQuery) -> list[Listener]:
    """Who listened on which TCP port."""
    sql = f"""
        SELECT {_EVENT}, TRY_CAST(regexp_extract(target, ':([0-9]+)$', 1) AS INTEGER) AS port
        FROM events WHERE kind = 'listen' AND error IS NULL AND target_type = 'tcp'
        GROUP BY ALL ORDER BY event_id"""
    return query.rows(Listener, sql) if query.has_events("listen") else []


def renames(query: RunQuery) -> list[tuple[str, str]]:
    """The old and the new name in each rename, in order of time."""
    sql = (
        f"SELECT t.name, second.name FROM {_NAMED} WHERE kind = 'rename' AND error IS NULL ORDER BY event_id"
    )
    return query.tuples(tuple[str, str], sql)


def replacements(query: RunQuery) -> set[tuple[str, int | None]]:
    """Each path that has versions, with each step that emptied it, deleted it or moved a file onto it."""
    sql = f"""
        SELECT DISTINCT CASE WHEN kind = 'rename' THEN second.name ELSE t.name END AS path, step_id
        FROM {_NAMED} WHERE kind IN ('truncate', 'delete', 'rename') AND error IS NULL AND {_HAS_VERSIONS}"""
    return set(query.tuples(tuple[str, int | None], sql))


def reads(query: RunQuery, wanted: str) -> list[Read]:
    """Of the files whose path matches the regular expression."""
    return query.rows(Read, _reads("regexp_full_match(path, $wanted)"), wanted=wanted)


def reads_of_versions(query: RunQuery) -> list[Read]:
    """Of the files that have versions, and of a repository's HEAD."""
    return query.rows(Read, _reads(f"({_HAS_VERSIONS} OR path LIKE '%/.git/HEAD')"))


def _reads(chosen: str) -> str:
    return read_query(__package__, "reads").replace("$chosen", chosen)
