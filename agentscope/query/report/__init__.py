"""The queries behind the summary of a run."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from agentscope.knowledge.utilities import SANDBOXES
from agentscope.query.facts.queries import NET_CHANGES
from agentscope.query.run import PEER_CONNECTIONS, read_query
from agentscope.store.schema import Database, execute, read_sql, select_rows

_WORDS_BEFORE_PROGRAM = 16
_SANDBOXES = f"/({'|'.join(SANDBOXES.split())})$"


@dataclass(slots=True)
class Change:
    """How a path differs at the end of the run from the start."""

    path: str
    change: Literal["created", "modified", "written", "deleted"]
    """`written` was renamed into place, which may or may not have replaced a file."""
    in_workspace: bool
    step_id: int | None
    event_id: int


@dataclass(slots=True, kw_only=True)
class Host:
    """All the connections to one peer."""

    name: str
    ports: list[int | None]
    connections: int
    failed: int
    bytes_sent: int
    bytes_received: int
    model: bool
    loopback: bool
    dns: bool
    event_id: int | None
    step_id: int | None

    @property
    def label(self) -> str:
        """The name with its ports, written as in a URL."""
        name = f"[{self.name}]" if ":" in self.name else self.name
        ports = ",".join(str(port) for port in self.ports if port is not None)
        return f"{name}:{ports}" if ports else name

    @property
    def kind(self) -> str:
        return "model" if self.model else "DNS" if self.dns else "local" if self.loopback else "remote"


@dataclass(slots=True, kw_only=True)
class TestOutcome:
    """One run of a test runner."""

    step_id: int | None
    status: str | None
    passed: int | None
    failed: int | None
    skipped: int | None
    failed_tests: list[str]
    output: str | None
    """What the runner itself printed, if it failed."""

    @property
    def counts(self) -> str:
        counts = {"failed": self.failed, "passed": self.passed, "skipped": self.skipped}
        said = [f"{count:,} {word}" for word, count in counts.items() if count]
        if self.status == "failed" and not self.failed:
            said.insert(0, "failed")
        return ", ".join(said) or self.status or "no result"


def read_test_runs(db: Database) -> list[TestOutcome]:
    """In order of start."""
    return select_rows(
        db,
        TestOutcome,
        "(SELECT t.* REPLACE (coalesce(failed_tests, []) AS failed_tests), "
        "CASE WHEN status = 'failed' THEN text END AS output "
        "FROM test_runs t LEFT JOIN evidence_outputs USING (process_id)) ORDER BY started_at",
    )


def step_programs(db: Database, most: int) -> dict[int, list[str]]:
    """The first command lines that ran in each step."""
    query = (
        f"SELECT step_id, min_by(array_to_string(argv, ' ')[:1000], process_id, {most}) FROM processes "
        "WHERE step_id IS NOT NULL AND exec_at IS NOT NULL GROUP BY step_id"
    )
    return dict(db.execute(query).fetchall())


def step_hosts(db: Database) -> dict[int, list[str]]:
    query = (
        "SELECT step_id, list_sort(list(DISTINCT concat_ws(':', peer, peer_port)))[:20] "
        f"FROM {PEER_CONNECTIONS} WHERE is_contact AND step_id IS NOT NULL GROUP BY step_id"
    )
    return dict(db.execute(query).fetchall())


def count_rows(db: Database) -> tuple[int, int, int]:
    """The numbers of steps (without marks and history), of processes and of events."""
    return db.execute(
        "SELECT (SELECT count(*) FROM derived_steps WHERE kind <> 'mark' AND history IS NOT true), "
        "(SELECT count(*) FROM evidence_processes), (SELECT count(*) FROM evidence_events)"
    ).fetchall()[0]


def first_prompt(db: Database, longest: int) -> str | None:
    """The start of the user's first message in this run, or else in the conversation's history."""
    found = db.execute(
        f"SELECT text[:{longest}] FROM derived_steps WHERE kind = 'user' AND by_human AND text <> '' "
        "ORDER BY history, step_id LIMIT 1"
    ).fetchall()
    return str(found[0][0]) if found else None


def read_changes(db: Database, parameters: Mapping[str, object]) -> tuple[int, list[Change]]:
    """How many changes are routine, and the others, the workspace's first. changes.sql has the parameters."""
    query = f"WITH net_changes AS {NET_CHANGES} FROM (\n{read_sql(__package__, 'changes')})"
    rows = execute(db, query, {**parameters, "sandboxes": _SANDBOXES}).fetchall()
    listed = [Change(*row) for routine, *row in rows if not routine]
    return len(rows) - len(listed), sorted(listed, key=lambda it: (not it.in_workspace, it.path))


def read_hosts(db: Database, model_calls: str) -> list[Host]:
    """The peers, remote ones first. `model_calls` is a subquery for the agent's own calls."""
    hosts = read_query(__package__, "hosts").format(model_calls=model_calls)
    return select_rows(db, Host, f"({hosts}) ORDER BY dns, model, loopback, bytes_sent DESC, name, event_id")


def processes_naming(db: Database, programs: Iterable[str]) -> list[int]:
    """The ids of the processes that have one of these names near the start of their command line."""
    found = db.execute(
        "SELECT process_id FROM evidence_processes WHERE exec_at IS NOT NULL AND regexp_matches("
        f"concat_ws(' ', exe, script, array_to_string(argv[:{_WORDS_BEFORE_PROGRAM}], ' ')), ?) ORDER BY 1",
        [rf"(^|[ /]|-m)({'|'.join(map(re.escape, sorted(programs)))})([^a-z]|$)"],
    ).fetchall()
    return [process_id for (process_id,) in found]


def parent_ids(db: Database) -> dict[int, int | None]:
    return dict(db.execute("SELECT process_id, parent_id FROM evidence_processes").fetchall())
