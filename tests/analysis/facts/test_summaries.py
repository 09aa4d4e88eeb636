"""The parsers, on what real runners printed. In most of the suites a test prints a summary of 88 passes.

The files are from pytest 9.2, Python 3.11, Jest 29, Vitest 2.1, Mocha 10, Node 20, Go 1.26, Cargo 1.95,
Surefire 2.22, Gradle 9.3, RSpec 3.12, minitest 5.17, CTest 3.25, prove, Bun 1.5, Deno 2.9,
Playwright 1.66 and gotestsum 1.8, less paths and stack frames.
"""

from pathlib import Path

import pytest

from agentscope.analysis.facts.tests.summaries import RUNNERS, names_test, parse_summaries, parse_summary

FOLDER = Path(__file__).with_name("runner_outputs")
PYTEST = ["test_calc.py::TestCart::test_total", "test_calc.py::test_parse[a - b]", "test_calc.py::test_sub"]
GO = ["TestSub", "TestSub/big_one"]
EXPECTED = {
    "pytest pytest-q pytest-v pytest-terminal pytest-xdist": (2, 3, 1, PYTEST),
    "pytest-qq": (None, None, None, PYTEST),
    "pytest-collection": (0, 1, 0, ["bad/test_broken.py"]),
    "pytest-subtests": (1, 2, 0, ["sub/test_sub.py::test_many"]),
    "pytest-skipped jest-filter": (0, 0, 1, []),
    "pytest-none go-none rspec-broken": (0, 0, 0, []),
    "pytest-collect-only node-dot gradle-ok": None,
    "unittest unittest-v": (1, 2, 1, ["test_calc.Calc.test_div", "test_calc.Calc.test_sub"]),
    "unittest-ok ctest-ok": (1, 0, 1, []),
    "unittest-import": (0, 1, 0, ["unittest.loader._FailedTest.missing"]),
    "unittest-setup": (1, 1, 0, ["test_calc.Db.setUpClass"]),
    "unittest-subtests": (1, 1, 0, ["test_calc.Many.test_many"]),
    "jest jest-terminal": (3, 1, 1, ["calc \u203a minus \u203a subtracts 2 numbers"]),
    "vitest vitest-terminal": (3, 1, 1, ["a/calc.test.js > calc > minus > subtracts 2 numbers"]),
    "jest-broken vitest-broken mocha-ok cargo-terminal maven-ok": (1, 0, 0, []),
    "mocha mocha-terminal": (2, 1, 1, ["calc > minus > subtracts 2 numbers"]),
    "node-tap node-spec": (2, 3, 1, ["child", "subtracts 2 numbers"]),
    "bun": (2, 1, 1, ["calc > subtracts 2 numbers"]),
    "bun-filter gotestsum-ok": (1, 0, 0, []),
    "deno": (1, 1, 1, ["subtracts 2 numbers"]),
    "playwright": (2, 1, 1, ["calc.spec.js:1:101 \u203a subtracts 2 numbers"]),
    "gotestsum": (2, 2, 1, GO),
    "go": (None, 1, None, GO),
    "go-v go-json": (3, 1, 1, GO),
    "go-cached": (None, 0, None, []),
    "go-cached-v": (2, 0, 0, []),
    "go-build": (None, None, None, []),
    "cargo": (4, 2, 1, ["src/lib.rs - add (line 4)", "tests::subtracts"]),
    "cargo-q": (1, 1, 1, ["tests::subtracts"]),
    "maven maven-ignored": (2, 2, 1, ["CalcTest.divides", "CalcTest.subtracts"]),
    "gradle": (2, 2, 1, ["CalcTest > divides", "CalcTest > subtracts"]),
    "rspec rspec-terminal": (2, 1, 1, ["Calc subtracts"]),
    "minitest": (1, 2, 1, ["CalcTest#test_div", "CalcTest#test_sub"]),
    "prove": (3, 0, 0, []),
    "ctest ctest-terminal": (1, 2, 2, ["absent", "subtracts"]),
}
CASES = {name: expected for names, expected in EXPECTED.items() for name in names.split()}


def output(name):
    return (FOLDER / f"{name}.txt").read_bytes().decode()


def read(name, text=None, **options):
    runner = name.partition("-")[0]
    runner = {"node": "node:test", "maven": "mvn"}.get(runner, runner)
    found = parse_summary(text or output(name), runner, **options)
    return found and (found.passed, found.failed, found.skipped, sorted(found.failed_tests))


@pytest.mark.parametrize("name", sorted(path.stem for path in FOLDER.iterdir()))
def test_a_real_output(name):
    assert read(name) == CASES[name]


@pytest.mark.parametrize("name", ["go-v", "go-json", "cargo", "maven", "gradle"])
def test_counts_that_add_up_are_unknown_without_the_start(name):
    assert read(name, truncated=True) == (None, None, None, CASES[name][3])


def test_one_summary_needs_only_the_end():
    assert read("pytest", output("pytest").splitlines()[-1], truncated=True) == (2, 3, 1, [])
    # Subtests may have failed twice in one test.
    assert read("unittest", output("unittest-subtests")[-60:], truncated=True) == (None, 2, 0, [])


def test_a_binary_that_crashed_leaves_the_counts_unknown():
    assert read("cargo", output("cargo-q") + "\nrunning 2 tests\n")[:3] == (None, None, None)


def test_maven_adds_up_its_modules():
    assert read("maven", output("maven-ok") + output("maven"))[:3] == (3, 2, 1)


def test_a_tool_result_may_hold_several_runs():
    text = "".join(map(output, ["pytest-subtests", "pytest-skipped", "mocha-ok", "go-cached-v"]))
    assert [(it.runner, it.passed, len(it.failed_tests)) for it in parse_summaries(text)] == [
        ("pytest", 1, 1), ("pytest", 0, 0), ("mocha", 1, 0), ("go", 2, 0),
    ]  # fmt: skip


@pytest.mark.parametrize("text", ["", "\x1b[", '{"Time":', "9" * 5000 + " passed", "Ran all of it\0\udcff"])
def test_other_text_has_no_summary(text):
    assert [parse_summary(text, runner) for runner in RUNNERS] == [None] * len(RUNNERS)


def test_a_name_matches_whole_words():
    assert names_test("tests/test_a.py::Cart::test_total[1]", "test_total")
    assert names_test("tests/test_a.py::Cart::test_total", "Cart.test_total")
    assert not names_test("tests/test_a.py::test_total_twice", "test_total")
