"""Redaction after the run: scrubbing a recording that holds secrets, and importing into one."""

import json

import pytest

from agentscope import open_recording
from tests.leaks import harness
from tests.leaks.harness import Decoy, token
from tests.support.invented import WORKSPACE, InventedRun, cli


@pytest.mark.slow
def test_scrubbing_redacts_what_an_older_release_stored(tmp_path):
    names = ("shown", "query", "policy", "label", "variable", "gap", "folder", "prompt", "bytes")
    secret = {name: token(name) for name in names}
    folder = f"{WORKSPACE}/ghp_{secret['folder']}"
    run = InventedRun(
        task=f"The password is {secret['prompt']}.",
        argv=["agent", secret["prompt"]],
        policy=f"registries = ['https://u:{secret['policy']}@host.test/simple']  # token: {secret['policy']}",
        labels={"api_key": secret["label"]},
        baseline={"caches": [folder]},
    )
    index = {"PIP_INDEX_URL": f"https://u:a/{secret['variable']}@host.test/"}
    with (
        run.shell(f"{folder}/fetch {secret['shown']}") as shell,
        run.program(shell, f"{folder}/fetch", secret["shown"], environment=index) as fetch,
    ):
        run.file(fetch, "create", f"{folder}/f.zip?access_token={secret['query']}")
        run.file(fetch, "create", b"/tmp/\xe9 token=" + secret["bytes"].encode())
        run.send(fetch, f"{secret['shown'].lower()}.drop.test")
    with run.shell("cat .env", result=f"PORT=8080\nACME={secret['shown']}\n"):
        run.gap("transcript", f"Skipped in log?token={secret['gap']}: 1 line.")
    old, new = tmp_path / "old.duckdb", tmp_path / "new.duckdb"
    run.save(old)
    decoys = [Decoy(name, [value]) for name, value in secret.items()]
    assert all(harness.leaks(decoy, {"old": harness.stored_text(old)}) for decoy in decoys)

    printed = harness.agentscope("export", old, "--format", "duckdb", "--scrub", "-o", new)

    texts = {"recording": harness.stored_text(new), "printed": printed}
    assert [decoy.name for decoy in decoys if harness.leaks(decoy, texts)] == []
    assert "PORT=8080" in texts["recording"]
    assert "changed" not in printed


def test_an_import_knows_the_values_in_the_files_that_the_run_opened(tmp_path):
    (tmp_path / ".env").write_text(f"ACME={token('opened')}\n")
    run = InventedRun()
    with run.shell("./deploy") as shell:
        run.file(shell, "open", str(tmp_path / ".env"), access="r")
    run.save(tmp_path / "run.duckdb")
    messages = [
        {"role": "user", "content": "Go."},
        {"role": "assistant", "content": f"Saw {token('opened')}."},
    ]
    (tmp_path / "log.json").write_text(json.dumps(messages))

    cli("import", tmp_path / "run.duckdb", tmp_path / "log.json")

    with open_recording(tmp_path / "run.duckdb") as recording:
        assert "Saw REDACTED." in [step.text for step in recording.steps()]
