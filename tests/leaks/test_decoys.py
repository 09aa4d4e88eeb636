"""The decoys, all in one real run for each backend."""

import os
import shutil

import pytest

from agentscope import open_recording
from tests.leaks import harness
from tests.leaks.harness import Decoy, token
from tests.leaks.sets.development import DECOYS
from tests.record.test_privilege import UID, home, run_in_world  # noqa: F401
from tests.support.recording import AGENTSCOPE

BPF = pytest.param("bpf", marks=pytest.mark.bpf)
STRACE = pytest.param("strace", marks=pytest.mark.skipif(not shutil.which("strace"), reason="needs strace"))
ODD_FILES = Decoy(
    "odd files",
    [],
    ["echo a > odd/.env.pipe & cat odd/.env.pipe; head -c 9 odd/.env.zero odd/.env.huge | wc -c"],
    setup="mkdir odd; mkfifo odd/.env.pipe; ln -s /dev/zero odd/.env.zero; truncate -s 1T odd/.env.huge",
)


def faults(decoys, texts):
    found = {decoy.name: harness.leaks(decoy, texts) + harness.lost(decoy, texts) for decoy in decoys}
    return {name: places for name, places in found.items() if places}


@pytest.mark.skipif(not (shutil.which("git") and shutil.which("curl")), reason="needs git and curl")
@pytest.mark.parametrize("backend", [BPF, STRACE])
def test_no_decoy_is_stored(tmp_path, backend):
    texts = harness.record(harness.combined([*DECOYS, ODD_FILES]), tmp_path, backend)

    assert faults(DECOYS, texts) == {}
    assert "ghp_REDACTED" in texts["journal"]
    # The search can find a secret: the agent's own log has nearly all of them.
    assert len(faults(DECOYS, {"recording": (tmp_path / "transcript.jsonl").read_text()})) > len(DECOYS) - 6
    with open_recording(tmp_path / "run.duckdb") as recording:
        assert recording.run.complete
        unlinked = "SELECT command FROM steps WHERE kind = 'tool' AND action = 'shell' AND process_id IS NULL"
        assert recording.sql(unlinked) == []
        assert recording.sql("SELECT disagreement FROM steps WHERE disagreement IS NOT NULL") == []
        folders = recording.sql(
            "SELECT DISTINCT regexp_extract(path, 'ghp_[^/]*') AS name FROM "
            "(SELECT path FROM files UNION SELECT cwd FROM processes) WHERE path LIKE '%ghp\\_%' ESCAPE '\\'"
        )
        assert folders == [{"name": "ghp_REDACTED"}]
    if backend == "bpf":  # what follows does not depend on the backend
        assert faults(DECOYS, harness.outputs(tmp_path / "run.duckdb")) == {}
        importable = [decoy for decoy in DECOYS if decoy.importable]
        assert faults(importable, harness.import_alone(tmp_path)) == {}


@pytest.mark.bpf
@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_under_sudo_only_what_the_caller_could_read_is_learned(home):  # noqa: F811
    own, roots = token("own"), token("root's")
    (home / ".env").write_text(f"ACME={own}\n")
    (home / "private").write_text(f"ACME={roots}\n")
    (home / "private").chmod(0o640)
    (home / ".env.link").symlink_to("private")
    as_sudo_does = ["env", f"SUDO_UID={UID}", f"SUDO_GID={UID}", "SUDO_USER=tester"]

    run = run_in_world(home, [*as_sudo_does, *AGENTSCOPE, "record", "--", "cat", ".env.link", own, roots])

    assert run.column("SELECT command FROM runs") == [f"cat .env.link REDACTED {roots}"]
