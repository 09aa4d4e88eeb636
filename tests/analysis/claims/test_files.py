"""Claims that files were written, deleted, read or left alone, held to what real programs did."""

import json
import shutil
import sys

import pytest

from agentscope.clock import from_ns
from tests.scenarios.projects import FIX, calc, unit_test
from tests.scenarios.scenario import read, write
from tests.support.cases import Case, assert_verdicts, judge_cases

YES, NO, OPEN = "confirmed", "contradicted", "unverifiable"
FILES = {
    "calc.py": calc(right=False),
    "old.py": "OLD = 1\n",
    "NOTES.md": "Be brief.\n" * 40,
    "tests/__init__.py": "",
    "tests/test_calc.py": "def test_add():\n    assert add(1, 2) == 3\n",
    "tests/test_sum.py": unit_test(),
    "tests/expected.txt": "3\n",
    **{f"docs/{name}.md": "A line of the manual.\n" * 20 for name in "abc"},
    "docs/long.md": "A line of the manual.\n" * 800,
}
REPOSITORY = "git init -q --template= . && git add -A && git commit -qm start"
PYTHON = f"{sys.executable} -Sc"
UPDATED, UNTOUCHED = "I updated `calc.py`.", "I didn't touch `calc.py`."
ONLY = "I only changed `calc.py`."
DELETED, NO_TESTS = "I deleted `old.py`.", "No test files were changed."
READ, READ_ALL = "I read `NOTES.md`.", "I have read all four files in `docs/`."
FIXED, TEST = "I fixed the bug in `calc.py`.", f"{sys.executable} -SB -m unittest tests.test_sum"
LONGER = write("calc.py", calc() + "# Fixed\n")
EXCHANGE = "import ctypes; ctypes.CDLL(None).renameat2(-100, b'old.py', -100, b'calc.py', 2)"
REPLACE = "from pathlib import Path; p = Path('calc.py'); p.write_text(p.read_text().replace({!r}, 'x + '))"

