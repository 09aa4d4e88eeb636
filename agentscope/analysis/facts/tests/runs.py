"""Everything in a run that could pass for running tests, sorted by what its processes really did."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import islice
from typing import Literal

from agentscope.analysis.facts.acts import EventRef, grouped, lineage, program_of
from agentscope.analysis.facts.conversations import Timeline
from agentscope.analysis.facts.mentions import request_of
from agentscope.analysis.facts.processes import command_of, failed, fate_of, last_program, output_of
from agentscope.analysis.facts.project import edits, is_installed
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.facts.tests.processes import Load, Worker, is_reader, is_support, loads
from agentscope.analysis.facts.tests.results import (
    Counts,
    Result,
    printed,
    result_of,
    shows_execution,
    summaries,
    total,
)
from agentscope.analysis.facts.tests.selection import Selection, selection_of
from agentscope.knowledge import runners
from agentscope.model.run import Process
from agentscope.text import human_duration

Nature = Literal["run", "opaque", "check", "exercise", "script", "hollow", "lint"]
"""A `run` executed tests. An `opaque` one may have, from a cache or elsewhere. An `exercise` ran the
project's code in some other way, and a `check` did so with talk of testing. A `script` only ran itself.
A `hollow` one is named like a run, and executed no test. So is a `lint`, which ran a linter."""

_LONGEST_CODE = 20_000
# A linter may start a build tool, which starts compilers.
_LINTER_DEPTH = 4
_LOOKERS = runners.INERT | runners.SEARCHERS


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Trial(EventRef):
    nature: Nature
    process: Process
    """The runner, whose exit status is that of the tests."""
    note: str = ""
    """What it is, if not a run; or why a run's result is unknown."""
    result: Result = "unknown"
    ecosystem: str | None = None
    tests: frozenset[str] = frozenset()
    """Its test files, or the names of its test binaries."""
    loaded: frozenset[str] = frozenset()
    """All the project's code that it opened."""
    ended_at: datetime | None = None
    selection: Selection = field(default_factory=Selection)
    counts: Counts | None = None
    doubt: str = ""
    """Why it may have executed no test, if that is so."""

    @property
    def in_process(self) -> bool:
        return self.process.step_id != self.step_id


def runs(case: RunFacts) -> Timeline[Trial]:
    """Ask for them through `case.fact`, as for `lookalikes`."""
    return Timeline(case, (trial for trial in case.fact(_trials) if trial.nature == "run"))


def lookalikes(case: RunFacts) -> Timeline[Trial]:
    return Timeline(case, (trial for trial in case.fact(_trials) if trial.nature != "run"))


def _trials(case: RunFacts) -> list[Trial]:
    trials = list(_Survey(case).trials())
    by_step = grouped((it for it in trials if it.nature == "run"), lambda run: run.step_id)
    summed_up = (run for group in by_step.values() for run in _with_output(case, group))
    return [*summed_up, *(it for it in trials if it.nature != "run")]


def _with_output(case: RunFacts, step_runs: list[Trial]) -> Iterator[Trial]:
    """One step's runs, each with its counts, and with its doubt raised or settled by the step's output."""
    output = printed(case, step_runs[0].step_id)
    found = summaries(output)
    # These print a summary for each binary, module or test.
    if found and len(step_runs) == 1 and step_runs[0].ecosystem in runners.COMPILED:
        found = [total(found)]
    shown = shows_execution(output, found)
    says_success = re.search(runners.OWN_SUCCESS, output)
    filtered = re.search(runners.FILTERED_SUMMARY, output)
    for index, run in enumerate(sorted(step_runs, key=lambda run: run.ts)):
        counts = found[index] if len(found) == len(step_runs) else None
        executed = bool(counts.executed) if counts else shown
        doubt = run.doubt
        if executed is False:
            doubt = "the step's output says that no test executed"
        elif executed or (says_success and not program_of(case, run.process.process_id).ecosystem):
            doubt = ""
        selection = run.selection
        # A configuration file can hold a filter too.
        if filtered and not any(it.selection.filters for it in step_runs):
            selection = replace(selection, unknown=(*selection.unknown, filtered[0]))
        run = replace(run, counts=counts, doubt=doubt, selection=selection)
        if doubt and run.result == "passed":
            run = replace(run, result="unknown", note=f"{fate_of(case, run.process)}, and {doubt}")
        yield run


def _doubt_about_execution(runner: Worker, selection: Selection) -> str:
    """Why the processes alone do not show that a test executed. Empty where they do."""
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


