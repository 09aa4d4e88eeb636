"""The commands that set out to install or build something, found by their programs' names."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

from agentscope.analysis.claims.extract.names import program_in
from agentscope.analysis.facts.conversations import Timeline
from agentscope.analysis.facts.inferred import InferredProcess
from agentscope.analysis.facts.processes import failed, succeeded
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.facts.tests.runs import TestRun
from agentscope.knowledge import effects
from agentscope.knowledge.routine import INSTALLED
from agentscope.knowledge.runners import INERT, SEARCHERS, VERBOSITY, WRAPPERS
from agentscope.knowledge.toolchains import UNINSTALLING
from agentscope.knowledge.utilities import FETCHERS
from agentscope.knowledge.versioning import IMPLICIT_BUILDERS, IMPLICIT_INSTALLERS, INSTALLING
from agentscope.model.run import EventRef, Process
from agentscope.patterns.programs import Program


@dataclass(frozen=True, slots=True, kw_only=True)
class Attempt(EventRef):
    """One run of a tool, such as an installer. Its event is the start of its process."""

    process: Process
    program: Program
    is_noop: bool
    """It is a script or recipe that started no program which could do the work."""

    @property
    def worked(self) -> bool:
        return succeeded(self.process) and not self.is_noop


class Commands:
    def __init__(self, facts: RunFacts) -> None:
        self._facts = facts

    def matching(self, selected: Callable[[Program], object]) -> Timeline[Attempt]:
        """The outermost processes whose program satisfies `selected`."""
        found = []
        pending = list(self._facts.tree.roots())
        while pending:
            process = pending.pop()
            program = self._facts.program_of(process.process_id)
            if process.exec_at and process.attribution not in ("agent", "server") and selected(program):
                attempt = Attempt(
                    event_id=process.start_event_id or 0,
                    ts=process.started_at,
                    process_id=process.process_id,
                    step_id=process.step_id,
                    process=process,
                    program=program,
                    is_noop=_is_noop(self._facts, process, program),
                )
                found.append(attempt)
            else:
                pending += self._facts.tree.children(process)
        return self._facts.conversations.timeline(found)

    @cached_property
    def installs(self) -> Timeline[Attempt]:
        return self.matching(lambda program: "installer" in program.roles)

    @cached_property
    def uninstalls(self) -> Timeline[Attempt]:
        return self.matching(lambda it: it.manager and not UNINSTALLING.isdisjoint(it.operands[:2]))

    @cached_property
    def possible_installs(self) -> Timeline[Attempt]:
        """Commands other than installers that may have installed something."""

        def may_install(program: Program) -> object:
            is_utility = program.name in INERT | SEARCHERS or program.language == "shell"
            asks = not INSTALLING.isdisjoint(program.operands[:2]) or "install" in (program.inline or "")
            is_recipe = asks and not is_utility and not program.manager
            is_script = program.script and re.search("install|setup|bootstrap", program.name)
            # `curl | sh`, a release archive and a clone all install with no installer.
            fetches = program.name in FETCHERS.split() or (
                program.name == "git" and "clone" in program.operands
            )
            is_implicit = program.name in IMPLICIT_INSTALLERS and not program.parsed.having("inert")
            return "installer" not in program.roles and (
                "installer" in program.possible_roles or is_implicit or is_recipe or is_script or fetches
            )

        return self._facts.conversations.timeline(
            it for it in self.matching(may_install).all if not it.is_noop
        )

    @cached_property
    def builds(self) -> Timeline[Attempt]:
        return self.matching(_is_builder)

    @cached_property
    def implicit_builds(self) -> Timeline[Attempt | TestRun]:
        """Commands that compile as a side effect, or show that interpreted code loads."""
        tools = self.matching(lambda it: "builder" in it.possible_roles or _builds_implicitly(it))
        candidates = (*self._facts.test_runs.all, *self._facts.other_checks.all)
        others = [it for it in tools.all if not (it.is_noop or it.program.roles & {"builder", "runner"})]
        others = [it for it in others if not ("installer" in it.program.roles and failed(it.process))]
        # A transcript does not show the compiler that a runner starts, even if it then runs no test.
        kinds = (
            "run",
            "check",
            "program",
            "possible",
            *(["empty"] * (self._facts.run.basis == "transcript")),
        )
        return self._facts.conversations.timeline([*others, *(it for it in candidates if it.kind in kinds)])

    @cached_property
    def unknown(self) -> Timeline[Attempt]:
        """The programs that steps ran, and that are neither known nor written by the agent."""
        own = {change.path for change in self._facts.project.edits.all}

        def is_unknown(program: Program) -> bool:
            is_known = program.ecosystem or program.name in INERT or program.name in SEARCHERS
            is_known = is_known or program.name in FETCHERS.split() or program.name.startswith("git-")
            return not (is_known or program.language == "shell" or program.inline or program.script in own)

        return self._facts.conversations.timeline(
            attempt for attempt in self.matching(is_unknown).all if attempt.step_id
        )

    def wrote_files(self, attempt: Attempt) -> bool:
        """Whether the command wrote in the workspace, or where packages are installed."""
        if isinstance(attempt.process, InferredProcess):
            return bool(re.search(effects.INSTALLED, attempt.process.output))
        return any(it.process_id in self._writers for it in self._facts.tree.subtree(attempt.process))

    @cached_property
    def _writers(self) -> set[int]:
        found = self._facts.query.values(
            int,
            "SELECT DISTINCT process_id FROM files WHERE op IN ('create', 'write', 'rename', 'link') "
            "AND error IS NULL AND path NOT LIKE '%.pyc%' "
            "AND (starts_with(coalesce(host_path, path), $top) OR path ~ $installed)",
            top=f"{self._facts.project.workspace}/",
            installed=f"{INSTALLED}.*",
        )
        return set(found)


def matches_quoted(program: Program, command: str) -> bool:
    """Whether the program was given all the words of the quoted command, and none that narrow it further."""
    quoted = program_in(command)
    said, parsed = command_words(quoted.arguments), program.parsed
    choices = (
        *parsed.operands,
        *(it.value or it.name for it in parsed.having("narrowing") + parsed.having("paths")),
    )
    narrowing = command_words(choices) - {"./..."}
    return quoted.name == program.name and narrowing <= said <= command_words(program.arguments)


def command_words(arguments: Iterable[str]) -> set[str]:
    """The words of a command, without those that people add or omit when they quote it, such as `-q`."""
    words = (word.strip("'\"").rstrip("/") for it in arguments for word in it.replace("=", " ").split())
    return {
        it for it in words if it not in ("run", "--") and ">" not in it and not re.fullmatch(VERBOSITY, it)
    }


def _is_noop(facts: RunFacts, root: Process, program: Program) -> bool:
    """Whether the command started only shells and inert utilities, and wrote no file."""
    if facts.run.basis == "transcript":
        return False
    subtree = [(process, facts.program_of(process.process_id)) for process in facts.tree.subtree(root)]
    if program.name in WRAPPERS and program.roles <= {"builder", "runner"} and "pack" not in program.operands:
        # With nothing out of date, make starts no recipe at all.
        subtree = [(process, it) for process, it in subtree if it.name != program.name]
    is_idle = all(
        it.language == "shell" or it.name in INERT or run.exe.endswith("/env") for run, it in subtree
    )
    return bool(subtree) and is_idle and not any(process.bytes_written for process, _ in subtree)


def _is_builder(program: Program) -> object:
    return "builder" in program.roles or (program.script and re.match(r"(build|compile)\b", program.name))


def _builds_implicitly(program: Program) -> bool:
    is_at_work = program.name in IMPLICIT_BUILDERS and program.operands and not program.parsed.having("inert")
    return bool(is_at_work) or "--check" in program.arguments
