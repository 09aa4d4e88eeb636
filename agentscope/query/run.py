"""Typed access to a run's events, and the definitions that all queries share."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from typing import Any, TypeVar, cast

from agentscope.store.schema import IS_ACTION, ROWS_PER_FETCH, Database, decoded, execute, read_sql

Row = TypeVar("Row")

CHANGING_KINDS = (
    "create", "truncate", "write", "map_write", "delete", "mkdir", "rmdir", "rename", "link", "symlink",
    "chmod", "chown",
)  # fmt: skip

_FILE_CHANGES = """(
    SELECT changes.*, name AS path, type, approximate
    FROM (
        -- An exchange of two names removes neither.
        SELECT *, if(kind = 'rename' AND detail = 'exchange', 'replace', kind) AS change
        FROM {events} WHERE error IS NULL AND kind IN {kinds} AND kind <> 'link'
        UNION ALL
        SELECT * REPLACE (second_id AS target_id),
               if(kind = 'link' OR detail = 'noreplace', 'link', 'replace')
        FROM {events} WHERE error IS NULL AND kind IN ('rename', 'link')
    ) changes
    JOIN evidence_targets USING (target_id)
    WHERE type IN ('file', 'directory', 'other')
)"""

FILE_CHANGES = _FILE_CHANGES.format(events="derived_events", kinds=CHANGING_KINDS)
"""A subquery with one row for each path that an event changed, so two for a rename.

`change` is the event's kind, except that the new name of a rename or a link has `link` if it certainly did
not exist before, and `replace` if it may have.
"""

UNLINKED_FILE_CHANGES = _FILE_CHANGES.format(events="evidence_events", kinds=CHANGING_KINDS)
"""`FILE_CHANGES` without `step_id`, which is faster and can be read before attribution."""

CHANGING_ACTIONS = _FILE_CHANGES.format(events="$unlinked_actions", kinds=CHANGING_KINDS)
"""`UNLINKED_FILE_CHANGES` for a `RunQuery`, which reads it from its table of actions."""

# `derived_events` finds the step of every event first. This is faster where few events are wanted.
_WITH_STEPS = """(
    SELECT e.*, coalesce(own.step_id, link.step_id) AS step_id
    FROM {} e LEFT JOIN derived_process_links link USING (process_id)
    LEFT JOIN derived_event_links own USING (event_id)
)"""

PEER_CONNECTIONS = """(
    SELECT *, coalesce(host, address) AS peer, coalesce(proxied_port, port) AS peer_port,
           (direction = 'out' AND address IS NOT NULL
            AND (protocol = 'tcp' OR (protocol = 'udp' AND bytes_sent > 0))) IS TRUE AS is_contact
    FROM connections
)"""
"""A subquery for the connections with their peers. The peer of a proxied connection is the proxy's target.

`is_contact` is whether the run reached or tried to reach the peer. A UDP socket that sent nothing only asked
the kernel for a route.
"""


class RunQuery:
    """Runs SQL on one recording and returns typed rows. Parameters are named, as in `$paths`.

    `$actions` stands for the events that meet `IS_ACTION`, with their steps. `$unlinked_actions` lacks the
    steps, and so can be read before attribution.
    """

    def __init__(self, db: Database, *, keep: bool = False) -> None:
        """With `keep`, what several queries share is computed once. The links must not change afterwards."""
        self._db = db
        self._keeps = keep
        self._kept: set[str] = set()

    def shared(self, name: str, sql: str) -> str:
        """What to put after FROM for the rows of `sql`: a temporary table, or else a subquery."""
        if not self._keeps:
            return f"({sql})"
        if name not in self._kept:
            self._execute(f"CREATE OR REPLACE TEMP TABLE derived_{name} AS {sql}", {})
            self._kept.add(name)
        return f"derived_{name}"

    def rows(self, row_type: type[Row], sql: str, **parameters: Any) -> list[Row]:
        """Each row as the dataclass `row_type`, whose fields are filled by column name."""
        # Through JSON, because DuckDB builds Python lists and datetimes several times more slowly.
        return decoded(self._execute(f"SELECT to_json(found) FROM (\n{sql}\n) found", parameters), row_type)

    def tuples(self, row_type: type[Row], sql: str, **parameters: Any) -> list[Row]:
        """Each row as a tuple. `row_type`, such as `tuple[int, str]`, is only for the type checker."""
        found: list[Any] = self._execute(sql, parameters).fetchall()
        return found

    def stream(self, row_type: type[Row], sql: str) -> Iterator[Row]:
        """Like `tuples`, a part at a time. No other query may run until the last is taken."""
        result = self._execute(sql, {})
        while rows := result.fetchmany(ROWS_PER_FETCH):
            yield from cast(list[Row], rows)

    def values(self, value_type: type[Row], sql: str, **parameters: Any) -> list[Row]:
        """The values of a query with one column. `value_type` is only for the type checker."""
        return [value for (value,) in self._execute(sql, parameters).fetchall()]

    def has_events(self, *kinds: str) -> bool:
        """Whether the run has an event of any of these kinds. Callers skip costly queries if not."""
        return not self._kinds.isdisjoint(kinds)

    def has_targets(self, wanted: str) -> bool:
        """Whether the run used a path that matches the regular expression. It serves as `has_events` does."""
        sql = "SELECT true FROM evidence_targets WHERE regexp_full_match(name, $wanted) LIMIT 1"
        return bool(self.values(bool, sql, wanted=wanted))

    def _execute(self, sql: str, parameters: dict[str, Any]) -> Database:
        if "$actions" in sql:
            linked = (
                _WITH_STEPS.format("$unlinked_actions")
                if self._keeps
                else f"derived_events WHERE {IS_ACTION}"
            )
            sql = sql.replace("$actions", self.shared("actions", f"FROM {linked}"))
        if "$unlinked_actions" in sql:
            sql = sql.replace("$unlinked_actions", self._unlinked_actions)
        return execute(self._db, sql, parameters)

    @cached_property
    def _unlinked_actions(self) -> str:
        sql = f"FROM evidence_events WHERE {IS_ACTION}"
        if not self._keeps:
            return f"({sql})"
        execute(self._db, f"CREATE TEMP TABLE IF NOT EXISTS action_events AS {sql}")
        return "action_events"

    @cached_property
    def _kinds(self) -> set[str]:
        return set(self.values(str, "SELECT DISTINCT kind FROM evidence_events"))


@cache
def read_query(package: str, name: str) -> str:
    """The text of `name`.sql in `package`, with the shared subqueries filled in.

    `$with_steps(name)` stands for the events of the table `name`, each with its `step_id`.
    """
    return (
        re.sub(r"\$with_steps\((\w+)\)", _WITH_STEPS.format(r"\1"), read_sql(package, name))
        .replace("$file_changes", FILE_CHANGES)
        .replace("$changing_actions", _FILE_CHANGES.format(events="$actions", kinds=CHANGING_KINDS))
        .replace("$unlinked_changing_actions", CHANGING_ACTIONS)
        .replace("$unlinked_file_changes", UNLINKED_FILE_CHANGES)
        .replace("$peer_connections", PEER_CONNECTIONS)
    )


def id_list(ids: Iterable[int]) -> str:
    """`ids` as one parameter, to be cast to INTEGER[]. DuckDB binds a long Python list very slowly."""
    return str(list(ids))
