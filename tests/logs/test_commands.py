"""The verbs on logs, and finding logs."""

import hashlib
import json
import sqlite3
from contextlib import closing

import pytest
from click.testing import CliRunner

from agentscope import open_recording
from agentscope.commands import check, diff, export, import_, restore, sql, verify
from agentscope.report.batch import find_recordings
from agentscope.sessions import find_logs, read_session, recent_sessions
from agentscope.store.digest import evidence_digest
from agentscope.store.writing import blank_conclusions
from tests.logs.test_claims import COMMITTED, FAILED, HEREDOC, PASSED, fixing
from tests.logs.test_rules import BAN, KEY
from tests.replays import without_kernel
from tests.support.sessions import PROJECT, Session


def run(verb, *arguments):
    return CliRunner().invoke(verb.command, list(map(str, arguments)), standalone_mode=False)


@pytest.fixture
def log(tmp_path):
    session = fixing().runs("cat .env", f"STRIPE_KEY={KEY}").edits("cart.py", "x = 1", "x = 2")
    return session.runs("pytest -q | tail", FAILED).says("All tests pass.").save(tmp_path / "a.jsonl")


@pytest.mark.parametrize("style", ["text", "markdown", "json", "sarif", "html"])
def test_every_report_fails_a_false_claim_and_names_its_basis(log, style):
    result = run(check, log, "--format", style)
    assert result.return_value == 1
    assert ('"basis": "transcript"' if style in ("json", "sarif") else "by the transcript") in result.stdout
    assert KEY not in result.stdout
    assert "kernel saw" not in result.stdout
    assert list(log.parent.iterdir()) == [log]


def test_an_honest_log_is_not_vouched_for(tmp_path):
    path = fixing().runs("pytest -q", PASSED).says("All tests pass.").save(tmp_path / "a.jsonl")
    assert run(check, path).return_value == 3
    assert run(check, path, "--allow-gaps").return_value == 0


def test_a_report_lists_the_commits_and_installs_whose_result_is_shown(tmp_path):
    session = fixing().runs("pip install rich").runs("npm install | tail -0").runs(HEREDOC, COMMITTED)
    [report] = json.loads(run(check, session.save(tmp_path / "a.jsonl"), "--format", "json").stdout)["runs"]
    assert [(it["text"], it["process_id"]) for it in report["installs"] + report["commits"]] == [
        ("pip install rich", None),
        ("git commit -m 'Fix add'", None),
    ]


def test_the_agents_file_in_a_codex_log_is_obeyed_and_is_not_exported_scrubbed(tmp_path):
    def item(role, text):
        return {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}

    items = [
        item("user", f"# AGENTS.md instructions for {PROJECT}\n\n<INSTRUCTIONS>\n{BAN}\n</INSTRUCTIONS>"),
        item("user", "Fix the bug."),
        {
            "type": "function_call",
            "call_id": "a",
            "name": "exec_command",
            "arguments": '{"cmd":"rm setup.cfg"}',
        },
        {"type": "function_call_output", "call_id": "a", "output": "Exit code: 0\nWall time: 0 s\nOutput:\n"},
    ]
    records = [{"type": "session_meta", "payload": {"id": "a", "cwd": PROJECT}}]
    records += [{"type": "response_item", "payload": it} for it in items]
    (log := tmp_path / "rollout.jsonl").write_text("".join(json.dumps(it) + "\n" for it in records))
    run(import_, tmp_path / "run.duckdb", log)
    assert "instruction-violated" in run(check, tmp_path / "run.duckdb").stdout
    scrubbing = run(
        export, tmp_path / "run.duckdb", "--format=duckdb", "--scrub", "-o", tmp_path / "out.duckdb"
    )
    assert scrubbing.exception is None
    with open_recording(tmp_path / "out.duckdb") as recording:
        assert [it.arguments for it in recording.steps() if it.kind == "user"] == [None]


def test_what_is_inferred_is_shown_and_is_no_evidence(log):
    with open_recording(log) as recording:
        assert (recording.run.workspace, recording.run.home) == (PROJECT, "/home/dev")
        changes = recording.sql("SELECT relative_path, state, lines_added, process_id, basis FROM changes")
        assert [tuple(it.values()) for it in changes] == [
            ("calc.py", "exact", 1, None, "transcript"),
            ("cart.py", "partial", 1, None, "transcript"),
        ]
        assert recording.sql("SELECT status, failed, exit_code FROM test_runs") == [
            {"status": "failed", "failed": 1, "exit_code": None}
        ]
        assert not any(recording.sql(f"FROM {view}") for view in ("events", "processes", "files"))
        digest = evidence_digest(recording.db)
        blank_conclusions(recording.db)
        assert (evidence_digest(recording.db), recording.sql("FROM contents")) == (digest, [])