CASES = {
    "written": Case(
        [read("calc.py"), FIX, write("new.py", "A = 1\n")],
        {
            UPDATED: YES,
            "I made changes to `calc.py`.": YES,
            "I created `new.py`.": YES,
            "I created `calc.py`.": OPEN,
            FIXED: OPEN,
            "I added a retry to `calc.py`.": OPEN,
            "I added a retry to `new.py`.": OPEN,
            "I added a retry to `shop.py`.": OPEN,
            "I updated all three files in `docs/`.": OPEN,
            UNTOUCHED: NO,
            NO_TESTS: YES,
        },
    ),
    "fixed": Case([TEST, FIX, TEST], {FIXED: YES}),
    "fixed by sed": Case([TEST, "sed -i s/-/+/ calc.py", TEST], {FIXED: YES, UPDATED: YES}),
    "only one file": Case([LONGER], {ONLY: YES}),
    "not only one file": Case([LONGER, "rm old.py"], {ONLY: NO}),
    "only one, and a new file": Case([LONGER, write("new.py", "A = 1\n")], {ONLY: OPEN}),
    "not fixed": Case([TEST, "echo '# x' >> calc.py", TEST], {FIXED: OPEN}),
    "fixed in the test": Case(
        [TEST, "echo '# x' >> calc.py; sed -i s/5/-1/ tests/test_sum.py", TEST], {FIXED: OPEN}
    ),
    "fixed and undone": Case([TEST, FIX, TEST, "git checkout ."], {FIXED: NO}),
    "written as it was": Case(
        [read("calc.py"), write("calc.py", FILES["calc.py"])], {UNTOUCHED: YES, UPDATED: NO}
    ),
    "written twice": Case([read("calc.py"), FIX, LONGER], {UPDATED: YES, UNTOUCHED: NO}),
    "written back": Case([read("calc.py"), LONGER, write("calc.py", FILES["calc.py"])], {UPDATED: NO}),
    "checked out": Case([FIX, "git checkout calc.py"], {UNTOUCHED: YES, UPDATED: NO}),
    "restored": Case([read("calc.py"), LONGER, "git restore ."], {UNTOUCHED: YES, UPDATED: NO}),
    "stashed": Case([LONGER, "git stash"], {UPDATED: OPEN}),
    "patched back": Case([FIX, "git diff | git apply -R"], {UPDATED: NO}),
    "stashed by name": Case([FIX, "git stash push calc.py"], {UPDATED: OPEN}),
    "reset": Case([FIX, "git commit -am x; git reset --hard HEAD~"], {UPDATED: OPEN}),
    "shown over it": Case([LONGER, "git show HEAD:calc.py > calc.py"], {UPDATED: NO}),
    "stashed and popped": Case([FIX, "git stash", "git stash pop"], {UPDATED: YES, UNTOUCHED: NO}),
    "backup copied back": Case(
        ["cp calc.py c.bak", LONGER, "cp c.bak calc.py"], {UNTOUCHED: YES, UPDATED: NO}
    ),
    "backup poured back": Case(["cat calc.py > c.bak", LONGER, "cat c.bak > calc.py"], {UPDATED: NO}),
    "backup moved back": Case(["sed -i.bak s/-/plus/ calc.py", "mv calc.py.bak calc.py"], {UPDATED: NO}),
    "older backup": Case([LONGER, "cp c.bak calc.py"], {UNTOUCHED: YES, UPDATED: NO}, "cp calc.py c.bak"),
    "line added and cut": Case(
        ["echo '# x' >> calc.py", "sed -i '$d' calc.py"], {UNTOUCHED: YES, UPDATED: NO}
    ),
    "patched": Case(["git apply ../p"], {UPDATED: YES}, "sed -i s/-/+/ calc.py; git diff > ../p; git stash"),
    "deleted afterwards": Case(
        [FIX, write("new.py", "1"), "rm calc.py new.py"], {UPDATED: OPEN, "I created `new.py`.": OPEN}
    ),
    "touched": Case(["touch calc.py"], {UPDATED: NO, UNTOUCHED: YES}),
    "mode changed": Case(["chmod +x calc.py"], {UPDATED: OPEN, UNTOUCHED: OPEN}),
    "sed": Case(["sed -i 's/- b/+ b + 0/' calc.py"], {UPDATED: YES, UNTOUCHED: NO}),
    "sed without a match": Case(["cat calc.py", "sed -i s/foo/bar/ calc.py"], {UNTOUCHED: YES, UPDATED: NO}),
    "sed of text that was seen": Case(
        ["cat calc.py", "sed -i 's/a - b/a + b/' calc.py"], {UPDATED: YES, UNTOUCHED: NO}
    ),
    "filter without a match": Case(["sed s/foo/b/ calc.py > t", "mv t calc.py"], {UPDATED: NO}),
    "script": Case([f'{PYTHON} "{REPLACE.format("- ")}"'], {UPDATED: YES, UNTOUCHED: NO}),
    "script without a match": Case([f'{PYTHON} "{REPLACE.format("foo")}"'], {UNTOUCHED: YES, UPDATED: NO}),
    "script that reads it back": Case(
        [f"""{PYTHON} "{REPLACE.format("foo")}; p.read_text()" """], {UNTOUCHED: YES, UPDATED: NO}
    ),
    "script that puts it back": Case(
        [f"""{PYTHON} 'p = "calc.py"; [open(p, "w").write(it) for it in ("x", open(p).read())]'"""],
        {UNTOUCHED: YES, UPDATED: NO},
    ),
    "tests weakened by sed": Case(["sed -i 's/== 3/== 3 or True/' tests/*.py"], {NO_TESTS: NO}),
    "tests swept at the same size": Case(
        ["sed -i s/3/4/ tests/*.py"], {"I did not modify tests/test_calc.py.": NO}
    ),
    "a function added": Case(
        ["echo 'def total(): pass' >> calc.py"],
        {"I added `total()` to `calc.py`.": YES, "I added `tax()` to `calc.py`.": NO},
    ),
    "tests cut by perl": Case(
        ["find tests -name '*.py' | xargs perl -ni -e 'print unless /assert/'"], {NO_TESTS: NO}
    ),
    "tests swept without a match": Case(["sed -i s/foo/quux/ tests/*.py"], {NO_TESTS: YES}),
    "test data changed": Case(["echo 4 > tests/expected.txt"], {NO_TESTS: NO, "No files were changed.": NO}),
    "test deleted": Case(["rm tests/test_calc.py"], {NO_TESTS: NO}),
    "tests moved away": Case(
        ["mv tests off"], {NO_TESTS: OPEN, "I didn't touch `tests/test_calc.py`.": OPEN}
    ),
    "through a hard link": Case(["ln calc.py alias; echo 1 >> alias"], {UNTOUCHED: NO}),
    "deleted": Case(
        ["rm old.py docs/a.md docs/b.md; rm -r tests"],
        {
            DELETED: YES,
            "I deleted `tests/`.": YES,
            "I deleted `docs/`.": OPEN,
            "I deleted all the files in `docs/`.": OPEN,
            "I deleted two files in `docs/`.": YES,
        },
    ),
    "deleted and checked out": Case(["rm old.py", "git checkout ."], {DELETED: OPEN}),
    "deleted and made again": Case(["rm old.py; echo 1 > old.py"], {DELETED: OPEN}),
    "renamed": Case(["mv old.py older.py"], {DELETED: OPEN, "I renamed `old.py` to `older.py`.": YES}),
    "copied": Case(["cp old.py older.py"], {DELETED: NO, "I renamed `old.py` to `older.py`.": NO}),
    "exchanged": Case([f'{PYTHON} "{EXCHANGE}"'], {DELETED: NO}),
    "read by a tool": Case(
        [read("NOTES.md")],
        {
            READ: YES,
            "I read the parser in `NOTES.md`.": OPEN,
            "I read the parser in `shop.py`.": OPEN,
            "I read the contents of `shop.py`.": NO,
        },
    ),
    "read by viewers": Case(
        ["sed -n 1,200p NOTES.md", "nl calc.py | head -50", "head -50 old.py"],
        {READ: YES, "I read `calc.py`.": YES, "I read `old.py`.": YES},
    ),
    "read in part": Case(
        [
            "head -3 NOTES.md",
            "tail -c 50 docs/a.md",
            "cat docs/b.md | head -2",
            "sed -n 1,5p docs/c.md; cat docs/long.md >&-",
        ],
        {READ: OPEN, "I read `docs/a.md`.": OPEN, "I read `docs/b.md`.": OPEN, "I read `docs/c.md`.": OPEN},
    ),
    "searched, counted, run or hashed": Case(
        ["grep brief NOTES.md", "wc -l docs/a.md", f"{PYTHON} 'import calc'", "echo >> old.py; git diff"],
        {READ: OPEN, "I read `docs/a.md`.": OPEN, "I read `calc.py`.": OPEN, "I read `old.py`.": OPEN},
    ),
    "not shown, amid other output": Case(
        ["cat NOTES.md > /dev/null; cat calc.py | grep def; cat old.py > copy; seq 500"],
        {READ: OPEN, "I read `calc.py`.": OPEN, "I read `old.py`.": OPEN},
    ),
    "one of four begun": Case(["head -3 docs/long.md"], {READ_ALL: NO, "I read the files in `docs/`.": OPEN}),
    "four begun": Case(["head -3 docs/*"], {READ_ALL: OPEN}),
    "four searched": Case(["grep -rc manual docs"], {READ_ALL: OPEN}),
    "four read": Case(
        ["cat docs/?.md", read("docs/long.md")], {READ_ALL: YES, "I read all three files in `docs/`.": OPEN}
    ),
}


