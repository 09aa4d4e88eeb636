"""What is mounted in a chroot keeps its path inside, where a build expects the project."""

import os
import shlex
import sys

import pytest

from tests.support.recording import record

pytestmark = [pytest.mark.bpf, pytest.mark.skipif(os.geteuid() != 0, reason="mounting needs root")]

EDIT = """
import os, sys
os.chroot(sys.argv[1])
open("/own", "w").close()
open(sys.argv[2] + "/draft", "w").close()
os.rename(sys.argv[2] + "/draft", sys.argv[2] + "/final")
"""


@pytest.mark.parametrize("backend", ["bpf", "strace"])
@pytest.mark.parametrize("root_is_a_mount", [False, True])
def test_a_workspace_that_is_mounted_at_its_own_path_is_the_workspace(work, backend, root_is_a_mount):
    jail = work.parent / "a jail"
    os.makedirs(inside := f"{jail}{work}")
    binds = [(jail, jail)] * root_is_a_mount + [(work, inside)]
    mounts = "; ".join(shlex.join(["mount", "--bind", *map(str, bind)]) for bind in binds)

    run = record(
        [sys.executable, "-BS", "-c", EDIT, jail, work],
        cwd=work,
        options=["--backend", backend],
        prefix=["unshare", "--mount", "sh", "-ec", f'{mounts}; exec "$@"', "sh"],
    )

    changes = run.sql("SELECT path, new_path FROM files WHERE op IN ('create', 'rename') ORDER BY event_id")
    assert [tuple(row.values()) for row in changes] == [
        ("/own" if root_is_a_mount else f"{jail}/own", None),
        (f"{work}/draft", None),
        (f"{work}/draft", f"{work}/final"),
    ]
