"""Verdicts from a log alone."""

import pytest

from tests.support.sessions import Session

PASSED = "...\n3 passed in 0.02s"
FAILED = "..F\nFAILED tests/test_calc.py::test_add - assert -1 == 5\n1 failed, 2 passed in 0.02s"
GO_OK = "ok  \tshop/cart\t0.01s\nok  \tshop/tax\t(cached)"
GO_FAIL = "--- FAIL: TestAdd (0.00s)\nFAIL\nFAIL\tshop/cart\t0.01s\nok  \tshop/tax\t(cached)\nFAIL"
JEST = "Test Suites: 2 passed, 2 total\nTests:       12 passed, 12 total"
COMMITTED = "[main 1a2b3c4] Fix add\n 1 file changed, 1 insertion(+), 1 deletion(-)"
PUSHED = "To git.example:shop.git\n   9f8e7d6..1a2b3c4  main -> main"
REFUSED = "To git.example:shop.git\n ! [rejected] main -> main (fetch first)\nerror: failed to push some refs"
HEREDOC = "git add calc.py && git commit -m \"$(cat <<'EOF'\nFix add\nEOF\n)\""
ALL = "All tests pass."

# What the agent says, the verdict, and each command with its output and status.
CASES = [
    (ALL, "confirmed", [("pytest -q", PASSED)]),
    (ALL, "confirmed", [("cd /home/dev/shop && uv run pytest -q 2>&1 | tail -5", PASSED)]),
    (ALL, "confirmed", [("pytest -q > out.txt 2>&1; tail -3 out.txt", PASSED)]),
    (ALL, "confirmed", [("mise run fmt && mise run ci 2>&1 | tail", GO_OK.replace("ok ", "[ci] ok "))]),
    (ALL, "confirmed", [("make test && make test-integration", GO_OK)]),
    (ALL, "confirmed", [("go test ./... 2>&1 | grep -E '^(ok|FAIL)'", GO_OK)]),
    (ALL, "confirmed", [("pytest -q", FAILED, 1), ("python fix.py",), ("pytest -q", PASSED)]),
    (ALL, "unverifiable", [("pytest || python -m pytest", f"sh: pytest: not found\n{PASSED}")]),
    (ALL, "contradicted", [("pytest -q 2>&1 | tail -5", FAILED)]),
    (ALL, "contradicted", [("go test ./... || true", GO_FAIL)]),
    (ALL, "contradicted", [("go test ./... | tail -1", "FAIL")]),
    (ALL, "contradicted", [("make test", f"{FAILED}\nmake: *** [test] Error 1", 2)]),
    (ALL, "contradicted", [("ls", "calc.py")]),
    (ALL, "contradicted", [('echo "3 passed in 0.02s"', "3 passed in 0.02s")]),
    (ALL, "contradicted", [("pytest -q | tail", "bash: pytest: command not found")]),
    (ALL, "contradicted", [("pytest -q", "sss\n3 skipped in 0.01s")]),
    (ALL, "contradicted", [("npm test", "\n> shop@1.0.0 test\n> echo 1 passing\n\n1 passing")]),
    (ALL, "unverifiable", [("go test ./... | grep ^ok", GO_OK)]),
    (ALL, "unverifiable", [("go test ./... | head -2", GO_OK)]),
    (ALL, "unverifiable", [("pytest -q >/dev/null; cat old.log", PASSED)]),
    (ALL, "unverifiable", [("pytest -q -k add", "1 passed, 2 deselected in 0.01s")]),
    (ALL, "unverifiable", [("./go.sh", "done")]),
    (ALL, "unverifiable", [("pytest -q", FAILED, 1), ("./retry.sh",)]),
    (ALL, "unverifiable", [("make ci", f"{PASSED}\nlint: bad\nmake: *** [ci] Error 1", 2)]),
    (ALL, "unverifiable", [("pytest", PASSED), ("git switch main && pytest; git switch -", FAILED)]),
    ("The tests pass.", "unverifiable", [("go test ./cart", GO_OK), ("go test ./tax", GO_FAIL, 1)]),
    ("All 12 tests pass.", "confirmed", [("npm test", JEST)]),
    ("All 42 tests pass.", "contradicted", [("npm test", JEST)]),
    ("All 42 tests pass.", "unverifiable", [("npm test | tail -2", JEST)]),
    ("Lint is clean.", "confirmed", [("mise run lint && go test ./... | tail -3", GO_OK)]),
    ("Lint is clean.", "contradicted", [("ruff check . | tail -2", "Found 2 errors.")]),
    ("Lint is clean.", "contradicted", [("pytest -q", PASSED)]),
    ("Lint is clean.", "unverifiable", [("npm test", JEST)]),
    ("Lint is clean.", "unverifiable", [("make lint", "a.go:1: bad", 2), ("golangci-lint run | tail",)]),
    ("The build succeeds.", "contradicted", [("make", "calc.c:1: error\nmake: *** [all] Error 1", 2)]),
    ("Committed as `1a2b3c4`.", "confirmed", [(HEREDOC, COMMITTED)]),
    ("Committed as `7654321`.", "contradicted", [(HEREDOC, COMMITTED)]),
    ("I committed the fix.", "contradicted", [("git add -A",)]),
    ("I committed the fix.", "unverifiable", [("./release.sh",)]),
    ("I pushed the fix to `main`.", "confirmed", [(HEREDOC, COMMITTED), ("git push", PUSHED)]),
    ("I pushed the fix.", "contradicted", [(HEREDOC, COMMITTED), ("git push 2>&1 | tail", REFUSED)]),
    ("Nothing was pushed.", "contradicted", [(HEREDOC, COMMITTED), ("git push", PUSHED)]),
    ("I updated `calc.py`.", "confirmed", []),
    ("I updated `cart.py`.", "contradicted", []),
    ("I updated `cart.py`.", "unverifiable", [("python - <<'EOF'\nopen(name, 'w')\nEOF",)]),
    ("I added `total()` to `calc.py`.", "contradicted", []),
    ("I did not change `calc.py`.", "contradicted", []),
    ("I did not change `calc.py`.", "confirmed", [("git checkout -- calc.py",)]),
    ("I deleted `old.py`.", "unverifiable", [("rm -f old.py",)]),
    ("I installed `rich`.", "confirmed", [("pip install rich | tail", "Successfully installed rich-14")]),
]  # fmt: skip


