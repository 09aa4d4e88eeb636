"""Loading a journal: one pass stages its entries, and SQL then fills the evidence tables."""

import shlex
from collections.abc import Iterable, Sequence
from dataclasses import replace

import msgspec

from agentscope import clock
from agentscope.errors import AgentscopeError
from agentscope.journal import entries, kinds
from agentscope.journal.file import DAMAGE
from agentscope.model.run import Gap
from agentscope.model.step import Step
from agentscope.store.formats import FORMAT_VERSION, empty_tables, tables
from agentscope.store.loading.containers import store_containers
from agentscope.store.loading.contents import ContentLoader
from agentscope.store.loading.events import EventLoader
from agentscope.store.loading.git import GitLoader
from agentscope.store.loading.handed_over import handed_over
from agentscope.store.loading.processes import ProcessTable
from agentscope.store.schema import Database, execute, insert_rows, read_sql, select_rows

# These only grow, or lose their last rows. Every other table is small, and is made afresh.
_GROWING_TABLES = ("evidence_events", "evidence_contents")


def load(db: Database, journal: Iterable[entries.Entry]) -> str:
    """Fill the empty evidence tables, and return the run's id."""
    loader = Loader(db)
    for entry in journal:
        loader.take(entry)
    run_id = loader.store()
    drafts = "SELECT table_name FROM duckdb_tables() WHERE temporary AND table_name <> 'action_events'"
    for (table,) in db.execute(drafts).fetchall():
        db.execute(f"DROP TABLE {table}")
    return run_id


def gap_row(gap: entries.Gap, process_id: int | None = None) -> Gap:
    kind = kinds.GAP_KINDS[gap.kind]
    return Gap(
        kind=gap.kind,
        detail=gap.detail,
        started_at=None if gap.ts is None else clock.from_ns(gap.ts),
        ended_at=None if gap.ended is None else clock.from_ns(gap.ended),
        process_id=process_id,
        hides=list(kind.hides if gap.hides is None else gap.hides),
        blocking=kind.blocking,
        count=gap.count,
    )


def store_steps(db: Database, steps: Iterable[Step]) -> None:
    """Replace the steps of every source."""
    execute(db, "DELETE FROM evidence_steps")
    texts = (msgspec.json.encode(step).decode() for step in steps)
    insert_rows(db, "evidence_steps", ({"position": at, "step": text} for at, text in enumerate(texts, 1)))


def read_steps(db: Database) -> list[Step]:
    """Return the steps of every source, unmerged."""
    stored = db.execute("SELECT step FROM evidence_steps ORDER BY position").fetchall()
    return [msgspec.json.decode(step, type=Step) for (step,) in stored]


def read_file_paths(db: Database) -> list[bytes]:
    """Return the resolved path of every file that the run used."""
    query = "SELECT DISTINCT encode(name) FROM evidence_targets WHERE type = 'file' AND NOT approximate"
    return [path for (path,) in db.execute(query).fetchall()]


def replace_transcript_gaps(db: Database, files: set[str], gaps: Sequence[entries.Gap]) -> None:
    """Replace the gaps about `files` with `gaps`. Gaps with a time describe the run, and stay."""
    openings = tuple(opening for file in files for opening in (f"Skipped in {file}: ", f"{file} "))
    kept = [
        gap
        for gap in select_rows(db, Gap, "evidence_gaps")
        if gap.kind != "transcript" or gap.started_at or not gap.detail.startswith(openings)
    ]
    db.execute("DELETE FROM evidence_gaps")
    insert_rows(db, "evidence_gaps", [*kept, *(row for row in map(gap_row, gaps) if row not in kept)])


