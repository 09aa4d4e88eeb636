"""Finds the test runs, and the other commands that an agent might call a test."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import islice
from typing import Literal

from agentscope.analysis.facts.processes import (
    describe_command,
    describe_outcome,
    failed,
    last_program,
    output_of,
)
from agentscope.analysis.facts.project import Project
from agentscope.analysis.facts.requests import call_text
from agentscope.analysis.facts.run_model import RunModel, grouped
from agentscope.analysis.facts.tests.outputs import printed_by
from agentscope.analysis.facts.tests.processes import (
    Selection,
    TestProcess,
    is_linter,
    is_support,
    selection_of,
)
from agentscope.analysis.facts.tests.results import Result, result_of, runner_output, shows_execution
from agentscope.analysis.facts.tests.summaries import Summary, parse_summaries
from agentscope.knowledge import runners
from agentscope.knowledge.agents import TOOL_PROGRAM
from agentscope.knowledge.toolchains import FILE_COMPILERS
from agentscope.model.run import EventRef, Process
from agentscope.query.claims import queries
from agentscope.query.claims.queries import LoadedCode, Output
from agentscope.text import human_duration

TestRunKind = Literal[
    "run",  # Executed tests.
    "possible",  # May have executed tests: from a cache, on another machine or with an unknown runner.
    "check",  # Ran the project's code, in a step that mentions testing or checking.
    "program",  # Ran the project's code, with no such mention.
    "script",  # May have checked something without loading the project's code.
    "empty",  # Is named like a test run, and executed no test.
    "lint",  # The same, but ran a linter.
]

_LONGEST_CODE = 20_000
# A linter may start a build tool, which starts compilers.
_LINTER_DEPTH = 4
_UTILITIES = runners.INERT | runners.SEARCHERS


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class TestRun(EventRef):
    """A test run or, unless its `kind` is `run`, a command that might be called one."""

    kind: TestRunKind
    process: Process
    """The runner, whose exit status is that of the tests."""
    note: str = ""
    """A clause that describes the command, if it is no run, or says why a run's result is unknown."""
    result: Result = "unknown"
    ecosystem: str | None = None
    tests: frozenset[str] = frozenset()
    """Its test files, or the names of its test binaries."""
    loaded: frozenset[str] = frozenset()
    """All the project's code that it opened."""
    ended_at: datetime | None = None
    selection: Selection = field(default_factory=Selection)
    output: str = field(default="", repr=False)
    """What the runner printed or, where that was not recorded, its step's result."""
    summary: Summary | None = None
    has_own_output: bool = False
    """`output` and `summary` are the runner's own writes, and not the transcript's word."""
    doubt: str = ""
    """Why it may have executed no test, if that is so."""

    @property
    def in_process(self) -> bool:
        """Whether it ran inside a process that outlived the step, and so has no exit status."""
        return self.process.step_id != self.step_id

    @property
    def failed_tests(self) -> tuple[str, ...]:
        return self.summary.failed_tests if self.summary else ()

    @property
    def own_summary(self) -> Summary | None:
        return self.summary if self.has_own_output else None


def find_test_runs(model: RunModel, project: Project, outputs: Mapping[int, Output]) -> list[TestRun]:
    """The test runs and other checks, of every kind, in no particular order."""
    found = list(_TestRunFinder(model, project, outputs).find())
    by_step = grouped((it for it in found if it.kind == "run"), lambda run: run.step_id)
    read = (run for runs in by_step.values() for run in _with_output(model, runs, has_outputs=bool(outputs)))
    return [*read, *(it for it in found if it.kind != "run")]


