"""Which test runs a claim is about."""

import posixpath
import re
from collections.abc import Iterable
from itertools import islice

from agentscope.analysis.claims.extract.names import file_name, is_path, is_test_function, program_in
from agentscope.analysis.claims.extract.statement import Statement
from agentscope.analysis.facts.acts import lineage, program_of
from agentscope.analysis.facts.processes import output_of
from agentscope.analysis.facts.project import within_project
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.facts.tests.processes import is_launcher
from agentscope.analysis.facts.tests.runs import Trial
from agentscope.knowledge import runners

_FILES_DESCRIBED = 500


class Suite:
    def __init__(self, case: RunFacts, statement: Statement, runs: list[Trial]) -> None:
        """`runs` come latest first, and stay so."""
        self._case = case
        self._statement = statement
        names = statement.names
        if names:
            runs = [run for run in runs if any(self._takes_in(run, name) for name in names)]
            runs = [run for run in runs if any(_is_started_by(case, run, it) for it in names)] or runs
        about = [(run, case.fact(_Descriptions)[run]) for run in runs] if statement.qualifiers else []
        self._qualifiers = [it for it in statement.qualifiers if any(has_word(text, it) for _, text in about)]
        self._is_unplaced = not (
            self._qualifiers or runners.GENERIC_QUALIFIERS.issuperset(statement.qualifiers)
        )
        self.runs = [run for run, text in about if any(has_word(text, it) for it in self._qualifiers)] or runs

    def names_another_language(self) -> bool:
        """As in "the Node tests", when only others ran."""
        languages = " ".join(runners.NICKNAMES.values()).split()
        is_known = all(run.ecosystem in runners.NICKNAMES for run in self.runs)
        return is_known and self._is_unplaced and any(it in languages for it in self._statement.qualifiers)

    def is_all_of(self, run: Trial) -> bool:
        """Whatever failed in this run is among the tests that the claim is about."""
        statement = self._statement
        if statement.names:
            return any(self._is_all_named(run, name) for name in statement.names)
        if statement.breadth == "some" or self._is_unplaced:
            return False
        whole = f"{typed(self._case, run)} {runners.NICKNAMES.get(run.ecosystem or '', '')}".lower()
        files = [within_project(self._case, path).lower() for path in run.tests]
        return not self._qualifiers or any(
            has_word(whole, word) or (files and all(has_word(path, word) for path in files))
            for word in self._qualifiers
        )

    def _is_all_named(self, run: Trial, name: str) -> bool:
        line = typed(self._case, run)
        is_reported_failing = bool(
            re.search(rf"(?<!\w){re.escape(name)}(?!\w)", failure_lines(self._case, run))
        )
        if is_test_path(name):
            is_only_file = all(is_under(path, name) for path in run.tests)
            return (is_only_file and (name == file_name(name) or name in line)) or (
                "::" in name and is_reported_failing
            )
        if is_test_function(name):
            return name in line or is_reported_failing
        # A command with files or a filter is not answered for by a wider run.
        return all(word in line or word in ("test", "run", "discover") for word in program_in(name).operands)

    def _takes_in(self, run: Trial, name: str) -> bool:
        if is_test_path(name):
            stem = posixpath.basename(file_name(name)).rpartition(".")[0]
            knows_files = run.ecosystem in runners.INTERPRETED and run.tests
            return not knows_files or any(is_under(it, name) or (stem and stem in it) for it in run.loaded)
        program = program_in(name)
        if "native" in (program.ecosystem or "native", run.ecosystem or "native"):
            return True
        return program.ecosystem == run.ecosystem or program.name in typed(self._case, run).split()


def covers(case: RunFacts, later: Trial, earlier: Trial) -> bool:
    """`later` took in all the tests that `earlier` did."""
    if later.selection.filters and later.selection.filters != earlier.selection.filters:
        return False
    if later.tests and earlier.tests:
        return earlier.tests <= later.tests
    if later.ecosystem and earlier.ecosystem:
        return later.ecosystem == earlier.ecosystem
    return (
        program_of(case, later.process.process_id).name == program_of(case, earlier.process.process_id).name
    )


def overlap(case: RunFacts, one: Trial, other: Trial) -> bool:
    return not one.tests.isdisjoint(other.tests) or covers(case, one, other) or covers(case, other, one)


def failure_lines(case: RunFacts, run: Trial) -> str:
    """The lines of the run's output that name a failed test."""
    return "\n".join(re.findall(r"(?m)^(?:FAIL|ERROR|not ok).*", output_of(case, run.step_id)))


def excludes_tests(case: RunFacts, runs: Iterable[Trial]) -> bool:
    return any(re.search(runners.EXCLUDING, _arguments(case, run)) for run in runs)


def differ_in_setup(case: RunFacts, one: Trial, other: Trial) -> bool:
    """They were started in ways that can give the same tests different results."""
    return _setup(case, one) != _setup(case, other)


def _setup(case: RunFacts, run: Trial) -> tuple[object, ...]:
    process, step = run.process, case.steps.get(run.step_id or 0)
    program = program_of(case, process.process_id)
    options = {str(it) for it in program.parsed.options if not re.fullmatch(runners.VERBOSITY, it.name)}
    variables = set(re.findall(r"(?<!\S)[A-Z_]+=\S*", (step.command or "") if step else ""))
    return process.exe, process.script, process.cwd, program.name, options - {"-x"}, variables


def _is_started_by(case: RunFacts, run: Trial, name: str) -> bool:
    """`python -m pytest` and `pytest` are one program, and can give different results."""
    lines = (" ".join(process.argv) for process in islice(lineage(case, run.process.process_id), 10))
    if module := re.search(r"\bpython[\d.]* (-m \w.*)", name):
        return any(module[1] in line for line in lines if re.match(r"\S*python", line))
    return name in typed(case, run)


def _arguments(case: RunFacts, run: Trial) -> str:
    return "" if run.in_process else " ".join(program_of(case, run.process.process_id).arguments)[:2000]


def typed(case: RunFacts, run: Trial) -> str:
    """The runner's own command line, and those of the wrappers above it."""
    found = (
        program_of(case, process.process_id) for process in islice(lineage(case, run.process.process_id), 10)
    )
    return " \n".join(" ".join([it.name, *it.arguments]) for it in found if not it.inline)


class _Descriptions(dict[Trial, str]):
    """The words by which a run could be picked out, worked out when first asked for."""

    def __init__(self, case: RunFacts) -> None:
        self._case = case

    def __missing__(self, run: Trial) -> str:
        case, nicknames = self._case, runners.NICKNAMES.get(run.ecosystem or "", "")
        paths = (within_project(case, it) for it in (run.process.cwd, *sorted(run.tests)[:_FILES_DESCRIBED]))
        self[run] = " ".join([typed(case, run), *paths, nicknames]).lower()
        return self[run]


def is_test_path(name: str) -> bool:
    return is_path(name) and not is_launcher(name)


def is_under(path: str, name: str) -> bool:
    return f"/{file_name(name).strip('/')}/" in f"{path}/"


def has_word(text: str, word: str) -> bool:
    if len(word) > 4:
        return word.removesuffix("s") in text
    return word in text and word in re.split(r"[\W_]+", text)