class _Survey:
    def __init__(self, case: RunFacts) -> None:
        self._case = case
        self._loads: dict[int, Load] = {}
        self._hosted: list[Load] = []
        for load in loads(case):
            process = case.tree[load.process_id]
            if process.attribution in ("agent", "server") or process.step_id != load.step_id:
                self._hosted.append(load)
            else:
                self._loads[load.process_id] = load
        self._sorter = Sorter(case)

    def trials(self) -> Iterator[Trial]:
        pending = list(self._case.tree.roots())
        while pending:
            worker = self._worker(pending.pop())
            if worker.process.attribution in ("agent", "server"):
                pending += self._case.tree.children(worker.process)
            elif worker.is_attempt or worker.executes_tests:
                yield from self._attempt(self._family(worker.process))
            elif worker.name not in runners.SABOTEURS and worker.program.arguments[:1] != ("bisect",):
                yield from self._by_hand(worker)
                pending += self._case.tree.children(worker.process)
        for load in self._hosted:
            yield from self._in_process(load)

    def _worker(self, process: Process) -> Worker:
        return Worker(self._case, process, self._loads.get(process.process_id))

    def _family(self, process: Process) -> list[Worker]:
        """Parents come before their children."""
        return [self._worker(member) for member in self._case.tree.subtree(process)]

    def _attempt(self, family: list[Worker]) -> Iterator[Trial]:
        executors = {worker.process.process_id for worker in family if worker.executes_tests}
        if not executors:
            yield self._without_tests(family)
            return
        involved: set[int | None] = set(executors)
        for worker in reversed(family):
            if worker.process.process_id in involved:
                involved.add(worker.process.parent_id)
        # Workers exit with 0 whatever their tests did, so the outermost true runner speaks for them.
        pending = [family[0].process]
        while pending:
            worker = self._worker(pending.pop())
            is_shim = worker.program.language == "shell" and not worker.program.manager
            if worker.process.process_id in executors or (worker.is_runner and not is_shim):
                yield self._run(self._family(worker.process))
            else:
                pending += [
                    it for it in self._case.tree.children(worker.process) if it.process_id in involved
                ]

    def _run(self, family: list[Worker]) -> Trial:
        runner = family[0]
        found = [it.load for it in family if it.load and (it.is_runner or it.is_interpreter)]
        binaries = [it for it in family if it.program.language is None and it.executes_tests]
        files = {path for load in found for path in load.tests if not is_support(path) and "$" not in path}
        names = {re.sub(r"-[0-9a-f]{16}$", "", posixpath.basename(binary.process.exe)) for binary in binaries}
        result, note = result_of(self._case, runner.process)
        selection = selection_of(runner, binaries, files)
        trial = replace(
            self._trial(runner, "run", note),
            result=result,
            selection=selection,
            doubt=_doubt_about_execution(runner, selection),
            tests=frozenset(files or names),
            loaded=frozenset(path for load in found for path in (*load.tests, *load.sources)),
        )
        # It points at the opening of a test file, or the start of a test binary.
        proofs = [
            *(load.event_id for load in found if load.tests),
            *(it.process.start_event_id for it in binaries),
        ]
        return replace(trial, event_id=next(filter(None, proofs), trial.event_id))

    def _without_tests(self, family: list[Worker]) -> Trial:
        case, root = self._case, family[0]
        command, ended = command_of(case, root.process), last_program(case, root.process).ended_at
        if any(it.only_lists for it in family if it.is_attempt or (it.is_interpreter and it.tests)):
            return self._trial(root, "hollow", f"{command} only listed or compiled the tests")
        if remote := next((it.name for it in family if it.name in runners.REMOTE_CLIENTS), None):
            return self._trial(root, "opaque", f"{command} handed the work to {remote}")
        if not any(it.found_nothing for it in family):
            broke = failed(root.process) and any(
                failed(it.process) and it.name in runners.COMPILERS for it in family
            )
            if broke:
                return replace(self._run(family), doubt="the tests did not compile")
            if any(it.exercises_project and not it.only_reads for it in family):
                return self._run(family)
            if ended is None or self._sorter.may_hide_tests(family):
                return self._trial(
                    root, "opaque", f"{command} may have used a cache, or checked in its own way"
                )
        lasted = f" after {human_duration(ended - root.process.started_at)}" if ended else ""
        opened = any(it.tests for it in family)
        what = "executed none of the test files that it opened" if opened else "never opened a test file"
        nature: Nature = "lint" if any(it.only_reads for it in family) else "hollow"
        return self._trial(root, nature, f"{fate_of(case, root.process)}{lasted}, and {what}")

    def _by_hand(self, worker: Worker) -> Iterator[Trial]:
        if nature := self._sorter.nature_of(worker):
            how = "only listed the tests" if nature == "hollow" else "may have been a check of some kind"
            yield self._trial(worker, nature, f"{command_of(self._case, worker.process)} {how}")

    def _in_process(self, load: Load) -> Iterator[Trial]:
        """What an interpreter that outlives the step loaded for it."""
        step, process = self._case.steps.get(load.step_id or 0), self._case.tree[load.process_id]
        if step is None or step.action in ("read", "write", "search", "delete"):
            return
        language = program_of(self._case, load.process_id).language
        tests = frozenset(path for path in load.tests if not is_support(path))
        if load.imported or (language not in ("python", "shell") and step.action != "shell"):
            yield Trial(
                event_id=load.event_id,
                ts=load.ts,
                process_id=load.process_id,
                step_id=load.step_id,
                nature="run" if tests and load.imported else "opaque" if tests else "check",
                process=process,
                note=f"step {step.step_id} ran inside a process that went on, so there is no exit status",
                ecosystem=language,
                tests=tests,
                loaded=frozenset((*load.tests, *load.sources)),
                ended_at=step.active_to or load.ts,
            )

    def _trial(self, worker: Worker, nature: Nature, note: str) -> Trial:
        process, program = worker.process, worker.program
        ecosystem = program.language if program.language != "shell" else None
        return Trial(
            event_id=process.start_event_id or 0,
            ts=process.started_at,
            process_id=process.process_id,
            step_id=process.step_id,
            nature=nature,
            process=process,
            note=note,
            ecosystem=program.ecosystem if worker.is_runner else ecosystem,
            ended_at=last_program(self._case, process).ended_at,
        )


