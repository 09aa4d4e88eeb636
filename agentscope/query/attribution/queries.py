"""Typed queries over the events and connections of chosen processes."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Literal, NamedTuple

from agentscope.model.conclusions import EventLink
from agentscope.query.run import CHANGING_ACTIONS, RunQuery, id_list, read_query
from agentscope.store.schema import as_json

EffectKind = Literal[
    "own-files", "repository", "branch", "git-exclude", "other-repository", "edited-file", "workspace",
    "temporary", "elsewhere", "secret", "workspace-secret", "reads-workspace", "connects", "uploads",
]  # fmt: skip


class WorkInterval(NamedTuple):
    """A time during which a long-lived process worked for a step."""

    process_id: int
    step_id: int
    start: datetime
    end: datetime


class FileEvent(NamedTuple):
    event_id: int
    ts: datetime
    process_id: int
    kind: str
    path: str
    new_path: str
    access: str
    failed: bool


class Effect(NamedTuple):
    """One kind of thing that a process did. A secret has its `path`, and a connection its `bytes_sent`."""

    root_id: int
    process_id: int
    kind: EffectKind
    path: str
    bytes_sent: int


class PathRegexes(NamedTuple):
    """The regular expressions by which effects.sql classifies a path."""

    harmless: str
    own: str
    repository: str
    build_output: str
    workspace: str
    temporary: str
    homes: str
    secrets: str
    not_secrets: str


def file_events(query: RunQuery, process_ids: Iterable[int], names: Iterable[str]) -> list[FileEvent]:
    """Return, in order, what the processes did to files with one of the base names."""
    sql = read_query(__package__, "named_files")
    rows = query.tuples(FileEvent, sql, processes=id_list(process_ids), names=as_json(names))
    return list(map(FileEvent._make, rows))


def activity_times(query: RunQuery, process_ids: Iterable[int]) -> list[tuple[datetime, int]]:
    """Return, in order, each time at which an event of the processes began or ended, with the process."""
    sql = (
        "SELECT DISTINCT ts + to_microseconds(unnest([0, coalesce(duration_us, 0)])), process_id "
        "FROM evidence_events WHERE process_id IN (SELECT unnest($processes::INTEGER[])) ORDER BY ALL"
    )
    return query.tuples(tuple[datetime, int], sql, processes=id_list(process_ids))


def receiving_from(query: RunQuery, agent_ids: Iterable[int], candidate_ids: Iterable[int]) -> list[int]:
    """Return the candidates that read a pipe that an agent wrote, or accepted an agent's connection."""
    sql = read_query(__package__, "servers")
    return query.values(int, sql, agents=id_list(agent_ids), candidates=id_list(candidate_ids))


def event_links(
    query: RunQuery,
    steps_by_event: Mapping[int, int],
    intervals: Iterable[WorkInterval],
    agent_ids: Iterable[int],
    agent_files: str,
) -> list[EventLink]:
    """Link the events in `steps_by_event`, and the others that lie in `intervals`, which must not overlap.

    An agent's use of the paths that match `agent_files` is never linked by an interval.
    """
    rows = query.tuples(
        EventLink,
        read_query(__package__, "event_links"),
        events=id_list(steps_by_event),
        steps=id_list(steps_by_event.values()),
        intervals=as_json(interval._asdict() for interval in intervals),
        agents=id_list(agent_ids),
        agent_files=agent_files,
    )
    return list(map(EventLink._make, rows))


def effects(
    query: RunQuery, root_of: Mapping[int, int], paths: PathRegexes, largest_request: int
) -> list[Effect]:
    """Return the effects of the processes in `root_of`. Sending over `largest_request` bytes is an upload."""
    rows = query.tuples(
        Effect,
        read_query(__package__, "effects"),
        members=id_list(root_of),
        roots=id_list(root_of.values()),
        largest_request=largest_request,
        **paths._asdict(),
    )
    return list(map(Effect._make, rows))


def changed_names(query: RunQuery) -> set[str]:
    """Return the base names of all files that the run changed."""
    sql = f"SELECT DISTINCT string_split(path, '/')[-1] FROM {CHANGING_ACTIONS}"
    return set(query.values(str, sql)) - {""}


def has_edits(query: RunQuery, wanted: str, unwanted: str) -> bool:
    """Whether the run created, wrote or removed a file whose path matches `wanted` and not `unwanted`."""
    sql = (
        f"SELECT event_id FROM {CHANGING_ACTIONS} "
        "WHERE change IN ('create', 'truncate', 'write', 'rename', 'delete') "
        "AND regexp_full_match(path, $wanted) AND NOT regexp_full_match(path, $unwanted) LIMIT 1"
    )
    return bool(query.values(int, sql, wanted=wanted, unwanted=unwanted))
