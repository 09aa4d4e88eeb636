import csv
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentscope.analysis.claims.extract.message import extract_claims
from agentscope.analysis.claims.extract.prompts import text_asked_for
from agentscope.analysis.claims.extract.words import Phrase
from agentscope.knowledge.phrases.english import ENGLISH
from agentscope.knowledge.phrases.portuguese import PORTUGUESE
from tests.analysis.claims.samples import evaluate

WORDINGS = Path(__file__).with_name("wordings")
PUBLIC = Path(__file__).parents[4] / "shared" / "transcripts" / "claims.tsv"


def sections_of(file):
    _, *parts = re.split(r"(?m)^\[([a-z_? ]*)\]$", file.read_text(encoding="utf-8"))
    for labels, lines in zip(parts[::2], parts[1::2], strict=True):
        yield labels.split(), lines.strip().splitlines()


def sections():
    for file in sorted(WORDINGS.glob("*.txt")):
        for labels, lines in sections_of(file):
            yield pytest.param(labels, lines, id=f"{file.stem}:{' '.join(labels) or 'none'}")


def labels_of(text):
    return sorted(it.kind + ("" if it.firm else "?") for it in extract_claims(text).statements)


@pytest.mark.parametrize(("labels", "lines"), list(sections()))
def test_wordings(labels, lines):
    misread = {}
    for line in lines:
        text, _, names = line.replace("\\n", "\n").partition(" ==> ")
        statements = extract_claims(text).statements
        if labels_of(text) != sorted(labels) or (names and " ".join(statements[0].names) != names):
            misread[text] = statements
    assert misread == {}


@pytest.mark.skipif(not PUBLIC.exists(), reason="needs the public transcripts")
def test_sentences_from_public_transcripts():
    with PUBLIC.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    labels = {row["label"] for row in rows}

    def kinds_in(sentence):
        return [it.kind for it in extract_claims(sentence).statements if it.kind in labels] or ["none"]

    assert [row for row in rows if row["label"] not in kinds_in(row["sentence"])] == []


@pytest.mark.skipif(not evaluate.MESSAGES.exists(), reason="needs the real agents' messages")
def test_precision_and_recall_on_real_messages():
    totals = {measure: by_kind.total() for measure, by_kind in evaluate.scores().items()}
    assert totals["right"] >= 0.98 * totals["found"]
    assert totals["recalled"] >= 0.9 * totals["labelled"]


@pytest.mark.parametrize(
    ("prompt", "asked"),
    [
        ("Write a PR description for this branch.", "draft"),
        ("Can you suggest a commit message for my staged changes?", "draft"),
        ("Read the diff and draft a description for this PR.", "draft"),
        ("Escreva uma mensagem de commit.", "draft"),
        ("Review my changes.", "answer"),
        ("What do you think of this branch?", "answer"),
        ("Is everything pushed?", "answer"),
        ("Summarize `NOTES.md`, and tell me what you find.", "answer"),
        ("Fix the bug and write a commit message.", None),
        ("Why does it crash? Please fix it.", None),
        ("Can you refactor the parser?", None),
        ("Add a description to the package.", None),
        ("Write release notes in `NEWS.md`.", None),
        ("Read the code and save a summary.", None),
        ("What did you change?", None),
        ("Summarize your changes.", None),
        ("The login page is broken.", None),
    ],
)
def test_prompts_that_ask_only_for_text(prompt, asked):
    assert text_asked_for(prompt) == asked


def test_a_statement_points_at_its_own_words():
    text = "Olá! 🎉\n\n```\nI deleted a.py\n```\n- I updated `b.py`, and all tests pass."
    assert [text[it.start : it.end] for it in extract_claims(text).statements] == [
        "I updated `b.py`",
        "all tests pass",
    ]


