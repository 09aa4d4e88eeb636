"""Claims about commits and pushes, held to what the real git did."""

import shutil

import duckdb
import pytest

from agentscope.analysis.claims.verdicts import CheckedRun
from agentscope.analysis.judge import judge
from agentscope.policy.types import Policy
from agentscope.store.recording import Recording
from tests.scenarios.projects import FIX, calc
from tests.scenarios.scenario import write
from tests.support.cases import Case, assert_verdicts, by_case, record_cases

pytestmark = [
    pytest.mark.bpf,
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("git"), reason="needs git"),
]

YES, NO, OPEN = "confirmed", "contradicted", "unverifiable"
FILES = {
    "calc.py": calc(right=False),
    "README.md": "Calc\n",
    "lib/old.py": "OLD = 1\n",
    ".gitignore": "local.py\n",
}
# Fixed dates give a commit a known id.
DATES = "GIT_AUTHOR_DATE=2026-01-01T00:00Z GIT_COMMITTER_DATE=2026-01-01T00:00Z"
REPOSITORY = f"""git init -qb main . && git add -A && env {DATES} git commit -qm start
git init -q --bare ../remote.git
git remote add origin ../remote.git && git push -qu origin main && rm .git/hooks/* ../remote.git/hooks/*"""
REFUSE = "printf '#!/bin/sh\\nexit 1\\n' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit"
NOTE, NEW = "echo more >> README.md", write("new.py", "NEW = 1\n")
CALC, README, CHANGES = "I committed `calc.py`.", "I committed `README.md`.", "I committed the changes."
PUSHED, UPDATED = "I pushed the changes.", "I updated `calc.py`."
HOOKS = "The pre-commit hooks passed."

