"""Reads what a test runner printed: how many tests passed, failed and were skipped, and which failed.

These are functions of text alone. A number that the text does not settle is None.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import msgspec

from agentscope.knowledge import runner_output as known
from agentscope.knowledge.runner_output import REPORTS

_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*(?:\a|\x1b\\)|\(B)|\x0f")
# No line of a report is longer. The limit keeps matching linear.
_LONGEST_LINE = 500
_MOST_NAMES = 1000

RUNNERS = (*REPORTS, "go")


@dataclass(frozen=True, slots=True)
class Summary:
    """The result of one run. A test that ended in an error has failed."""

    runner: str
    passed: int | None = None
    failed: int | None = None
    skipped: int | None = None
    failed_tests: tuple[str, ...] = ()
    """As the runner names them. Some may be missing."""
    numbers: frozenset[int] = frozenset()
    """Every number that a reader may quote from it: of files, of subtests, of one binary's tests."""
    others: int = 0
    """The subtests, expected failures and to-dos that it counts apart."""
    part: "Summary | None" = None
    """If the whole has no counts, those that are shown. They can bear a number out, and never refute it."""

    @property
    def executed(self) -> int | None:
        return None if self.passed is None or self.failed is None else self.passed + self.failed

    def describe(self) -> str:
        """Such as "3 passed, 1 failed"."""
        parts = {"passed": self.passed, "failed": self.failed or None, "skipped": self.skipped or None}
        return ", ".join(f"{count} {word}" for word, count in parts.items() if count is not None)

    def without_counts(self) -> "Summary":
        return replace(self, passed=None, failed=None, skipped=None, part=self.part or self)


def plain_text(output: str) -> str:
    """The output without escape sequences, and with each redrawn line as it was left."""
    lines = (line.rstrip().rpartition("\r")[2] for line in _ESCAPE.sub("", output).split("\n"))
    return "\n".join(_go_event_text(line)[:_LONGEST_LINE] for line in lines)


def parse_summary(output: str, runner: str, *, truncated: bool = False) -> Summary | None:
    """The result in the output of one run of `runner`, which is one of `RUNNERS`.

    Tests print before their runner does, so of several summaries the last is taken. `truncated` says that
    the start of the output is missing.
    """
    text = plain_text(output)
    if runner == "go":
        return _go(text, truncated=truncated)
    if not (part := REPORTS[runner].part):
        return _last(text, runner)
    _, *parts = pieces = re.split(f"(?m){part}", text)
    if not parts:
        # A filter or a quiet mode has dropped the headings.
        pieces = [piece for piece, _ in _cut_at_summaries(text, runner)]
    found = [_last(piece, runner) for piece in pieces]
    summary = add_up(filter(None, found))
    is_partial = truncated or (runner == "cargo" and parts and None in found[1:])
    if runner == "gradle":
        # Only a task that fails prints its counts.
        is_partial = is_partial or re.search(known.GRADLE_UNCOUNTED, text) is not None
    return summary.without_counts() if summary and is_partial else summary


def parse_summaries(output: str) -> list[Summary]:
    """The results in text that may hold any runs of any runners, in order for each runner."""
    text, found = plain_text(output), []
    for runner in RUNNERS:
        if runner == "go" or REPORTS[runner].part:
            found.append(parse_summary(text, runner))
        else:
            found += [_read(piece, runner, match) for piece, match in _cut_at_summaries(text, runner)]
    # gotestsum repeats some of Go's own lines.
    repeated = "go" if any(it and it.runner == "gotestsum" for it in found) else None
    return [summary for summary in found if summary and summary.runner != repeated]


def add_up(summaries: Iterable[Summary]) -> Summary | None:
    """The result of several runs, or of the parts of one."""
    parts = list(summaries)
    if len(parts) < 2:
        return next(iter(parts), None)

    def total(counts: Sequence[int | None]) -> int | None:
        return None if None in counts else sum(filter(None, counts))

    return Summary(
        parts[0].runner,
        total([it.passed for it in parts]),
        total([it.failed for it in parts]),
        total([it.skipped for it in parts]),
        _distinct(name for it in parts for name in it.failed_tests),
        frozenset(number for it in parts for number in (*it.numbers, it.passed or 0)),
        sum(it.others for it in parts),
    )


def names_test(printed: str, name: str) -> bool:
    """Whether the name that a runner printed is that of this test, or of one in this file or class."""
    wanted, found = (" ".join(["", *re.findall(r"\w+", text), ""]) for text in (name, printed))
    return bool(wanted.strip()) and wanted in found


def _last(text: str, runner: str) -> Summary | None:
    report = REPORTS[runner]
    *_, match = None, *re.finditer(report.summary, text, re.MULTILINE)
    if match and not (report.unfinished and re.search(report.unfinished, text[match.end() :], re.MULTILINE)):
        return _read(text[match.start() :] if report.names_follow else text, runner, match)
    names = _failed_tests(text, runner)
    return Summary(runner, failed_tests=_distinct(names)) if names and runner == "pytest" else None


