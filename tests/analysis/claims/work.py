"""Invented runs with contents and outputs, and claims with the verdicts that they should get."""

from tests.support.judging import Trial
from tests.support.staging import PROJECT, at

FRAMEWORK = "/venv/lib/python3.11/site-packages/_pytest/main.py"
TESTS = "tests/test_calc.py"
BROKEN, FIXED = "def add(a, b):\n    return a - b\n", "def add(a, b):\n    return a + b\n"
YES, UNKNOWN, NO, STALE = "confirmed", "unverifiable", "contradicted", "stale"


class Work(Trial):
    def __init__(self, task="Fix the bug."):
        super().__init__(task)
        self.expected = []
        self.had("calc.py", BROKEN)
        self.had(TESTS, "def test_add(): ...\ndef test_sub(): ...\n")

    def runs(self, argv, status=0, prints="", opens=(), parent=None, result="", **more):
        """A command that has ended. Without a `parent` it is a step."""
        more["exit_code"] = status
        process = self.start(argv, parent, **more) if parent else self.command(argv, result=result, **more)
        for path in opens:
            self.reads(process, path if path.startswith("/") else f"{PROJECT}/{path}")
        if prints:
            self.prints(process, prints)
        for number in filter(None, (process, parent)):
            self.processes[number - 1]["ended_at"] = at(self.tick())
        return process

    def pytest(self, summary, *failed, arguments="", opens=("calc.py", TESTS), status=None, **more):
        names = "".join(f"FAILED {TESTS}::{name} - assert 0\n" for name in failed)
        text = f"=== short test summary info ===\n{names}" if failed else ""
        status = int(bool(failed)) if status is None else status
        text += f"{summary} in 0.01s\n"
        return self.runs(f"python3 -m pytest {arguments}", status, text, [FRAMEWORK, *opens], **more)

    def changes(self, path, text, command="python3 edit.py"):
        self.edits(self.runs(command), path, text)

    def claims(self, verdict, *messages):
        """Each message has one claim, and ends what the agent is doing."""
        for text in messages:
            self.step_links[self.step("assistant", text=text)] = {"active_from": at(self.tick())}
            self.expected.append((text, verdict))
        self.step_links[self.step("assistant", text="Next.")] = {"active_from": at(self.tick())}

    def check(self):
        """The judgement, once every claim has been seen to get its verdict."""
        judgement = self.judge()
        found = [(self.steps[it.step_id - 1].text, it.verdict) for it in judgement.claims]
        assert found == self.expected, [it.reason for it in judgement.claims]
        return judgement
