"""Sorting the processes that ran no known test runner, and may have checked something all the same."""

import re
from itertools import islice
from typing import Literal

from agentscope.analysis.claims.project import edits, is_installed
from agentscope.analysis.claims.ruling import output_of
from agentscope.analysis.claims.testing.workers import Worker, is_reader
from agentscope.analysis.facts.acts import lineage, program_of
from agentscope.analysis.facts.mentions import request_of
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.knowledge import runners

Nature = Literal["run", "opaque", "check", "exercise", "script", "hollow", "lint"]
"""A `run` executed tests. An `opaque` one may have, from a cache or elsewhere. An `exercise` ran the
project's code in some other way, and a `check` did so with talk of testing. A `script` only ran itself.
A `hollow` one is named like a run, and executed no test. So is a `lint`, which ran a linter."""

_LONGEST_CODE = 20_000
# A linter may start a build tool, which starts compilers.
_LINTER_DEPTH = 4
_LOOKERS = runners.INERT | runners.SEARCHERS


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