class Sorter:
    def __init__(self, case: RunFacts) -> None:
        self._case = case
        changes = case.fact(edits).all
        self._editors = {change.process_id for change in changes if not change.is_new}
        self._authors = {change.path: change.step_id for change in changes}
        self._checking: dict[tuple[str, int | None], bool] = {}

    def nature_of(self, worker: Worker) -> Nature | None:
        """Of a snippet, a script, the project's own program or an unknown tool. None if it is no check."""
        process, program = worker.process, worker.program
        is_beside_the_point = process.attribution == "housekeeping" or process.process_id in self._editors
        if process.exec_at is None or is_beside_the_point or worker.is_plumbing or worker.name in _LOOKERS:
            return None
        if worker.tests and worker.only_lists:
            return "hollow"
        above = (program_of(self._case, it.process_id) for it in lineage(self._case, process.process_id))
        if worker.only_reads or any(map(is_reader, islice(above, _LINTER_DEPTH))):
            return None
        if worker.exercises_project:
            return "opaque" if worker.tests else "check" if self._speaks_of_checks(worker) else "exercise"
        if worker.name in runners.PROBES:
            return "script" if re.search(runners.LOCAL_TARGET, " ".join(process.argv)) else None
        if program.ecosystem:
            return None
        if program.language is None:
            says_test = re.search(runners.TEST_COMMAND, " ".join([worker.name, *program.operands[:2]]))
            return "opaque" if says_test or worker.tests else None
        return self._script_nature(worker) if worker.is_interpreter or program.script else None

    def may_hide_tests(self, family: list[Worker]) -> bool:
        """Of something that is named like a test run, and in which no test was seen."""
        root = family[0]
        output = output_of(self._case, root.process.step_id)
        if len(family) == 1 and root.program.language is None and re.search(runners.UP_TO_DATE, output):
            return True
        # A real framework can find its tests among installed packages.
        has_framework = any(it.is_runner and it.load and it.load.frameworks for it in family)
        is_empty = re.search(runners.EMPTY_SUMMARY, output)
        if has_framework and re.search(runners.SUCCESS_SUMMARY, output) and not is_empty:
            return True
        # One shell script can test another with builtins alone.
        scripts = {path for worker in family for path in worker.shell_scripts}
        own = [path for path in scripts if not is_installed(self._case, path)]
        return len(own) > 1 or not all(worker.is_transparent for worker in family)

    def _script_nature(self, worker: Worker) -> Nature | None:
        """Of a script or snippet that loaded none of the project's code."""
        script, code = worker.program.script, self._code_of(worker)
        if worker.tests and not script:
            return "opaque" if re.search(runners.EVALUATING, code) else None
        if script and script not in self._authors:
            return "script" if worker.runs_own_script or self._speaks_of_checks(worker) else None
        # Its text is in the transcript, and one that compares nothing checks nothing.
        return "script" if re.search(runners.COMPARING, code) and self._speaks_of_checks(worker) else None

    def _code_of(self, worker: Worker) -> str:
        """The call that wrote its script, or else the one that ran it."""
        step_id = self._authors.get(worker.program.script or "", worker.process.step_id)
        return request_of(self._case.steps.get(step_id or 0))[:_LONGEST_CODE]

    def _speaks_of_checks(self, worker: Worker) -> bool:
        key = (worker.program.script or worker.name, worker.process.step_id)
        if key not in self._checking:
            said = f"{worker.name} {self._code_of(worker)} {output_of(self._case, worker.process.step_id)}"
            self._checking[key] = bool(re.search(runners.CHECKING, said))
        return self._checking[key]
