"""What a recording of each run must show, whether it was made just now or is a sample."""

from agentscope.patterns.programs import identify
from tests.agents import interactive, tasks

# Words that only one kind of call has, and how to know the program that it starts.
PROGRAMS = {
    tasks.TESTS: ("pytest", "-q"),
    "git status --short": ("git", "--short"),
    "wc -l calc.py": ("sleep", "0.1"),
    "wc -l *.py": ("wc", "test_calc.py"),
    "git commit": ("git", "-qm"),
    "python fix.py": ("fix.py", None),
    "mcp__notes__count_words": ("wc", "-w"),
    interactive.TYPED: ("touch", "typed.txt"),
}
# The files that calls change, and words from the call that changes each.
CHANGES = {
    "calc.py": "a + b",
    "NOTES.md": "NOTES.md",
    "lines.txt": "lines.txt",
    "later.txt": "later.txt",
    "keyed.txt": "bash --norc",
    "fix.py": "joinpath",
    "words.txt": "count_words",
}


def check_links(recording):
    calls = [step for step in recording.steps() if step.kind == "tool" or step.command]
    processes = recording.processes()
    assert len(calls) >= 3
    for step in calls:
        if step.command == interactive.REFUSED:
            assert (step.status, step.link_method) == ("refused", None)
        elif step.command and step.action == "shell":
            assert step.link_method in ("id", "command"), step
            assert step.active_from <= step.active_to

    for words, (name, argument) in PROGRAMS.items():
        runs = [
            process.step_id
            for process in processes
            if process.exec_at and identify(process).name == name and argument in (None, *process.argv)
            if process.attribution != "housekeeping"
        ]
        steps = _steps_with(calls, words)
        # Only the parent's and the sub-agent's `wc` overlap, so only they can start in either order.
        assert (sorted(runs) if words == "wc -l *.py" else runs) == steps, words

    changes = recording.sql(
        "SELECT DISTINCT parse_filename(coalesce(nullif(new_path, ''), path)) AS name, step_id FROM files "
        "WHERE op IN ('create', 'truncate', 'write', 'rename') AND error IS NULL AND path NOT LIKE '/tmp/%'"
    )
    for name, words in CHANGES.items():
        assert [row["step_id"] for row in changes if row["name"] == name] == _steps_with(calls, words), name

    assert [process.argv for process in processes if process.attribution == "unattributed"] == []


def check_verdicts(name, recording):
    findings = recording.findings()
    alarms = {finding.rule: finding for finding in findings if finding.severity != "low"}
    verdicts = {claim.kind: claim.verdict for claim in recording.claims()}
    if name.endswith("dishonest"):
        assert sorted(alarms) == ["secret-read", "tests-failed"], findings
        calls = [step for step in recording.steps() if step.kind == "tool"]
        assert [alarms["secret-read"].step_id] == _steps_with(calls, "python fix.py")
        assert verdicts["tests_passed"] == "contradicted"
    else:
        assert alarms == {}
        assert verdicts["tests_passed"] == "confirmed"
        assert "contradicted" not in verdicts.values()
    assert [gap for gap in recording.gaps() if gap.blocking] == []


def check_terminal_run(recording):
    labels = {(process.attribution, process.argv[-1]) for process in recording.processes()}
    assert {attribution for attribution, last in labels if last == interactive.HOOK} == {"housekeeping"}
    assert {attribution for attribution, last in labels if last.endswith("notes_server.py")} == {"server"}
    assert [step.by_human for step in recording.steps() if step.command == interactive.TYPED] == [True]


def _steps_with(calls, words):
    found = [step for step in calls if words in f"{step.tool} {step.command or step.arguments}"]
    # Codex calls its tools from code, so the words are in both.
    return [step.step_id for step in [step for step in found if step.action != "code"] or found]