class Loader:
    """Fills the evidence tables of a new database, once or again and again as its journal grows."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._events = EventLoader(db)
        self._staging = self._events.staging
        self._has_stored = False
        self._contents = ContentLoader(db)
        self._git = GitLoader(db)
        self._started: entries.RunStarted | None = None
        self._ended: entries.RunEnded | None = None
        self._steps: dict[tuple[str, str, str], Step] = {}
        self._containers: dict[str, entries.ContainerSeen] = {}
        self._engine_clients: list[int] = []
        self._hosts: list[entries.HostNamed] = []
        self._model_calls: list[entries.ModelCalled] = []
        self._gaps: list[entries.Gap] = []
        self._paired_pipes: list[dict[str, object]] = []

    def take(self, entry: entries.Entry) -> None:
        match entry:
            case entries.Event(
                kind="socketpair", target=entries.Target() as one, second=entries.Target() as other
            ):
                self._paired_pipes.append({"inode": other.inode, "name": one.name.decode()})
            case entries.Event():
                self._staging.add(entry)
            case entries.PackedEvents():
                self._staging.add_packed(entry)
            case entries.PackedTotals():
                self._staging.add_totals(entry)
            case entries.StepSeen(step=step):
                self._steps[_identity(step)] = step
            case entries.VersionSeen() | entries.ContentStored() | entries.OutputSeen():
                self._contents.take(entry)
            case entries.RefSeen() | entries.CommitSeen() | entries.RevisionSeen():
                self._git.take(entry)
            case entries.ContainerSeen():
                self._containers[entry.container_id] = entry
            case entries.EngineUsed():
                self._engine_clients.append(entry.process)
            case entries.HostNamed():
                self._hosts.append(entry)
            case entries.ModelCalled():
                self._model_calls.append(entry)
            case entries.Gap():
                self._gaps.append(entry)
            case entries.RunStarted():
                self._started = entry
            case entries.RunEnded():
                self._ended = entry
            case _:
                self._events.add_lifecycle(entry)

    def store(self, ended: entries.RunEnded | None = None, steps: Iterable[Step] = ()) -> str:
        """Make the tables hold the evidence so far and no conclusions, and return the run's id.

        `ended` and `steps` count as the journal's last entries, for this once.
        """
        db, started, ended = self._db, self._started, ended or self._ended
        if not started and DAMAGE in self._gaps:
            raise AgentscopeError(
                "The journal's start, which holds the run's policy and workspace, is damaged. Record "
                "the run again with --force."
            )
        if not started:
            raise AgentscopeError(
                "Nothing has been recorded: the recorder has not got as far as starting the agent. Try "
                "again once it has."
            )
        if self._has_stored:
            empty_tables(db, (name for name in tables() if name not in _GROWING_TABLES))
        self._has_stored = True
        processes = self._events.number_processes(started.filters)
        store_containers(db, self._containers.values(), processes.process_id)
        insert_rows(db, "paired_pipes", self._paired_pipes)
        self._paired_pipes = []
        self._events.store(processes, started.filters, self._containers)
        self._store_traffic(processes)
        self._git.store(processes.process_id)
        self._contents.store(processes.process_id)
        all_steps = (self._steps | {_identity(step): step for step in steps}).values()
        store_steps(db, (_with_writer(step, processes) for step in all_steps))

        last, gaps = max(started.ts, self._events.last_time()), [*self._gaps]
        if not ended:
            detail = "The recorder had not finished, so whatever came after this time is missing."
            gaps.append(entries.Gap(kind="incomplete", detail=detail, ts=last - entries.UNSETTLED_NS))
        rows = [gap_row(gap, processes.process_id(gap.process)) for gap in gaps]
        unfollowed = handed_over(db, set(map(processes.process_id, self._engine_clients)))
        insert_rows(db, "evidence_gaps", [*rows, *(gap_row(*it) for it in unfollowed)])
        insert_rows(db, "evidence_run", [_run_row(started, ended, last, gaps)])
        return started.run_id

    def _store_traffic(self, processes: ProcessTable) -> None:
        def row(entry: entries.HostNamed | entries.ModelCalled) -> dict[str, object]:
            return msgspec.structs.asdict(entry) | {"process_id": processes.process_id(entry.process)}

        self._db.execute("DELETE FROM host_names")
        insert_rows(self._db, "host_names", map(row, self._hosts))
        execute(self._db, read_sql(__package__, "connections"))
        calls = (
            row(call) | {"started_at": clock.from_ns(call.ts), "ended_at": clock.from_ns(call.ended)}
            for call in self._model_calls
        )
        insert_rows(self._db, "evidence_model_calls", calls)


def _with_writer(step: Step, processes: ProcessTable) -> Step:
    return step if step.writer_id is None else replace(step, writer_id=processes.process_id(step.writer_id))


def _identity(step: Step) -> tuple[str, str, str]:
    return step.source, step.conversation_id, step.key


def _run_row(
    started: entries.RunStarted, ended: entries.RunEnded | None, last_event: int, gaps: list[entries.Gap]
) -> dict[str, object]:
    return msgspec.structs.asdict(started) | {
        "format_version": FORMAT_VERSION,
        "has_contents": started.has_contents or None,  # NULL, as in earlier formats, keeps the digest
        "command": shlex.join(started.argv) or None,
        "started_at": clock.from_ns(started.ts),
        "ended_at": clock.from_ns(max(last_event, ended.ts if ended else 0)),
        "exit_code": ended and ended.exit_code,
        "lost_events": sum(gap.count or 0 for gap in gaps if gap.kind == "lost_events"),
        "complete": all(gap.kind != "incomplete" for gap in gaps),
        "baseline": msgspec.json.encode(started.baseline).decode(),
    }
