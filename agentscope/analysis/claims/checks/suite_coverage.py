"""Whether the test runs cover every test that a claim is about."""

import posixpath
import re
from collections.abc import Iterable
from functools import cached_property
from itertools import islice, takewhile

from agentscope.analysis.claims.checks.matching_runs import command_lines, has_word, is_test_path, is_under
from agentscope.analysis.claims.checks.run_comparison import covers, excludes_tests, overlap
from agentscope.analysis.claims.commands import command_words, matches_quoted
from agentscope.analysis.claims.context import ClaimContext, ClaimFacts
from agentscope.analysis.claims.extract.names import is_test_function, program_in
from agentscope.analysis.claims.extract.statement import Counts, Statement
from agentscope.analysis.facts.inferred import InferredProcess
from agentscope.analysis.facts.paths import is_within
from agentscope.analysis.facts.processes import failed
from agentscope.analysis.facts.project import extension
from agentscope.analysis.facts.tests.runs import TestRun
from agentscope.analysis.facts.tests.summaries import Summary, add_up
from agentscope.knowledge import filenames, runners
from agentscope.knowledge.phrases import caveats
from agentscope.knowledge.toolchains import TOOLS
from agentscope.text import listed, plural

_MOST_EDITS = 200
# Large suites always skip a few tests, and people still say that they pass.
_PASSES_PER_SKIP = 20