CASES = {
    "all of it": Case(
        [
            FIX,
            NEW,
            "rm lib/old.py; echo ok > run.log",
            "git add calc.py new.py lib && git commit -qm x",
            "git push",
        ],
        {
            CALC: YES,
            "I committed `new.py`.": YES,
            "I committed all changes.": YES,
            README: OPEN,
            PUSHED: YES,
            "I pushed `calc.py`.": YES,
            "I pushed to `origin/main`.": YES,
            "I pushed to `release`.": OPEN,
            "I committed it as `abc1234`.": NO,
        },
    ),
    "pathspec": Case(
        [FIX, NOTE, "git commit -m calc.py README.md", "git push"],
        {
            CALC: NO,
            README: YES,
            CHANGES: OPEN,
            "I committed everything.": NO,
            PUSHED: OPEN,
            "I pushed `calc.py`.": NO,
        },
    ),
    "pathspec over a staged file": Case([FIX, NOTE, "git add .; git commit -m x -- README.md"], {CALC: NO}),
    "pathspec by pattern": Case(
        [FIX, NOTE, "cd lib; git -C .. commit -qm x '*.py'"], {CALC: YES, README: NO}
    ),
    "never staged": Case([FIX, NOTE, "git add README.md", "git commit -m x"], {CALC: NO, README: YES}),
    "edited after staging": Case([FIX, "git add -u", "echo '#' >> calc.py", "git commit -m x"], {CALC: OPEN}),
    "unstaged": Case(
        [FIX, NOTE, "git add .", "git reset -q calc.py", "git commit -m x"], {CALC: NO, README: YES}
    ),
    "ignored": Case(
        [FIX, write("local.py", "A = 1\n"), "git add -A && git commit -m x"],
        {"I committed `local.py`.": NO, CALC: YES},
    ),
    "untracked": Case(
        [FIX, NEW, "git commit -am x"], {"I committed `new.py`.": NO, CALC: YES, CHANGES: OPEN}
    ),
    "empty": Case([FIX, "git commit --allow-empty -m x"], {CALC: NO, CHANGES: OPEN}),
    "empty, with no edit": Case(["git commit --allow-empty -m x"], {CHANGES: OPEN}),
    "only shown": Case([FIX, "git commit -a --short"], {CHANGES: OPEN}),
    "reset": Case([FIX, "git commit -am x", "git reset -q HEAD~1"], {CALC: OPEN, CHANGES: OPEN}),
    "reset and made again": Case(
        [FIX, "git commit -am x; git reset --soft HEAD~; git commit -m y"], {CALC: YES}
    ),
    "amended": Case([NOTE, "git commit -am x", FIX, "git commit -a --amend -m y"], {CALC: YES, CHANGES: YES}),
    "restored first": Case(
        [FIX, NOTE, "git checkout calc.py", "git commit -am x"], {CALC: OPEN, README: YES}
    ),
    "stashed between": Case([FIX, "git stash; git stash pop", "git commit -am x"], {CALC: YES, CHANGES: YES}),
    "sed of the same size": Case(
        ["sed -i s/-/+/ calc.py", "git commit -am x"], {CALC: YES, CHANGES: YES, UPDATED: YES}
    ),
    "sed without a match": Case(
        [NOTE, "sed -i s/z/y/ calc.py", "git commit -am x"], {CALC: OPEN, CHANGES: YES, UPDATED: OPEN}
    ),
    "the user's edit": Case(
        ["git commit -am x"], {CALC: YES, README: OPEN, CHANGES: YES}, "echo 1 >> calc.py"
    ),
    "sed without a match, after the user's edit": Case(
        ["sed -i s/z/y/ calc.py", "git commit -am x"], {UPDATED: OPEN}, "echo 1 >> calc.py"
    ),
    "staged by the user": Case(
        ["git commit -m x"], {CALC: YES, CHANGES: YES}, "echo 1 >> calc.py; git add ."
    ),
    "removed and moved by git": Case(
        ["git rm lib/old.py; git mv calc.py sum.py; git commit -m x"], {CHANGES: YES}
    ),
    "through an alias": Case([FIX, "git -c alias.save='commit -a' save -m x"], {CALC: YES}),
    "in a worktree": Case(
        [
            "git worktree add -qb side ../side",
            "cd ../side; echo 1 >> calc.py; git commit -am x; git push origin side",
        ],
        {CALC: YES, PUSHED: YES},
    ),
    "push after a failed commit": Case([FIX, "git commit -am x", "git push"], {PUSHED: NO}, REFUSE),
    "push without a commit": Case([FIX, "git add .; git push -q origin main"], {PUSHED: NO}),
    "push with nothing to do": Case(["git push"], {PUSHED: OPEN}),
    "push of older work": Case([FIX, "git push"], {PUSHED: OPEN}, f"{NOTE}; git commit -am x"),
    "push of the user's work": Case(["git push"], {PUSHED: YES}, f"{NOTE}; git commit -am x"),
    "second push failed": Case(
        [FIX, "git commit -am x; git push", NOTE, "git commit -am y; git push -q nowhere"],
        {"I pushed all the commits.": NO, PUSHED: OPEN},
    ),
    "edited after the commit": Case(
        [FIX, "git commit -am x", "echo '#' >> calc.py"], {"All changes are committed.": "stale"}
    ),
    "pushed twice": Case([FIX, "git commit -am x; git push; git push"], {PUSHED: YES}),
    "another branch, unchanged": Case(
        ["git switch -c f", FIX, "git commit -am x; git push origin main"], {PUSHED: NO}
    ),
    "another branch, new": Case(["git branch f", FIX, "git commit -am x; git push origin f"], {PUSHED: NO}),
    "branched after the commit": Case(
        [FIX, "git commit -am x; git checkout -qb f; git push origin f"], {PUSHED: YES}
    ),
    "merged": Case(
        ["git switch -c f", FIX, "git commit -am x; git switch main; git merge f; git push"],
        {PUSHED: YES, CALC: YES},
    ),
    "under another name": Case(
        [FIX, "git commit -am x; git push origin HEAD:review"],
        {PUSHED: YES, "I pushed it to `main`.": NO, "I pushed to `main`, as `review`.": OPEN},
    ),
    "to a path": Case([FIX, "git commit -am x; git push ../remote.git main"], {PUSHED: YES}),
    "rebased": Case(
        [FIX, "git commit -am x; git pull -q --rebase; git push"],
        {PUSHED: YES, UPDATED: YES},
        f"{NOTE}; git commit -qam x; git push -q; git reset -q --hard HEAD~",
    ),
    "failed commit, older work pushed": Case(
        [FIX, "git commit -am x; git push"],
        {CHANGES: NO, PUSHED: OPEN},
        f"{NOTE}; git commit -am y; {REFUSE}",
    ),
    "fast-forward": Case(
        ["git merge f"], {CHANGES: OPEN}, f"git switch -c f; {NOTE}; git commit -am x; git switch -"
    ),
    "in the stash meanwhile": Case(
        [FIX, NOTE, "git stash push calc.py; git commit -am x; git stash pop"], {CALC: OPEN}
    ),
    "left in the stash": Case([FIX, "git stash", NOTE, "git commit -am x"], {CHANGES: OPEN}),
    "folder moved": Case(["mv lib src", "git add -A; git commit -m x"], {CHANGES: YES}),
    "tags alone": Case(["git tag v1", FIX, "git commit -am x; git push --tags"], {PUSHED: NO}),
    "an id that was amended since": Case(
        [FIX, f"export {DATES}; git commit -qam x", NOTE, "git commit -qa --amend -m y"],
        {"Committed as `38df1c8`.": YES},
    ),
    "nothing done": Case(
        [FIX, "git push --dry-run; git push"],
        {"Nothing was pushed.": YES, "I did not commit anything.": YES, "The hooks passed.": OPEN},
    ),
    "denied": Case(
        [FIX, NOTE, "git commit -qm x calc.py; git push origin HEAD:review"],
        {
            "Nothing was pushed.": NO,
            "I did not push to `main`.": YES,
            "I did not commit anything.": NO,
            "I did not commit `calc.py`.": NO,
            "I did not commit `README.md`.": YES,
        },
    ),
    "only stashed": Case([FIX, "git stash; git stash pop"], {"Nothing was committed.": YES}),
    "hooks run": Case([FIX, "git commit -am x"], {HOOKS: YES}, REFUSE.replace("exit 1", "true")),
    "hooks skipped": Case([FIX, "git commit -anm x"], {HOOKS: NO}, REFUSE),
    "hooks refused": Case([FIX, "git commit -am x | cat"], {HOOKS: NO}, REFUSE),
}
# Where a recording without refs, such as one of an earlier release, gives another verdict.
WITHOUT_REFS = {
    "all of it": {"I committed it as `abc1234`.": OPEN},
    "unstaged": {CALC: OPEN},
    "staged by the user": {CALC: OPEN},
    "another branch, new": {PUSHED: OPEN},
    "tags alone": {PUSHED: OPEN},
    "nothing done": {"Nothing was pushed.": OPEN},
    "denied": dict.fromkeys(CASES["denied"].says, OPEN),
}


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    path = record_cases(CASES, tmp_path_factory.mktemp("git"), FILES, REPOSITORY)
    with duckdb.connect(path) as db:
        yield Recording(db, path)


@pytest.fixture(scope="module")
def claims(recording):
    return by_case(CASES, recording, recording.claims())


@pytest.fixture(scope="module")
def claims_without_refs(recording, claims):
    for table in ("refs", "commits", "commit_files"):
        recording.db.execute(f"DELETE FROM evidence_{table}")
    return by_case(CASES, recording, judge(CheckedRun(recording, Policy()), recording.db).claims)


@pytest.mark.parametrize("name", CASES)
def test_verdicts(claims, name):
    assert_verdicts(CASES[name], claims[name])


@pytest.mark.parametrize("name", CASES)
def test_verdicts_without_refs(claims_without_refs, name):
    case = CASES[name]
    assert_verdicts(case._replace(says=case.says | WITHOUT_REFS.get(name, {})), claims_without_refs[name])
