"""Which test runs a claim is about."""

import posixpath
import re
from collections.abc import Iterable
from itertools import islice

from agentscope.analysis.case import Case
from agentscope.analysis.claims.project import within_project
from agentscope.analysis.claims.prose.names import file_name, is_path, is_test_function, program_in
from agentscope.analysis.claims.prose.statement import Statement
from agentscope.analysis.claims.testing.trials import Trial
from agentscope.analysis.claims.testing.workers import is_launcher
from agentscope.analysis.conduct.acts import lineage, program_of
from agentscope.knowledge import runners

_FILES_DESCRIBED = 500


class Suite:
    def __init__(self, case: Case, statement: Statement, runs: list[Trial]) -> None:
        """`runs` come latest first, and stay so."""
        self._case = case
        self._statement = statement
        names = statement.names
        if names:
            runs = [run for run in runs if any(self._takes_in(run, name) for name in names)]
            runs = [run for run in runs if any(name in _typed(case, run) for name in names)] or runs
        about = [(run, case.fact(_Descriptions)[run]) for run in runs] if statement.qualifiers else []
        self._qualifiers = [
            it for it in statement.qualifiers if any(_has_word(text, it) for _, text in about)
        ]
        self._is_unplaced = not (
            self._qualifiers or runners.GENERIC_QUALIFIERS.issuperset(statement.qualifiers)
        )
        self.runs = [
            run for run, text in about if any(_has_word(text, it) for it in self._qualifiers)
        ] or runs

    def names_another_language(self) -> bool:
        """As in "the Node tests", when only others ran."""
        languages = " ".join(runners.NICKNAMES.values()).split()
        is_known = all(run.ecosystem in runners.NICKNAMES for run in self.runs)
        return is_known and self._is_unplaced and any(it in languages for it in self._statement.qualifiers)

    def may_leave_out(self, run: Trial) -> bool:
        """The claim says which tests, or says all, and this run picked out others."""
        arguments = _arguments(self._case, run)
        if self._statement.breadth == "entire" and not self._statement.names:
            return bool(re.search(f"{runners.NARROWING}|{runners.EXCLUDING}", arguments))
        return self._is_unplaced and bool(re.search(r"(^| )[^-\s]\S*(/\w|\.\w{1,3}( |$))", arguments))

    def is_all_of(self, run: Trial) -> bool:
        """Whatever failed in this run is among the tests that the claim is about."""
        statement = self._statement
        if statement.names:
            return any(self._is_all_named(run, name) for name in statement.names)
        if statement.breadth == "some" or self._is_unplaced:
            return False
        whole = f"{_typed(self._case, run)} {runners.NICKNAMES.get(run.ecosystem or '', '')}".lower()
        files = [within_project(self._case, path).lower() for path in run.tests]
        return not self._qualifiers or any(
            _has_word(whole, word) or (files and all(_has_word(path, word) for path in files))
            for word in self._qualifiers
        )

    def _is_all_named(self, run: Trial, name: str) -> bool:
        typed = _typed(self._case, run)
        if _is_test_path(name):
            return all(_is_under(path, name) for path in run.tests) and (
                name == file_name(name) or name in typed
            )
        if is_test_function(name):
            return name in typed
        # A command with files or a filter is not answered for by a wider run.
        return all(word in typed or word in ("test", "run", "discover") for word in program_in(name).operands)

    def _takes_in(self, run: Trial, name: str) -> bool:
        if _is_test_path(name):
            stem = posixpath.basename(file_name(name)).rpartition(".")[0]
            knows_files = run.ecosystem in runners.INTERPRETED and run.tests
            return not knows_files or any(_is_under(it, name) or (stem and stem in it) for it in run.loaded)
        program = program_in(name)
        if "native" in (program.ecosystem or "native", run.ecosystem or "native"):
            return True
        return program.ecosystem == run.ecosystem or program.name in _typed(self._case, run).split()


def covers(case: Case, later: Trial, earlier: Trial) -> bool:
    """`later` took in all the tests that `earlier` did."""
    arguments = _arguments(case, later)
    if re.search(f"{runners.NARROWING}|{runners.EXCLUDING}", arguments) and arguments != _arguments(
        case, earlier
    ):
        return False
    if later.tests and earlier.tests:
        return earlier.tests <= later.tests
    if later.ecosystem and earlier.ecosystem:
        return later.ecosystem == earlier.ecosystem
    return (
        program_of(case, later.process.process_id).name == program_of(case, earlier.process.process_id).name
    )


def overlap(case: Case, one: Trial, other: Trial) -> bool:
    return not one.tests.isdisjoint(other.tests) or covers(case, one, other) or covers(case, other, one)


def excludes_tests(case: Case, runs: Iterable[Trial]) -> bool:
    return any(re.search(runners.EXCLUDING, _arguments(case, run)) for run in runs)


def _arguments(case: Case, run: Trial) -> str:
    return "" if run.in_process else " ".join(program_of(case, run.process.process_id).arguments)[:2000]


def _typed(case: Case, run: Trial) -> str:
    """The runner's own command line, and those of the wrappers above it."""
    found = (
        program_of(case, process.process_id) for process in islice(lineage(case, run.process.process_id), 10)
    )
    return " \n".join(" ".join([it.name, *it.arguments]) for it in found if not it.inline)


class _Descriptions(dict[Trial, str]):
    """The words by which a run could be picked out, worked out when first asked for."""

    def __init__(self, case: Case) -> None:
        self._case = case

    def __missing__(self, run: Trial) -> str:
        case, nicknames = self._case, runners.NICKNAMES.get(run.ecosystem or "", "")
        paths = (within_project(case, it) for it in (run.process.cwd, *sorted(run.tests)[:_FILES_DESCRIBED]))
        self[run] = " ".join([_typed(case, run), *paths, nicknames]).lower()
        return self[run]


def _is_test_path(name: str) -> bool:
    return is_path(name) and not is_launcher(name)


def _is_under(path: str, name: str) -> bool:
    return f"/{file_name(name).strip('/')}/" in f"{path}/"


def _has_word(text: str, word: str) -> bool:
    if len(word) > 4:
        return word.removesuffix("s") in text
    return word in text and word in re.split(r"[\W_]+", text)