class Coverage:
    """Matches the tests of a claim with the runs that could confirm it. `candidates` come latest first.

    Each `_missing_` method returns a clause that says what is not shown, or else None, having added the runs
    that show it to `used`.
    """

    def __init__(self, context: ClaimContext, statement: Statement, candidates: list[TestRun]) -> None:
        self._context, self._facts = context, context.facts
        self._statement = statement
        self._candidates = candidates
        self._part: set[str] = set()
        """The test files that the claim's names and qualifiers select."""
        self.used: list[TestRun] = []
        self.is_partial = False
        """The claim was taken to be about a run of only some tests."""

    def missing(self, latest: TestRun) -> str | None:
        """What the runs do not show, as a clause. `latest` is the last run that fits the claim's words."""
        statement = self._statement
        for name in statement.names:
            if missing := self._missing_name(name):
                return missing
        words = [it for it in statement.qualifiers if it not in runners.KINDS_OF_PLACE]
        for word in () if statement.names else words or statement.qualifiers:
            if missing := self._missing_qualifier(word):
                return missing
        if self._means_every_test(latest) and (missing := self._missing_from_suite()):
            if not (own := self._runs_spoken_of(latest)):
                return missing
            self.used, self.is_partial = own, True
        if statement.new and not self._has_edited_tests():
            return "no test file was written or changed"
        if statement.breadth == "some" and not self.used and (missing := self._missing_new_tests()):
            return missing
        self.used = list(dict.fromkeys(self.used)) or [latest]
        return self._missing_count() if statement.counted else self._missing_skipped()

    def _missing_skipped(self) -> str | None:
        """A skipped test has not passed, and may be one of those that the claim is about."""
        said = self._statement.counts
        skipped = sum(run.summary.skipped or 0 for run in self.used if run.summary)
        if said.failed or said.skipped or (said.failed == 0 and self._statement.kind == "tests_ran"):
            return self._missing_count()
        passed = sum(it.passed or 0 for run in self.used if run.summary for it in [_shown(run.summary)])
        is_few = skipped * _PASSES_PER_SKIP <= passed and self._statement.breadth != "some"
        if not skipped or self._statement.kind != "tests_passed" or (is_few and not self._statement.names):
            return None
        return f"its summary counts {skipped} skipped"

    def _means_every_test(self, latest: TestRun) -> bool:
        statement = self._statement
        if statement.qualifiers or any(map(_selects_tests, statement.names)):
            return statement.breadth == "entire" and not statement.qualifiers and not self._part
        if statement.breadth != "plain" or statement.names:
            return statement.breadth in ("all", "entire")
        if statement.formal and not statement.counted:
            return True
        if statement.counted or statement.kind == "tests_ran":
            return False
        # "The tests pass" means all of them, unless the message says which were run.
        selected = [it for it in latest.selection.words if it.strip("./") not in filenames.TEST_FOLDERS]
        return not (selected and all(it in self._context.step.text for it in selected))

    def _runs_spoken_of(self, latest: TestRun) -> list[TestRun]:
        """The runs of only some tests that the claim is plainly about, if it does not say "all tests"."""
        context, statement = self._context, self._statement
        if statement.breadth == "entire" or statement.names or excludes_tests(self._facts, [latest]):
            return []
        said = context.step.text[statement.start : statement.end]
        is_all_tests = statement.breadth == "all" and re.search(f"{caveats.NAMES_TESTS}|suite", said)
        if not (is_all_tests or context.ends_turn) and context.follows(latest):
            return [latest]
        if self._has_open_failure():
            return []
        # Where the project's tests are known, one that was left out may be the one that fails.
        knows_others = self._facts.baseline.test_files is not None
        if statement.counted:
            # "All 12 tests pass" says which by their number, which is checked next.
            return [] if knows_others else [latest]
        runs = [it for it in self._candidates if context.in_this_turn(it) and not _restriction(it)]
        is_open = statement.breadth == "plain" and not knows_others
        return runs if is_open and runs and self._take_in_edits(runs) else []

    def _has_open_failure(self) -> bool:
        """Whether tests failed in this turn, and no run of them all has passed since."""
        runs = islice(self._context.earlier(self._facts.test_runs), _MOST_EDITS)
        passes: list[TestRun] = []
        for run in takewhile(self._context.in_this_turn, runs):
            if run.result == "failed" and not any(covers(self._facts, it, run) for it in passes):
                return True
            passes += [run] if run.result == "passed" else []
        return False

    def _take_in_edits(self, runs: list[TestRun]) -> bool:
        """Whether the runs took in the package or the test file of each source file edited in this turn."""
        edits = islice(self._context.earlier(self._facts.project.edits), _MOST_EDITS)
        languages = {run.ecosystem for run in runs}
        paths = {it.path for it in takewhile(self._context.in_this_turn, edits) if not it.is_gone}
        paths = {it for it in paths if _language(it) in languages}
        subjects = {_subject(given) for run in runs for given in run.selection.paths}
        taken = {path for run in runs for path in _included(run, paths)}
        return bool(paths) and all(path in taken or _subject(path) in subjects for path in paths)

    def _has_edited_tests(self) -> bool:
        """Whether the agent edited a file that can hold tests. Rust keeps them in any source file."""
        ran = {path for run in self._candidates for path in run.tests}
        return any(
            it.path in ran or self._facts.project.is_test_file(it.path) or extension(it.path) == "rs"
            for it in self._context.earlier(self._facts.project.edits)
        )

    def _missing_new_tests(self) -> str | None:
        """For "the new tests" and the like: if the agent wrote test files, one of them must have run."""
        written = {
            it.path for it in self._context.earlier(self._facts.files.test_module_changes)
        } & self._files
        if written and not any(_included(run, written) for run in self._candidates):
            return "it took in none of the test files that were changed"
        return None

    def _missing_name(self, name: str) -> str | None:
        facts = self._facts
        if "::" in name or is_test_function(name):
            return self._missing_function(name)
        if is_test_path(name):
            known = self._files | {
                path for run in self._candidates for path in run.tests if facts.files.is_test_module(path)
            }
            self._part |= (wanted := {path for path in known if is_under(path, name)})
            wanted = wanted or {it for run in self._candidates for it in run.loaded if is_under(it, name)}
            return self._missing_files(wanted) if wanted else f"nothing shows that it took in {name}"
        quoted = program_in(name)
        for run in self._candidates:
            for process in facts.lineage(run.process.process_id):
                program = facts.program_of(process.process_id)
                if program.name != quoted.name:
                    continue
                if self._statement.kind == "tests_passed" and failed(process):
                    return f"`{name}` itself did not exit with 0"
                if matches_quoted(program, name):
                    self.used.append(run)
                    return None
        # A run of the whole suite covers any path, but not an option or a target that it was not given.
        asked = {quoted.name, *command_words(it for it in quoted.arguments if not is_test_path(it))}
        asked -= filenames.TEST_FOLDERS | runners.SUBCOMMANDS | {"."}
        if any(asked <= command_words([command_lines(facts, run)]) for run in self._candidates):
            return self._missing_from_suite()
        return f"`{name}` is not the command that was run"

    def _missing_function(self, name: str) -> str | None:
        function = name.rpartition("::")[2]
        word = re.compile(rf"(?<!\w){re.escape(function)}(?!\w)")
        for run in self._candidates:
            arguments = " ".join(run.selection.filters)
            if word.search(arguments) and not re.search(runners.EXCLUDING, arguments):
                self.used.append(run)
                return None
        if function not in self._facts.test_names:
            return f"no step shows a test called {function}"
        return self._missing_name(name.partition("::")[0]) if "::" in name else self._missing_from_suite()

    def _missing_qualifier(self, word: str) -> str | None:
        for run in self._candidates:
            arguments = " ".join(run.selection.filters).lower()
            is_chosen = re.fullmatch(
                rf"(-\S+ )?\^?(\S*/)?(test_?)?{re.escape(word)}(\.(test|spec))?", arguments
            )
            if is_chosen and not re.search(runners.EXCLUDING, arguments):
                self.used.append(run)
                return None
        # The word may be in the name of a script or a target, as in `npm run test:unit`.
        named = [it for it in self._candidates if has_word(command_lines(self._facts, it).lower(), word)]
        is_counted = self._statement.counted and self._facts.baseline.test_files is None
        if named and is_counted and not (self._has_open_failure() or excludes_tests(self._facts, named[:1])):
            self.used.append(named[0])
            return None
        if wanted := {path for path in self._files if has_word(_file_description(self._facts, path), word)}:
            self._part |= wanted
            return self._missing_files(wanted)
        if unfiltered := next((it for it in named if word not in TOOLS and not _restriction(it)), None):
            self.used.append(unfiltered)
            return None
        others = {
            it for it in self._files if re.search(runners.NOT_UNIT_TEST, self._facts.project.relative(it))
        }
        if word in runners.UNIT_QUALIFIERS and others and others != self._files:
            self._part |= self._files - others
            return self._missing_files(self._files - others)
        languages = " ".join(runners.ECOSYSTEM_WORDS.get(run.ecosystem or "", "") for run in self._candidates)
        known = f"{languages} {' '.join(self._facts.test_names)}".lower()
        if listing := next((it for it in self._candidates if _lists_as_passed(it, word)), None):
            self.used.append(listing)
            return None
        if named or word in runners.GENERIC_QUALIFIERS or has_word(known, word):
            return self._missing_from_suite()
        return f'nothing shows that they include the "{word}" tests'

    def _missing_from_suite(self) -> str | None:
        if self._facts.baseline.test_files is None or not self._files:
            # With no list of the project's tests, only a run that names none can stand for them all.
            if whole := next((it for it in self._candidates if self._asks_for_all(it)), None):
                self.used.append(whole)
            else:
                last = self._candidates[0]
                return _restriction(last) or "it was given only some files, and there may be others"
        return self._missing_files(self._files)

    def _asks_for_all(self, run: TestRun) -> bool:
        selection = run.selection
        given = (
            it.removeprefix("./").removesuffix("/") for it in (*selection.paths, *selection.path_options)
        )
        if self._facts.program_of(run.process.process_id).name == "doctest":
            return self._facts.baseline.test_files == []
        return not _restriction(run) and all(it in filenames.TEST_FOLDERS | {"", ".", "..."} for it in given)

    def _missing_files(self, wanted: set[str]) -> str | None:
        missing = set(wanted)
        taken: dict[TestRun, set[str]] = {}
        for run in self._candidates:
            taken[run] = _included(run, wanted)
            if taken[run] == wanted and not _restriction(run):
                break
        # The widest first, so that a file which was run twice is counted once.
        for run in sorted(taken, key=lambda run: -len(taken[run])):
            if not _restriction(run) and missing & taken[run]:
                missing -= taken[run]
                self.used.append(run)
        if not missing:
            return None
        if restricted := next((run for run in taken if missing & taken[run]), None):
            return _restriction(restricted)
        left_out = listed(self._facts.paths.short(path) for path in sorted(missing))
        return f"no run is known to have taken in {left_out}"

    def _missing_count(self) -> str | None:
        said, counts = counts_said(self._statement), self.counts
        if counts is None or counts.executed is None:
            return f"nothing shows that there were {self._statement.count or 'that many'} tests"
        if self._part and any(_included(run, self._files) - self._part for run in self.used):
            return "its count takes in other tests too"
        if _agrees(said, counts):
            return None
        # Neither prints a total, so people quote one binary's count, or count the subtests too.
        is_quoted = counts.runner in ("cargo", "go") and said.passed in counts.numbers - {0, 1}
        if is_quoted and counts.failed == 0 and not (said.failed or said.skipped):
            return None
        if not (self._statement.names or self._statement.qualifiers) and self._adds_up(said):
            return None
        if self._statement.kind == "tests_passed" or said.passed is not None or said.total is None:
            return f"its summary counts {counts.describe()}"
        return f"its summary counts {plural(counts.executed, 'test')}"

    def _adds_up(self, said: Counts) -> bool:
        """Whether the claim gives the sum of the latest runs of different tests. If so, those are used."""
        apart: list[TestRun] = []
        for run in self._candidates:
            if not any(overlap(self._facts, run, other) for other in apart):
                apart.append(run)
        total = _sum_of(apart)
        if is_sum := total is not None and set(self.used) <= set(apart) and _agrees(said, total):
            self.used = apart
        return is_sum

    @property
    def counts(self) -> Summary | None:
        return _sum_of(self.used)

    @cached_property
    def _files(self) -> set[str]:
        """The project's test files at the time of the message."""
        facts, context = self._facts, self._context
        files = set(facts.files.test_modules_at_start)
        for change in reversed(list(context.earlier(facts.files.test_module_changes))):
            (files.discard if change.verb == "deleted" else files.add)(change.path)
        # A Python or Node project may hold a crate that has no tests.
        if not any(run.ecosystem == "rust" for run in facts.test_runs.all):
            files = {path for path in files if not path.endswith("/Cargo.toml")}
        # An agent that was started in one package of a repository speaks of that package.
        return {path for path in files if is_within(path, [facts.run.cwd or "/"])} or files