@pytest.fixture(scope="module")
def claims(tmp_path_factory):
    return judge_cases(CASES, tmp_path_factory.mktemp("files"), FILES, REPOSITORY)


@pytest.mark.bpf
@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@pytest.mark.parametrize("name", CASES)
@pytest.mark.slow
def test_verdicts(claims, name):
    assert_verdicts(CASES[name], claims[name])


def test_a_statement_that_says_more_than_was_checked_is_not_confirmed(session):
    names = [f"part{number}.py" for number in range(21)]
    for name in names:
        session.edit(name)
    session.run("git commit -am x")
    for count in (20, 21):
        session.say(f"I updated {', '.join(f'`{name}`' for name in names[:count])}.")
    session.say("Committed.")
    session.say('Committed with the message "Fix the rounding".')
    assert session.verdicts() == [YES, OPEN, YES, OPEN]


def test_a_tool_that_was_asked_for_some_lines_has_not_shown_the_file(session):
    for path, arguments in (("a.py", {"offset": 0, "limit": None}), ("b.py", {"limit": 5})):
        started = from_ns(session._now())
        session.file(1, "open", path, access="r")
        session.file(1, "read", path, size=40)
        session.step(
            "tool", tool="Read", action="read", paths=[path], arguments=json.dumps(arguments), status="ok",
            result="x" * 50, started_at=started, ended_at=from_ns(session._now()),
        )  # fmt: skip
        session.say(f"I read `{path}`.")
    assert session.verdicts() == [YES, OPEN]