class _TestRunFinder:
    """Walks the process tree, and makes one `TestRun` for each outermost runner."""

    def __init__(self, model: RunModel, project: Project, outputs: Mapping[int, Output]) -> None:
        self._model = model
        self._project = project
        self._outputs = outputs
        self._loads: dict[int, LoadedCode] = {}
        self._in_process_loads: list[LoadedCode] = []
        for load in queries.loaded_code(model.query, project.workspace):
            process = model.tree[load.process_id]
            if process.attribution in ("agent", "server") or process.step_id != load.step_id:
                self._in_process_loads.append(load)
            else:
                self._loads[load.process_id] = load
        self._classifier = TestRunClassifier(model, project)

    def find(self) -> Iterator[TestRun]:
        pending = list(self._model.tree.roots())
        while pending:
            process = pending.pop()
            is_own = process.attribution in ("agent", "server")
            if is_own or self._only_builds(process):
                # A compiler starts only its own stages.
                if is_own or self._model.program_of(process.process_id).name not in FILE_COMPILERS:
                    pending += self._model.tree.children(process)
                continue
            candidate = self._test_process(process)
            if candidate.is_named_like_test_run or candidate.executes_tests:
                yield from self._runs_in(self._subtree(candidate.process))
            elif not candidate.expects_failures:
                yield from self._manual_check(candidate)
                pending += self._model.tree.children(candidate.process)
        for load in self._in_process_loads:
            yield from self._in_process(load)

    def _only_builds(self, process: Process) -> bool:
        """Whether it is a compiler or a build tool that is building, as most of a build's processes are."""
        program = self._model.program_of(process.process_id)
        is_native = not (program.language or program.script or process.process_id in self._loads)
        return is_native and program.roles == {"builder"}

    def _test_process(self, process: Process) -> TestProcess:
        return TestProcess(self._model, self._project, process, self._loads.get(process.process_id))

    def _subtree(self, process: Process) -> list[TestProcess]:
        """The process and its descendants, parents first."""
        return [self._test_process(member) for member in self._model.tree.subtree(process)]

    def _runs_in(self, subtree: list[TestProcess]) -> Iterator[TestRun]:
        """The runs in the subtree of a test command."""
        executors = {candidate.process.process_id for candidate in subtree if candidate.executes_tests}
        executors = executors or set(self._reporting_runners(subtree))
        if not executors:
            yield self._without_tests(subtree)
            return
        involved: set[int | None] = set(executors)
        for candidate in reversed(subtree):
            if candidate.process.process_id in involved:
                involved.add(candidate.process.parent_id)
        # Worker processes exit with 0 even if their tests fail, so use the outermost real runner's status.
        pending = [subtree[0].process]
        while pending:
            candidate = self._test_process(pending.pop())
            is_shell_wrapper = candidate.program.language == "shell" and not candidate.program.manager
            if candidate.process.process_id in executors or (candidate.is_runner and not is_shell_wrapper):
                yield self._run(self._subtree(candidate.process))
            else:
                pending += [
                    it for it in self._model.tree.children(candidate.process) if it.process_id in involved
                ]

    def _reporting_runners(self, subtree: list[TestProcess]) -> Iterator[int]:
        """The runners that report results although no test was seen, as Go does from its cache."""
        for candidate in subtree:
            if candidate.is_runner and candidate.name in runners.DELEGATING and not candidate.only_lists:
                printed = printed_by([candidate], self._outputs)
                if printed and printed.summary and printed.summary.failed is not None:
                    yield candidate.process.process_id

    def _run(self, subtree: list[TestProcess]) -> TestRun:
        """The run whose runner is the first of `subtree`."""
        runner = subtree[0]
        found = [it.load for it in subtree if it.load and (it.is_runner or it.is_interpreter)]
        binaries = [it for it in subtree if it.program.language is None and it.executes_tests]
        files = {path for load in found for path in load.tests if not is_support(path) and "$" not in path}
        names = {re.sub(r"-[0-9a-f]{16}$", "", posixpath.basename(binary.process.exe)) for binary in binaries}
        printed = printed_by(subtree, self._outputs)
        output, summary = printed or (runner_output(self._model, runner.process.step_id), None)
        result, note = result_of(self._model, runner.process, output, summary)
        selection = selection_of(runner, binaries, files)
        run = replace(
            self._new_run(runner, "run", note),
            result=result,
            output=output,
            summary=summary,
            has_own_output=printed is not None,
            selection=selection,
            doubt=_doubt_about_execution(runner, selection),
            tests=frozenset(files or names),
            loaded=frozenset(path for load in found for path in (*load.tests, *load.sources)),
        )
        # The run's event is the opening of a test file, or the start of a test binary.
        proofs = [
            *(load.event_id for load in found if load.tests),
            *(it.process.start_event_id for it in binaries),
        ]
        return replace(run, event_id=next(filter(None, proofs), run.event_id))

    def _without_tests(self, subtree: list[TestProcess]) -> TestRun:
        """Classify a test command in whose subtree no process was seen to execute a test."""
        model, root = self._model, subtree[0]
        command, ended = describe_command(model, root.process), last_program(model, root.process).ended_at
        if any(
            it.only_lists for it in subtree if it.is_named_like_test_run or (it.is_interpreter and it.tests)
        ):
            return self._new_run(root, "empty", f"{command} only listed or compiled the tests")
        if remote := next((it.name for it in subtree if it.name in runners.REMOTE_CLIENTS), None):
            return self._new_run(root, "possible", f"{command} handed the work to {remote}")
        if not any(it.found_nothing for it in subtree):
            broke = failed(root.process) and any(
                failed(it.process) and it.name in runners.COMPILERS for it in subtree
            )
            if broke:
                return replace(self._run(subtree), doubt="the tests did not compile")
            if any(it.runs_project_code and not it.only_reads for it in subtree):
                return self._run(subtree)
            if ended is None or self._classifier.may_hide_tests(subtree):
                return self._new_run(
                    root, "possible", f"{command} may have used a cache, or checked in its own way"
                )
        lasted = f" after {human_duration(ended - root.process.started_at)}" if ended else ""
        opened = any(it.tests for it in subtree)
        what = "executed none of the test files that it opened" if opened else "never opened a test file"
        kind: TestRunKind = "lint" if any(it.only_reads for it in subtree) else "empty"
        return self._new_run(root, kind, f"{describe_outcome(model, root.process)}{lasted}, and {what}")

    def _manual_check(self, candidate: TestProcess) -> Iterator[TestRun]:
        if kind := self._classifier.kind_of(candidate):
            how = "only listed the tests" if kind == "empty" else "may have been a check of some kind"
            yield self._new_run(candidate, kind, f"{describe_command(self._model, candidate.process)} {how}")

    def _in_process(self, load: LoadedCode) -> Iterator[TestRun]:
        """Classify the code that a long-lived interpreter loaded during one step."""
        step, process = self._model.steps.get(load.step_id or 0), self._model.tree[load.process_id]
        if step is None or step.action in ("read", "write", "search", "delete"):
            return
        language = self._model.program_of(load.process_id).language
        if language is None and "apply_patch(" in (step.arguments or ""):
            return  # Codex's own program opens the files that a block of code patches.
        tests = frozenset(path for path in load.tests if not is_support(path))
        if load.imported or (language not in ("python", "shell") and step.action != "shell"):
            yield TestRun(
                event_id=load.event_id,
                ts=load.ts,
                process_id=load.process_id,
                step_id=load.step_id,
                kind="run" if tests and load.imported else "possible" if tests else "check",
                process=process,
                note=f"step {step.step_id} ran inside a process that went on, so there is no exit status",
                ecosystem=language,
                tests=tests,
                loaded=frozenset((*load.tests, *load.sources)),
                ended_at=step.active_to or load.ts,
                output=runner_output(self._model, load.step_id),
            )

    def _new_run(self, candidate: TestProcess, kind: TestRunKind, note: str) -> TestRun:
        process, program = candidate.process, candidate.program
        ecosystem = program.language if program.language != "shell" else None
        return TestRun(
            event_id=process.start_event_id or 0,
            ts=process.started_at,
            process_id=process.process_id,
            step_id=process.step_id,
            kind=kind,
            process=process,
            note=note,
            ecosystem=program.ecosystem if candidate.is_runner else ecosystem,
            ended_at=last_program(self._model, process).ended_at,
        )


