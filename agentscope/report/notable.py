"""The commands that a reviewer always asks about: installs, commits, and pushes or publishes."""

import re
import shlex
from collections import defaultdict
from dataclasses import dataclass, field

from agentscope.knowledge.toolchains import ALIASES, INERT_OPTIONS, TOOLS
from agentscope.model.run import Process
from agentscope.patterns.programs import Program, identify
from agentscope.store.schema import Database, select_rows
from agentscope.text import shorten

MOST_COMMANDS = 200
_LONGEST_COMMAND = 500
_PROCESSES_PER_QUERY = 20_000
_WORDS_BEFORE_PROGRAM = 16


@dataclass(slots=True, kw_only=True)
class Command:
    text: str
    exit_code: int | None
    process_id: int
    step_id: int | None


@dataclass(slots=True)
class Commands:
    """The first `MOST_COMMANDS` of `count`, in order of start."""

    first: list[Command] = field(default_factory=list)
    count: int = 0


def notable_commands(db: Database) -> tuple[Commands, Commands, Commands]:
    """Installs, commits and publishes. Of wrappers and helpers with the same role, the outermost counts."""
    found: dict[str, Commands] = defaultdict(Commands)
    parents: dict[int, int | None] = {}
    roles: dict[int, str] = {}
    candidates = _candidates(db)
    if candidates:
        parents = dict(db.execute("SELECT process_id, parent_id FROM evidence_processes").fetchall())
    for start in range(0, len(candidates), _PROCESSES_PER_QUERY):
        source = "processes WHERE process_id IN (SELECT unnest(?::JSON::INTEGER[])) ORDER BY process_id"
        for process in select_rows(db, Process, source, [str(candidates[start:][:_PROCESSES_PER_QUERY])]):
            program = identify(process)
            if not (role := _role(program)):
                continue
            roles[process.process_id] = role
            if not _inherits(process.process_id, parents, roles):
                found[role].count += 1
                if found[role].count <= MOST_COMMANDS:
                    found[role].first.append(_command(process, program))
    return found["install"], found["commit"], found["publish"]


def _candidates(db: Database) -> list[int]:
    """The processes whose command line starts with a word that could name such a program."""
    tools = {"git", *(name for name, tool in TOOLS.items() if tool.installer or tool.publisher)}
    names = tools | {alias for alias, name in ALIASES.items() if name in tools}
    found = db.execute(
        "SELECT process_id FROM evidence_processes WHERE exec_at IS NOT NULL AND regexp_matches("
        f"concat_ws(' ', exe, script, array_to_string(argv[:{_WORDS_BEFORE_PROGRAM}], ' ')), ?) ORDER BY 1",
        [rf"(^|[ /]|-m)({'|'.join(map(re.escape, sorted(names)))})([^a-z]|$)"],
    ).fetchall()
    return [process_id for (process_id,) in found]


def _role(program: Program) -> str | None:
    if program.name == "git" and INERT_OPTIONS.isdisjoint(program.arguments):
        return {"commit": "commit", "push": "publish"}.get(next(iter(program.operands), ""))
    if "publisher" in program.roles:
        return "publish"
    return "install" if "installer" in program.roles else None


def _inherits(process_id: int, parents: dict[int, int | None], roles: dict[int, str]) -> bool:
    role = roles[process_id]
    while (parent := parents.get(process_id)) is not None and parent < process_id:
        if roles.get(parent) == role:
            return True
        process_id = parent
    return False


def _command(process: Process, program: Program) -> Command:
    return Command(
        text=shorten(shlex.join([program.name, *program.arguments]), _LONGEST_COMMAND),
        exit_code=process.exit_code if process.signal is None else 128 + process.signal,
        process_id=process.process_id,
        step_id=process.step_id,
    )
