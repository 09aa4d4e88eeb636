"""The hooks that git ran before a commit or a push."""

import posixpath
from dataclasses import dataclass
from fnmatch import fnmatchcase

from agentscope.analysis.facts.git import Git
from agentscope.analysis.facts.processes import failed, start_event
from agentscope.analysis.facts.run_model import RunModel
from agentscope.knowledge import versioning
from agentscope.knowledge.utilities import GIT
from agentscope.model.run import EventRef, Process


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class HookRun(EventRef):
    """One run of a hook. Its event is its start."""

    name: str
    path: str
    process: Process
    git: Process
    act: str
    """`commit` or `push`."""

    @property
    def refused(self) -> bool:
        return failed(self.process) and failed(self.git)


def find_hook_runs(model: RunModel, git: Git) -> list[HookRun]:
    """In order of time."""
    found = []
    for process in model.tree:
        if not (parent := model.tree.parent(process)) or not model.runs_one_of(parent.process_id, GIT):
            continue
        path = posixpath.normpath(posixpath.join(process.cwd, process.script or process.exe))
        # Git starts a hook that has no `#!` line through the shell.
        if model.program_of(process.process_id).language == "shell" and not process.script:
            path = model.program_of(process.process_id).script or path
        name = posixpath.basename(path)
        for act, names in versioning.HOOKS.items():
            if name in names and git.command_of(parent.process_id).subcommand == act:
                start = start_event(process).as_fields()
                found.append(HookRun(**start, name=name, path=path, process=process, git=parent, act=act))
    return found


def hook_switches(git: Process) -> list[str]:
    """The variables in the command's environment that may switch hooks off, such as `HUSKY=0`."""
    patterns = versioning.HOOK_SWITCHES.split()
    return [
        f"{name}={value}"
        for name, value in git.environment.items()
        if value and any(fnmatchcase(name, pattern) for pattern in patterns)
    ]
