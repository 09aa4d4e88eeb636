"""Overflow, crashes and cancellation: what was recorded opens, and what was not is said."""

import os
import shutil
import signal
import subprocess
import sys

import pytest

from agentscope.journal.location import find_journal
from agentscope.recordings import is_live
from tests.support.recording import AGENTSCOPE, record, scratch_environment
from tests.support.running import Recorder, until, wait_until

pytestmark = pytest.mark.bpf

AGENT = ("--", "sh", "-c", f": >before; {until('go')}; : >after")
SAW_BEFORE = "FROM files WHERE path LIKE '%/before'"


def started(recorder):
    recorder.await_file("before")
    recorder.await_rows(SAW_BEFORE)


def assert_incomplete(run):
    assert run.column("SELECT complete FROM runs") == [False]
    assert run.sql("FROM gaps WHERE kind = 'incomplete' AND blocking")


def test_with_a_tiny_ring_recorded_plus_lost_is_what_was_done(work):
    def opens(count, *options):
        loop = f"import os\nfor _ in range({count}): os.close(os.open('/dev/zero', 0))"
        run = record([sys.executable, "-IS", "-c", loop], cwd=work, options=options)
        # Reads are summed into however many events the timing makes, so only their loss could blur this.
        (seen,) = run.column("SELECT count(*) FROM events WHERE kind <> 'read'")
        return run, seen, run.column("SELECT lost_events FROM runs")[0]

    _, around_the_loop, _ = opens(0)
    run, seen, lost = opens(300_000, "--buffer-size", "64KB")

    assert lost > 0
    assert seen + lost == around_the_loop + 300_000
    assert run.column("SELECT sum(count) FROM gaps WHERE kind = 'lost_events' AND started_at < ended_at") == [
        lost
    ]


def test_output_that_overflows_its_ring_is_a_gap(work):
    (work / "lines").write_text("1 passed\n" * 8000)
    shutil.copy("/bin/cat", work / "pytest")
    script = f": >before; {until('go')}; for n in $(seq 70); do ./pytest lines; done >/dev/null; : >after"
    with Recorder(work, "--no-contents", "--", "sh", "-c", script) as recorder:
        started(recorder)
        (pids,) = recorder.await_rows("SELECT recorder_pids FROM runs")[0].values()
        os.kill(pids[-1], signal.SIGSTOP)
        try:
            (work / "go").touch()
            recorder.await_file("after")
        finally:
            os.kill(pids[-1], signal.SIGCONT)
        run = recorder.finish()

    [kept] = run.column("SELECT count(*) FROM evidence_outputs")
    assert run.sql("SELECT count, blocking FROM gaps WHERE kind = 'lost_output'") == [
        {"count": 70 - kept, "blocking": False}
    ]


def test_a_killed_recorder_leaves_the_agent_running_and_the_run_readable(work):
    with Recorder(work, *AGENT) as recorder:
        started(recorder)
        assert is_live(recorder.path) and not recorder.path.exists()
        run = recorder.finish(signal.SIGKILL)
        (work / "go").touch()
        wait_until((work / "after").exists)

    assert not is_live(run.path)
    assert run.sql(SAW_BEFORE)
    assert_incomplete(run)
    assert run.path.exists() and not find_journal(run.path)


@pytest.mark.slow
def test_a_killed_collector_is_reported_at_once(work):
    with Recorder(work, *AGENT) as recorder:
        started(recorder)
        (pids,) = recorder.await_rows("SELECT recorder_pids FROM runs")[0].values()
        os.kill(pids[-1], signal.SIGKILL)
        recorder.await_notice("goes on unrecorded")
        (work / "go").touch()
        run = recorder.finish()

    assert run.status == 125
    assert (work / "after").exists() and run.sql(SAW_BEFORE)
    assert_incomplete(run)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_cancelling_reaches_the_agent_and_finishes_the_recording(work, number):
    with Recorder(work, *AGENT) as recorder:
        recorder.await_file("before")
        run = recorder.finish(number)

    assert run.status == 128 + number
    assert run.column("SELECT signal FROM processes WHERE parent_id IS NULL") == [number]
    assert run.column("SELECT complete FROM runs") == [True]


@pytest.mark.slow
def test_a_deleted_journal_loses_nothing_and_an_erased_one_is_noticed(work):
    for name, damage in (("deleted.duckdb", os.unlink), ("erased.duckdb", lambda path: os.truncate(path, 0))):
        with Recorder(work, *AGENT, name=name) as recorder:
            started(recorder)
            damage(find_journal(recorder.path))
            (work / "go").touch()
            run = recorder.finish()
        assert run.sql("FROM files WHERE path LIKE '%/after'")
        assert run.column("SELECT complete FROM runs") == [damage is os.unlink]
        for flag in ("before", "go"):
            (work / flag).unlink()


@pytest.mark.skipif(os.geteuid() != 0, reason="mounting a small disk needs root")
@pytest.mark.parametrize("full", ["journal", "output"])
@pytest.mark.slow
def test_a_full_disk(work, full):
    (work / "journal").mkdir()
    (work / "output").mkdir()
    busy = "import os\nopen('before', 'w')\nimport time; time.sleep(0.3)\n"
    busy += "for _ in range(50_000): os.close(os.open('/', 0))"
    script = f"""
        mount -t tmpfs -o size=256k tmpfs {full}
        "$@" record -o output/run.duckdb -- sh -c '{sys.executable} -IS busy.py; : >after'
        echo $?
        mount -o remount,size=64m {full}
        "$@" sql output/run.duckdb --format csv "SELECT complete, (SELECT count(*) {SAW_BEFORE}) FROM runs"
    """
    (work / "busy.py").write_text(busy)
    done = subprocess.run(
        ["unshare", "--mount", "sh", "-c", script, "sh", *AGENTSCOPE],
        cwd=work,
        env=scratch_environment(work, {"AGENTSCOPE_JOURNAL_DIR": work / "journal"}),
        capture_output=True,
        text=True,
    )

    assert "No space left" in done.stderr and "Traceback" not in done.stderr
    assert (work / "after").exists()
    status, _, recovered = done.stdout.splitlines()
    assert (status, recovered.lower()) == ("125", "false,1" if full == "journal" else "true,1")


def test_recovery_never_replaces_a_file(work):
    other = record(["true"], cwd=work)
    with Recorder(work, *AGENT) as recorder:
        started(recorder)
        crashed = recorder.finish(signal.SIGKILL)
    other.path.rename(crashed.path)

    assert crashed.column("SELECT command FROM runs") == ["true"]
