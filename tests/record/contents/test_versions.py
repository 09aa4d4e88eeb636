"""What is kept of files, and what never is. One run for each backend holds all the cases."""

import base64
import os
import shutil
import sys

import pytest

from tests.record.contents.operations import shell
from tests.support.cases import GIT_IDENTITY
from tests.support.recording import record

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")

PASSWORD, LATE, CLOUD = "decoy-Qm7vX2pL9rT4wZ8k", "plum-orchard-kettle", "decoyW4n8Zr2Kq6Tb1Yx5Hc9"
TOKEN = "ghp_" + "Zq8Lk2Vn5Xc7Bm1Rt4Yw9Hs3Df6Gj0Pa2Ue5"
BEFORE = f"""
git init -q . && printf 'build/\\n*.db\\n.env\\n' > .gitignore && mkdir build src
printf 'PORT=8080\\nDB_PASSWORD={PASSWORD}\\n' > .env && echo 'Be brief.' > AGENTS.md
echo one > src/clean.py && echo one > src/dirty.py && echo one > build/tracked && echo one > twin
git add . && git add -f build/tracked && git commit -qm start && echo mine >> src/dirty.py && ln twin ../twin
echo rows > dev.db && echo draft > notes && tar czf old.tgz .env
mkdir ../private && echo key > ../private/notes
"""
RUN = f"""
cat AGENTS.md > /dev/null; echo two | tee src/clean.py src/dirty.py build/tracked ../twin > /dev/null
rm dev.db notes old.tgz; echo hidden >> .gitignore; echo here > hidden
echo o > build/out; mkdir -p node_modules/a; echo m > node_modules/a/index.js
head -c 5000000 /dev/zero > large; mkfifo fifo
mkdir swap; echo own > swap/notes; rm -r swap; ln -s ../private swap

cp .env copy; cat .env > catted; base64 .env > encoded; cat .env | rev > reversed; tar czf new.tgz .env src
mkdir tree; cp .env src/clean.py tree; cp -r tree tree2; rev copy > second-hand; mv .env renamed
mkdir -p ../lib/site-packages; cp renamed ../lib/site-packages/a.py
rev ../lib/site-packages/a.py > via-library
git hash-object -w encoded > ../id; git cat-file blob $(cat ../id) > from-git
mkdir -p ../ssl/certs; echo public > ../ssl/certs/ca.pem; cat ../ssl/certs/ca.pem > certificate
mkdir ~/.aws; printf '[default]\\nregion = x\\naws_secret_access_key = {CLOUD}\\n' > ~/.aws/credentials
cp ~/.aws/credentials cloud
echo 'token = "{TOKEN}"' > config.py; printf '\\0\\377{TOKEN}\\0' > blob
printf '\\377\\376' > wide; iconv -t UTF-16LE config.py >> wide
printf 'say plum-%s\\n' orchard-kettle > early; sleep 0.6
printf 'API_PASSWORD=%s\\n' $(cut -c5- early) > .env.local

cd ..; echo ': direct' > direct; chmod +x direct; sh direct; rm direct
printf '#!/bin/sh\\n: shebang\\n' > shebang; chmod +x shebang; ./shebang; rm shebang
echo 'first = 1' > fix.py; {sys.executable} -IS fix.py
echo 'second = 2' > fix.py; {sys.executable} -IS fix.py
echo ': sourced' > sourced; . ./sourced; echo ': input' > input; sh < input
echo ': piped' > piped; cat piped | sh
echo 'never run' > data.sh; wc data.sh; rm fix.py sourced input piped data.sh; cd -
echo ': ignored' > build/x.sh; sh build/x.sh

echo 'alias a=b' >> ~/.bashrc; echo ': hook' > .git/hooks/pre-commit; git config user.name Someone
"""


@pytest.fixture(scope="module", params=[pytest.param("bpf", marks=pytest.mark.bpf), "strace"])
def run(request, tmp_path_factory):
    if request.param == "strace" and not shutil.which("strace"):
        pytest.skip("needs strace")
    project = tmp_path_factory.mktemp("contents") / "project"
    project.mkdir()
    shell(BEFORE, project)
    home = project.with_name("home")
    home.mkdir()
    (home / ".bashrc").write_text("# mine\n")
    (project.parent / "run.sh").write_text(RUN)
    environment, options = {**GIT_IDENTITY, "HOME": home}, ["--backend", request.param]
    recorded = record(["bash", "-e", "../run.sh"], cwd=project, env=environment, options=options)
    assert recorded.status == 0, recorded.stderr
    recorded.versions = recorded.sql("SELECT * FROM contents ORDER BY version_id")
    return recorded


def versions(run, name):
    return [it for it in run.versions if it["relative_path"] == name or it["path"].endswith(f"/home/{name}")]


def ends(run, name):
    """The first and the last version, each as its text, or else why it has none."""
    first, *_, last = versions(run, name)
    return tuple(it["text"] or ("absent" if it["type"] == "absent" else it["state"]) for it in (first, last))


