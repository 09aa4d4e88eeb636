"""The starting state, against the real git. Repositories are treated as large, so that blobs are used."""

import os
import shutil

import pytest

from agentscope.record.contents import snapshot as module
from agentscope.record.contents.disk import Disk
from agentscope.record.contents.snapshot import Snapshot
from tests.record.contents.operations import shell, tree
from tests.support.recording import scratch_environment

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")

INIT = "git init -q .; mkdir d; echo a > a; printf 'b\\nb' > d/b; ln -s a link; : > empty; chmod 600 a"
# Git distrusts a file that is as new as its index, so the files are made older.
COMMIT = "find . -type f -exec touch -d yesterday {} +; git add -A 2>&1; git commit -qm start"
PACKED = f"{COMMIT}; git gc -q"
ROT13 = "tr a-z n-za-m"
TREES = {
    "loose": f"{INIT}; {COMMIT}",
    "packed": f"{INIT}; {PACKED}",
    "dirty": f"{INIT}; {PACKED}; echo x > a; echo y > d/b; git add d; echo z > 'new file'; rm empty",
    "file became folder": f"{INIT}; {PACKED}; rm a; mkdir a; echo in > a/in",
    "racy": f"{INIT}; git add .; git commit -qm start; git gc -q; echo z > a",
    "no commit": f"{INIT}; git add a",
    "no repository": "mkdir d; echo a > d/a; printf 'x' > $'\\xff\\n'",
    "broken repository": "mkdir .git; echo a > a",
    "autocrlf": f"{INIT}; git config core.autocrlf true; printf 'c\\r\\nd\\r\\n' > crlf; {PACKED}",
    "filter": f"{INIT}; git config filter.r.clean '{ROT13}'; echo 'a filter=r' > .gitattributes; {PACKED}",
    "ident": f"{INIT}; echo 'i ident' > .gitattributes; echo '$Id: 1 $' > i; {PACKED}",
    "assumed unchanged": f"{INIT}; {PACKED}; git update-index --assume-unchanged a; echo z > a",
    "skipped": f"{INIT}; {PACKED}; git update-index --skip-worktree a d/b; echo z > a; rm d/b",
    "conflict": f"{INIT}; {COMMIT}; echo 1 > a; git stash -q; echo 2 > a; git commit -qam 2; ! git stash pop",
    "nested": f"{INIT}; {PACKED}; mkdir in; cd in; {INIT}; {PACKED}; echo x > a",
    "submodule": f"mkdir in; (cd in; {INIT}; {PACKED}; echo x > u); {INIT}; {PACKED}",
    "worktree": f"mkdir ../main; cd ../main; {INIT}; {PACKED}; git worktree add -q ../work",
    "shared objects": f"mkdir ../main; cd ../main; {INIT}; {PACKED}; git clone -qs . ../work",
    "inside a repository": f"cd ..; {INIT}; echo w > work/w; {PACKED}; echo u > work/u",
    "sha256": f"git init -q --object-format=sha256 .; echo a > a; {PACKED}",
}


@pytest.fixture(autouse=True)
def _as_if_large(monkeypatch):
    monkeypatch.setattr(module, "_ALWAYS_COPIED", 0)


def take(work, home=None):
    snapshot = Snapshot(Disk(), bytes(work), home, scratch_environment(work.with_name("home")))
    snapshot.take([])
    return snapshot


def originals(snapshot):
    found = {}
    for path in snapshot.paths:
        if (file := snapshot.state(path)).exists:
            kept = (os.fsdecode(file.data), None) if file.type == "symlink" else (file.data, file.mode)
            found[os.fsdecode(path[len(snapshot.workspace) + 1 :])] = kept
    snapshot.release()
    return found


@pytest.mark.parametrize("name", TREES)
def test_the_starting_tree_outlasts_the_removal_of_everything(work, name):
    shell(TREES[name], work)
    expected = {name: it for name, it in tree(work).items() if name != ".git"}
    snapshot = take(work)
    shell("rm -rf ./* .git", work.parent)
    assert originals(snapshot) == expected


def test_a_file_that_its_blob_does_not_determine_is_missed(work):
    shell(f"{INIT}; echo '* text=auto' > .gitattributes; printf 'c\\r\\nd\\n' > mixed; {PACKED}", work)
    assert take(work).state(bytes(work / "mixed")).state == "missed"


@pytest.mark.parametrize("loss", ["git gc -q --prune=now", "rm -rf .git"])
def test_what_was_not_yet_secured_comes_from_the_objects_or_the_disk(work, monkeypatch, loss):
    monkeypatch.setattr(module, "_SECURED_BEFORE_START", 0)
    shell(f"{INIT}; chmod 644 a; {PACKED}; echo l > loose; {COMMIT}", work)
    expected, snapshot = tree(work), take(work)
    shell(f"{loss}; sleep 0.02; echo changed > a", work)
    snapshot.secure(float("inf"))
    shell("rm -rf * .git", work)
    assert originals(snapshot) == expected


def test_the_repository_is_not_written_to_and_its_programs_are_not_run(work):
    trap = "touch ../ran; cat"
    shell(f"{INIT}; echo '* filter=a=b' > .gitattributes; {PACKED}; touch a d/b", work)
    shell(f"git config filter.a=b.clean '{trap}'; git config core.fsmonitor '{trap}'", work)

    def statuses():
        return {path: (path.lstat().st_ctime_ns, path.lstat().st_nlink) for path in work.parent.rglob("*")}

    before = statuses()
    assert take(work).state(bytes(work / "a")).git_status == "clean"
    assert statuses() == before


def test_ignore_rules_are_those_of_the_start(work):
    rules = "printf '*.log\\n!keep.log\\n/out/\\nlogs/*\\n!logs/.keep\\n' > .gitignore"
    rules += "; echo '!*.log' > d/.gitignore"
    shell(
        f"{INIT}; {rules}; echo local >> .git/info/exclude; echo t > t.log; git add -f t.log; {PACKED}", work
    )
    snapshot = take(work)
    shell("echo '*' > .gitignore", work)
    ignored = ["x.log", "out/a/b", "logs/a", "d/local", "d/node_modules/x/y.js", "__pycache__/a.pyc"]
    kept = ["keep.log", "d/x.log", "d/out/a", "logs/.keep", "t.log", "new.py", ".coveragerc"]
    assert [name for name in ignored + kept if snapshot.is_ignored(bytes(work / name))] == ignored


def test_a_home_folder_is_copied_only_in_part(work):
    shell("mkdir .hidden many; echo a > .hidden/a; echo b > b; cd many; touch $(seq 2100)", work)
    snapshot = take(work, home=str(work))
    states = [snapshot.state(path).state for path in map(bytes, work.glob("many/*"))]
    assert (snapshot.state(bytes(work / "b")).data, set(states)) == (b"b\n", {"exact", "missed"})
    assert snapshot.state(bytes(work / ".hidden/a")).state == "missed"
