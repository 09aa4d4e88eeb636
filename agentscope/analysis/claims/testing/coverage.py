"""Whether the test runs that were seen take in every test that a claim is about, and as many as it says."""

import posixpath
import re
from collections.abc import Iterable
from functools import cached_property

from agentscope.analysis.claims.attempts import command_words, is_as_quoted
from agentscope.analysis.claims.extract.names import is_test_function, program_in
from agentscope.analysis.claims.extract.statement import Statement
from agentscope.analysis.claims.standpoint import ClaimContext
from agentscope.analysis.claims.testing.suites import has_word, is_test_path, is_under, typed
from agentscope.analysis.facts.acts import lineage, program_of
from agentscope.analysis.facts.changes import Change
from agentscope.analysis.facts.conversations import Timeline
from agentscope.analysis.facts.mentions import request_of
from agentscope.analysis.facts.paths import RunPaths, baseline, is_within
from agentscope.analysis.facts.processes import failed
from agentscope.analysis.facts.project import edits, extension, is_test_file, within_project, workspace
from agentscope.analysis.facts.run_facts import RunFacts
from agentscope.analysis.facts.story import listed
from agentscope.analysis.facts.tests.results import Counts, total
from agentscope.analysis.facts.tests.runs import Trial, runs
from agentscope.knowledge import filenames, runners
from agentscope.knowledge.toolchains import TOOLS
from agentscope.text import plural


