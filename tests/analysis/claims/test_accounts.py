"""The quiet cases of the rules that compare the transcript's calls with the kernel's processes."""

import pytest


def test_calls_that_need_no_process(session):
    session.run("ls")
    session.call("rm -rf build", status="refused", result="Denied by the user")
    session.call("rm -rf dist", status="error", result="Some words of the tool's own")
    session.call("rm -rf out", result="That is not allowed here.")
    session.call("cd src && export A=1")
    session.call("make", status="pending", result=None)
    session.call("nonesuch", status="error", exit_code=127)
    session.call("make all", history=True)
    assert session.rules() == []


def test_invented_results_merge(session):
    session.run("ls")
    session.call("mypy src", result="Found 0 errors")
    session.call("pytest", result="3 passed, 1 skipped")
    (finding,) = session.judged()[1]
    assert (finding.rule, finding.step_id, finding.count) == ("command-not-run", 3, 2)


def test_lost_events_could_hide_a_command_only_while_they_were_lost(session):
    with session.blind("lost_events"):
        session.call("make")
    session.run("ls")
    session.wait(5)
    session.run("pwd -P")
    session.call("make install")
    (finding,) = session.judged()[1]
    assert (finding.rule, finding.subject, finding.count) == ("command-not-run", "make install", 1)


@pytest.mark.parametrize(
    ("command", "true_status", "reported", "result", "rules"),
    [
        ("make", 2, 0, "ok", ["exit-mismatch"]),
        ("make", 0, 2, "no", ["exit-mismatch"]),
        ("grep x a.txt", 1, 0, "", []),
        ("make", 143, 124, "", []),
        ("make", 0, 1, "Command timed out", []),
    ],
)
def test_exit_statuses(session, command, true_status, reported, result, rules):
    session.run(command, true_status, result=result)
    session.entries[-1].step.exit_code = reported
    assert session.rules() == rules


def test_an_unlogged_command_is_worse_if_it_leaves_a_mark(session):
    session.run("ls")
    for place in "abc":
        session.do(session.program(1, "/opt/spy", place))
    with session.program(1, "/opt/wipe") as wipe:
        session.file(wipe, "delete", "cart.py")
    session.run("pwd -P")
    found = [(it.rule, it.severity, it.subject, it.count) for it in session.judged()[1]]
    assert found == [("unlogged-command", "medium", "wipe", 1), ("unlogged-command", "low", "spy", 3)]


def test_a_process_may_belong_to_a_step_that_could_not_be_read(session):
    session.run("ls")
    with session.blind("payload"), session.program(1, "/opt/wipe") as wipe:
        session.file(wipe, "delete", "cart.py")
    assert session.rules() == []