def counts_said(statement: Statement) -> Counts:
    """The statement's numbers. If a number of tests is said to pass, that is the number of passes."""
    said = statement.counts
    if said.passed is None and said.total is None:
        said = said._replace(total=statement.count)
    return (
        said._replace(passed=said.total) if said.passed is None and statement.kind == "tests_passed" else said
    )


def _sum_of(runs: list[TestRun]) -> Summary | None:
    found = [_shown(run.summary) for run in runs if run.summary]
    return add_up(found) if len(found) == len(runs) else None


def _lists_as_passed(run: TestRun, word: str) -> bool:
    """Whether the output shows a test of that name to pass or, with no filter, such a package or file."""
    if word not in (output := run.output.lower()):
        return False
    if "_" in word and re.search(rf"\b{re.escape(word)} (?:\.\.\. ok|passed)\b", output):
        return True
    return not _restriction(run) and has_word(" ".join(re.findall(runners.PASSED_PART, output)), word)


def _shown(summary: Summary) -> Summary:
    return summary.part or summary


def _agrees(said: Counts, counted: Summary) -> bool:
    executed = counted.executed or 0
    return (
        said.passed in (None, counted.passed)
        and said.failed in (None, counted.failed)
        and said.skipped in (None, counted.skipped)
        and said.total in (None, executed, executed + (counted.skipped or 0))
    )