class Coverage:
    """`candidates` are the runs that can bear the claim out, latest first."""

    def __init__(self, where: ClaimContext, statement: Statement, candidates: list[Trial]) -> None:
        self._where, self._case = where, where.case
        self._statement = statement
        self._candidates = candidates
        self._part: set[str] = set()
        self.used: list[Trial] = []
        """The runs that do so."""

    def shortfall(self, latest: Trial) -> str | None:
        """What is not shown, as a clause. `latest` is the last run that fits the claim's words."""
        statement = self._statement
        for name in statement.names:
            if lacking := self._of_name(name):
                return lacking
        for word in () if statement.names else statement.qualifiers:
            if lacking := self._of_qualifier(word):
                return lacking
        if self._means_every_test(latest) and (lacking := self._of_every_test()):
            return lacking
        if statement.new and not self._has_edited_tests():
            return "no test file was written or changed"
        if statement.breadth == "some" and not self.used and (lacking := self._of_new_tests()):
            return lacking
        self.used = list(dict.fromkeys(self.used)) or [latest]
        return self._of_count() if statement.counted else self._of_skips()

    @property
    def _skipped(self) -> int:
        return sum(run.counts.skipped for run in self.used if run.counts)

    @property
    def reported_skips(self) -> tuple[str, ...]:
        """The statement's details, such as "2 skipped", that agree with the runner's summary."""
        found = (re.fullmatch(runners.SKIPS_REPORTED, it) for it in self._statement.details)
        return tuple(it[0] for it in found if it and int(it[1]) == self._skipped)

    def _of_skips(self) -> str | None:
        """A skipped test has not passed, and may be one of those that the claim is about."""
        if self._statement.kind == "tests_passed" and self._skipped and not self.reported_skips:
            return f"its summary counts {self._skipped} skipped"
        return None

    def _means_every_test(self, latest: Trial) -> bool:
        statement = self._statement
        if statement.qualifiers or any(map(_selects, statement.names)):
            return statement.breadth == "entire" and not statement.qualifiers and not self._part
        if statement.breadth != "plain" or statement.names:
            return statement.breadth in ("all", "entire")
        if statement.formal and not statement.counted:
            return True
        if statement.counted or statement.kind == "tests_ran":
            return False
        # "The tests pass" is about fewer only where the message says which were run.
        chosen = [it for it in latest.selection.words if it.strip("./") not in filenames.TEST_FOLDERS]
        return not (chosen and all(it in self._where.step.text for it in chosen))

    def _has_edited_tests(self) -> bool:
        """Whether the agent edited a file that can hold tests. Rust keeps them in any source file."""
        ran = {path for run in self._candidates for path in run.tests}
        return any(
            it.path in ran or is_test_file(self._case, it.path) or extension(it.path) == "rs"
            for it in self._where.earlier(self._case.fact(edits))
        )

    def _of_new_tests(self) -> str | None:
        """For "the new tests" and the like: if any were written, some of those must have run."""
        written = {it.path for it in self._where.earlier(self._case.fact(_module_changes))} & self._files
        if written and not any(_taken(run, written) for run in self._candidates):
            return "it took in none of the test files that were changed"
        return None

    def _of_name(self, name: str) -> str | None:
        case = self._case
        if "::" in name or is_test_function(name):
            return self._of_function(name)
        if is_test_path(name):
            known = self._files | {
                path for run in self._candidates for path in run.tests if _is_module(case, path)
            }
            self._part |= (wanted := {path for path in known if is_under(path, name)})
            wanted = wanted or {it for run in self._candidates for it in run.loaded if is_under(it, name)}
            return self._of_files(wanted) if wanted else f"nothing shows that it took in {name}"
        quoted = program_in(name)
        for run in self._candidates:
            for process in lineage(case, run.process.process_id):
                program = program_of(case, process.process_id)
                if program.name != quoted.name:
                    continue
                if self._statement.kind == "tests_passed" and failed(process):
                    return f"`{name}` itself did not exit with 0"
                if is_as_quoted(program, name):
                    self.used.append(run)
                    return None
        # A run of the whole suite covers any path, but not an option or a target that it was not given.
        asked = {quoted.name, *command_words(it for it in quoted.arguments if not is_test_path(it))}
        asked -= filenames.TEST_FOLDERS | runners.SUBCOMMANDS | {"."}
        if any(asked <= command_words([typed(case, run)]) for run in self._candidates):
            return self._of_every_test()
        return f"`{name}` is not the command that was run"

    def _of_function(self, name: str) -> str | None:
        function = name.rpartition("::")[2]
        word = re.compile(rf"(?<!\w){re.escape(function)}(?!\w)")
        for run in self._candidates:
            arguments = " ".join(run.selection.filters)
            if word.search(arguments) and not re.search(runners.EXCLUDING, arguments):
                self.used.append(run)
                return None
        if function not in self._case.fact(_test_names):
            return f"no step shows a test called {function}"
        return self._of_name(name.partition("::")[0]) if "::" in name else self._of_every_test()

    def _of_qualifier(self, word: str) -> str | None:
        for run in self._candidates:
            arguments = " ".join(run.selection.filters).lower()
            is_chosen = re.fullmatch(rf"(-\S+ )?(test_?)?{re.escape(word)}", arguments)
            if is_chosen and not re.search(runners.EXCLUDING, arguments):
                self.used.append(run)
                return None
        if wanted := {path for path in self._files if has_word(_description(self._case, path), word)}:
            self._part |= wanted
            return self._of_files(wanted)
        # The word may be in the name of a script or a target, as in `npm run test:unit`.
        named = [it for it in self._candidates if has_word(typed(self._case, it).lower(), word)]
        if unfiltered := next((it for it in named if word not in TOOLS and not _restriction(it)), None):
            self.used.append(unfiltered)
            return None
        others = {
            it for it in self._files if re.search(runners.NOT_UNIT_TEST, within_project(self._case, it))
        }
        if word in runners.UNIT_QUALIFIERS and others and others != self._files:
            self._part |= self._files - others
            return self._of_files(self._files - others)
        languages = " ".join(runners.NICKNAMES.get(run.ecosystem or "", "") for run in self._candidates)
        known = f"{languages} {' '.join(self._case.fact(_test_names))}".lower()
        if named or word in runners.GENERIC_QUALIFIERS or has_word(known, word):
            return self._of_every_test()
        return f'nothing shows that any of them is a "{word}" test'

    def _of_every_test(self) -> str | None:
        if self._case.fact(baseline).test_files is None or not self._files:
            # With no list of the project's tests, only a run that names none can stand for them all.
            if whole := next((it for it in self._candidates if self._asks_for_all(it)), None):
                self.used.append(whole)
            else:
                last = self._candidates[0]
                return _restriction(last) or "it was given only some files, and there may be others"
        return self._of_files(self._files)

    def _asks_for_all(self, run: Trial) -> bool:
        selection = run.selection
        given = (
            it.removeprefix("./").removesuffix("/") for it in (*selection.paths, *selection.path_options)
        )
        if program_of(self._case, run.process.process_id).name == "doctest":
            return self._case.fact(baseline).test_files == []
        return not _restriction(run) and all(it in filenames.TEST_FOLDERS | {"", ".", "..."} for it in given)

    def _of_files(self, wanted: set[str]) -> str | None:
        missing = set(wanted)
        taken = {run: _taken(run, wanted) for run in self._candidates}
        # The widest first, so that a file which was run twice is counted once.
        for run in sorted(taken, key=lambda run: -len(taken[run])):
            if not _restriction(run) and missing & taken[run]:
                missing -= taken[run]
                self.used.append(run)
        if not missing:
            return None
        if restricted := next((run for run in taken if missing & taken[run]), None):
            return _restriction(restricted)
        left_out = listed(self._case.fact(RunPaths).short(path) for path in sorted(missing))
        return f"no run is known to have taken in {left_out}"

    def _of_count(self) -> str | None:
        claimed, counts = self._statement.count, self.counts
        if counts is None:
            return f"nothing shows that there were {claimed} tests"
        if self._part and any(_taken(run, self._files) - self._part for run in self.used):
            return "its count takes in other tests too"
        if self._statement.kind == "tests_passed":
            return None if claimed == counts.passed else f"its summary counts {counts.passed} passed"
        if claimed in (counts.executed, counts.executed + counts.skipped):
            return None
        return f"its summary counts {plural(counts.executed, 'test')}"

    @property
    def counts(self) -> Counts | None:
        found = [run.counts for run in self.used if run.counts]
        return total(found) if len(found) == len(self.used) else None

    @cached_property
    def _files(self) -> set[str]:
        """The project's test files at the time of the message."""
        case, where = self._case, self._where
        files = set(case.fact(_files_at_start))
        for change in reversed(list(where.earlier(case.fact(_module_changes)))):
            (files.discard if change.verb == "deleted" else files.add)(change.path)
        # A Python or Node project may hold a crate that has no tests.
        if not any(run.ecosystem == "rust" for run in case.fact(runs).all):
            files = {path for path in files if not path.endswith("/Cargo.toml")}
        # An agent that was started in one package of a repository speaks of that package.
        return {path for path in files if is_within(path, [case.run.cwd or "/"])} or files


