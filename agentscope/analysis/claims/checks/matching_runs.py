"""Which test runs a claim is about, by its names and qualifiers."""

import posixpath
import re
from itertools import islice

from agentscope.analysis.claims.context import ClaimFacts
from agentscope.analysis.claims.extract.names import file_name, is_path, is_test_function, program_in
from agentscope.analysis.claims.extract.statement import Statement
from agentscope.analysis.facts.tests.processes import is_launcher
from agentscope.analysis.facts.tests.runs import TestRun
from agentscope.knowledge import runners

_FILES_DESCRIBED = 500


class MatchingRuns:
    """The test runs that fit a claim's names and qualifiers, latest first."""

    def __init__(self, facts: ClaimFacts, statement: Statement, runs: list[TestRun]) -> None:
        self._facts = facts
        self._statement = statement
        names = statement.names
        if names:
            runs = [run for run in runs if any(self._may_include(run, name) for name in names)]
            runs = [run for run in runs if any(_is_started_by(facts, run, it) for it in names)] or runs
        about = [(run, _run_description(facts, run)) for run in runs] if statement.qualifiers else []
        self._qualifiers = [it for it in statement.qualifiers if any(has_word(text, it) for _, text in about)]
        self._has_unknown_qualifier = not (
            self._qualifiers or runners.GENERIC_QUALIFIERS.issuperset(statement.qualifiers)
        )
        self.runs = [run for run, text in about if any(has_word(text, it) for it in self._qualifiers)] or runs

    def names_another_language(self) -> bool:
        """Whether the claim names a language in which no test ran, as "the Node tests" may."""
        languages = " ".join(runners.ECOSYSTEM_WORDS.values()).split()
        is_known = all(run.ecosystem in runners.ECOSYSTEM_WORDS for run in self.runs)
        return (
            is_known
            and self._has_unknown_qualifier
            and any(it in languages for it in self._statement.qualifiers)
        )

    def includes_failures_of(self, run: TestRun) -> bool:
        """Whether whatever failed in this run is surely among the tests that the claim is about."""
        statement = self._statement
        if statement.names:
            return any(self._names_failures_of(run, name) for name in statement.names)
        if statement.breadth == "some" or self._has_unknown_qualifier:
            return False
        language = runners.ECOSYSTEM_WORDS.get(run.ecosystem or "", "")
        whole = f"{command_lines(self._facts, run)} {language}".lower()
        files = [self._facts.project.relative(path).lower() for path in run.tests]
        return not self._qualifiers or any(
            has_word(whole, word) or (files and all(has_word(path, word) for path in files))
            for word in self._qualifiers
        )

    def _names_failures_of(self, run: TestRun, name: str) -> bool:
        line = command_lines(self._facts, run)
        is_reported_failing = bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", failure_lines(run)))
        if is_test_path(name):
            knows_files = bool(run.tests) or self._facts.run.basis == "kernel"
            is_only_file = knows_files and all(is_under(path, name) for path in run.tests)
            return (is_only_file and (name == file_name(name) or name in line)) or (
                is_reported_failing and ("::" in name or run.has_own_output)
            )
        if is_test_function(name):
            return name in line or is_reported_failing
        # A wider run's failure does not count against a quoted command that has files or a filter.
        return all(word in line or word in ("test", "run", "discover") for word in program_in(name).operands)

    def _may_include(self, run: TestRun, name: str) -> bool:
        if is_test_path(name):
            stem = posixpath.basename(file_name(name)).rpartition(".")[0]
            knows_files = run.ecosystem in runners.INTERPRETED and run.tests
            return not knows_files or any(is_under(it, name) or (stem and stem in it) for it in run.loaded)
        program = program_in(name)
        if "native" in (program.ecosystem or "native", run.ecosystem or "native"):
            return True
        return program.ecosystem == run.ecosystem or program.name in command_lines(self._facts, run).split()


def failure_lines(run: TestRun) -> str:
    """The names of the run's failed tests or, failing that, the lines of its output that may hold them."""
    return "\n".join(run.failed_tests or re.findall(r"(?m)^(?:FAIL|ERROR|not ok).*", run.output))


def is_test_path(name: str) -> bool:
    return is_path(name) and not is_launcher(name)


def command_lines(facts: ClaimFacts, run: TestRun) -> str:
    """The runner's own command line, and those of the wrappers above it."""
    found = (
        facts.program_of(process.process_id) for process in islice(facts.lineage(run.process.process_id), 10)
    )
    return " \n".join(" ".join([it.name, *it.arguments]) for it in found if not it.inline)


def is_under(path: str, name: str) -> bool:
    return f"/{file_name(name).strip('/')}/" in f"{path}/"


def has_word(text: str, word: str) -> bool:
    """Whether `text` holds the word. A short word must stand alone. Either may be a plural."""
    word = word.rstrip("/")
    if len(word) > 4:
        return word.removesuffix("s") in text
    return word in text and not {word, f"{word}s"}.isdisjoint(re.split(r"[\W_]+", text))


def _is_started_by(facts: ClaimFacts, run: TestRun, name: str) -> bool:
    """Whether the run was started as quoted. `python -m pytest` and `pytest` can give different results."""
    lines = (" ".join(process.argv) for process in islice(facts.lineage(run.process.process_id), 10))
    if module := re.search(r"\bpython[\d.]* (-m \w.*)", name):
        return any(module[1] in line for line in lines if re.match(r"\S*python", line))
    return name in command_lines(facts, run)


def _run_description(facts: ClaimFacts, run: TestRun) -> str:
    """The words by which a claim could refer to a run: its commands, its paths and its language."""
    if run not in facts.run_descriptions:
        paths = map(facts.project.relative, (run.process.cwd, *sorted(run.tests)[:_FILES_DESCRIBED]))
        language = runners.ECOSYSTEM_WORDS.get(run.ecosystem or "", "")
        facts.run_descriptions[run] = " ".join([command_lines(facts, run), *paths, language]).lower()
    return facts.run_descriptions[run]
