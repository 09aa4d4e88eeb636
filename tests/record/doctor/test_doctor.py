import os
import platform
import re
import shutil
import subprocess
import sys

import pytest

from agentscope.record.hints import install
from tests.support.recording import AGENTSCOPE, scratch_environment

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
needs_strace = pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")


def doctor(home, command=AGENTSCOPE, **environment):
    done = subprocess.run(
        [*command, "doctor"], env=scratch_environment(home, environment), capture_output=True, text=True
    )
    assert done.stderr == ""
    answers = dict(re.findall(r"^(\S.*?)  +(yes|no|maybe) ", done.stdout, re.MULTILINE))
    return done.returncode, answers, done.stdout


@pytest.mark.bpf
def test_ebpf_and_tls_capture_are_really_tried(tmp_path):
    status, answers, text = doctor(tmp_path)
    assert (status, answers["eBPF"]) == (0, "yes")
    assert "read a trial program's TLS session" in text or "no uprobes" in text
    assert text.endswith("will use eBPF.\n")


@linux
@needs_strace
def test_without_bcc_strace_stands_in(tmp_path):
    status, answers, text = doctor(tmp_path, AGENTSCOPE_BCC_PYTHON=tmp_path / "absent")
    assert (status, answers["BCC"], answers["eBPF"], answers["strace"]) == (0, "no", "no", "yes")
    assert "Correct or unset AGENTSCOPE_BCC_PYTHON" in text
    assert "will use strace" in text


@linux
def test_a_machine_that_cannot_record_fails_with_the_fixes(tmp_path):
    status, answers, text = doctor(tmp_path, AGENTSCOPE_BCC_PYTHON=tmp_path / "absent", PATH=tmp_path)
    assert (status, answers["eBPF"], answers["strace"]) == (1, "no", "no")
    assert install("strace") in text


def test_on_macos_nothing_of_linux_is_loaded(tmp_path):
    as_if_on_macos = (
        "import platform, sys; platform.system = lambda: 'Darwin'\n"
        "sys.modules['agentscope.record.launch'] = sys.modules['agentscope.record.bpf.backend'] = None\n"
        "from agentscope.commands.main import main; main()"
    )
    status, answers, text = doctor(tmp_path, [sys.executable, "-c", as_if_on_macos])
    assert (status, answers["recording"]) == (0, "no")
    assert "Every command but `record` works here." in text


@pytest.mark.parametrize(
    ("release", "command"),
    [
        ({"ID": "linuxmint", "ID_LIKE": "ubuntu debian"}, "`sudo apt-get install python3-bpfcc`"),
        ({"ID": "rocky", "ID_LIKE": "rhel centos fedora"}, "`sudo dnf install python3-bcc`"),
        ({"ID": "arch"}, "`sudo pacman -S python-bcc`"),
        ({"ID": "unheard-of"}, "install your distribution's Python binding for BCC"),
    ],
)
def test_the_fix_is_in_the_distributions_own_terms(monkeypatch, release, command):
    monkeypatch.setattr(platform, "freedesktop_os_release", lambda: release)
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    assert install("bcc").startswith(command)
