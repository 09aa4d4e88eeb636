"""Checks and runs the queries of a policy's own rules."""

import threading
from collections.abc import Callable
from dataclasses import dataclass

import duckdb

from agentscope.policy.types import SqlRule
from agentscope.query.rules.queries import empty_recording
from agentscope.store import opening
from agentscope.store.schema import Database
from agentscope.text import plural

TIME_LIMIT_SECONDS = 60.0
MAX_MATCHES = 100

_COLUMNS = {
    "message": "VARCHAR",
    "subject": "VARCHAR",
    "step_id": "INTEGER",
    "process_id": "INTEGER",
    "event_id": "BIGINT",
}


@dataclass(frozen=True, slots=True)
class Match:
    """The rows of a rule's query that have one message and subject."""

    message: str
    subject: str | None = None
    count: int = 1
    step_id: int | None = None
    process_id: int | None = None
    event_ids: list[int] | None = None
    is_summary: bool = False
    """It stands for the rows past `MAX_MATCHES`, or for a query that failed."""


def mistake_in(sql: str) -> str | None:
    """What is wrong with a rule's query, found by planning it against an empty recording."""
    with empty_recording() as db:
        try:
            statements = db.extract_statements(sql)
            if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
                return "a rule is exactly one SELECT."
            _grouped(db, sql)
        except duckdb.Error as error:
            return opening.first_line(error)
    return None


def run_query(db: Database, rule: SqlRule, is_suppressed: Callable[[str | None], bool] | None) -> list[Match]:
    """The rule's matches on a locked-down `db`. Suppressed subjects get a summary of their own."""
    timer = threading.Timer(TIME_LIMIT_SECONDS, db.interrupt)
    timer.start()
    try:
        groups = _grouped(db, rule.sql).order("event_ids, step_id, subject, message")
        rows = groups.limit(MAX_MATCHES).fetchall()
        rest = groups.project("subject, hits").fetchall()[MAX_MATCHES:] if is_suppressed else []
    except duckdb.Error as error:
        # A rule that could not run must not let the run pass, nor cost the user the recording.
        late = isinstance(error, duckdb.InterruptException)
        cause = f"it took over {TIME_LIMIT_SECONDS:.0f} s" if late else opening.first_line(error)
        return [Match(f"The policy's rule {rule.name} could not be checked: {cause}", is_summary=True)]
    finally:
        timer.cancel()

    usual = rule.message or f"The policy's rule {rule.name} matched"
    matches = [
        Match(message or (f"{usual}: {subject}" if subject else usual), subject, hits, step, process, events)
        for message, subject, step, process, events, hits, _ in rows
    ]
    if suppressed := [(subject, hits) for subject, hits in rest if is_suppressed and is_suppressed(subject)]:
        count = sum(hits for _, hits in suppressed)
        matches.append(
            Match(f"{usual}: {plural(count, 'more row')}", suppressed[0][0], count, is_summary=True)
        )
    if rows and (left := int(rows[0][-1]) - sum(match.count for match in matches)):
        matches.append(Match(f"{usual}: {plural(left, 'more row')}", count=left, is_summary=True))
    return matches


def _grouped(db: Database, sql: str) -> duckdb.DuckDBPyRelation:
    """One row for each message and subject. A query may leave out any of the columns that we use."""
    rows = db.sql(_as_subquery(sql))
    given = {column.lower() for column in rows.columns}
    wanted = ", ".join(
        f"TRY_CAST({name if name in given else 'NULL'} AS {kind}) AS {name}"
        for name, kind in _COLUMNS.items()
    )
    return rows.project(wanted).aggregate(
        "message, subject, min(step_id) AS step_id, first(process_id ORDER BY step_id, event_id), "
        "min(event_id, 100) AS event_ids, count(*) AS hits, sum(count(*)) OVER ()",
        "message, subject",
    )


def _as_subquery(sql: str) -> str:
    """Wrap the query as a subquery, so that a closing semicolon or comment does no harm."""
    text = sql.encode()
    ends = [offset for offset, _ in duckdb.tokenize(sql) if text[offset : offset + 1] == b";"]
    return f"FROM (\n{text[: min(ends, default=len(text))].decode()}\n)"
