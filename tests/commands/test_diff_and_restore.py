"""`diff` and `restore` on invented recordings of real folders. git itself applies the patches."""

import os
import shutil
import stat
import subprocess
from typing import NamedTuple

import pytest

from tests.support.invented import HOSTILE, InventedRun, cli, edited, honest_run

LINES = b"".join(b"line %d\n" % number for number in range(20))
TOKEN = b"token = '[REDACTED]'\n"


class File(NamedTuple):
    data: bytes
    mode: int = 0o644
    file_type: str = "file"
    state: str = "exact"


def link(target):
    return File(target.encode(), 0o777, "symlink")


def put(root, name, file):
    path = root / name
    if os.path.lexists(path):
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
    if file and file.file_type == "symlink":
        path.symlink_to(file.data.decode())
    elif file:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(file.data)
        path.chmod(file.mode)
    return path


def tree(root):
    found = {}
    for folder, folders, names in os.walk(root):
        for path in (os.path.join(folder, name) for name in folders + names):
            if os.path.islink(path):
                found[os.path.relpath(path, root)] = os.readlink(path)
            elif os.path.isfile(path):
                with open(path, "rb") as file:
                    found[os.path.relpath(path, root)] = file.read(), stat.S_IMODE(os.stat(path).st_mode)
    return found


class Recorded:
    """Applies steps to a real folder, and invents their recording. The steps are numbered from 2."""

    def __init__(self, folder, start, *steps):
        self.root, self.start, self.path = folder / "shop", folder / "start", folder / "run.duckdb"
        for root in (self.root, self.start):
            root.mkdir()
            for name, file in start.items():
                put(root, name, file)
        baseline = {"workspace_inode": self.root.stat().st_ino}
        made = InventedRun(cwd=str(self.root), workspace=str(self.root), baseline=baseline)

        def note(process, name, file):
            about = file._asdict() if file else {"data": None}
            if file and process:
                about["mtime_ns"] = (self.root / name).lstat().st_mtime_ns
            made.version(process, os.fsencode(name), **about)

        for name in {name for step in steps for name in step}:
            note(None, name, start.get(name))
        self.trees = [tree(self.root)]
        for number, step in enumerate(steps):
            with made.shell(f"edit {number}") as shell:
                for name, file in step.items():
                    if not os.path.lexists((self.root / name).parent):
                        made.file(shell, "mkdir", os.path.dirname(name))
                    put(self.root, name, file)
                    made.file(shell, "write" if file else "delete", os.fsencode(name))
                    note(shell, name, file)
            self.trees.append(tree(self.root))
        made.save(self.path)

    def apply(self, *options):
        patch = cli("diff", self.path, *options).out.encode(errors="surrogateescape")
        environment = {"PATH": os.environ["PATH"], "GIT_CEILING_DIRECTORIES": str(self.start.parent)}
        subprocess.run(
            ["git", "apply"], input=patch, cwd=self.start, env=environment, check=True, umask=0o022
        )
        return tree(self.start)


@pytest.fixture
def awkward(tmp_path):
    start = {
        "calc.py": File(LINES),
        "dos.txt": File(b"a\r\nb\r\n"),
        "cut": File(b"no newline"),
        "run.sh": File(b"x\n"),
        "logo.png": File(b"\x89PNG\0" + bytes(range(256))),
        "old name": File(LINES + b"old\n"),
        "empty": File(b""),
        "link": link("calc.py"),
        "to_link": File(b"file\n"),
        "sub/deep": File(b"deep\n"),
        "to_folder": File(b"f\n"),
        "latin": File(b"caf\xe9\n"),
        "-- dashes": File(b"-- a\n++ b\n@@ c\n"),
    }
    first = {
        "calc.py": File(LINES.replace(b"line 3", b"three")),
        "dos.txt": File(b"a\r\nB\r\n"),
        "cut": File(b"no newline\n"),
        "run.sh": File(b"x\n", 0o755),
        "logo.png": File(b"\0" * 300),
        "old name": None,
        "new/na me": File(LINES + b"new\n"),
        "latin": File(b"th\xe9\n"),
        "-- dashes": File(b"++ b\n"),
    }
    second = {
        "calc.py": File(LINES + b"end"),
        "empty": None,
        "new/empty": File(b""),
        "link": link("/etc/hostname"),
        "to_link": link("cut"),
        "sub/deep": None,
        "sub": link(".."),
        "to_folder": None,
        "to_folder/in": File(b"in\n"),
        'tab\there "é"\n': File(b"odd\n"),
        os.fsdecode(b"caf\xe9"): File(b"raw\n"),
        "数据.txt": File(b"wide\n"),
    }
    return Recorded(tmp_path, start, first, second)


