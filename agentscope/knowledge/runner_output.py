"""How each test runner reports its results. Patterns are multi-line, for text without colours."""

from typing import NamedTuple


class Report(NamedTuple):
    summary: str
    """The lines that close a run. The group `counts` holds the numbers of tests, and no others."""
    failures: tuple[tuple[str, str], ...]
    """Where failed tests are named: after which heading, if any, and how. The first to name one is used."""
    names_follow: bool = False
    """The names come after the summary."""
    unfinished: str = ""
    """What never follows the runner's own summary, but may follow one that a test printed."""
    part: str = ""
    """The start of each binary, module or task, where a run has a summary for each."""


_PYTEST_ID = r"(\S[^\[\n]*?(?:\[.*?\])?)"
_NODE_NAME = r"(.+?)(?: \([\d.]+ms\))?"

REPORTS = {
    "pytest": Report(
        r"^(?! ?\d+ errors?$)=* ?"
        r"(?P<counts>(?:\d+ (?:passed|x?failed|xpassed|skipped|deselected|errors?)|no tests ran)"
        r"(?:, \d+ [a-z ]+?)*)(?: in \d.*)?$",
        (
            (r"^=+ short test summary info =+$", rf"^(?:FAILED|ERROR) {_PYTEST_ID}(?: - .*)?$"),
            ("", r"^(\S+::.+?) (?:FAILED|ERROR)\b"),
            ("", rf"^(?:\[gw\d+\] \[ *\d+%\] )?(?:FAILED|ERROR) (?=\S+\.py){_PYTEST_ID}(?: - .*)?$"),
            ("", r"^_{3,} (?:ERROR (?:at \w+ of|collecting) )?(\w.*?) _{3,}$"),
        ),
        unfinished=r"^=+ short test summary info =+$|\[ *\d+%\]$",
    ),
    "unittest": Report(
        r"^(?P<counts>Ran \d+ tests? in [\d.]+s(?:\n+(?:OK|FAILED).*)?)$",
        (("", r"^(?:FAIL|ERROR|UNEXPECTED SUCCESS): (\w\S* \([\w.]+\))"),),
    ),
    "jest": Report(
        r"(?:^Test Suites: .*\n)?^Tests: +(?P<counts>(?:\d+ \w+, )*\d+ total)$",
        (("", r"^  ● (?!Console$|Test suite failed to run$|Cannot log after)(.+)"),),
    ),
    "vitest": Report(
        r"(?:^ *Test Files .*\n)?^ *Tests +(?P<counts>\d.*\(\d+\))$",
        (("", r"^ FAIL +(\S.* > .+)"),),
    ),
    "mocha": Report(
        r"^ *(?P<counts>\d+ passing\b(?: \(\w+\))?(?:\n +\d+ (?:pending|failing))*)$",
        (("", r"^  \d+\) ((?:.+\n {5,}){0,20}?.+):$"),),
        names_follow=True,
    ),
    "node:test": Report(
        r"(?:^[#\u2139] (?:tests|suites) \d+\n){0,2}"
        r"^(?P<counts>[#\u2139] pass \d+(?:\n[#\u2139] (?:fail|cancelled|skipped|todo) \d+)*)$",
        (
            (r"^✖ failing tests:$", rf"^✖ (?!.* # TODO){_NODE_NAME}$"),
            ("", r"^ *not ok \d+ - (?!.* # TODO)(.+)$(?!(?:\n.*){1,6}failureType: 'subtestsFailed')"),
            ("", rf"^ *✖ (?!.* # TODO){_NODE_NAME}$"),
        ),
    ),
    "bun": Report(
        r"^ *(?P<counts>\d+ pass\n(?: *\d+ (?:skip|todo|filtered out)\n)* *\d+ fail)$",
        (("", r"^\(fail\) (.+?)(?: \[[\d.]+m?s\])?$"),),
    ),
    "deno": Report(
        r"^(?:ok|FAILED) \| (?P<counts>\d+ passed.*) \(\w+\)$",
        ((r"^ FAILURES$", r"^(\S.*) => \S+$"),),
    ),
    "playwright": Report(
        r"^(?P<counts>(?:  \d+ (?:failed|interrupted|flaky|skipped|did not run)\n(?:    .*\n){0,1000})*"
        r"  \d+ passed) \([\d.]+m?[sm]?\)$",
        ((r"^  \d+ failed$", r"^    (\S.* \u203a .+?)(?: ─+)?$"),),
    ),
    "gotestsum": Report(
        r"^DONE (?P<counts>\d+ tests?(?:, \d+ (?:skipped|failures?|errors?))*) in \d.*",
        (("", r"^=== FAIL: \S+ (\S+)"),),
    ),
    # Its words are in the user's language, and their order is fixed.
    "dotnet": Report(
        r"^\w[\w ]*! +[-\u2013] (?P<counts>[\w ]+: +(?P<failed>\d{1,9}), [\w ]+: +(?P<passed>\d{1,9}), "
        r"[\w ]+: +(?P<skipped>\d{1,9})), .*",
        (("", r"^  Failed (\S+) \["),),
        part=r"^Test run for ",
    ),
    "cargo": Report(
        r"^test result: \w+\. (?P<counts>\d+ passed;.*)",
        ((r"^failures:$", r"^    ([^\s`].*)"), ("", r"^test (.+?)(?: - should panic)? \.\.\. FAILED$")),
        part=r"^running \d+ tests?$",
    ),
    "mvn": Report(
        r"(?:^\[[A-Z]+\] |(?<=\n\n))Tests "
        r"(?P<counts>run: \d+, Failures: \d+, Errors: \d+, Skipped: \d+(?:, Flakes: \d+)?)$",
        (
            ("", r"^\[ERROR\]   (?!Run \d)([A-Za-z_][\w$]*(?:[.>][A-Za-z_][\w$]*)+(?:\[.*?\])?)(?:[: >-]|$)"),
            ("", r"^(?:\[ERROR\] )?(\S+?)(?: --)? +Time elapsed: .* <<< (?:FAILURE|ERROR)!$"),
        ),
        part=r"^.*--- (?:maven-)?(?:surefire|failsafe)\S*:(?:integration-)?test .*",
    ),
    "gradle": Report(
        r"^(?P<counts>\d+ tests? completed(?:, \d+ (?:failed|skipped))*)$",
        (("", r"^(\w.* > .+) FAILED$"),),
        part=r"^> Task \S+$",
    ),
    "rspec": Report(
        r"^(?P<counts>\d+ examples?, \d+ failures?(?:, \d+ pending)?)(?:, \d+ errors? occurred .*)?$",
        (("", r"^rspec \S+ # (.+)"),),
        names_follow=True,
    ),
    "minitest": Report(
        r"^(?P<counts>\d+ runs, \d+ assertions, \d+ failures, \d+ errors, \d+ skips)$",
        (("", r"^(?: *\d+\) )?(?:Failure|Error):\n(.+?)(?: \[.*\])?:$"),),
    ),
    "ctest": Report(
        r"^\d+% tests passed(?P<counts>(?:, \d+ tests? failed)? out of \d+)$",
        ((r"^The following tests FAILED:$", r"^\s+\d+ - (.+?) \([^()\n]+\)(?:  .*)?$"),),
        names_follow=True,
    ),
    # Only a quiet pass is read. With `-v` it shows subtests, which its total leaves out.
    "prove": Report(r"\.\. ok\nAll tests successful\.\nFiles=\d+, (?P<counts>Tests=\d+),", ()),
}  # fmt: skip