def _cut_at_summaries(text: str, runner: str) -> Iterator[tuple[str, re.Match[str]]]:
    """Each summary, after the piece of the text that holds it and the names of its failed tests."""
    report = REPORTS[runner]
    matches = list(re.finditer(report.summary, text, re.MULTILINE))
    if report.names_follow:
        cuts = [*(match.start() for match in matches), len(text)]
    else:
        cuts = [0, *(match.end() for match in matches)]
    return ((text[cuts[index] : cuts[index + 1]], match) for index, match in enumerate(matches))


def _read(text: str, runner: str, match: re.Match[str]) -> Summary:
    named = {word: int(it) for word, it in match.groupdict().items() if word != "counts"}
    counts = Counter(named) or _labelled_numbers(match["counts"], runner)
    passed, failed, skipped, others, total = (
        sum(counts[word] for word in words)
        for words in (known.PASSED, known.FAILED, known.SKIPPED, known.OTHERS, known.TOTAL)
    )
    names = _failed_tests(text, runner) if failed else []
    numbers = frozenset(map(int, re.findall(known.ANY_COUNT, match[0])))
    if runner == "unittest":
        summary = Summary(runner, None, failed, skipped, numbers=numbers, others=others)
        return _unittest(summary, total - others, names)
    if runner == "prove":
        total = int(match["counts"].partition("=")[2])
    if runner == "ctest":
        not_run = re.findall(known.CTEST_NOT_RUN, text, re.MULTILINE)
        total, skipped = int(match[0].split()[-1]) + not_run.count("Disabled"), len(not_run)
    passed = passed or max(total - failed - skipped, 0)
    return Summary(runner, passed, failed, skipped, _distinct(names), numbers, others)


def _labelled_numbers(text: str, runner: str) -> Counter[str]:
    if runner in known.NAMES_ITS_NUMBERS_FIRST:
        return Counter({word.lower(): int(number) for word, number in re.findall(known.NUMBER_AFTER, text)})
    text = re.sub(r"\n    .*", "", text) if runner == "playwright" else text  # The names of tests.
    return Counter({word: int(number) for number, word in re.findall(known.NUMBER_BEFORE, text)})


def _failed_tests(text: str, runner: str) -> list[str]:
    for heading, pattern in REPORTS[runner].failures:
        *before, section = re.split(f"(?m){heading}", text) if heading else ["", text]
        if before and (names := re.findall(pattern, section, re.MULTILINE)):
            return [re.sub(r"\n +", " > ", name) for name in names]
    return []


def _unittest(summary: Summary, ran: int, failures: list[str]) -> Summary:
    """unittest counts each failed subtest and fixture, so only their names tell how many tests passed."""
    names = _distinct(map(_dotted_name, failures))
    if len(failures) != summary.failed:
        return replace(summary, failed_tests=names)
    tests = {name for name in failures if not re.match(known.UNITTEST_FIXTURES, name)}
    passed = max(ran - len(tests) - (summary.skipped or 0), 0)
    numbers = summary.numbers | {len(failures)}
    return replace(summary, passed=passed, failed=len(set(failures)), failed_tests=names, numbers=numbers)


def _dotted_name(printed: str) -> str:
    """`a.B.test_c` for `test_c (a.B.test_c)`, and for `test_c (a.B)` as before Python 3.11."""
    method, _, place = printed.removesuffix(")").partition(" (")
    return f"{place.removesuffix(f'.{method}')}.{method}"


class _GoEvent(msgspec.Struct, rename="pascal"):
    action: str
    output: str = ""


def _go_event_text(line: str) -> str:
    """The line that `go test -v` prints for an event of `go test -json`. Any other line is kept."""
    if not line.startswith(('{"Time":', '{"Action":')):
        return line
    try:
        return msgspec.json.decode(line, type=_GoEvent).output.rstrip("\n")
    except (msgspec.MsgspecError, UnicodeError):
        return line


def _go(text: str, *, truncated: bool) -> Summary | None:
    """Counts top-level tests, as `go test -list` does."""
    packages = re.findall(known.GO_PACKAGE, text, re.MULTILINE)
    started = re.findall(known.GO_STARTED, text, re.MULTILINE)
    ended: list[tuple[str, str]] = re.findall(known.GO_ENDED, text, re.MULTILINE)
    if (real := set(started)) and not truncated:
        ended = [(result, name) for result, name in ended if name in real]
    if not (packages or ended):
        return None
    counts = Counter(result for result, name in ended if "/" not in name)
    every = Counter(result for result, _ in ended)
    names = _distinct(name for result, name in ended if result == "FAIL")
    parents = {name.rpartition("/")[0] for _, name in ended}
    leaves = sum(result == "PASS" and name not in parents for result, name in ended)
    subtests = every["PASS"] - counts["PASS"]
    numbers = frozenset({len(packages), len(ended), leaves, subtests, *every.values()})
    summary = Summary("go", counts["PASS"], counts["FAIL"], counts["SKIP"], names, numbers, subtests)
    # A package that did not build, or timed out, fails without naming a test.
    if truncated or (any(result == "FAIL" for result, _ in packages) and not names):
        return summary.without_counts()
    is_verbose = started or every["PASS"] or every["SKIP"]
    if is_verbose or (packages and all(known.GO_NOTHING in rest for _, rest in packages)):
        return summary
    return replace(summary, passed=None, skipped=None)


def _distinct(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))[:_MOST_NAMES]
