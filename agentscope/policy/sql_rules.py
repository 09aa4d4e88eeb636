"""The user's own rules: queries whose rows are findings."""

import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb

from agentscope.model.conclusions import Claim, Finding
from agentscope.policy.types import SqlRule
from agentscope.store import opening
from agentscope.store.formats import create_tables, tables
from agentscope.store.schema import Database, create_views, insert_rows
from agentscope.text import plural

TIME_LIMIT_SECONDS = 60.0
MAX_FINDINGS = 100

_COLUMNS = {
    "message": "VARCHAR",
    "subject": "VARCHAR",
    "step_id": "INTEGER",
    "process_id": "INTEGER",
    "event_id": "BIGINT",
}
_IsSuppressed = Callable[[str, str | None], object]
"""Takes a rule's name and a subject."""


def mistake_in(sql: str) -> str | None:
    """What is wrong with a rule's query, found by planning it against an empty recording."""
    with opening.empty_database() as db:
        create_tables(db)
        create_views(db, "")
        # Findings do not exist yet when the rules run.
        db.execute("DROP VIEW findings; DROP VIEW suppressed_findings; DROP TABLE derived_findings")
        opening.lock_down(db)
        try:
            statements = db.extract_statements(sql)
            if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
                return "a rule is exactly one SELECT."
            _grouped(db, sql)
        except duckdb.Error as error:
            return opening.first_line(error)
    return None


def run_sql_rules(
    db: Database,
    rules: Sequence[SqlRule],
    claims: Sequence[Claim],
    is_suppressed: _IsSuppressed | None = None,
) -> list[Finding]:
    if not rules:
        return []
    with _confined(db, claims) as confined:
        return [finding for rule in rules for finding in _run(confined, rule, is_suppressed)]


@contextmanager
def _confined(db: Database, claims: Sequence[Claim]) -> Iterator[Database]:
    """A connection that can change nothing and reach no file.

    A database that is still being built cannot be locked down, so the rules get a copy of it.
    """
    if db.execute("SELECT current_setting('enable_external_access')").fetchall() == [(False,)]:
        yield db
        return
    with tempfile.TemporaryDirectory(prefix="agentscope-") as folder:
        path = Path(folder, "copy.duckdb")
        db.execute(f"ATTACH {opening.path_literal(path)} AS rules_copy")
        try:
            for table in tables():
                db.execute(f"CREATE TABLE rules_copy.{table} AS FROM {table}")
            db.execute("DELETE FROM rules_copy.derived_claims")
            insert_rows(db, "rules_copy.derived_claims", claims)
        finally:
            db.execute("DETACH rules_copy")
        with opening.connect(path) as copy:
            yield copy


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
    """A closing semicolon or comment would break the query that goes around it."""
    text = sql.encode()
    ends = [offset for offset, _ in duckdb.tokenize(sql) if text[offset : offset + 1] == b";"]
    return f"FROM (\n{text[: min(ends, default=len(text))].decode()}\n)"


def _run(db: Database, rule: SqlRule, is_suppressed: _IsSuppressed | None) -> list[Finding]:
    def finding(message: str, **details: Any) -> Finding:
        link = f"The policy's query: {rule.sql.strip()}"
        return Finding(rule=rule.name, severity=rule.severity, message=message, link=link, **details)

    timer = threading.Timer(TIME_LIMIT_SECONDS, db.interrupt)
    timer.start()
    try:
        groups = _grouped(db, rule.sql).order("event_ids, step_id, subject, message")
        rows = groups.limit(MAX_FINDINGS).fetchall()
        # The rest are summed up, but the policy may suppress some of them by their subject.
        rest = groups.project("subject, hits").fetchall()[MAX_FINDINGS:] if is_suppressed else []
    except duckdb.Error as error:
        # A rule that could not run must not let the run pass, nor cost the user the recording.
        late = isinstance(error, duckdb.InterruptException)
        cause = f"it took over {TIME_LIMIT_SECONDS:.0f} s" if late else opening.first_line(error)
        return [finding(f"The policy's rule {rule.name} could not be checked: {cause}")]
    finally:
        timer.cancel()

    usual = rule.message or f"The policy's rule {rule.name} matched"
    findings = [
        finding(
            message or (f"{usual}: {subject}" if subject else usual),
            subject=subject,
            step_id=step_id,
            process_id=process_id,
            event_ids=event_ids or [],
            count=hits,
            done=f"The query gave {plural(hits, 'row')}.",
        )
        for message, subject, step_id, process_id, event_ids, hits, _ in rows
    ]
    if hidden := [row for row in rest if is_suppressed and is_suppressed(rule.name, row[0])]:
        count = sum(hits for _, hits in hidden)
        findings.append(finding(f"{usual}: {plural(count, 'more row')}", subject=hidden[0][0], count=count))
    if rows and (left := int(rows[0][-1]) - sum(found.count for found in findings)):
        findings.append(finding(f"{usual}: {plural(left, 'more row')}", count=left))
    return findings