def test_git_applies_the_whole_patch_and_restore_undoes_it(awkward):
    assert awkward.apply() == awkward.trees[2]
    assert cli("restore", awkward.path, "--dry-run").status == 0
    assert tree(awkward.root) == awkward.trees[2]
    assert cli("restore", awkward.path).status == 0
    assert tree(awkward.root) == awkward.trees[0]
    assert not (awkward.root / "new").exists()
    assert "nothing to restore" in cli("restore", awkward.path).err


def test_steps_and_paths_narrow_both(awkward):
    assert awkward.apply("--step", 2) == awkward.trees[1]
    assert awkward.apply("--step", 3) == awkward.trees[2]
    assert cli("diff", awkward.path, "--stat", "*.py", "new", "--step", 2).out.splitlines() == [
        " calc.py               | 2 +-",
        " old name => new/na me | 2 +-",
        " 2 files changed, 2 insertions(+), 2 deletions(-)",
    ]
    assert cli("restore", awkward.path, "calc.py", "--step", 3).out == "restored calc.py\n"
    assert tree(awkward.root) == awkward.trees[2] | {"calc.py": awkward.trees[1]["calc.py"]}
    assert cli("restore", awkward.path, "--step", 3).status == 0
    assert tree(awkward.root) == awkward.trees[1]
    assert "no step 9" in cli("diff", awkward.path, "--step", 9).err


def test_a_file_changed_since_the_run_is_refused_unless_forced(tmp_path):
    run = Recorded(tmp_path, {"a": File(b"1\n"), "b": File(b"1\n")}, dict.fromkeys("abc", File(b"2\n")))
    for name in "ac":
        put(run.root, name, File(b"mine\n"))
    ran = cli("restore", run.path)
    assert (ran.status, ran.out.splitlines()[:2]) == (
        1,
        ["refused a: it has changed since the run", "restored b"],
    )
    assert (run.root / "c").read_bytes() == b"mine\n"
    assert cli("restore", run.path, "--force").status == 0
    assert tree(run.root) == run.trees[0]


def test_what_was_not_kept_exactly_is_neither_applied_nor_restored(tmp_path):
    secret = File(b"KEY=1\n", state="secret")
    start = {"a": File(b"1\n"), "conf.py": File(TOKEN, state="redacted"), ".env": secret}
    step = {
        "a": File(b"2\n"), "conf.py": File(TOKEN + b"debug = 1\n", state="redacted"), ".env": None,
        "env.tgz": File(b"packed", state="secret"), "build/x.o": File(b"o", state="ignored"),
    }  # fmt: skip
    run = Recorded(tmp_path, start, step)
    assert run.apply() == run.trees[0] | {"a": run.trees[1]["a"]}
    shown = cli("diff", run.path)
    assert "# conf.py was modified, and is not in this patch: a secret in it was redacted.\n" in shown.out
    assert "# +debug = 1\n" in shown.out
    assert "1 ignored file" in shown.err
    ran = cli("restore", run.path)
    assert (ran.status, ran.out.splitlines()) == (1, [
        "cannot restore .env: it holds credentials, which are never kept",
        "restored a",
        "cannot restore conf.py: a secret in it was redacted",
        "refused env.tgz: it may hold the only copy of .env",
    ])  # fmt: skip
    assert tree(run.root) == run.trees[1] | {"a": run.trees[0]["a"]}


def test_steps_can_be_undone_one_at_a_time(tmp_path):
    steps = {"a": File(b"2\n")}, {"a": None, "b": File(b"2\n")}, {"a": File(b"3\n"), "b": File(b"4\n")}
    run = Recorded(tmp_path, {"a": File(b"1\n")}, *steps)
    for step in (4, 3, 2):
        assert cli("restore", run.path, "--step", step).status == 0
        assert tree(run.root) == run.trees[step - 2]


