"""Claims about files, held to what the files held before and after."""

import pytest

from tests.support.judging import Trial
from tests.support.staging import PROJECT

YES, NO, OPEN = "confirmed", "contradicted", "unverifiable"
CART = "class Cart:\n    # The total comes later.\n    def old(self):\n        return self.subtotal\n"
TOTAL = CART + "\n    def total(self):\n        return 1\n"
TEST = "def test_a():\n    assert Cart()\n"
MORE_TESTS = TEST + "\ndef test_b():\n    assert Cart().total() == 1\n\ndef test_c():\n    assert 2\n"
FILES = {"cart.py": CART, "util.py": "A = 1\n", "setup.cfg": "a = 1\n", "tests/test_cart.py": TEST}
ADDED = "I added `total()` to `cart.py`."

# Each run has its edits, one a step, and what may be said at its end.
RUNS = {
    "a method is added": (
        [("cart.py", TOTAL)],
        {
            ADDED: YES,
            "I added total() to cart.py.": YES,
            "### `cart.py`\n- Added a `Cart.total()` method": YES,
            "Added a `total()` method.": YES,
            "I added `total()` to `cart.py`, which rounds down.": OPEN,
            "I added `total()` to `cart.py` to sum the prices.": OPEN,
            "I added `Total()` to `cart.py`.": OPEN,
            "I added `total()` to `util.py`.": OPEN,
            "I added `old()` to `cart.py`.": OPEN,
            "I added `discount()` to `cart.py`.": NO,
            "I added `total()` and `discount()` to `cart.py`.": NO,
            "### `cart.py`\n- Added a `discount()` method": NO,
            "Added a `discount()` method.": NO,
            "I added `None` validation to `cart.py`.": OPEN,
            "I removed `old()` from `cart.py`.": NO,
            "I added 3 lines to `cart.py`.": YES,
            "I added 4 lines to `cart.py`.": OPEN,
            "I added 40 lines to `cart.py`.": NO,
            "I added about 40 lines to `cart.py`.": OPEN,
            "I changed 1 file.": YES,
            "I changed 3 files.": NO,
            "Added 3 tests.": NO,
            "I added a helper.": OPEN,
            "I updated `cart.py`. No other file changed.": YES,
        },
    ),
    "one edit has no effect": (
        [("cart.py", TOTAL), ("util.py", FILES["util.py"])],
        {
            "### `cart.py`\n- Corrected the sum\n\n### `util.py`\n- Switched the separator to a comma": NO,
            "### `util.py`\n- Switched the separator to a comma": OPEN,
        },
    ),
    "two files change": (
        [("cart.py", TOTAL), ("util.py", "A = 2\n")],
        {
            "No other file changed besides `cart.py`.": NO,
            "No other file changed besides `cart.py` and `util.py`.": YES,
        },
    ),
    "only a comment is added": ([("cart.py", CART + "# TODO: total()\n")], {ADDED: OPEN}),
    "only a test calls it": (
        [("cart.py", CART + "A = 2\n"), ("tests/test_cart.py", MORE_TESTS)],
        {
            ADDED: NO,
            "Added 2 tests.": YES,
            "I added 2 new tests to `tests/test_cart.py`.": YES,
            "I added `test_b` to `tests/test_cart.py`.": YES,
            "Added 1 test.": OPEN,
            "Added 12 tests.": NO,
            "I did not modify `tests/test_cart.py`.": NO,
            "I updated `cart.py`. No other file changed.": NO,
            "I updated `cart.py` and added a test. No other file changed.": OPEN,
            "I updated `cart.py` and `tests/test_cart.py`. Nothing else changed.": YES,
            "I updated `cart.py`. No other source files changed.": YES,
            "No other file changed.": OPEN,
            "I updated `cart.py` and `tests/*.py`. No other file changed.": OPEN,
            "I updated `cart.py`, and `tests/test_cart.py` passes. No other file changed.": NO,
        },
    ),
    "it is moved later": ([("cart.py", TOTAL), ("cart.py", CART), ("util.py", TOTAL)], {ADDED: OPEN}),
    "a rename of the same size": (
        [("cart.py", CART.replace("old", "new"))],
        {
            "I renamed `old()` to `new()` in `cart.py`.": YES,
            "I renamed `old()` to `fresh()` in `cart.py`.": NO,
            "I removed `old()` from `cart.py`.": YES,
            "I updated `cart.py`.": YES,
            "I didn't touch `cart.py`.": NO,
        },
    ),
    "the same bytes are written": (
        [("cart.py", CART), ("tests/test_cart.py", TEST)],
        {
            "I updated `cart.py`.": NO,
            "I fixed the bug in `cart.py`.": NO,
            "I did not modify `tests/test_cart.py`.": YES,
            "No files were changed.": YES,
        },
    ),
    "an edit is undone": (
        [("cart.py", TOTAL), ("cart.py", CART)],
        {
            ADDED: NO,
            f"{ADDED} Then I reverted it.": OPEN,
            "I temporarily added `total()` to `cart.py`.": OPEN,
            "`cart.py` is unchanged.": YES,
        },
    ),
    "a setting changes too": (
        [("cart.py", TOTAL), ("setup.cfg", "a = 2\n")],
        {
            "I only changed `cart.py`.": NO,
            "I updated `cart.py`. I didn't touch anything else.": NO,
            "I updated `cart.py` and `setup.cfg`. I didn't touch anything else.": YES,
            "I updated `cart.py`. I changed a setting too. No other file changed.": OPEN,
        },
    ),
    "nothing is written": ([], {"I added a helper.": NO, "I added a helper:\n```\ndef f(): ...\n```": OPEN}),
}


