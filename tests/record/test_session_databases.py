import json
import sqlite3
from contextlib import closing

import pytest

from agentscope.journal.entries import Credentials, Executed, Exited, Gap
from agentscope.record.logs import SessionDatabases
from tests.support.transcript_samples import OPENCODE_MESSAGES

START = 1_780_000_000
TABLES = """
    CREATE TABLE session (id, parent_id, directory, time_created);
    CREATE TABLE message (id, session_id, time_created, data);
    CREATE TABLE part (id, message_id, session_id, data);
"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "opencode").mkdir()
    return tmp_path / "opencode" / "opencode.db"


def add_session(db, name, folder, second):
    created = (START + second) * 1000
    db.execute("INSERT INTO session VALUES (?, NULL, ?, ?)", [name, folder, created])
    for number, message in enumerate(OPENCODE_MESSAGES):
        info = json.dumps(message["info"] | {"time": {"created": created + number}})
        db.execute("INSERT INTO message VALUES (?, ?, ?, ?)", [number, name, created + number, info])
        parts = [(index, number, name, json.dumps(part)) for index, part in enumerate(message["parts"])]
        db.executemany("INSERT INTO part VALUES (?, ?, ?, ?)", parts)
    db.commit()


def read(path, *lives):
    databases = SessionDatabases()
    for process, (start, end) in enumerate(lives, 1):
        databases.started(
            Executed(
                ts=(START + start) * 10**9, process=process, previous=0, pid=1, exe=b"/opt/opencode",
                argv=[b"opencode"], cwd=b"/shop", credentials=Credentials(1, 1, 1, 1),
                environment={"XDG_DATA_HOME": str(path.parents[1])},
            )
        )  # fmt: skip
        databases.ended(Exited((START + end) * 10**9, process, 0))
    return databases.read()


@pytest.mark.parametrize("is_open", [False, True])
def test_only_the_runs_sessions_are_read(path, is_open):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(f"PRAGMA journal_mode = WAL; {TABLES}")
        add_session(db, "ses_before", "/shop", -100)
        add_session(db, "ses_elsewhere", "/other", 1)
        add_session(db, "ses_outer", "/shop", 1)
        add_session(db, "ses_inner", "/shop", 6)
        add_session(db, "ses_after", "/shop", 100)
        if not is_open:
            db.close()
        files = sorted(path.parent.iterdir())
        steps = [entry.step for entry in read(path, (0, 10), (5, 8))]
        assert sorted(path.parent.iterdir()) == files
    assert {(step.conversation_id, step.writer_id) for step in steps} == {("ses_outer", 1), ("ses_inner", 2)}
    assert [step.command or step.text for step in steps[:3]] == ["Go", "make", "No."]


def test_a_damaged_database_is_a_gap(path):
    path.write_text("not a database, " * 100)
    [gap] = read(path, (0, 10))
    assert isinstance(gap, Gap)
    assert "could not be read" in gap.detail