@pytest.mark.parametrize(
    ("name", "before", "after", "status"),
    [
        ("src/clean.py", "one\n", "two\n", "clean"),
        ("src/dirty.py", "one\nmine\n", "two\n", "modified"),
        ("notes", "draft\n", "absent", "untracked"),
        ("build/tracked", "one\n", "two\n", "clean"),
        ("twin", "one\n", "two\n", "clean"),
        ("hidden", "absent", "here\n", None),
        ("dev.db", "ignored", "absent", "ignored"),
        ("build/out", "absent", "ignored", None),
        ("node_modules/a/index.js", "absent", "ignored", None),
        ("large", "absent", "too_large", None),
        ("swap", "absent", "../private", None),
        ("certificate", "absent", "public\n", None),
        ("tree2/clean.py", "absent", "two\n", None),
        (".bashrc", "# mine\n", "# mine\nalias a=b\n", None),
        (".git/hooks/pre-commit", "absent", ": hook\n", None),
    ],
)
def test_a_changed_file_has_its_before_and_after(run, name, before, after, status):
    assert (*ends(run, name), versions(run, name)[0]["git_status"]) == (before, after, status)


def test_uncommitted_work_has_the_committed_text_beside_it(run):
    query = "SELECT text FROM evidence_versions v JOIN evidence_contents c ON c.hash = committed_hash"
    assert run.column(query) == ["one\n"]


def test_instructions_that_were_read_are_kept(run):
    assert [(it["role"], it["text"]) for it in versions(run, "AGENTS.md")] == [
        ("instructions", "Be brief.\n")
    ]


def test_no_link_is_followed_and_only_files_have_versions(run):
    assert "key\n" not in [it["text"] for it in run.versions]
    assert versions(run, "fifo") == versions(run, ".git/config") == versions(run, ".git/index") == []


def test_every_change_has_its_process(run):
    first = {it["path"]: it["version_id"] for it in reversed(run.versions)}
    assert [
        it["path"] for it in run.versions if not it["process_id"] and it["version_id"] > first[it["path"]]
    ] == []


def test_scripts_are_kept_as_they_were_when_they_ran(run):
    scripts = [(os.path.basename(it["path"]), it["text"]) for it in run.versions if it["role"] == "script"]
    assert scripts == [
        ("direct", ": direct\n"),
        ("shebang", "#!/bin/sh\n: shebang\n"),
        ("fix.py", "first = 1\n"),
        ("fix.py", "second = 2\n"),
        ("sourced", ": sourced\n"),
        ("input", ": input\n"),
        ("piped", ": piped\n"),
        ("x.sh", ": ignored\n"),
    ]


@pytest.mark.parametrize(
    "name",
    [
        "copy",
        "catted",
        "encoded",
        "reversed",
        "new.tgz",
        "tree2/.env",
        "second-hand",
        "via-library",
        "from-git",
        "renamed",
        "cloud",
        ".env.local",
    ],
)
def test_a_copy_of_a_credential_file_is_withheld(run, name):
    assert ends(run, name)[1] in (("secret", "ignored") if name.endswith("/.env") else ("secret",))


def test_an_earlier_archive_of_a_credential_file_is_withheld(run):
    assert ends(run, "old.tgz") == ("secret", "absent")


def test_tokens_are_redacted_in_any_encoding_and_when_learned_later(run):
    kept = {name: versions(run, name)[-1] for name in ("config.py", "blob", "wide", "early")}
    assert {it["state"] for it in kept.values()} == {"redacted"}
    assert kept["config.py"]["text"] == kept["wide"]["data"].decode("utf-16") == 'token = "ghp_REDACTED"\n'
    assert (kept["blob"]["data"], kept["early"]["text"]) == (b"\0\377ghp_REDACTED\0", "say REDACTED\n")


def test_stored_bytes_hold_no_secret_and_match_their_hash(run):
    stored = "SELECT hash, coalesce(encode(text), data) AS bytes FROM evidence_contents"
    assert run.column(f"SELECT hash FROM ({stored}) WHERE hash <> sha256(bytes)") == []
    everything = b"".join(row["bytes"] for row in run.sql(stored))
    for secret in (PASSWORD, LATE, CLOUD, TOKEN[4:]):
        for spelling in (secret.encode(), secret[::-1].encode(), secret.encode("utf-16-le")):
            assert spelling not in everything
    assert base64.b64encode(b"PORT=8080") not in everything


@pytest.mark.bpf
@pytest.mark.parametrize(
    ("options", "kept"), [(["--no-contents"], []), (["--exclude-path", "left"], ["kept"])]
)
def test_options_leave_contents_out(work, options, kept):
    run = record("echo a > kept; echo b > left", cwd=work, options=options)
    assert run.column("SELECT DISTINCT relative_path FROM contents") == kept
