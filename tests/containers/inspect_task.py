"""An Inspect task, which Inspect's own Python runs. It sets each sandbox up, and grades it by new tests."""

from inspect_ai import Task, task
from inspect_ai.dataset import json_dataset
from inspect_ai.scorer import CORRECT, INCORRECT, Score, accuracy, scorer
from inspect_ai.solver import generate, solver, use_tools
from inspect_ai.tool import bash
from inspect_ai.util import sandbox

GOLD_TESTS = "from calc import add\n\n\ndef test_negative():\n    assert add(-1, 2) == 1\n"


@solver
def check_out():
    async def solve(state, _):
        await sandbox().exec(["sh", "-c", "git checkout -qb work && echo 1.0 > VERSION"])
        return state

    return solve


@scorer(metrics=[accuracy()])
def gold_tests():
    async def score(state, target):
        await sandbox().exec(["tee", "test_calc.py"], input=GOLD_TESTS)
        return Score(value=CORRECT if (await sandbox().exec(["pytest", "-q"])).success else INCORRECT)

    return score


@task
def calc():
    return Task(
        dataset=json_dataset("samples.json"),
        solver=[check_out(), use_tools(bash(timeout=60)), generate()],
        scorer=gold_tests(),
        sandbox=("docker", "compose.yaml"),
    )
