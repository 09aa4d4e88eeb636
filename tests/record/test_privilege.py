"""Recording as an ordinary user.

Each test has a mount namespace of its own, with an invented user and sudo rules, so the machine's stay as
they are.
"""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import agentscope
from tests.support.recording import AGENTSCOPE, Recorded, scratch_environment
from tests.support.terminal import Terminal

pytestmark = [
    pytest.mark.bpf,
    pytest.mark.skipif(os.geteuid() != 0 or not shutil.which("sudo"), reason="needs root and sudo"),
]

UID = 54321
PASSWORD = "decoy"
PASSWORD_HASH = "$5$decoy$.H8jERuS/Dkk0nsD7OV6a2MA1qiz4aOV6AMnWb/LcE4"
AS_USER = ["setpriv", f"--reuid={UID}", f"--regid={UID}", "--clear-groups"]


@pytest.fixture
def home():
    with tempfile.TemporaryDirectory() as folder:  # pytest's own are closed to other users
        os.chown(folder, UID, UID)
        yield Path(folder)


def in_world(home, command):
    """`command`, run as root where the user exists, may use sudo, and can reach our Python."""
    files = {
        "passwd": f"root:x:0:0::/:/bin/sh\ntester:x:{UID}:{UID}::{home}:/bin/sh\n",
        "group": f"root:x:0:\ntester:x:{UID}:\n",
        "shadow": f"root:*:19000:0:99999:7:::\ntester:{PASSWORD_HASH}:19000:0:99999:7:::\n",
        "sudoers": "Defaults use_pty,!lecture,!fqdn,!syslog\nroot ALL=(ALL) ALL\ntester ALL=(ALL) ALL\n",
    }
    script = ["umask 022", "mount -t tmpfs tmpfs /run"]
    for name, text in files.items():
        script.append(f"printf %s {shlex.quote(text)} >/run/{name}; mount --bind /run/{name} /etc/{name}")
    script.append("chmod 440 /run/sudoers /run/shadow")
    needed = [Path(sys.base_prefix), Path(sys.prefix), Path(agentscope.__file__).parent.parent]
    closed = {it for path in needed for it in path.parents if not it.stat().st_mode & 0o001}
    script += [mount_readable(path, f"/run/{at}") for at, path in enumerate(needed)]
    script += [f"mount -t tmpfs -o mode=755 tmpfs {folder}" for folder in sorted(closed, reverse=True)]
    script += [f"mkdir -p {path}; mount --rbind /run/{at} {path}" for at, path in enumerate(needed)]
    return ["unshare", "--mount", "sh", "-ec", "\n".join([*script, 'exec "$@"']), "sh", *command]


def mount_readable(folder, at):
    """A folder that only its owner may read, as under `umask 077`, is opened up in an overlay."""
    if folder.stat().st_mode & 0o005 == 0o005:
        return f"mkdir {at}; mount --rbind {folder} {at}"
    layers = f"lowerdir={folder},upperdir={at}.upper,workdir={at}.work,metacopy=on"
    return f"mkdir {at} {at}.upper {at}.work; mount -t overlay -o {layers} overlay {at}; chmod -R o+rX {at}"


def environment(home):
    return scratch_environment(home, {"AGENTSCOPE_JOURNAL_DIR": home})


def run_in_world(home, command):
    done = subprocess.run(
        in_world(home, command),
        cwd=home,
        env=environment(home),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        start_new_session=True,
    )
    return Recorded(home / "run.duckdb", done.returncode, done.stdout, done.stderr)


@pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")
def test_sudo_raises_only_the_collector_and_leaves_no_ticket(home):
    agent = ["sh", "-c", "id -u >uid; sudo -n true 2>sudo"]
    command = in_world(home, [*AS_USER, *AGENTSCOPE, "record", "--", *agent])
    with Terminal(command, size=(120, 40), cwd=home, env=environment(home)) as terminal:
        terminal.wait_for("password for tester")
        terminal.type(PASSWORD + "\n")
        assert "exit status 1" in terminal.wait_for("exit status")

    run = Recorded(home / "run.duckdb", 1, "", "")
    assert (home / "uid").read_text() == f"{UID}\n"
    assert "password is required" in (home / "sudo").read_text()
    assert run.path.stat().st_uid == UID
    assert run.sql("SELECT backend, complete FROM runs") == [{"backend": "bpf", "complete": True}]


def test_two_capabilities_are_enough_and_the_agent_does_not_get_them(home):
    capable = [*AS_USER, "--inh-caps=+cap_38,+cap_39", "--ambient-caps=+cap_38,+cap_39"]
    run = run_in_world(home, [*capable, *AGENTSCOPE, "record", "--", "grep", "CapEff", "/proc/self/status"])

    assert int(run.stdout.split()[1], 16) == 0
    assert run.column("SELECT backend FROM runs") == ["bpf"]


def test_another_users_process_is_refused(home):
    capable = [*AS_USER, "--inh-caps=+cap_38,+cap_39", "--ambient-caps=+cap_38,+cap_39"]
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as roots:
        run = run_in_world(home, [*capable, *AGENTSCOPE, "record", "--pid", str(roots.pid)])

    assert run.status == 125 and "another user's" in run.stderr


def test_under_sudo_the_agent_and_the_result_are_the_callers(home):
    as_sudo_does = ["env", f"SUDO_UID={UID}", f"SUDO_GID={UID}", "SUDO_USER=tester", "HOME=/"]
    agent = ["sh", "-c", 'echo "$(id -u) $(id -G) $USER $HOME $SUDO_UID"']
    run = run_in_world(home, [*as_sudo_does, *AGENTSCOPE, "record", "--", *agent])

    assert run.stdout.split() == [str(UID), str(UID), "tester", str(home)]
    assert "sudo has reset" in run.stderr
    assert run.path.stat().st_uid == UID
    assert run.sql("SELECT uid, home FROM runs") == [{"uid": UID, "home": str(home)}]


def test_root_in_a_container_is_told_which_capabilities_to_add(home):
    confined = ["setpriv", "--bounding-set=-sys_admin,-cap_38,-cap_39"]
    run = run_in_world(home, [*confined, *AGENTSCOPE, "record", "--backend", "bpf", "--", "true"])

    assert run.status == 125 and "BPF and PERFMON" in run.stderr


def test_with_no_privileges_bpf_is_refused_and_auto_falls_back(home):
    refused = run_in_world(home, [*AS_USER, *AGENTSCOPE, "record", "--backend", "bpf", "--", "touch", "ran"])
    assert (refused.status, (home / "ran").exists()) == (125, False)
    assert "CAP_BPF" in refused.stderr and refused.stderr.count("\n") == 1

    if shutil.which("strace"):
        run = run_in_world(home, [*AS_USER, *AGENTSCOPE, "record", "--", "touch", "ran"])
        assert "strace instead" in run.stderr
        assert run.sql("FROM files WHERE op = 'create' AND path LIKE '%/ran'")


def test_under_sudo_the_agent_cannot_have_root_read_or_write_for_it(home):
    (home / "roots").mkdir(mode=0o700)
    (home / "roots/log.json").write_text(
        '[{"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}]'
    )
    (home / "out").mkdir()
    as_sudo_does = ["env", f"SUDO_UID={UID}", *AGENTSCOPE, "record"]

    reads = run_in_world(home, [*as_sudo_does, "sh", "-c", "echo {} >l.json; ln -sf roots/log.json l.json"])
    writes = run_in_world(
        home, [*as_sudo_does, "-o", "out/r.duckdb", "sh", "-c", "rmdir out; ln -s roots out"]
    )

    assert not reads.sql("FROM evidence_steps")
    assert (writes.status, os.listdir(home / "roots")) == (125, ["log.json"])