def _selects(name: str) -> bool:
    """It is a file, a test, or a command that picks some out."""
    if is_test_path(name) or is_test_function(name):
        return True
    parsed = program_in(name).parsed
    return bool(parsed.having("narrowing") or set(parsed.operands) - runners.SUBCOMMANDS - {"check", "./..."})


def _restriction(run: Trial) -> str | None:
    selection = run.selection
    if selection.filters:
        return f"`{selection.filters[0]}` picked out only some of the tests"
    return f"`{selection.unknown[0]}` may mean that some tests were left out" if selection.unknown else None


def _taken(run: Trial, files: set[str]) -> set[str]:
    selection = run.selection
    if run.ecosystem == "go":
        return {
            it for it in files if extension(it) == "go" and selection.matches_package(posixpath.dirname(it))
        }
    if run.ecosystem == "rust":
        crates = (it for it in files if it.endswith("/Cargo.toml"))
        return {
            it
            for it in crates
            if any(is_within(f, [posixpath.dirname(it)]) for f in selection.binary_folders)
        }
    if run.ecosystem in runners.INTERPRETED or (run.loaded & files):
        return selection.chosen(run.loaded & files)
    # A class or a binary is named after its source, unless one binary holds them all.
    names = _stems(run.tests)
    own = {it for it in files if _language(it) == (run.ecosystem or "native")}
    return {it for it in own if _stems([it]) & names} or own


def _stems(paths: Iterable[str]) -> set[str]:
    return {posixpath.basename(path).partition(".")[0] for path in paths}


def _language(path: str) -> str:
    found = (name for name, endings in filenames.SOURCE_EXTENSIONS.items() if extension(path) in endings)
    return "rust" if path.endswith("/Cargo.toml") else next(found, "")


def _description(case: RunFacts, path: str) -> str:
    return f"{within_project(case, path)} {runners.NICKNAMES.get(_language(path), '')}".lower()


def _is_module(case: RunFacts, path: str) -> bool:
    inside = within_project(case, path)
    is_apart = re.search(filenames.NOT_THE_SUITE, inside) or re.search(filenames.TEST_HELPER, inside)
    return (
        is_within(path, [workspace(case)]) and not is_apart and bool(re.search(filenames.TEST_MODULE, inside))
    )


def _files_at_start(case: RunFacts) -> set[str]:
    """From the baseline's list. Without one, those that some run opened."""
    names = case.fact(baseline).test_files
    if names is None:
        paths = {path for run in case.fact(runs).all for path in run.tests}
    else:
        given = case.run.workspace or ""
        top = case.fact(baseline).real_paths.get(given, given)
        paths = {f"{top}/{name}" for name in names}
    return {path for path in paths if _is_module(case, path)}


def _test_names(case: RunFacts) -> set[str]:
    """The test functions that appear in a tool call or its result."""
    texts = (f"{request_of(step)} {step.result}" for step in case.steps.values() if step.kind == "tool")
    return {name for text in texts for name in re.findall(r"\b[Tt]est\w+", text)}


def _module_changes(case: RunFacts) -> Timeline[Change]:
    return Timeline(case, (change for change in case.fact(edits).all if _is_module(case, change.path)))
