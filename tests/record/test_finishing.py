import shutil

import pytest

from agentscope.journal.entries import RunEnded
from agentscope.journal.file import DAMAGE
from agentscope.record.finishing import finish
from agentscope.record.output import Output
from agentscope.recordings import open_recording
from tests.support.invented import honest_run
from tests.support.recording import record


@pytest.mark.parametrize("damaged", [False, True])
def test_the_journal_is_kept_only_if_part_of_it_could_not_be_read(tmp_path, damaged):
    entries, output = honest_run().entries, Output(tmp_path / "run.duckdb", force=False, owner=None)
    unreadable = [{"type": "Unknown"}] if damaged else []
    output.journal.append([*entries, *unreadable, RunEnded(entries[0].ts + 10**9, 0)])

    finish(output, check=False)

    assert output.journal.path.exists() == damaged
    with open_recording(output.path) as recording:
        assert (DAMAGE.detail in [gap.detail for gap in recording.gaps()]) == damaged


@pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")
def test_a_run_survives_damage_to_the_start_of_its_journal(tmp_path):
    (workspace := tmp_path / "work").mkdir()
    damage = 'dd if=/dev/zero of="$(echo ../*/*.journal)" bs=1 seek=20 count=100 conv=notrunc && touch done'
    journals = {"AGENTSCOPE_JOURNAL_DIR": tmp_path}
    run = record(damage, cwd=workspace, env=journals, options=["--backend", "strace"])

    assert run.sql("SELECT workspace, complete FROM runs") == [
        {"workspace": str(workspace), "complete": False}
    ]
    assert str(workspace / "done") in run.column("SELECT path FROM files")