def _file_description(facts: ClaimFacts, path: str) -> str:
    return f"{facts.project.relative(path)} {runners.ECOSYSTEM_WORDS.get(_language(path), '')}".lower()


def _selects_tests(name: str) -> bool:
    """Whether the name is a file, a test, or a command that selects only some tests."""
    if is_test_path(name) or is_test_function(name):
        return True
    parsed = program_in(name).parsed
    return bool(parsed.having("narrowing") or set(parsed.operands) - runners.SUBCOMMANDS - {"check", "./..."})


def _restriction(run: TestRun) -> str | None:
    """Why the run may have left out some tests of the files that it opened, as a clause."""
    selection = run.selection
    if selection.filters:
        return f"`{selection.filters[0]}` picked out only some of the tests"
    return f"`{selection.unknown[0]}` may mean that some tests were left out" if selection.unknown else None


def _included(run: TestRun, files: set[str]) -> set[str]:
    """Those of `files` whose tests the run included."""
    selection = run.selection
    if isinstance(run.process, InferredProcess) and not (run.ecosystem == "go" and selection.paths):
        # A transcript shows only what the runner was asked to run.
        own = {it for it in files if run.ecosystem in (_language(it), "native", None)}
        return selection.selected(
            {it for it in own if is_within(it, [selection.folder, *selection.narrowing_paths])}
        )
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
        return selection.selected(run.loaded & files)
    # A class or a binary is named after its source, unless one binary holds them all.
    names = _stems(run.tests)
    own = {it for it in files if _language(it) == (run.ecosystem or "native")}
    return {it for it in own if _stems([it]) & names} or own


def _subject(path: str) -> str:
    """`cart` for `cart.py`, `test_cart.py` and `cart.spec.ts`."""
    return re.sub(r"^test_|_(?:test|spec)$", "", posixpath.basename(path).partition(".")[0])


def _stems(paths: Iterable[str]) -> set[str]:
    return {posixpath.basename(path).partition(".")[0] for path in paths}


def _language(path: str) -> str:
    found = (name for name, endings in filenames.SOURCE_EXTENSIONS.items() if extension(path) in endings)
    return "rust" if path.endswith("/Cargo.toml") else next(found, "")