def test_a_hook_is_shown_and_does_not_spoil_the_patch(tmp_path):
    run = Recorded(tmp_path, {}, {"a": File(b"1\n"), ".git/hooks/pre-commit": File(b"true\n")})
    assert run.apply() == {"a": run.trees[1]["a"]}
    assert "# +true\n" in cli("diff", run.path).out
    assert "cannot restore .git/hooks/pre-commit: it is in .git\n" in cli("restore", run.path).out


def test_an_edit_to_a_redacted_file_keeps_no_other_file_from_being_removed(tmp_path):
    step = {"conf.py": File(TOKEN + b"x\n", state="redacted"), "large": File(b"0", state="too_large")}
    run = Recorded(tmp_path, {"conf.py": File(TOKEN, state="redacted")}, step)
    assert "removed large\n" in cli("restore", run.path).out


def test_a_renamed_secret_is_moved_back(tmp_path):
    secret = File(b"KEY=1\n", 0o600, state="secret")
    run = Recorded(tmp_path, {".env": secret}, {".env": None, "old/env": secret})
    assert cli("restore", run.path).out == "restored .env\n"
    assert tree(run.root) == run.trees[0]


def test_restore_follows_no_link_out_of_the_workspace(tmp_path):
    run = Recorded(
        tmp_path, {"sub/a": File(b"1\n"), "b": File(b"1\n")}, dict.fromkeys(["sub/a", "b"], File(b"2\n"))
    )
    outside = put(tmp_path, "outside/a", File(b"2\n"))
    put(run.root, "sub", link("../outside"))
    put(run.root, "b", link("../outside/a"))
    ran = cli("restore", run.path, "--force")
    assert ran.out == "restored b\ncannot restore sub/a: sub is a link or a file, not a folder\n"
    assert outside.read_bytes() == b"2\n"


def test_a_forged_recording_reaches_nothing(tmp_path, monkeypatch):
    root = put(tmp_path, "shop/.git/config", File(b"")).parents[1]
    made = InventedRun(cwd=str(root), workspace=str(root))
    with made.shell("true") as shell:
        for name in ("../up", f"{tmp_path}/beside", ".git/hooks/pre-commit", ".GIT/x", "a/../../up", HOSTILE):
            made.version(None, name, b"planted\n", mode=0o4755)
            made.version(shell, name, None)
    forged = made.save(tmp_path / "forged.duckdb")
    before = tree(tmp_path)
    assert "--workspace" in cli("restore", forged, "--force").err
    monkeypatch.chdir(root)
    ran = cli("restore", forged, "--force")
    assert ran.out.count("it is outside the workspace") >= 5
    assert "\x1b" not in ran.out + cli("diff", forged, "--stat").out
    assert tree(tmp_path) == before
    changed = edited(forged, tmp_path / "edited.duckdb", "UPDATE evidence_contents SET text = 'x'")
    assert "does not match its digest" in cli("restore", changed).err


def test_scrubbing_leaves_contents_out_unless_asked(tmp_path):
    made = InventedRun()
    with made.shell("edit") as shell:
        for name, data in {
            "plain": b"business logic\n",
            "named": b"/home/marta/x\n",
            "bin": b"\0marta",
        }.items():
            made.version(None, name, None)
            made.version(shell, name, data)
    path = made.save(tmp_path / "run.duckdb")
    query = "SELECT relative_path, state, text FROM contents WHERE type = 'file' ORDER BY 1"

    def exported(name, *options):
        assert cli("export", path, "--format=duckdb", "--scrub", *options, "-o", tmp_path / name).status == 0
        assert b"marta" not in (tmp_path / name).read_bytes()
        return [tuple(row.values()) for row in cli("sql", tmp_path / name, query, "--format=json").json()]

    assert exported("bare") == [(name, "scrubbed", None) for name in ("bin", "named", "plain")]
    assert b"business" not in (tmp_path / "bare").read_bytes()
    assert "holds no file contents" in cli("diff", tmp_path / "bare").err
    assert exported("full", "--with-contents") == [
        ("bin", "scrubbed", None),
        ("named", "redacted", "/home/user/x\n"),
        ("plain", "exact", "business logic\n"),
    ]


def test_a_recording_without_contents_says_so(tmp_path):
    ran = cli("restore", honest_run().save(tmp_path / "run.duckdb"))
    assert (ran.status, "holds no file contents" in ran.err) == (2, True)