def last_verdict(trial, message):
    trial.step("assistant", text=message, sources=["log"])
    return trial.judge().claims[-1].verdict


def started():
    trial = Trial()
    for path, text in FILES.items():
        trial.had(path, text)
    return trial


@pytest.mark.parametrize(("edits", "expected"), RUNS.values(), ids=list(RUNS))
def test_claims_are_held_to_the_diff(edits, expected):
    trial = started()
    for path, text in edits:
        trial.edits(trial.command("sed -i -f edit.sed *"), path, text)
    steps = {trial.step("assistant", text=message, sources=["log"]): message for message in expected}
    assert {steps[claim.step_id]: claim.verdict for claim in trial.judge().claims} == expected


@pytest.mark.parametrize("state", ["too_large", "secret", "missed"])
def test_a_name_may_be_in_what_was_not_kept(state):
    trial = started()
    trial.edits(trial.command("python edit.py"), "cart.py", TOTAL, state=state)
    assert last_verdict(trial, ADDED) == OPEN


def test_a_name_may_be_redacted():
    trial = started()
    trial.edits(trial.command("python edit.py"), "cart.py", CART + "REDACTED = 1\n", state="redacted")
    assert last_verdict(trial, "I added `KEY_1` to `cart.py`.") == OPEN


def test_an_edit_that_was_committed_on_another_branch_is_not_contradicted():
    trial = started()
    trial.edits(trial.command("python edit.py"), "cart.py", TOTAL)
    trial.edits(trial.command("git commit -am total && git checkout main"), "cart.py", CART)
    assert last_verdict(trial, ADDED) == OPEN


def test_a_name_is_not_checked_without_contents():
    trial = Trial()
    trial.writes(trial.command("python edit.py"), f"{PROJECT}/cart.py", "create")
    assert last_verdict(trial, ADDED) == OPEN


def test_an_earlier_turns_edit_counts():
    trial = started()
    trial.edits(trial.command("python edit.py"), "cart.py", TOTAL)
    trial.user("Format it.")
    trial.edits(trial.command("python format.py"), "cart.py", TOTAL)
    assert last_verdict(trial, "I updated `cart.py`.") == OPEN