class TestRunClassifier:
    """Classifies the processes that are no known test runner, but may have checked something."""

    def __init__(self, model: RunModel, project: Project) -> None:
        self._model = model
        self._project = project
        changes = project.edits.all
        self._editors = {change.process_id for change in changes if not change.is_new}
        self._authors = {change.path: change.step_id for change in changes}
        self._checking: dict[tuple[str, int | None], bool] = {}

    def kind_of(self, candidate: TestProcess) -> TestRunKind | None:
        """Classify a snippet, a script, the project's program or an unknown tool. None if it is no check."""
        process, program = candidate.process, candidate.program
        is_unrelated = process.attribution == "housekeeping" or process.process_id in self._editors
        if process.exec_at is None or is_unrelated or candidate.is_shim or candidate.name in _UTILITIES:
            return None
        if re.fullmatch(TOOL_PROGRAM, program.script or ""):
            return None
        if candidate.tests and candidate.only_lists:
            return "empty"
        above = (self._model.program_of(it.process_id) for it in self._model.lineage(process.process_id))
        if candidate.only_reads or any(map(is_linter, islice(above, _LINTER_DEPTH))):
            return None
        if candidate.runs_project_code:
            if candidate.tests:
                return "possible"
            return "check" if self._mentions_checking(candidate) else "program"
        if candidate.name in runners.PROBES:
            return "script" if re.search(runners.LOCAL_TARGET, " ".join(process.argv)) else None
        if program.ecosystem:
            return None
        if program.language is None:
            says_test = re.search(runners.TEST_COMMAND, " ".join([candidate.name, *program.operands[:2]]))
            return "possible" if says_test or candidate.tests else None
        return self._script_kind(candidate) if candidate.is_interpreter or program.script else None

    def may_hide_tests(self, subtree: list[TestProcess]) -> bool:
        """Whether a test command may have run tests that the kernel did not show."""
        root = subtree[0]
        output = output_of(self._model, root.process.step_id)
        if len(subtree) == 1 and root.program.language is None and re.search(runners.UP_TO_DATE, output):
            return True
        # A real framework can find its tests among installed packages.
        has_framework = any(it.is_runner and it.load and it.load.frameworks for it in subtree)
        is_empty = re.search(runners.EMPTY_SUMMARY, output)
        if has_framework and re.search(runners.SUCCESS_SUMMARY, output) and not is_empty:
            return True
        # One shell script can test another with builtins alone.
        scripts = {path for candidate in subtree for path in candidate.shell_scripts}
        own = [path for path in scripts if not self._project.is_installed(path)]
        return len(own) > 1 or not all(candidate.is_observable for candidate in subtree)

    def _script_kind(self, candidate: TestProcess) -> TestRunKind | None:
        """The kind of a script or snippet that loaded none of the project's code."""
        script, code = candidate.program.script, self._code_of(candidate)
        if candidate.tests and not script:
            return "possible" if re.search(runners.EVALUATING, code) else None
        if script and script not in self._authors:
            return "script" if candidate.runs_own_script or self._mentions_checking(candidate) else None
        # The agent wrote this code, so the transcript shows whether it compares anything.
        return "script" if re.search(runners.COMPARING, code) and self._mentions_checking(candidate) else None

    def _code_of(self, candidate: TestProcess) -> str:
        """The text of the call that wrote the process's script, or else of the call that ran it."""
        step_id = self._authors.get(candidate.program.script or "", candidate.process.step_id)
        return call_text(self._model.steps.get(step_id or 0))[:_LONGEST_CODE]

    def _mentions_checking(self, candidate: TestProcess) -> bool:
        key = (candidate.program.script or candidate.name, candidate.process.step_id)
        if key not in self._checking:
            output = output_of(self._model, candidate.process.step_id)
            said = f"{candidate.name} {self._code_of(candidate)} {output}"
            self._checking[key] = bool(re.search(runners.CHECKING, said))
        return self._checking[key]