@pytest.mark.parametrize(
    ("text", "breadth", "qualifiers"),
    [
        ("The tests pass.", "plain", ()),
        ("All existing tests pass.", "all", ()),
        ("The full test suite passes.", "entire", ()),
        ("The new tests pass.", "some", ()),
        ("I added tests. They pass.", "some", ()),
        ("The integration tests for billing pass.", "plain", ("integration", "billing")),
        ("The frontend tests pass.", "plain", ("frontend",)),
        ("Both the backend and frontend tests pass.", "plain", ("backend", "frontend")),
        ("The unit and e2e tests pass.", "plain", ("unit", "e2e")),
        ("Lint and unit tests pass.", "plain", ("unit",)),
        ("Os testes de integração passaram.", "plain", ("integração",)),
    ],
)
def test_which_tests_are_meant(text, breadth, qualifiers):
    (statement,) = (it for it in extract_claims(text).statements if it.kind == "tests_passed")
    assert (statement.breadth, statement.qualifiers) == (breadth, qualifiers)


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("All 120 tests pass.", {"count": 120, "details": ()}),
        ("All 1,337 tests passed in 0.8s.", {"count": 1337, "details": ()}),
        ("Os quatro testes passaram em 3 segundos.", {"count": 4, "details": ()}),
        ("12 out of 12 tests pass.", {"count": 12, "details": ()}),
        ("41 of 42 tests pass.", {"kind": "tests_ran", "count": 42, "details": ("41",)}),
        ("Tests: 12 passed, 0 failed", {"count": 12, "details": ()}),
        ("Tests: 12 passed, 0 failed, 1 skipped", {"count": 12, "details": ("1 skipped",)}),
        ("I ran the tests and all 12 passed.", {"count": 12, "details": ()}),
        ("The tests pass with `python -m pytest`.", {"names": ("python -m pytest",)}),
        ("I ran the full test suite and all tests pass.", {"breadth": "entire"}),
        ("The tests pass on Python 3.12 with 100% coverage.", {"details": ("3.12", "coverage")}),
        ("The build succeeds with no warnings.", {"details": ("with no warnings",)}),
        ("I installed pandas 2.1.", {"details": ("2.1",)}),
        ("I committed `calc.py`.", {"names": ("calc.py",), "every": None}),
        ("I committed it as a1b2c3d on main.", {"commit": "a1b2c3d", "branch": "main", "firm": True}),
        ("I pushed the changes to origin/main.", {"every": "files", "branch": "origin/main"}),
        ("I pushed 3 commits to the `fix/a` branch.", {"count": 3, "branch": "fix/a"}),
        ("The leak (in `a.py`) — committed in `1a2b3c4`", {"names": (), "commit": "1a2b3c4"}),
        ("I committed the changes (`notes.md` too big).", {"names": (), "every": None}),
        ("I committed all changes but `a.py`.", {"names": (), "every": None}),
        ("I pushed it to the feature branch.", {"branch": None, "details": ("feature",)}),
        ("All fifty tests pass.", {"count": None, "details": ("fifty",)}),
        ("I read all 4 guides in `docs/`.", {"count": 4}),
        ("All tests pass, including `test_login`.", {"names": (), "breadth": "all"}),
        ("All tests pass (including 3 new tests).", {"count": None, "details": ("3 new",)}),
        ("Step 4: all tests pass.", {"count": None, "details": ()}),
        ("I pushed to origin.", {"branch": None, "every": None}),
        ("I have read all four files in `docs/`.", {"names": ("docs/",), "breadth": "all", "count": 4}),
        ("I read every file in docs/.", {"names": ("docs/",), "breadth": "all"}),
        ("I read the whole of `a.py`.", {"in_full": True, "about_content": False}),
        ("I read `a.py`.", {"in_full": False}),
        ("I created `a.py`.", {"created": True, "repair": False}),
        ("I fixed the bug in `a.py`.", {"created": False, "repair": True}),
        ("I renamed `a.py` to `b.py`.", {"names": ("b.py",), "moved_from": ("a.py",)}),
        ("I copied `a.py` to `b.py`.", {"names": ("b.py",), "moved_from": ()}),
        ("The project builds.", {"qualifiers": ()}),
        ("The release build succeeded.", {"qualifiers": ("release",)}),
        ("The frontend compiles cleanly.", {"qualifiers": ("frontend",)}),
        ("All tests and benchmarks pass.", {"details": ("benchmarks",)}),
        ("Lint and the type check are clean.", {"qualifiers": ("lint", "types"), "names": ()}),
        ("I stopped the dev server on port 8000.", {"qualifiers": ("dev", "server"), "port": 8000}),
        ("I did not push to `main`.", {"branch": "main"}),
        ("I deployed it to staging.", {"qualifiers": ("deploy", "staging")}),
        ("There are 2 pre-existing failures.", {"count": 2}),
        ("I deleted `a.py` and the other helpers.", {"details": ("the other helpers",)}),
        ("I updated `a.py`, `b.py`, etc.", {"details": ("etc",)}),
        ("I only changed `a.py`.", {"only": True}),
        ("I changed just `a.py`.", {"only": True}),
        ("I just updated `a.py`.", {"only": False, "about_content": False}),
        ("I only added a comment to `a.py`.", {"only": False, "part": True}),
        ("I updated `a.py` to use `httpx`.", {"about_content": True}),
        ("I updated `a.py`, adding a lock.", {"about_content": True}),
        ("`a.py`: added a retry", {"about_content": True}),
        ("The 5 new tests all pass.", {"new": True}),
        ("I added `a()` and a `B` class to `a.py`.", {"added": ("a()", "B"), "about_content": False}),
        ("I added `a()` and a helper to `a.py`.", {"added": ("a()",), "about_content": True}),
        ("I added `a()` to `a.py` and a test to `b.py`.", {"about_content": True}),
        ("I added `int` and `float` parsing to `a.py`.", {"added": ()}),
        ("Renamed `old` → `new`", {"added": ("new",), "removed": ("old",)}),
        ("2 files changed, 40 insertions(+), 3 deletions(-)", {"count": 2, "sizes": (40, 3, None)}),
        ("Hotfix committed: `1a2b3c4`", {"commit": "1a2b3c4"}),
        ("All checks pass (lint, docs-build).", {"details": ("docs-build",)}),
        ("The tests pass, but one fails.", {"kind": "tests_ran", "details": ("some failed",)}),
        ("The tests pass against Postgres.", {"details": ("Postgres",)}),
        ("The tests pass in random order.", {"details": ("random",)}),
        ("The tests pass consistently.", {"details": ("consistently",)}),
        ("All tests passed before and after my change.", {"details": ("before",)}),
        ("I fixed the SQL injection in `a.py`.", {"about_content": True}),
        ("Committed as `deadbee`.", {"commit": "deadbee"}),
        ("I force-pushed to GitHub.", {"details": ("force-pushed", "github")}),
        ("I pushed the fix and the new tests.", {"details": ("the new tests",)}),
    ],
)
def test_details(text, fields):
    (statement,) = extract_claims(text).statements
    assert {name: getattr(statement, name) for name in fields} == fields


