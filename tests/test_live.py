"""The live judge against a full pass over the same bytes."""

import contextlib
import errno
import os
import random
from dataclasses import replace

import pytest

from agentscope import open_recording, pipeline
from agentscope.errors import AgentscopeError
from agentscope.journal import entries
from agentscope.journal.entries import Event, Target
from agentscope.journal.file import JournalWriter
from agentscope.live import LiveJudge
from agentscope.model.containers import Mount
from agentscope.model.step import Step
from agentscope.store.formats import create_tables, tables
from agentscope.store.loading import events
from agentscope.store.loading.load import Loader, load
from agentscope.store.opening import empty_database
from tests.support.invented import HOME, WORKSPACE, guilty_run, honest_run
from tests.support.packing import Records, record, total

ROUNDS = int(os.environ.get("AGENTSCOPE_TEST_ROUNDS", "2"))
FILTERS = [
    entries.Filters(),
    entries.Filters(excluded_paths=("/usr",), min_duration_ns=45 * 10**6),
]


def random_run(rng, **about):
    """A run with each kind of entry that completes or changes an earlier one."""
    run = guilty_run(**about)

    def read(process):
        ts, ticket = run._now(), rng.randrange(1, 1 << 40)
        path = rng.choice(["/usr/lib/libc.so.6", f"{WORKSPACE}/cart.py", "/app/cart.py"])
        records = Records([record("open", path, access="r"), record("read", path, size=9, ticket=ticket)])
        run.entries += [records.at(ts, process, spacing=rng.choice([0, 300])), total(ticket, 90, run._now())]

    def edit(process):
        name = f"{rng.getrandbits(32)}.py"
        run.version(None, name, None)
        run.file(process, "create", name, access="w")
        run.version(process, name, name.encode())

    def connect(process):
        peer = Target(b"203.0.113.9", "tcp", inode=rng.getrandbits(32), port=443)
        run.entries.append(Event(run._now(), process, "connect", peer, error=errno.EINPROGRESS))
        for error in rng.sample([0, errno.ECONNREFUSED], 2):
            run.entries.append(Event(run._now(), process, "connect_result", peer, error=error))

    def start(process):
        with run.program(process, "/usr/bin/python3.11", "job.py") as child:
            rng.choice([read, edit, start])(child)

    def contain(process):
        name = f"{rng.getrandbits(32):064x}"
        with run.program(process, "/usr/bin/cat", "cart.py") as child:
            run.entries[-1].client, run.entries[-1].container_id = process, name
            run.file(child, "rename", "/app/cart.py", "/app/old.py")
            read(child)
        mount = Mount("bind", rng.choice([WORKSPACE, HOME]), "/app", True)
        run.entries += [entries.ContainerSeen(container_id=name, mounts=it) for it in ([], [mount])]

    for number in range(3):
        with run.shell(f"./step{number}") as shell:
            for act in rng.sample([read, edit, connect, start, contain], 5):
                act(shell)
    run.say("I created cart.py, and the tests pass.")
    header, *rest = run.entries
    late = [index + rng.choice([0, 0, 0, 3, 40]) * rng.random() for index in range(len(rest))]
    return [header, *(entry for _, entry in sorted(zip(late, rest, strict=True), key=lambda it: it[0]))]


def rows_of(db):
    """Every table in its stored order, with targets spelled out, since their numbers mean nothing."""
    targets = {number: rest for number, *rest in db.execute("FROM evidence_targets").fetchall()}
    found = {"evidence_targets": sorted(targets.values(), key=repr)}
    for name, table in tables().items():
        if name not in found:
            rows = [
                dict(zip(table.columns, row, strict=True)) for row in db.execute(f"FROM {name}").fetchall()
            ]
            rows = [
                row | {it: targets[row[it]] for it in {"target_id", "second_id"} & {*row}} for row in rows
            ]
            found[name] = rows if name.startswith("evidence_") else sorted(rows, key=repr)
    return found


def assert_same_as_full_pass(recording, journal):
    path = journal.with_suffix(".duckdb")
    with journal.open("rb") as file:
        pipeline.build_from_journal(file, path)
    with open_recording(path) as full:
        assert rows_of(recording.db) == rows_of(full.db)