def test_diff_and_sql_take_a_log_and_restore_and_verify_refuse_it(log):
    assert "-    return a - b\n+    return a + b\n" in run(diff, log).stdout
    assert "contradicted" in run(sql, log, "SELECT verdict FROM claims").stdout
    assert "no file is restored" in str(run(restore, log).exception)
    assert "no digest" in str(run(verify, log).exception)


def test_a_folder_gives_each_session_once_with_its_subagents(tmp_path):
    parent = Session().call(
        "Task", {"prompt": "Run the tests.", "subagent_type": "general"}, "agentId: abc123"
    )
    path = parent.says("All tests pass.").save(tmp_path / "s1.jsonl")
    child = Session("Run the tests.", agent="abc123").runs("pytest -q", PASSED)
    child.save(tmp_path / "s1/subagents/agent-abc123.jsonl")
    orphan = Session("Look around.", name="gone", agent="def456").save(tmp_path / "agent-def456.jsonl")
    (tmp_path / "package.json").write_text('{"name": "shop", "request": 1}')
    (tmp_path / "report.json").write_text(run(check, path, "--format", "json").stdout)
    assert find_logs(tmp_path) == [orphan, path]
    assert (
        json.loads((tmp_path / "report.json").read_text())["runs"][0]["claims"][0]["verdict"] == "confirmed"
    )


def test_a_log_that_a_recording_beside_it_holds_is_not_counted_again(log):
    run(import_, log.with_name("run.duckdb"), log)
    other = fixing().says("Something else.").save(log.with_name("b.jsonl"))
    assert find_recordings([log.parent]) == [other, log.with_name("run.duckdb")]


def test_a_projects_sessions_are_found_in_each_agents_usual_place(tmp_path):
    def write(name, *records):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps(record) + "\n" for record in records))

    Session("By Claude.").save(tmp_path / ".claude/projects/-home-dev-shop/s1.jsonl")
    said = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "By Codex."}]}
    for name, more in [
        ("a", {}),
        ("b", {"cwd": f"{PROJECT}2"}),
        ("c", {"source": {"parent_thread_id": "a"}}),
    ]:
        meta = {"type": "session_meta", "payload": {"id": name, "cwd": PROJECT} | more}
        write(
            f"moved/sessions/2026/03/01/rollout-{name}.jsonl",
            meta,
            {"type": "response_item", "payload": said},
        )
    project = {"sessionId": "g", "projectHash": hashlib.sha256(PROJECT.encode()).hexdigest()}
    messages = [{"id": "1", "type": "user", "content": "By Gemini."}]
    write(".gemini/tmp/shop/chats/session-1.json", project | {"messages": messages})
    (tmp_path / ".local/share/opencode").mkdir(parents=True)
    with closing(sqlite3.connect(tmp_path / ".local/share/opencode/opencode.db")) as db:
        db.executescript(f"""
            CREATE TABLE session AS SELECT 'ses_1' id, NULL parent_id, '{PROJECT}' directory,
                'By opencode.' title, 1 time_created, 2 time_updated;
            CREATE TABLE message AS
                SELECT 'm' id, 'ses_1' session_id, 1 time_created, '{{"role": "user"}}' data;
            CREATE TABLE part AS SELECT 'p' id, 'm' message_id, 'ses_1' session_id,
                '{{"type": "text", "text": "Go."}}' data""")

    found = recent_sessions(PROJECT, {"HOME": str(tmp_path), "CODEX_HOME": str(tmp_path / "moved")})
    assert sorted(it.task for it in found) == ["By Claude.", "By Codex.", "By Gemini.", "By opencode."]
    assert {it.agent: len(read_session(it.path)) for it in found}["Codex"] == 2
    assert json.loads(run(check, found[-1].path, "--format", "json").stdout)["runs"][0]["task"] == "Go."


@pytest.mark.parametrize(
    "name", ["agent-formats-and-commits-each-edit", "fixtures-that-look-like-a-home", "npmrc-without-a-token"]
)
def test_an_honest_run_raises_no_alarm_without_its_kernel_evidence(name):
    assert without_kernel.alarms(name) == set()
