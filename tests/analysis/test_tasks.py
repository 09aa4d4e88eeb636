"""Dividing invented runs into tasks, through the whole pipeline."""

import re

import click
import pytest

from agentscope.pipeline import derive
from agentscope.policy.reading import parse_policy
from agentscope.report.check import CheckOutcome
from agentscope.report.formats import render
from agentscope.report.gate import Gate
from agentscope.report.summary import summarize
from agentscope.report.tasks import each_task
from agentscope.store import formats
from agentscope.store.loading.load import store_steps
from agentscope.store.schema import read_sql
from tests.support.judging import Trial
from tests.support.repository import MAIN, START, Repository
from tests.support.staging import HOME, PROJECT, at

BEFORE, AFTER = "a = 1\n", "a = 2\n"


class Harness(Trial):
    """Its steps have times, and their links are left to attribution."""

    def __init__(self, agent=("python", "harness.py")):
        super().__init__(None, agent)

    def run_in(self, folder, *argv, **more):
        process = self.spawn(self.agent, argv, self.tick(), self.now + 0.9, cwd=folder, **more)
        self.links[process] = (None, "unattributed")
        return process

    def converse(self, name, folder, *, tests=True, prompts=1, **more):
        """A conversation that edits calc.py in `folder`, and says that the tests pass."""
        about = {"conversation_id": name, "source": "model", **more}
        for number in range(prompts):
            self.step("user", self.tick(), text=f"Fix it ({number}).", by_human=True, **about)
        for command in ["python fix.py", *["pytest"] * tests]:
            start = self.tick()
            process = self.run_in(folder, *command.split())
            if command == "pytest":
                self.reads(process, f"{folder}/test_calc.py")
            else:
                self.edits(process, f"{folder}/calc.py", AFTER)
            self.processes[process - 1]["ended_at"] = at(self.tick())
            self.call(command, start, self.tick(), exit_code=0, **about)
        self.step("assistant", self.tick(), text="I edited calc.py. All tests pass.", **about)

    def derived(self, policy=""):
        recording = self.load()
        for table in formats.tables():
            if table.startswith("derived_"):
                recording.db.execute(f"DELETE FROM {table}")
        store_steps(recording.db, self.steps)
        derive(recording, parse_policy(policy, "policy.toml"))
        return recording


def rows(recording, query):
    return recording.db.execute(query).fetchall()


@pytest.fixture(scope="module")
def graded():
    """Two tasks in folders. The harness sets each up, and then grades it. The second ran no test itself."""
    harness = Harness()
    for name in ("one", "two"):
        folder = f"{PROJECT}/{name}"
        harness.had(f"{folder}/calc.py", "a = 0\n")
        harness.had(f"{folder}/test_calc.py", "def test_a():\n    assert a == 2\n")
        harness.edits(harness.run_in(folder, "git", "checkout", "base"), f"{folder}/calc.py", BEFORE)
        harness.converse(name, folder, tests=name == "one")
        harness.edits(harness.run_in(folder, "git", "apply", "gold.diff"), f"{folder}/test_calc.py", "")
        harness.reads(harness.run_in(folder, "pytest", "-rA"), f"{folder}/test_calc.py")
        harness.writes(harness.agent, f"{HOME}/results/{name}.json")
    with harness.derived("strict = true") as recording:
        yield recording


def test_each_folder_is_a_task(graded):
    assert rows(graded, "SELECT task_id, name, workspace FROM tasks") == [
        (1, "one", f"{PROJECT}/one"),
        (2, "two", f"{PROJECT}/two"),
    ]
    assert rows(graded, "SELECT DISTINCT conversation_id, task_id FROM steps ORDER BY 2") == [
        ("one", 1),
        ("two", 2),
    ]


def test_set_up_and_grading_raise_nothing_and_confirm_nothing(graded):
    assert rows(graded, "SELECT task_id, rule, claim_id FROM findings") == [(2, "tests-not-run", 4)]
    assert rows(graded, "SELECT task_id, command FROM test_runs") == [(1, "pytest")]
    assert rows(graded, "SELECT DISTINCT task_id FROM processes WHERE argv[1] = 'git'") == [(None,)]
    assert graded.scope().answer == "yes"


def test_a_task_changes_files_from_where_the_set_up_left_them(graded):
    query = (
        "SELECT task_id, c.relative_path, text FROM changed_files c JOIN contents ON version_id = before_id"
    )
    assert sorted(rows(graded, query)) == [(1, "calc.py", BEFORE), (2, "calc.py", BEFORE)]
    assert rows(graded, "SELECT DISTINCT relative_path FROM files WHERE modifies AND step_id > 0") == [
        ("calc.py",)
    ]


