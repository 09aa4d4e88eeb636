"""The report answers three questions in order: what changed, is the summary true, did anything go wrong."""

import pytest

from agentscope.report.failures import as_printed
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
        ("10%\r\x1b[31m100%\x1b[0m\r\ndone", "100%\ndone"),
    ],
)
def test_output_is_shown_as_a_terminal_would(result, printed):
    assert as_printed(result) == printed
