"""For random operations, really recorded: each diff leads to the next tree, and `restore` leads back.

The steps are first run on a twin of the workspace, which gives the tree after each.
"""

import os
import random
import shutil
import subprocess
import sys

import pytest
from click.testing import CliRunner

from agentscope.commands import diff, restore
from examples.scripted_model import Call, ScriptedModel, Turn, shell
from tests.record.contents.operations import Operations, tree
from tests.scenarios.harness import AGENT
from tests.support.cases import GIT_IDENTITY
from tests.support.running import Recorder, until

SEEDS = range(int(os.environ.get("AGENTSCOPE_TEST_SEEDS", "1")))
STEPS = 14
# The agent itself writes to this file in several steps, through one descriptor.
HELD_OPEN = """
def note(text, file=[]):
    file += [] if file else [open("held", "ab", 0)]
    return str(file[0].write(text.encode()))
TOOLS["note"] = note
"""
# A store to a mapping can only be read from the disk, so the run waits until the recorder has done so.
AFTER_MAPPING = f": > ../mapped; {until('../go')}; rm ../go"
MAPPINGS_READ = """
SELECT 1 FROM processes SEMI JOIN contents USING (process_id)
WHERE list_contains(argv, '-ISc') AND exit_code = 0 HAVING count(*) = {}
"""


def plan(seed, twin):
    """Yield each step's call, having made its changes in `twin`."""
    operations = Operations(random.Random(seed), twin)
    operations.count = 100
    for number in range(STEPS):
        if number < 2:
            operations.run(f"echo note {number} >> held")
            yield Call("note", {"text": f"note {number}\n"})
        else:
            yield shell(operations.step())


def invoke(command, *arguments):
    result = CliRunner().invoke(command.command, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout_bytes


def apply(patch, folder):
    if patch.startswith(b"diff"):
        subprocess.run(["git", "apply", "--whitespace=nowarn"], input=patch, cwd=folder, check=True)


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@pytest.mark.parametrize("backend", [pytest.param("bpf", marks=pytest.mark.bpf), "strace"])
@pytest.mark.parametrize("seed", SEEDS)
def test_diffs_lead_to_the_final_tree_and_restore_leads_back(work, backend, seed):
    if backend == "strace" and not shutil.which("strace"):
        pytest.skip("needs strace")
    seed = f"{backend} {seed}"
    Operations(random.Random(f"start {seed}"), work).start()
    start, twin = tree(work), shutil.copytree(work, work.with_name("twin"), symlinks=True)
    whole, stepwise = (
        shutil.copytree(work, work.with_name(name), symlinks=True, ignore=shutil.ignore_patterns(".git"))
        for name in ("whole", "stepwise")
    )
    calls, trees = zip(*((call, tree(twin)) for call in plan(seed, twin)), strict=True)

    with ScriptedModel([*(Turn("", [call]) for call in calls), Turn("Done.")]) as model:
        environment = {
            **model.environment,
            **GIT_IDENTITY,
            "LEAN_AGENT_CODE": HELD_OPEN,
            "AFTER_MAPPING": AFTER_MAPPING,
        }
        command = ["--backend", backend, sys.executable, "-S", AGENT, "Go."]
        with Recorder(work, *command, name="../run.duckdb", env=environment) as recorder:
            for count in range(str(calls).count("AFTER_MAPPING")):
                recorder.await_file("mapped")
                recorder.await_rows(MAPPINGS_READ.format(count + 1))
                work.with_name("go").touch()
            run = recorder.finish()
    assert tree(work) == trees[-1]

    steps = run.column("SELECT step_id FROM steps WHERE kind = 'tool' ORDER BY step_id")
    for step, call, expected in zip(steps, calls, trees, strict=True):
        apply(invoke(diff, run.path, "--step", step), stepwise)
        assert tree(stepwise) == expected, call
    apply(invoke(diff, run.path), whole)
    assert tree(whole) == trees[-1]
    invoke(restore, run.path)
    assert tree(work) == start