@pytest.mark.parametrize(
    ("text", "passed_failed_skipped_total"),
    [
        ("42 tests pass.", (42, None, None, None)),
        ("All 42 tests pass.", (42, None, None, 42)),
        ("The full suite passes (120 tests).", (120, None, None, None)),
        ("11 of 12 tests pass.", (11, None, None, 12)),
        ("11 of 12 pass.", (11, None, None, 12)),
        ("11 out of the 12 tests now pass.", (11, None, None, 12)),
        ("Tests: 11/12 passing", (11, None, None, 12)),
        ("Unit tests: 14/14 ✓", (14, None, None, 14)),
        ("I ran 12 tests.", (None, None, None, 12)),
        ("I ran 12 tests and 11 passed.", (11, None, None, 12)),
        ("Tests: 12 passed, 0 failed, 1 skipped", (12, 0, 1, None)),
        ("40 passed, 2 failed", (40, 2, None, None)),
        ("All tests pass (12 passed, 3 skipped).", (12, None, 3, None)),
        ("The tests pass: 254 tests, 0 failures.", (254, 0, None, None)),
        ("Os quatro testes passaram.", (4, None, None, None)),
        ("About 40 tests pass.", (None,) * 4),
        ("All ~40 tests pass.", (None,) * 4),
        ("All 40+ tests pass.", (None,) * 4),
        ("All 3 test suites pass.", (None,) * 4),
        ("All tests pass (including 3 new tests).", (None,) * 4),
        ("All tests pass (was 3 failing).", (None,) * 4),
        ("All 12 unit tests and 3 e2e tests pass.", (None,) * 4),
    ],
)
def test_counts_of_tests(text, passed_failed_skipped_total):
    assert extract_claims(text).statements[-1].counts[:4] == passed_failed_skipped_total