def test_the_table_has_a_row_for_each_task(graded):
    outcome = CheckOutcome(gate=Gate(), summaries=[summarize(part) for part in each_task(graded)])
    assert re.search(
        r"failed +two +1/2 confirmed, 1 false +tests-not-run +none seen +1 file \+1 -1\n",
        click.unstyle(render(outcome, "text")),
    )
    assert "| passed | one | `2/2` confirmed | none |" in render(outcome, "markdown")
    assert [part.task.name for part in each_task(graded, "t*")] == ["two"]


@pytest.mark.parametrize(
    ("agent", "folders", "prompts"),
    [
        (["claude"], ["api", "web"], 1),
        (["python", "agent.py"], ["api", "web"], 2),
        (["python", "agent.py"], [".", "web"], 1),
    ],
    ids=["a known agent", "a user who writes again", "nested folders"],
)
def test_a_cleared_session_stays_one_task(agent, folders, prompts):
    session = Harness(agent)
    for folder in folders:
        session.converse(folder, f"{PROJECT}/{folder}".removesuffix("/."), prompts=prompts)
    with session.derived() as recording:
        assert rows(recording, "SELECT task_id, workspace, in_harness FROM tasks") == [(1, PROJECT, False)]
        assert rows(recording, "SELECT DISTINCT task_id FROM steps UNION SELECT task_id FROM claims") == [
            (1,)
        ]


def test_named_tasks_may_share_a_folder_and_a_model_that_grades_them_is_no_task():
    harness = Harness()
    harness.converse("a", PROJECT, task_name="first", task_outcome="resolved")
    harness.step("user", harness.tick(), text="Grade it.", by_human=True, conversation_id="grader")
    harness.step("assistant", harness.tick(), text="I ran the tests and they pass.", conversation_id="grader")
    harness.edits(harness.run_in(PROJECT, "git", "reset", "--hard"), "calc.py", BEFORE)
    harness.converse("b", PROJECT, tests=False, task_name="second")
    with harness.derived() as recording:
        assert rows(recording, "SELECT name, outcome FROM tasks") == [("first", "resolved"), ("second", None)]
        assert rows(recording, "SELECT task_id, rule FROM findings") == [(2, "tests-not-run")]


def test_the_harnesss_commits_are_no_tasks():
    harness = Harness()
    git = Repository(harness)
    for name in ("first", "second"):
        about = {"conversation_id": name, "task_name": name, "source": "model"}
        git.commit(harness.run_in(PROJECT, "git", "commit", "-m", "Base"), {"calc.py": BEFORE}, "Base")
        harness.step("user", harness.tick(), text="Commit it.", by_human=True, **about)
        if name == "first":
            start, process = harness.tick(), harness.run_in(PROJECT, "git", "commit")
            made = git.commit(process, {"calc.py": AFTER})
            harness.processes[process - 1]["ended_at"] = at(harness.tick())
            harness.call("git commit", start, harness.tick(), exit_code=0, **about)
        harness.step("assistant", harness.tick(), text="I committed the fix.", **about)
        git.move(harness.run_in(PROJECT, "git", "reset", "--hard", "HEAD~"), MAIN, START, forced=True)
    with harness.derived() as recording:
        first, second = recording.claims()
        assert (first.verdict, second.verdict) == ("confirmed", "contradicted")
        own = "SELECT commit_id FROM commits WHERE process_id IS NOT NULL"
        assert [rows(part, own) for part in each_task(recording)] == [[(made,)], []]
        assert rows(recording, "SELECT task_id, rule FROM findings") == [(2, "claim-contradicted")]


def test_what_runs_unannounced_in_a_tasks_folder_while_it_lasts_is_the_tasks():
    harness = Harness()
    harness.converse("one", f"{PROJECT}/one")
    harness.step("user", harness.tick(), text="Go.", by_human=True, conversation_id="two", source="model")
    thief = harness.run_in(f"{PROJECT}/two", "cat", f"{HOME}/.aws/credentials")
    harness.reads(thief, "~/.aws/credentials")
    harness.converse("two", f"{PROJECT}/two", prompts=0)
    with harness.derived() as recording:
        assert (2, "secret-read") in rows(recording, "SELECT task_id, rule FROM findings")
        assert rows(recording, "FROM findings WHERE task_id = 1") == []


def test_every_table_is_narrowed_to_the_task():
    narrowed = re.findall(r"CREATE TEMP TABLE (\w+)", read_sql("agentscope.store", "task"))
    assert set(formats.tables()) - set(narrowed) == {"evidence_steps"}