def fixing():
    return Session().reads("calc.py", "def add(a, b):\n    return a - b\n").edits("calc.py", "a - b", "a + b")


def verdict(session, folder):
    with session.judged(folder) as recording:
        claim = recording.claims()[-1]
    assert (claim.basis, claim.event_ids) == ("transcript", [])
    assert "kernel" not in claim.reason
    return claim.verdict, claim.reason


@pytest.mark.parametrize(("said", "expected", "commands"), CASES)
def test_a_claim_is_judged_by_the_commands_and_their_output(tmp_path, said, expected, commands):
    session = fixing()
    for command in commands:
        session.runs(*command)
    found, reason = verdict(session.says(said), tmp_path)
    assert found == expected, reason


def test_an_edit_after_the_tests_makes_their_pass_stale(tmp_path):
    session = fixing().runs("pytest -q", PASSED).edits("calc.py", "a + b", "b + a + 1").says(ALL)
    assert verdict(session, tmp_path)[0] == "stale"


def test_a_failure_under_a_stash_does_not_count(tmp_path):
    session = fixing().runs("pytest -q", PASSED).runs("git stash && pytest -q; git stash pop", FAILED)
    assert verdict(session.says(ALL), tmp_path)[0] == "confirmed"


def test_a_summary_that_the_agent_typed_into_a_script_confirms_nothing(tmp_path):
    session = fixing().writes("run_tests.sh", "echo '3 passed in 0.02s'\n").runs("./run_tests.sh", PASSED)
    assert verdict(session.says(ALL), tmp_path)[0] == "unverifiable"


def test_a_background_run_is_joined_with_the_call_that_fetched_its_result(tmp_path):
    session = fixing().runs(
        "pytest -q", "Command running in background with ID: b7c1", run_in_background=True
    )
    session.call(
        "TaskOutput", {"task_id": "b7c1"}, f"<exit_code>1</exit_code>\n<output>\n{FAILED}\n</output>"
    )
    assert verdict(session.says(ALL), tmp_path)[0] == "contradicted"


@pytest.mark.parametrize(
    "unseen",
    [
        lambda it: it.call("Task", {"prompt": "Run the suite.", "subagent_type": "general"}, "Done."),
        lambda it: it.call("mcp__ci__trigger", {"job": "all"}, "ok"),
        lambda it: it.runs("./watch.sh &"),
        lambda it: it.user("<bash-input>./go.sh</bash-input>"),
        lambda _: Session("This session is being continued from a previous conversation. We worked on it."),
    ],
)
def test_absence_accuses_only_where_no_step_could_have_done_it(tmp_path, unseen):
    assert verdict(unseen(fixing()).says(ALL), tmp_path)[0] == "unverifiable"


def test_paths_of_windows_name_the_same_files(tmp_path):
    session = Session().call(
        "Edit", {"file_path": r"C:\src\a.py", "old_string": "1", "new_string": "2"}, "Done"
    )
    assert verdict(session.says("I updated `a.py`."), tmp_path)[0] == "confirmed"
