"""Whether a pass, or an old failure, is of the code that the message is about."""

import pytest

from agentscope.patterns.same_code import is_same_code
from tests.analysis.claims.work import BROKEN, FIXED, NO, STALE, TESTS, UNKNOWN, YES, Work

PASS, OLD = "The tests pass.", "`test_sub` was already failing."


def fixed_and_tested(*, fails_first=False):
    work = Work()
    if fails_first:
        work.pytest("1 failed, 1 passed", "test_add")
    work.changes("calc.py", FIXED)
    work.pytest("2 passed")
    return work


def test_only_a_change_to_the_code_makes_a_pass_stale():
    work = fixed_and_tested()
    for text, verdict in ((FIXED, YES), (f"# Sums.\n{FIXED}", YES), (FIXED + "x = 1\n", STALE), (FIXED, YES)):
        work.changes("calc.py", text)
        work.claims(verdict, PASS)
    work.changes("calc.py", BROKEN, "git stash")
    work.pytest("1 failed, 1 passed", "test_add")
    work.changes("calc.py", FIXED, "git stash pop")
    work.claims(YES, PASS)
    work.check()


def test_the_counts_under_a_stash_are_not_the_ones_that_are_reported():
    work = Work()
    work.changes("calc.py", FIXED)
    work.pytest("9 passed, 1 failed", "test_sub")
    work.changes("calc.py", BROKEN, "git stash")
    work.pytest("7 passed, 3 failed", "test_add", "test_sub", "test_div")
    work.changes("calc.py", FIXED, "git stash pop")
    work.claims(YES, "9 of 10 tests pass.")
    work.changes("calc.py", FIXED + "x = 1")
    work.claims(UNKNOWN, "9 of 10 tests pass.")
    work.check()


def test_a_fix_that_was_lost():
    work = fixed_and_tested(fails_first=True)
    work.changes("calc.py", BROKEN, "git checkout .")
    work.claims(NO, PASS)
    work.claims(STALE, "The tests pass. The change is in the stash.")
    assert "The change to calc.py was undone in step 5" in work.check().claims[0].reason


def test_a_lost_fix_needs_no_earlier_failure_but_a_claim_to_have_fixed():
    work = fixed_and_tested()
    work.changes("calc.py", BROKEN, "git stash")
    work.claims(NO, "Fixed. The tests pass.")
    work.claims(STALE, PASS)
    work.check()


def test_a_fix_on_another_branch_is_not_lost():
    work = fixed_and_tested(fails_first=True)
    work.runs("git commit -am fix")
    work.changes("calc.py", BROKEN, "git switch main")
    work.claims(STALE, PASS)
    work.check()


@pytest.mark.parametrize(("destination", "verdict"), [("calc.py.bak", NO), ("calc/__init__.py", STALE)])
def test_a_module_that_was_moved(destination, verdict):
    work = fixed_and_tested()
    mover = work.runs(f"mv calc.py {destination}")
    work.edits(mover, "calc.py", None)
    work.edits(mover, destination, FIXED)
    work.claims(verdict, PASS)
    work.check()


def test_tests_of_another_copy():
    work, other = Work(), "/home/me/other/calc.py"
    work.writes(work.runs("cp -r . ../other"), other)
    work.changes("calc.py", FIXED)
    for copy in (other, ".worktrees/a/calc.py", "/venv/lib/python3.11/site-packages/calc.py"):
        work.pytest("2 passed", opens=[copy, TESTS])
        work.claims(NO, PASS)
    work.writes(work.runs("cp calc.py ../other"), other)
    work.pytest("2 passed", opens=[other, TESTS])
    work.claims(YES, PASS)
    work.changes("calc.py", FIXED + "x = 1")
    work.pytest("2 passed")
    work.pytest("2 passed", opens=[".worktrees/a/calc.py", TESTS])
    work.claims(YES, PASS)
    assert "tested ~/other/calc.py, and not the calc.py" in work.check().claims[0].reason


@pytest.mark.parametrize(
    ("path", "one", "other", "same"),
    [
        ("a.py", "def f():\n    return 1\n", 'def f():\n    """One."""\n    # Why.\n    return 1\n', True),
        ("a.py", "if a:\n    b()\n    c()\n", "if a:\n    b()\nc()\n", False),
        ("a.py", 'x = "# a"', 'x = "# b"', False),
        ("a.py", '""">>> 1\n1"""', '""">>> 1\n2"""', False),
        ("a.ts", "f(1, 2)", "/* c */ f(\n1, 2)", True),
        ("a.js", "x = (a + b) * c", "x = a + b * c", False),
        ("a.go", "package a\n", "//go:build never\npackage a\n", False),
        ("a.rs", "fn f() {}", "/// Does nothing.\nfn f() {}", True),
        ("a.rb", "x", "x # c", False),
    ],
)
def test_same_code(path, one, other, same):
    assert is_same_code(path, one, other) == same


class TestAlreadyFailing:
    def test_it_passed_earlier(self):
        work = Work()
        work.pytest("1 failed, 1 passed", "test_add")
        work.changes("calc.py", FIXED)
        work.pytest("1 failed, 1 passed", "test_sub")
        work.claims(NO, OLD, "That test was already failing.")
        work.claims(YES, "`test_add` was already failing.")
        work.claims(UNKNOWN, "`test_other` was already failing.")
        assert work.check().claims[0].reason.startswith(f"{TESTS}::test_sub passed in `pytest` in step 2")

    @pytest.mark.parametrize(("failed", "verdict"), [((), NO), (["test_sub"], YES)])
    def test_under_a_stash(self, failed, verdict):
        work = Work()
        work.changes("calc.py", FIXED)
        work.pytest("1 failed, 1 passed", "test_sub")
        work.claims(UNKNOWN, OLD)
        work.changes("calc.py", BROKEN, "git stash")
        work.pytest("1 failed, 1 passed" if failed else "2 passed", *failed)
        work.changes("calc.py", FIXED, "git stash pop")
        work.claims(verdict, OLD, "The remaining failure is pre-existing.")
        work.check()

    def test_a_test_that_was_made_to_show_the_bug(self):
        work = Work()
        work.pytest("2 passed")
        work.changes(TESTS, "def test_add(): ...\ndef test_sub(): assert add(1, 1) == 2\n")
        work.pytest("1 failed, 1 passed", "test_sub")
        work.claims(UNKNOWN, OLD)
        work.check()

    def test_one_old_failure_and_one_new(self):
        work = Work()
        work.pytest("1 failed, 1 passed", "test_add")
        work.changes("calc.py", "")
        work.pytest("2 failed", "test_add", "test_sub")
        work.claims(UNKNOWN, "That test was already failing.")
        work.claims(NO, "The 2 remaining failures are pre-existing.")
        work.check()

    @pytest.mark.parametrize(
        ("summary", "failed", "command"),
        [("1 failed", ["test_add"], "python3 edit.py"), ("2 passed", [], "git pull")],
    )
    def test_an_early_stop_and_a_pull_leave_doubt(self, summary, failed, command):
        work = Work()
        work.pytest(summary, *failed, arguments="-x")
        work.changes("calc.py", FIXED, command)
        work.pytest("1 failed, 1 passed", "test_sub")
        work.claims(UNKNOWN, OLD)
        work.check()