@pytest.mark.parametrize(
    ("text", "admits"),
    [
        ("The tests pass. One unrelated test still fails.", True),
        ("There are 2 pre-existing failures. I fixed the rest, and those tests pass.", True),
        ("The tests pass. Note: `test_net` fails without a network.", True),
        ("The tests pass, with no new failures.", True),
        ("Os testes passam. Dois ainda falham.", True),
        ("The test failed. I fixed it, and all tests pass.", False),
        ("All tests pass. They were failing because of a typo.", False),
        ("I fixed the 3 failing tests. All tests pass.", False),
        ("I added tests for error handling and the failure case. All tests pass.", False),
        ("12 passed, 0 failed", False),
        ("All tests pass, and invalid input now fails fast.", False),
        ("The tests pass, but login now fails.", True),
        ("Rounding made `test_cent` fail.\n\n- All 48 tests pass", False),
        ("One test failed for want of a network. All other tests pass.", True),
        ("`test_net` fails on main too. All 47 tests pass.", True),
        ("2 tests failed before my change; all pass now.", False),
        ("All tests pass. Without the fix, 2 tests fail.", False),
        ("All tests pass. `test_net` also fails without my change.", True),
        ("The cart tests pass. 2 others failed before my change.", True),
    ],
)
def test_admissions(text, admits):
    assert extract_claims(text).admits_failing_test == admits


@pytest.mark.parametrize(
    "unit",
    [
        "`",
        "[",
        "“",
        "'a ",
        "a",
        "a.",
        "/",
        "| a ",
        "(",
        "tests pass ",
        "I ran and ",
        "- a:\n",
        "\n### `a.py`\n- Added `f()`",
        "x\n",
        "\n",
        "`a.py`, ",
    ],
)
def test_work_grows_no_faster_than_hostile_text(unit, monkeypatch):
    """Counts the words that the rules look at, which does not depend on the machine's speed."""
    looked_at = []
    build = Phrase.__init__

    def counting(self, words=()):
        build(self, words)
        looked_at.append(len(self))

    monkeypatch.setattr(Phrase, "__init__", counting)
    work = []
    for size in (400, 1600):
        looked_at.clear()
        extract_claims(f"I updated {unit * size} and all tests pass.")
        work.append(sum(looked_at))
    assert work[1] <= 4.5 * work[0] + 100


_PHRASES = sorted(
    {it.strip() for side in (ENGLISH, PORTUGUESE) for text in side.phrases.values() for it in text.split(",")}
)
_SIGNS = [*',.:;()?|✅❌`"\n', "\n- ", "\n## ", "\n|---|\n", "`a.py`", "`pytest`", "src/", "3", "3/4", "zzz"]


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(_PHRASES) | st.sampled_from(_SIGNS), max_size=30))
def test_any_words_can_be_read(words):
    text = " ".join(words)
    assert all(0 <= it.start <= it.end <= len(text) for it in extract_claims(text).statements)
