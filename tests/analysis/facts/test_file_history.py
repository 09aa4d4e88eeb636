"""The net changes of recorded file operations, against what is really on disk."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from agentscope import open_recording
from agentscope.analysis.facts.file_history import FileHistory
from agentscope.query.run import RunQuery
from agentscope.report.summary import summarize
from tests.support.recording import record
from tests.support.rounds import ROUNDS

BACKENDS = [
    pytest.param("bpf", marks=pytest.mark.bpf),
    pytest.param("strace", marks=pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")),
]
WORKLOAD = Path(__file__).with_name("random_changes.py")
SEEDS = range(ROUNDS)


def populate(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"b {name}\n")


def snapshot(folder):
    """Each path's kind, mode and content."""
    return {
        str(path): (path.lstat().st_mode, path.is_dir() or path.is_symlink() or path.read_text())
        for path in folder.rglob("*")
    }


@pytest.mark.bpf
def test_random_operations_agree_with_the_disk(tmp_path):
    work = tmp_path.resolve() / "work"
    for seed in SEEDS:
        populate(work / str(seed), ["a", "b", "d/a", "d/c", "d/e/a", "e/b"])
    before = snapshot(work)
    run = record([sys.executable, "-S", WORKLOAD, *SEEDS], cwd=work)
    assert run.status == 0, run.stderr
    after = snapshot(work)
    with open_recording(run.path) as recording:
        changes = [
            it for it in FileHistory(RunQuery(recording.db)).net_changes() if it.path.startswith(f"{work}/")
        ]
    changes = [it for it in changes if it.effect != "temporary"]

    allowed = {
        (True, True): {"modified", "written", "permissions"},
        (False, True): {"created", "written", "new folder"},
        (True, False): {"deleted"},
        (False, False): set(),
    }
    assert [it for it in changes if it.effect not in allowed[it.path in before, it.path in after]] == []
    assert {it.effect for it in changes} == set().union(*allowed.values())
    # Files that went along with their folder are not named by any event.
    listed = {it.path for it in changes}
    moved = set(run.column("SELECT unnest([path, new_path]) FROM files WHERE op = 'rename'")) & listed
    different = {path for path in before | after if before.get(path) != after.get(path)}
    assert [path for path in different - listed if moved.isdisjoint(map(str, Path(path).parents))] == []


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_report_lists_what_everyday_commands_changed(backend, tmp_path):
    work = tmp_path / "work"
    populate(work, ["gone.py", "run.sh", "same.py", "edited.py", "moved.py", "over.py", "left", "right"])
    populate(work, ["tree/a", "tree/sub/b", "old/a", "old/b"])
    (work / "empty").mkdir()
    script = f"""
        {sys.executable} -Sc 'import ctypes; ctypes.CDLL(None).renameat2(-100, b"left", -100, b"right", 2)'
        sed -i s/b/x/ gone.py; rm gone.py; chmod +x run.sh; mv same.py same.bak; mv same.bak same.py
        sed -i s/b/x/ edited.py; mv moved.py there.py; echo > new; mv new over.py; rm -rf tree; rmdir empty
        mv old/ young/; rm young/a; ln -s run.sh link; echo > brief; mv brief briefer; rm briefer
    """
    run = record(script, cwd=work, options=["--backend", backend])
    with open_recording(run.path) as recording:
        changes = {os.path.relpath(it.path, work): it.change for it in summarize(recording).changes}
    assert changes == {
        **dict.fromkeys(["gone.py", "moved.py", "empty", "old", "old/a"], "deleted"),
        **dict.fromkeys(["tree", "tree/a", "tree/sub", "tree/sub/b"], "deleted"),
        **dict.fromkeys(["run.sh", "edited.py", "over.py", "left", "right"], "modified"),
        **dict.fromkeys(["there.py", "young", "link"], "created"),
    }