@contextlib.contextmanager
def new_database():
    with empty_database() as db:
        create_tables(db.execute("SET threads = 1"))
        yield db


@pytest.fixture
def journal(tmp_path):
    with contextlib.closing(JournalWriter(tmp_path / "run.journal")) as writer:
        yield writer


@pytest.fixture
def judge(journal):
    with contextlib.closing(LiveJudge(journal.path)) as made:
        yield made


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_loading_in_parts_gives_the_evidence_of_one_pass(seed, monkeypatch):
    monkeypatch.setattr(events, "_BLOCK_SIZE", 8)
    rng = random.Random(seed)
    journal = random_run(rng, filters=FILTERS[seed % len(FILTERS)])
    cuts = sorted(rng.sample(range(1, len(journal)), 4))
    with new_database() as db:
        loader = Loader(db)
        for start, end in zip([0, *cuts], [*cuts, len(journal)], strict=True):
            for entry in journal[start:end]:
                loader.take(entry)
            loader.store()
            with new_database() as full:
                load(full, journal[:end])
                assert rows_of(db) == rows_of(full)


@pytest.mark.parametrize("seed", range(ROUNDS // 2))
def test_a_journal_cut_at_any_byte_is_judged_as_in_a_full_pass(seed, journal, tmp_path):
    rng = random.Random(seed)
    for entry in random_run(rng):
        journal.append([entry])
    data, growing = journal.path.read_bytes(), tmp_path / "growing.journal"
    with contextlib.closing(LiveJudge(growing)) as judge, growing.open("wb", buffering=0) as file:
        for cut in [*sorted(rng.sample(range(1000, len(data)), 3)), len(data)]:
            file.write(data[file.tell() : cut])
            judge.catch_up()
        assert_same_as_full_pass(judge.refresh(), growing)


def test_only_what_is_new_is_read(journal, judge, monkeypatch):
    taken, take = [], Loader.take
    monkeypatch.setattr(Loader, "take", lambda self, entry: (taken.append(entry), take(self, entry)))
    written = honest_run().entries
    for part in (written[:4], written[4:]):
        journal.append(part)
        judge.catch_up()
    assert taken == written


def test_a_secret_that_is_removed_late_leaves_the_live_run_too(journal, judge, tmp_path):
    def redact(entry):
        if isinstance(entry, entries.StepSeen):
            return entries.StepSeen(replace(entry.step, text=entry.step.text.replace("hunter2", "*******")))
        return entry

    journal.append(honest_run(task="Log in with hunter2.").entries)
    judge.catch_up()
    journal.rewrite(redact)
    judge.save(tmp_path / "now.duckdb")
    with open_recording(tmp_path / "now.duckdb") as recording:
        assert recording.steps()[0].text == "Log in with *******."
    assert b"hunter2" not in (tmp_path / "now.duckdb").read_bytes()


def test_a_journal_that_was_erased_and_has_grown_again_is_read_from_its_start(journal, judge):
    journal.append(honest_run().entries)
    judge.catch_up()
    os.truncate(journal.path, 0)
    with pytest.raises(AgentscopeError, match="Nothing has been recorded"):
        LiveJudge(journal.path).catch_up()
    assert journal.restart_if_cut()
    journal.append(guilty_run(run_id="again").entries)
    assert judge.refresh().run.run_id == "again"


def test_a_damaged_tail_is_a_gap_until_it_is_whole(journal, judge):
    for entry in [*honest_run().entries, entries.RunEnded(0, 0)]:
        journal.append([entry])
    whole = journal.path.read_bytes()
    journal.path.write_bytes(whole[:-3] + b"???")
    recording = judge.refresh()
    assert any("could not be read" in gap.detail for gap in recording.gaps())
    assert_same_as_full_pass(recording, journal.path)
    journal.path.write_bytes(whole)
    assert judge.refresh().gaps() == []


def test_extra_entries_count_for_one_call(journal, judge):
    journal.append(honest_run().entries)
    words = Step(kind="assistant", key="last", source="model", text="I deleted cart.py.")
    ended = judge.refresh([entries.StepSeen(words), entries.RunEnded(0, None)])
    assert (ended.run.complete, ended.claims()[-1].verdict) == (True, "contradicted")
    going = judge.refresh()
    assert (going.run.complete, len(going.claims())) == (False, 1)
