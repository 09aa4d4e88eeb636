"""A slim image has no CA certificates, and conda's Python has no `os.memfd_create`."""

import subprocess
import sys

import pytest

from tests.record.contents.operations import shell
from tests.support.recording import scratch_environment

START = "import os, _agentscope_start; vars(os).pop('memfd_create', None); _agentscope_start.main()"


@pytest.mark.bpf
def test_a_change_in_a_repository_is_recorded_without_either(work):
    shell(
        "echo 1 > a; git init -q; git add a; git -c user.name=a -c user.email=a@b.example commit -qm a", work
    )
    environment = scratch_environment(work.parent, {"SSL_CERT_FILE": "/none", "SSL_CERT_DIR": "/none"})
    command = [sys.executable, "-c", START, "record", "--", "sh", "-c", "echo $SSL_CERT_DIR | tee a"]
    done = subprocess.run(command, cwd=work, env=environment, capture_output=True, text=True)
    assert done.stdout == "/none\n"
    assert "Changed 1 file +1 -1" in done.stderr
