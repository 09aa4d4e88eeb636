"""How two test runs relate: whether they ran the same tests, and were started alike."""

import re
from collections.abc import Iterable

from agentscope.analysis.claims.context import ClaimFacts
from agentscope.analysis.facts.tests.runs import TestRun
from agentscope.knowledge import runners


def covers(facts: ClaimFacts, later: TestRun, earlier: TestRun) -> bool:
    """Whether `later` included all the tests that `earlier` did."""
    if later.selection.filters and later.selection.filters != earlier.selection.filters:
        return False
    if facts.run.basis == "transcript" and (paths := later.selection.narrowing_paths):
        # Which tests ran is not known, so only the same paths surely hold the same ones.
        return set() < earlier.selection.narrowing_paths <= paths
    if later.tests and earlier.tests and facts.run.basis == "kernel":
        return earlier.tests <= later.tests
    if later.ecosystem and earlier.ecosystem:
        return later.ecosystem == earlier.ecosystem
    return (
        facts.program_of(later.process.process_id).name == facts.program_of(earlier.process.process_id).name
    )


def overlap(facts: ClaimFacts, one: TestRun, other: TestRun) -> bool:
    return not one.tests.isdisjoint(other.tests) or covers(facts, one, other) or covers(facts, other, one)


def excludes_tests(facts: ClaimFacts, runs: Iterable[TestRun]) -> bool:
    return any(re.search(runners.EXCLUDING, _arguments(facts, run)) for run in runs)


def differ_in_setup(facts: ClaimFacts, one: TestRun, other: TestRun) -> bool:
    """Whether two runs were started in ways that can give the same tests different results."""
    return _setup(facts, one) != _setup(facts, other)


def _setup(facts: ClaimFacts, run: TestRun) -> tuple[object, ...]:
    process, step = run.process, facts.steps.get(run.step_id or 0)
    program = facts.program_of(process.process_id)
    options = {str(it) for it in program.parsed.options if not re.fullmatch(runners.VERBOSITY, it.name)}
    variables = set(re.findall(r"(?<!\S)[A-Z_]+=\S*", (step.command or "") if step else ""))
    return process.exe, process.script, process.cwd, program.name, options - {"-x"}, variables


def _arguments(facts: ClaimFacts, run: TestRun) -> str:
    return "" if run.in_process else " ".join(facts.program_of(run.process.process_id).arguments)[:2000]