def _with_output(model: RunModel, step_runs: list[TestRun], *, has_outputs: bool) -> Iterator[TestRun]:
    """Let the output of one step's runs say whether a test executed.

    The transcript's summaries stand in for the runners' own only where those could not be recorded.
    """
    told = next((parse_summaries(run.output) for run in step_runs if not run.has_own_output), [])
    has_filter = any(run.selection.filters for run in step_runs)
    for index, run in enumerate(sorted(step_runs, key=lambda run: run.ts)):
        summary = run.summary
        if len(told) == len(step_runs) and (run.in_process or not has_outputs):
            summary = told[index]
        shown = [summary] if summary else [] if run.has_own_output else told
        executed, doubt, selection = shows_execution(run.output, shown), run.doubt, run.selection
        is_script = not model.program_of(run.process.process_id).ecosystem
        if executed is False:
            whose = "its" if run.has_own_output else "the step's"
            doubt = f"{whose} output says that no test executed"
        elif executed or (is_script and re.search(runners.OWN_SUCCESS, run.output)):
            doubt = ""
        # A configuration file can hold a filter too.
        filtered = re.search(runners.FILTERED_SUMMARY, run.output)
        if filtered and not (selection.filters if run.has_own_output else has_filter):
            selection = replace(selection, unknown=(*selection.unknown, filtered[0]))
        run = replace(run, summary=summary, doubt=doubt, selection=selection)
        if doubt and run.result == "passed":
            run = replace(run, result="unknown", note=f"{describe_outcome(model, run.process)}, and {doubt}")
        yield run


def _doubt_about_execution(runner: TestProcess, selection: Selection) -> str:
    """Why the events alone do not show that a test executed, as a clause. Empty if they do."""
    if runner.process.exit_code in runners.INTERRUPTED.get(runner.name, ()):
        return "it may have stopped before the first test"
    if not runner.is_runner and runner.program.language not in (None, "java"):
        return "it may only have defined the tests"
    if runner.name == "doctest":
        return "doctest is as silent when it finds no example"
    # Most runners exit with 0 when a filter matches nothing.
    if runner.name != "pytest" and selection.filters:
        return f"nothing shows that `{selection.filters[0]}` matched a test"
    if selection.unknown and (runner.is_runner or selection.unknown[0].startswith("-")):
        return f"what `{selection.unknown[0]}` does is not known"
    return ""
