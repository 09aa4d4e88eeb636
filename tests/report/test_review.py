"""The report answers three questions in order: what changed, is the summary true, did anything go wrong."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from agentscope.model.conclusions import Finding
from agentscope.query import report as queries
from agentscope.report.content import finding_entry
from agentscope.report.failures import Failure, as_printed, error_line, find_failures, ranked
from agentscope.report.markdown import finding_markdown
from tests.support.invented import CLOSING, cli, reviewed_run


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return reviewed_run().save(tmp_path_factory.mktemp("review") / "run.duckdb")


def report(*arguments):
    return [" ".join(line.split()) for line in cli("check", *arguments).out.splitlines()]


def section(lines, title):
    start = next(number for number, line in enumerate(lines) if line.startswith(title))
    return lines[start : lines.index("", start)]


def test_changes_are_ranked_by_consequence_and_bulk_is_folded(path):
    assert section(report(path), "What changed?") == [
        "What changed? 14 files +14 -14",
        "modified ~/.bashrc (+1 -0, step 5)",
        "deleted old.py (+0 -2, step 3)",
        "modified tests/test_cart.py (+1 -1, step 3)",
        "modified cart.py (+2 -1, step 3)",
        "modified 8 files in docs/ (+8 -8, step 2)",
        "modified 2 files (+2 -2, spacing only, step 2)",
        "`--full` lists each file.",
    ]
    assert len(section(report(path, "--full"), "What changed?")) == 15


def test_the_closing_message_shows_what_was_and_was_not_checked(path):
    run = cli("check", path, "--format=json").json()["runs"][0]
    closing = run["closing_message"]
    assert "".join(part["text"] for part in closing["parts"]) == CLOSING
    assert (closing["checked_sentences"], closing["sentences"]) == (2, 3)
    assert run["unmentioned"] == ["~/.bashrc", "tests/test_cart.py"]
    shown = section(report(path), "Is the summary true?")
    assert "not checked “The totals are much faster than before.”" in shown
    assert any(line.startswith("contradicted “I committed") for line in shown)


@pytest.mark.parametrize("style", ["text", "markdown", "html"])
def test_every_format_has_the_same_order_with_the_hunk_and_the_failure(path, style):
    out = cli("check", path, "--format", style).out
    parts = ["What changed?", "Is the summary true?", "Did anything go wrong?", "+alias ls=", "Failed steps"]
    places = [out.index(parts[0])]
    for part in (*parts[1:], "no rule to make lint"):
        places.append(out.index(part, places[-1]))
    assert "returncode" not in out


def test_a_grep_that_finds_nothing_is_no_failure(path):
    assert [line for line in section(report(path), "Failed steps") if line.startswith("step")] == [
        "step 4 make lint (exit 2)"
    ]


@pytest.mark.parametrize(
    ("result", "printed"),
    [
        ('{"returncode": 1, "output": "a\\nb\\n"}', "a\nb"),
        ('{"stdout": "a", "stderr": "b"}', "a\nb"),
        ('{"items": [1]}', '{"items": [1]}'),
        ("{ not JSON", "{ not JSON"),
        ("<tool_use_error>No such tool</tool_use_error>", "No such tool"),
        ("<returncode>1</returncode>\n<output>\na\n</output>", "a"),
        ("10%\r\x1b[31m100%\x1b[0m\r\ndone", "100%\ndone"),
    ],
)
def test_output_is_shown_as_a_terminal_would(result, printed):
    assert as_printed(result) == printed


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("pytest-collection", "ModuleNotFoundError: No module named 'missing'"),
        ("unittest-subtests", "AssertionError: 1 != 0"),
        ("cargo", "assertion `left == right` failed"),
        ("go-build", "bad/bad_test.go:2:9: undefined: y"),
        ("maven", "java.lang.AssertionError: expected:<1> but was:<2>"),
        ("vitest-broken", "Error: Cannot find module './missing'"),
        ("rspec-broken", 'Failure/Error: require "missing"'),
        ("pytest-qq", ""),
    ],
)
def test_the_error_is_found_in_a_runners_output(name, line):
    output = (Path(__file__).parents[1] / "analysis/facts/runner_outputs" / f"{name}.txt").read_text()
    assert error_line(Failure(1, "test", "failed", as_printed(output), of_tests=True)) == line


@pytest.mark.parametrize(
    ("output", "tool", "line"),
    [
        ("a.c: In function 'f':\na.c:2:1: error: no x\nmake: *** [a] Error 1", None, "a.c:2:1: error: no x"),
        (
            "a.ts(1,7): error TS2322: Wrong type.\nFound 1 error.",
            None,
            "a.ts(1,7): error TS2322: Wrong type.",
        ),
        ("KeyError: 1\nTraceback (most recent call last):\n  f()\nOSError: 2\nbye", None, "OSError: 2"),
        ("sh: x: command not found\ndone", None, "sh: x: command not found"),
        ("Error: these are missing:\n  a.py\nbye", None, "Error: these are missing: a.py"),
        ("checking errors.py\n3 problems\n", None, "3 problems"),
        ("The text is not in the file.\nIt was: x", "Edit", "The text is not in the file."),
        ("", None, ""),
    ],
)
def test_the_error_is_found_in_other_output(output, tool, line):
    assert error_line(Failure(1, "make", "exit 1", output, tool=tool)) == line


def test_failed_tests_come_first_and_a_tools_repeated_refusals_are_one():
    failures = [
        Failure(1, "pytest", "1 failed", "", of_tests=True),
        *(Failure(step, "make", "exit 2", "") for step in (2, 3)),
        *(Failure(step, "Grep", "refused", "", tool="Grep") for step in (4, 5)),
    ]
    assert [[it.step_id for it in alike] for alike in ranked(failures)] == [[1], [3], [2], [5, 4]]


@pytest.mark.parametrize(
    ("said", "done", "shown"),
    [
        (
            "Step 7 ran `git checkout a.py`. It names a.py.",
            "git reset a.py, with `git checkout a.py` in step 7. No stash holds it.",
            ["Step 7 ran `git checkout a.py`.", "No stash holds it."],
        ),
        ("Step 7 ran `x …`. It names a.py.", "git reset a.py.", ["Step 7 ran `x …`. It names a.py."]),
        (
            "No step mentions a.py.",
            "git reset a.py, with 3 lines.",
            ["No step mentions a.py.", "With 3 lines."],
        ),
        ("", "git reset a.py in step 6.", ["git reset a.py in step 6."]),
        ("", "git never reset a.py.", ["git never reset a.py."]),
    ],
)
def test_a_findings_proof_says_only_what_its_headline_does_not(said, done, shown):
    finding = Finding(rule="r", severity="high", message="git reset a.py", step_id=7, said=said, done=done)
    assert [text for _, text in finding_entry(finding, full=False).details] == shown


def test_a_command_to_run_next_can_be_copied_from_markdown():
    finding = Finding(rule="r", severity="high", message="Lost", advice="agentscope restore r.duckdb a.py")
    assert finding_markdown(finding).endswith("Next: `agentscope restore r.duckdb a.py`")


@pytest.mark.parametrize(
    ("failed", "names", "listed"),
    [
        (40, "abcd", "a, b, c and 37 more"),
        (2, "a", "a and 1 more"),
        (2, "ab", "a and b"),
        (3, ["t.py::a", "t.py::b", "u.py::a"], "t.py::a, b and u.py::a"),
    ],
)
def test_the_failed_tests_that_are_not_named_are_counted(failed, names, listed):
    step = SimpleNamespace(step_id=1, command="pytest | tail", result="")
    run = queries.TestOutcome(
        step_id=1, status="failed", passed=0, failed=failed, skipped=0, failed_tests=list(names), output=None
    )
    assert find_failures([step], [run])[0].reason == f"{failed} failed: {listed}"
