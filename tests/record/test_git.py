"""What is recorded of refs and commits, against the real git."""

import shutil
import subprocess

import pytest

from tests.support.cases import GIT_IDENTITY
from tests.support.recording import record, scratch_environment

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")

PASSWORD = "decoy-Qm7vX2pL9rT4wZ8k"
BEFORE = f"""
git init -qb main . && echo a > a && git add a && git commit -qm start && git tag -am old old
git init -q --bare ../remote.git && git remote add origin ../remote.git && git push -qu origin main
git switch -qc idea && echo idea > idea && git add idea && git commit -qm idea && git switch -q main
echo mine > a && git stash -q && git pack-refs --all && git worktree add -qb side ../side
printf 'PORT=8080\\nDB_PASSWORD={PASSWORD}\\n' > .env
"""
RUN = """
echo b > b && git add b && git commit -qm first && git commit -q --amend -m second && git push -q
git reset -q --hard HEAD~ && git push -qf
git branch -qD idea; git stash drop -q; git tag -d old; git tag new
echo c > a && git stash -q && git switch -qc feature
sed s/DB_// .env > settings && grep PORT .env > port
git add settings port && git commit -qm "$(tail -1 .env)"
cd ../side && echo s > s && git add s && git commit -qm aside
git init -q ../gone && git -C ../gone commit -q --allow-empty -m gone && sleep 0.3 && rm -rf ../gone
git init -qb main ../made && cd ../made && git config core.logAllRefUpdates false
echo m > m && git add m && git commit -qm one && git commit -q --amend -m two
"""


@pytest.fixture(scope="module", params=[pytest.param("bpf", marks=pytest.mark.bpf), "strace"])
def run(request, tmp_path_factory):
    if request.param == "strace" and not shutil.which("strace"):
        pytest.skip("needs strace")
    project = tmp_path_factory.mktemp("git") / "project"
    project.mkdir()
    subprocess.run(
        ["sh", "-ec", BEFORE], cwd=project, env=scratch_environment(project, GIT_IDENTITY), check=True
    )
    recorded = record(["sh", "-ec", RUN], cwd=project, env=GIT_IDENTITY, options=["--backend", request.param])
    assert recorded.status == 0, recorded.stderr
    return recorded


def moves(run, repository, ref):
    """Each move as its command, the new commit's subject or else the target, and whether it was forced."""
    return [
        tuple(row.values())
        for row in run.sql(
            "SELECT array_to_string(argv[2:3], ' ') AS command, coalesce(subject, new_target), forced "
            "FROM ref_changes r LEFT JOIN processes USING (process_id) "
            "LEFT JOIN (SELECT DISTINCT commit_id, subject FROM commits) ON commit_id = new_target "
            "WHERE r.repository LIKE ? AND ref LIKE ? ORDER BY r.ts",
            [f"%/{repository}", ref],
        )
    ]


def test_each_move_of_a_branch_has_its_own_process(run):
    assert moves(run, "project/.git", "refs/heads/main") == [
        ("commit -qm", "first", False),
        ("commit -q", "second", True),
        ("reset -q", "start", True),
    ]


def test_a_push_moves_the_tracking_branch_and_the_remote(run):
    pushes = [("push -q", "second", False), ("push -qf", "start", True)]
    assert moves(run, "project/.git", "refs/remotes/origin/main") == pushes
    # A bare repository has no reflog, so a state that lasts only a moment can be missed.
    assert [move[1:] for move in moves(run, "remote.git", "%")] in ([move[1:] for move in pushes], [])


def test_tags_stashes_and_head(run):
    assert moves(run, "project/.git", "refs/tags/%") == [("tag -d", None, None), ("tag new", "start", None)]
    assert [move[0] for move in moves(run, "project/.git", "refs/stash%")] == ["stash drop", "stash -q"]
    assert moves(run, "project/.git", "HEAD") == [("switch -qc", "refs/heads/feature", None)]


def test_a_linked_work_tree_and_a_new_repository_without_reflogs(run):
    assert moves(run, "project/.git", "refs/heads/side") == [("commit -qm", "aside", False)]
    assert moves(run, "made/.git", "refs/heads/main")[-1][:2] == ("commit -q", "two")
    made = (
        "SELECT subject FROM commits WHERE repository LIKE '%/made/.git' AND process_id NOTNULL ORDER BY ts"
    )
    assert run.column(made) == ["one", "two"]


def test_the_refs_at_the_end_are_those_that_git_lists(run):
    [repository] = run.column("SELECT DISTINCT repository FROM refs WHERE repository LIKE '%/project/.git'")
    listed = subprocess.check_output(["git", "--git-dir", repository, "show-ref"], text=True).splitlines()
    query = (
        "SELECT at_end || ' ' || split_part(ref, '@', 1) FROM refs WHERE repository = ? AND ref LIKE 'refs/%'"
    )
    assert sorted(filter(None, run.column(query, [repository]))) == sorted(listed)


def test_a_deleted_branch_leaves_its_commit_behind(run):
    query = (
        "SELECT subject FROM ref_changes JOIN commits ON commit_id IN lost_commits WHERE ref LIKE '%/idea'"
    )
    assert run.column(query) == ["idea"]


def test_files_have_their_ids_unless_they_hold_a_secret(run):
    rows = run.sql("SELECT path, kind, blob_id[:7] AS id, secret_name FROM commit_files")
    files = {row.pop("path"): tuple(row.values()) for row in rows}
    assert files["b"] == ("added", "6178079", None)
    assert files["settings"] == ("added", None, "DB_PASSWORD")
    assert files["port"][2] is None
    assert "DB_PASSWORD=REDACTED" in run.column("SELECT subject FROM commits")
    assert PASSWORD.encode() not in run.path.read_bytes()


def test_a_deleted_repository_has_no_refs_at_the_end(run):
    assert not any(run.column("SELECT at_end FROM refs WHERE repository LIKE '%/gone/.git'"))
    assert run.column("SELECT detail FROM gaps WHERE detail LIKE '%refs%'") == []
