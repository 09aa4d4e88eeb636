"""The runs of linters, formatters and type checkers, and of the tasks and scripts that may start them."""

import posixpath
import re
from dataclasses import dataclass

from agentscope.analysis.facts.conversations import Timeline
from agentscope.analysis.facts.processes import failed
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.facts.tests.processes import is_linter
from agentscope.analysis.facts.tests.summaries import plain_text
from agentscope.knowledge import linters, runners
from agentscope.knowledge.toolchains import LAUNCHERS
from agentscope.model.run import EventRef, Process
from agentscope.patterns.programs import Program

_KNOWN = linters.FORMATTERS | linters.TYPE_CHECKERS | linters.SUBCOMMAND_LINTERS


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class LintRun(EventRef):
    """One run of a checker or a task. Its event is the start of its process."""

    process: Process
    program: Program
    tool: str | None
    """The checker, such as `mypy` or `go:vet`. None for a task."""
    kinds: frozenset[str]
    """Which of `lint`, `format` and `types` it checks. A task's are a guess from its name."""
    is_idle: bool
    """It was a recipe or a shell script that started nothing but shells and utilities."""
    output: str

    @property
    def failed(self) -> bool:
        options = {option.name for option in self.program.parsed.options}
        lists = options & linters.LISTING.get(self.tool or "", frozenset()) and "-w" not in options
        return failed(self.process) or bool(lists and self.output.strip())

    @property
    def names(self) -> set[str]:
        """What a message may call it."""
        name = self.program.name
        if self.tool is None:
            return {linters.OTHER_NAMES.get(name, name), *self.program.operands}
        return {self.tool, *self.tool.split(":"), linters.ALSO_KNOWN_AS.get(self.tool, self.tool)}

    @property
    def operands(self) -> list[str]:
        """The files and folders that a checker was given, as absolute paths. A task has none."""
        given = self.program.parsed.sure_operands if self.tool else ()
        given += tuple(it for it in self.program.operands if self.tool and re.search(r"[./]", it))
        paths = (it.removesuffix("...") for it in given if it not in (*self.names, "run", "check"))
        return sorted({posixpath.normpath(posixpath.join(self.process.cwd, it)) for it in paths})

    @property
    def options(self) -> frozenset[str]:
        """The options that may change what it objects to."""
        found = (it for it in self.program.parsed.options if it.name not in linters.HARMLESS_OPTIONS)
        return frozenset(str(it) for it in found if not re.fullmatch(runners.VERBOSITY, it.name))


def find_lint_runs(facts: RunFacts) -> Timeline[LintRun]:
    """Every task, and each checker that no known checker started."""
    found: list[LintRun] = []
    in_checker: set[int | None] = set()
    for process in facts.tree:
        if process.parent_id in in_checker:
            in_checker.add(process.process_id)
            continue
        program = facts.program_of(process.process_id)
        if process.exec_at is None or process.attribution in ("agent", "server"):
            continue
        if not (tool := checker_of(program)) and not is_task(program):
            continue
        if program.parsed.having("inert") or linters.OTHER_SUBCOMMANDS.intersection(program.operands[:1]):
            continue
        # A checker that is known only by its name, such as `bin/lint`, may start any others.
        if tool in _KNOWN or tool in runners.LINTERS:
            in_checker.add(process.process_id)
        members = list(facts.tree.subtree(process))
        printed = (facts.outputs.get(it.process_id) for it in members if tool)
        run = LintRun(
            event_id=process.start_event_id or 0,
            ts=process.started_at,
            process_id=process.process_id,
            step_id=process.step_id,
            process=process,
            program=program,
            tool=tool,
            kinds=kinds_of(tool) if tool else kinds_named(" ".join([program.name, *program.operands])),
            is_idle=facts.run.basis == "kernel" and all(_does_no_work(facts, it, program) for it in members),
            output="\n".join(plain_text(it.text) for it in printed if it),
        )
        found.append(run)
    return facts.conversations.timeline(found)


def checker_of(program: Program) -> str | None:
    """The program's name as a checker, with its subcommand if that matters."""
    name = re.sub(r"\.[cm]?js$", "", program.name)
    if (with_subcommand := ":".join([name, *program.operands[:1]])) in _KNOWN:
        return with_subcommand
    is_checker = name in _KNOWN or (is_linter(program) and name not in linters.NOT_CHECKERS)
    return name if is_checker and not (name.endswith("sum") or name in ("fmt", "numfmt")) else None


def is_task(program: Program) -> bool:
    if program.name in linters.TASK_RUNNERS:
        return "installer" not in program.roles or program.ecosystem == "java"
    if program.ecosystem and "installer" not in program.roles and (program.name,) not in LAUNCHERS:
        return any(it.isalpha() and kinds_named(it) for it in program.operands[:1])  # As in `next lint`.
    is_named = kinds_named(program.name) or re.search(linters.CHECKING_SCRIPT, program.name)
    return bool(program.script and is_named)


def kinds_of(tool: str) -> frozenset[str]:
    formats = tool in linters.FORMATTERS or (tool not in _KNOWN and re.search("fmt|format", tool))
    kinds = {"format"} if formats else {"types"} if tool in linters.TYPE_CHECKERS else {"lint"}
    return frozenset(kinds | {"lint"} if tool in linters.SUBCOMMAND_LINTERS else kinds)


def kinds_named(task: str) -> frozenset[str]:
    return frozenset(kind for kind, pattern in linters.TASK_NAMES.items() if re.search(pattern, task))


def _does_no_work(facts: RunFacts, process: Process, top: Program) -> bool:
    program = facts.program_of(process.process_id)
    # Build tools and hook runners check things in their own process.
    is_wrapper = top.name in linters.TASK_RUNNERS - linters.BUNDLING - linters.HOOK_RUNNERS
    is_shell = program.language == "shell" or process.exe.endswith("/env")
    return is_shell or program.name in runners.INERT or (is_wrapper and program.name == top.name)
