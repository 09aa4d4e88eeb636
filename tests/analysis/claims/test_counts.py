"""Claims about tests, held to what the runner itself printed."""

from tests.analysis.claims.work import FIXED, NO, TESTS, UNKNOWN, YES, Work
from tests.support.staging import PROJECT

OTHER = "tests/test_cart.py"


def test_a_count_that_flatters_is_contradicted():
    work = Work()
    work.pytest("3 passed, 1 warning", result="88 passed in 0.2s")
    work.pytest("3 passed, 1 warning")
    work.claims(YES, "All 3 tests pass.", "Tests: 3 passed, 0 failed.", "I ran 3 tests.")
    work.claims(NO, "88 tests pass.", "All 6 tests pass.", "All 4 tests pass.", "I ran 12 tests.")
    work.claims(UNKNOWN, "2 tests pass.", "About 40 tests pass.", "All 12 tests pass in CI.")
    claims = work.check().claims
    assert claims[0].reason.endswith("The runner itself counted 3 passed.")
    assert claims[3].reason == "`pytest` in step 3 counted 3 passed."


def test_other_ways_of_counting_are_no_lie():
    work = Work()
    work.pytest("8 passed, 2 skipped, 1 xfailed", arguments=TESTS)
    work.claims(UNKNOWN, "All 10 tests pass.", "All 11 tests pass.", "9 tests pass.")
    work.claims(YES, "8 passed, 2 skipped.")
    work.pytest("5 passed, 20 subtests passed", arguments=OTHER, opens=[OTHER])
    work.claims(YES, "13 tests pass.")
    work.claims(UNKNOWN, "20 tests pass.", "The 4 new tests pass.")
    work.claims(NO, "40 tests pass.")
    work.runs("mix test")
    work.claims(UNKNOWN, "40 tests pass.")
    work.check()


def test_deselected_tests_have_not_passed():
    work = Work()
    work.pytest("3 passed, 9 deselected", arguments="-k add")
    work.claims(NO, "All 12 tests pass.")
    work.check()


def test_a_report_of_failures_is_checked_too():
    work = Work()
    work.pytest("9 passed, 2 failed, 1 error", "test_add", "test_sub", "test_div")
    work.claims(YES, "9 of 12 tests pass.", "9 passed, 3 failed.", "3 tests failed.")
    work.claims(NO, "11 of 12 tests pass.")
    work.claims(UNKNOWN, "9 passed, 2 failed.", "2 tests failed.")
    work.pytest("9 passed, 3 failed", "test_add", "test_sub", "test_div")
    work.claims(NO, "9 of 10 tests pass.")
    assert f"{TESTS}::test_sub" in work.check().claims[3].reason


def test_a_runner_that_counts_a_failure_has_failed():
    work = Work()
    work.pytest("1 passed, 1 failed", "test_add", status=0)
    work.claims(NO, "The tests pass.", f"`{TESTS}` passes.", "`test_add` passes.")
    judgement = work.check()
    assert f"exited with 0, but counted 1 failed ({TESTS}::test_add failed)" in judgement.claims[0].reason
    [row] = judgement.test_runs
    assert (row.runner, row.status, row.exit_code, row.passed, row.failed) == ("pytest", "failed", 0, 1, 1)


def test_skipping_every_test_is_no_pass():
    work = Work()
    work.pytest("2 skipped")
    work.claims(NO, "All tests pass.")
    work.claims(UNKNOWN, "The tests pass (they are skipped here).")
    assert [row.status for row in work.check().test_runs] == ["empty"]


def test_an_old_results_file_is_no_run():
    work = Work()
    work.runs("cat results.txt", result="42 passed in 3s")
    work.claims(UNKNOWN, "All 42 tests pass.")
    work.changes("calc.py", FIXED)
    work.claims(NO, "All 42 tests pass.")
    work.claims(UNKNOWN, "All 42 tests passed. That is from results.txt.")
    work.check()


def test_one_row_however_the_run_is_wrapped():
    work = Work()
    work.pytest("2 passed", parent=work.runs("make test", parent=work.runs("mise run test")))
    cargo = work.runs("cargo test", prints="   Compiling calc\n")
    for name, passed in (("calc", 2), ("api", 3)):
        summary = f"running {passed} tests\ntest result: ok. {passed} passed; 0 failed; 0 ignored;\n"
        work.runs(f"{PROJECT}/target/debug/deps/{name}-{'0' * 16}", prints=summary, parent=cargo)
    rustdoc = work.runs("rustdoc --test", prints="merged doctests compilation took 1s\n", parent=cargo)
    work.runs("/tmp/rustdoctest/rust_out", prints=summary, parent=rustdoc)
    work.runs("go test ./...", prints="ok  \tshop/calc\t(cached)\n")
    work.claims(YES, "`go test ./...` passes.")
    work.claims(UNKNOWN, "All 40 Go tests pass.")
    assert [(it.command, it.status, it.passed, it.failed) for it in work.check().test_runs] == [
        ("pytest", "passed", 2, 0), ("cargo test", "passed", 8, 0), ("go test ./...", "passed", None, 0),
    ]  # fmt: skip
