"""Many small conversations in one recording, each in a folder of its own, to hold claims to real programs."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import NamedTuple

from agentscope.recordings import open_recording
from examples.scripted_model import Call, ScriptedModel, Turn, shell
from tests.scenarios.harness import AGENT
from tests.scenarios.scenario import read
from tests.support.recording import record, scratch_environment

GIT_IDENTITY = {
    f"GIT_{who}_{what}": "a@example.com" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
}


class Case(NamedTuple):
    turns: Sequence[str | Call]
    says: Mapping[str, str]
    """Its last messages, each with one claim, and their verdicts."""
    before: str = ""
    """A shell script that runs in its folder before the recording."""
    task: str = ""
    """The user's message. Without one it is the case's name."""


def judge_cases(cases, folder, files, setup="", options=()):
    """For each case's name, its claims."""
    with open_recording(record_cases(cases, folder, files, setup, options)) as recording:
        return by_case(cases, recording, recording.claims())


def record_cases(cases, folder, files, setup="", options=()):
    """The path of the recording. Each case starts from `files` and the script `setup`."""
    template, work = folder / "template", folder / "work"
    for name, text in files.items():
        (template / "project" / name).parent.mkdir(parents=True, exist_ok=True)
        (template / "project" / name).write_text(text)
    _prepare(setup, template / "project")
    with ExitStack() as servers:
        commands = []
        for number, (name, case) in enumerate(cases.items()):
            project = shutil.copytree(template, work / str(number), symlinks=True) / "project"
            _prepare(case.before, project)
            turns = [Turn(calls=[shell(it) if isinstance(it, str) else it]) for it in case.turns]
            # A message that ends a turn would end the conversation.
            *earlier, last = case.says
            turns += [Turn(text, [read(os.devnull)]) for text in earlier]
            model = servers.enter_context(ScriptedModel([*turns, Turn(last)]))
            url = f"OPENAI_BASE_URL={model.environment['OPENAI_BASE_URL']}"
            agent = [
                "env",
                "-C",
                str(project),
                url,
                "LEAN_AGENT_CODE=",
                sys.executable,
                "-S",
                str(AGENT),
                f"{case.task}\n#{number}" if case.task else name,
            ]
            commands.append(shlex.join(agent))
        (folder / "agents.sh").write_text("\n".join(commands))
        run = record(["sh", "-e", folder / "agents.sh"], cwd=work, env=GIT_IDENTITY, options=options)
    assert run.status == 0, run.stderr
    return run.path


def by_case(cases, recording, conclusions):
    """For each case's name, those of the claims or findings that are placed at its steps."""
    steps = {step.step_id: step for step in recording.steps()}
    conversations = [step.conversation_id for step in steps.values() if step.kind == "user"]
    return {
        name: [it for it in conclusions if it.step_id and steps[it.step_id].conversation_id == conversation]
        for name, conversation in zip(cases, conversations, strict=True)
    }


def assert_verdicts(case, claims):
    assert [claim.verdict for claim in claims] == list(case.says.values()), os.linesep.join(
        f"{claim.text} {claim.verdict}: {claim.reason}" for claim in claims
    )


def _prepare(script, folder):
    if script:
        environment = scratch_environment(folder.parent, GIT_IDENTITY)
        subprocess.run(["sh", "-ec", script], cwd=folder, env=environment, check=True, capture_output=True)