USUAL_NAMES = {"mvn": "maven", "node:test": "node --test"}

# A number with the word for what it counts, before or after it.
NUMBER_BEFORE = r"(?<![\d.])(\d{1,9}) (?:tests? (?=failed|completed))?([a-z]+)"
NUMBER_AFTER = r"((?:expected |unexpected |out )?[A-Za-z]+)(?:: |=| )(\d{1,9})(?![\d.])"
NAMES_ITS_NUMBERS_FIRST = ("unittest", "node:test", "mvn")
# A number of tests or other things, except those that were left out, and warnings.
ANY_COUNT = r"(?<![\d.])\d{1,9}(?![\d.%]|m?s\b| (?:deselected|filtered|warning))"
PASSED = ("passed", "passing", "pass")
FAILED = (
    "failed", "failing", "fail", "failure", "failures", "error", "errors", "cancelled", "interrupted",
    "unexpected successes",
)  # fmt: skip
SKIPPED = ("skipped", "pending", "ignored", "skips", "skip")
OTHERS = ("xfailed", "xpassed", "expected failures", "todo", "subtests", "flaky")
# For the runners that print no number of passes.
TOTAL = ("ran", "run", "runs", "example", "examples", "completed", "test", "tests")

# unittest counts a failure in one of these without counting a test.
UNITTEST_FIXTURES = r"(setUp|tearDown)(Class|Module) "
MERGED_DOCTESTS = "merged doctests compilation took"
# A task of Gradle's that ran tests and did not fail.
GRADLE_UNCOUNTED = r"(?m)^> Task (\S*:(?:test|\w+Test))$(?![\s\S]*^> Task \1 FAILED)"
# ctest counts a skipped test as passed, and a disabled one not at all.
CTEST_NOT_RUN = r"^\s+\d+ - .+ \((Skipped|Disabled)\)"

# Go prints no summary: a line for each package, and for each test that failed or, with -v, ran.
GO_PACKAGE = r"^(ok|FAIL) *\t\S+[\t ](.+)"
GO_STARTED = r"^=== RUN +(\S+)"
GO_ENDED = r"^ *--- (PASS|FAIL|SKIP): (\S+)"
GO_NOTHING = "[no tests to run]"
