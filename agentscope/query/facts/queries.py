"""One typed function for each query. Paths are selected by regular expressions for the whole path."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from string import Template

from agentscope.model.baseline import SecretFile
from agentscope.model.run import Process
from agentscope.query.facts.rows import Change, Contact, FileEvent, ManagerInput, SecretOpen, Transfer
from agentscope.query.run import CHANGING_KINDS, RunQuery, id_list, read_query
from agentscope.store.schema import as_json, literal

NET_CHANGES = """(
    SELECT row[1] AS path, row[2] AS effect, row[3] AS kind, row[4]::BIGINT AS event_id,
           row[5]::INTEGER AS step_id, row[6]::BIGINT AS written, row[7]::INTEGER AS changer_id,
           row[8]::TIMESTAMP AS changed_at
    FROM (SELECT from_json(unnest(string_split(nullif($changes, ''), chr(10))), '["VARCHAR"]') AS row)
)"""
"""A subquery for the net change of each file. `FileHistory.as_parameter` gives its parameter `$changes`."""


def changes(query: RunQuery, wanted: str, unwanted: str, ignored: Iterable[int]) -> list[Change]:
    sql = f"""
        FROM {query.shared("path_changes", _sql("changes"))}
        WHERE regexp_full_match(path, $wanted) AND NOT regexp_full_match(path, $unwanted)"""
    if ignored := list(ignored):
        sql += f" AND process_id NOT IN (SELECT unnest('{id_list(ignored)}'::INTEGER[]))"
    found = query.rows(Change, sql, wanted=wanted, unwanted=unwanted)
    return sorted(found, key=lambda change: (change.event_id, change.verb, change.path))


def file_events(query: RunQuery, scope: str, unwanted: str, *, reads: bool) -> Iterator[FileEvent]:
    sql = Template(_sql("file_history")).safe_substitute(
        scope=f"({scope})", unwanted=literal(unwanted), reads=reads, changing_kinds=CHANGING_KINDS
    )
    return query.stream(FileEvent, sql)  # type: ignore[arg-type]


def transfers(query: RunQuery, writers: Iterable[int], since: datetime) -> list[Transfer]:
    return query.rows(Transfer, _sql("transfers"), since=since, writers=id_list(writers))


def suppliers(query: RunQuery, readers: Iterable[int]) -> list[int]:
    """The processes that may have written a file or a pipe that one of `readers` read."""
    return query.values(int, _sql("suppliers"), readers=id_list(readers))


def senders(query: RunQuery) -> list[tuple[int, int | None]]:
    """Each process that sent anything, with each step in which it did."""
    sql = "SELECT DISTINCT process_id, step_id FROM $actions WHERE kind = 'send' AND bytes > 0"
    return query.tuples(tuple[int, int | None], sql)


def manager_inputs(
    query: RunQuery, managers: Iterable[int], wanted: str, settings: str
) -> list[ManagerInput]:
    sql = _sql("manager_inputs")
    return query.rows(ManagerInput, sql, managers=id_list(managers), wanted=wanted, settings=settings)


def secret_opens(
    query: RunQuery, *, surveyed: Sequence[SecretFile], known: str, harmless: str, declared: str
) -> list[SecretOpen]:
    """The opens of credential files for reading.

    `surveyed` are the files found before the run. The others are regular expressions for paths: the `known`
    kinds of credential file, the `harmless` ones among those, and the secrets that the policy `declared`.
    """
    if not (surveyed or query.has_targets(f"{known}|{declared}")):
        return []
    patterns = {"known": known, "harmless": harmless, "declared": declared}
    # In one query the planner would expect many targets, and build its hash table of the events instead.
    targets = query.values(str, _sql("secret_targets"), surveyed=as_json(surveyed), **patterns)
    return query.rows(SecretOpen, _sql("secret_opens"), targets=f"[{','.join(targets)}]") if targets else []


def processes_that_opened(query: RunQuery, paths: str) -> set[int]:
    sql = """
        SELECT DISTINCT process_id FROM evidence_events
        WHERE kind = 'open' AND error IS NULL
          AND target_id IN (SELECT target_id FROM evidence_targets WHERE regexp_full_match(name, $paths))"""
    return set(query.values(int, sql, paths=paths))


def file_names(query: RunQuery) -> set[str]:
    """The last part of every path that the run used."""
    return set(query.values(str, "SELECT DISTINCT parse_filename(path) FROM files"))


def transcript_origins(query: RunQuery) -> list[tuple[str, str]]:
    """The path of each file that steps were read from, with the steps' source."""
    sql = "SELECT DISTINCT step->>'origin' AS path, step->>'source' FROM evidence_steps WHERE path LIKE '/%'"
    return query.tuples(tuple[str, str], sql)


def contacts(query: RunQuery) -> list[Contact]:
    return query.rows(Contact, _sql("contacts")) if query.has_events("connect", "send") else []


def sends(query: RunQuery, since: Mapping[int, datetime]) -> list[Contact]:
    if not since:
        return []
    return query.rows(Contact, _sql("sends"), processes=id_list(since), since=as_json(since.values()))


def named_addresses(query: RunQuery) -> list[tuple[str, str]]:
    """Each address with each host name that a direct connection to it carried."""
    sql = "SELECT DISTINCT address, host FROM evidence_connections WHERE host_source <> 'proxy' ORDER BY ALL"
    return query.tuples(tuple[str, str], sql)


def local_lookups(query: RunQuery, resolvers: str) -> dict[int, bool]:
    """For each process that used one of the `resolvers`, whether one of them was a service, not a file."""
    sql = """
        SELECT process_id, bool_or(kind = 'connect')
        FROM evidence_events JOIN evidence_targets USING (target_id)
        WHERE kind IN ('open', 'connect') AND error IS NULL AND regexp_matches(name, $resolvers)
        GROUP BY ALL"""
    return dict(query.tuples(tuple[int, bool], sql, resolvers=resolvers))


def accepted_connections(query: RunQuery) -> set[tuple[str, int | None]]:
    """The client's address and the local port of each incoming connection."""
    sql = "SELECT DISTINCT address, local_port FROM evidence_connections WHERE direction = 'in'"
    return set(query.tuples(tuple[str, int | None], sql))


def bound_ports(query: RunQuery) -> set[int]:
    sql = """
        SELECT DISTINCT TRY_CAST(regexp_extract(target, ':([0-9]+)$', 1) AS INTEGER) FROM events
        WHERE kind IN ('bind', 'listen') AND error IS NULL AND target_type IN ('tcp', 'udp')"""
    return set(query.values(int, sql)) if query.has_events("bind", "listen") else set()


def model_callers(query: RunQuery) -> list[Process]:
    ids = query.values(int, "SELECT DISTINCT process_id FROM evidence_model_calls WHERE process_id NOTNULL")
    return query.rows(Process, f"FROM processes WHERE process_id IN {id_list(ids)}") if ids else []


def _sql(name: str) -> str:
    return read_query(__package__, name)
