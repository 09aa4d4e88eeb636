"""What the recorder works out after the call, when things may have moved on."""

import json
import os
import signal
import sys

import pytest

from examples.scripted_model import ScriptedModel, Turn
from tests.support.recording import record
from tests.support.running import Recorder, until

pytestmark = [pytest.mark.bpf, pytest.mark.slow]

SWAPS = """
import os
os.mkdir("elsewhere"); os.mkdir("was_folder"); open("was_folder/a", "w"); open("elsewhere/b", "w")
os.unlink("was_folder/a"); os.rmdir("was_folder"); os.symlink("elsewhere", "was_folder")
os.symlink("elsewhere", "was_link"); os.unlink("was_link/b"); os.unlink("was_link"); os.mkdir("was_link")
"""


def test_a_folder_and_a_link_that_swap_places_do_not_move_a_delete(work):
    run = record([sys.executable, "-IS", "-c", SWAPS], cwd=work)

    deleted = run.column("SELECT path FROM files WHERE op = 'delete' ORDER BY event_id")
    assert deleted == [f"{work}/was_folder/a", f"{work}/elsewhere/b", f"{work}/was_link"]


def test_a_folder_that_is_gone_keeps_the_links_that_led_to_it(work):
    (work / "real/old").mkdir(parents=True)
    (work / "real/old/a").touch()
    (work / "link").symlink_to("real")

    run = record(
        [sys.executable, "-ISc", "import os; os.unlink('link/old/a'); os.rmdir('link/old')"], cwd=work
    )

    deleted = run.column("SELECT path FROM files WHERE op IN ('delete', 'rmdir') ORDER BY event_id")
    assert deleted == [f"{work}/real/old/a", f"{work}/real/old"]


@pytest.mark.skipif(os.geteuid() != 0, reason="a mount namespace needs root")
def test_a_log_in_another_mount_namespace_is_found(work):
    messages = [{"role": "user", "content": "Say hello."}, {"role": "assistant", "content": "Hello."}]
    (work / "inner").mkdir()
    script = f"mount -t tmpfs tmpfs inner; echo '{json.dumps(messages)}' >inner/log.json; {until('go')}"
    with Recorder(work, "--", "unshare", "--mount", "sh", "-c", f": >ready; {script}") as recorder:
        recorder.await_file("ready")
        recorder.await_rows("FROM evidence_steps")
        (work / "go").touch()
        assert recorder.finish().column("SELECT text FROM steps") == ["Say hello.", "Hello."]


def test_a_tls_client_that_was_probed_too_late_is_a_gap(work):
    call = 'curl -s --cacert "$SSL_CERT_FILE" -d {} "$OPENAI_BASE_URL/chat/completions"'
    script = f": >ready; {until('go')}; {call}; : >called; {until('end')}"
    with (
        ScriptedModel([Turn("Hello.")], ca_file=work / "ca.pem") as model,
        Recorder(work, "--", "sh", "-c", script, env=model.environment) as recorder,
    ):
        recorder.await_file("ready")
        collector = recorder.await_rows("SELECT recorder_pids[-1] AS pid FROM runs")[0]["pid"]
        os.kill(collector, signal.SIGSTOP)
        try:
            (work / "go").touch()
            recorder.await_file("called")
        finally:
            os.kill(collector, signal.SIGCONT)
        recorder.await_rows("FROM gaps WHERE kind = 'payload'")
        (work / "end").touch()
        run = recorder.finish()

    assert run.column(
        "SELECT argv[1] FROM gaps JOIN processes USING (process_id) WHERE kind = 'payload'"
    ) == ["curl"]
