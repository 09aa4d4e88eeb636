"""Several recordings at once."""

import re
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from agentscope.recordings import open_recording
from agentscope.store.formats import tables
from examples.scripted_model import ScriptedModel, Turn
from tests.support.recording import record

pytestmark = [pytest.mark.bpf, pytest.mark.slow]

RUNS = 8
# It acts only while all of the runs are being recorded.
AGENT = """
import http.client, json, os, sys, time
name, meeting, port = sys.argv[1:]

def meet(stage):
    os.mkdir(f"{meeting}/{stage}/{os.getpid()}")
    deadline = time.time() + 120
    while len(os.listdir(f"{meeting}/{stage}")) < RUNS:
        assert time.time() < deadline
        time.sleep(0.05)

meet("start")
time.sleep(1)  # for the last one's TLS probes
os.system(f"echo {name} > {name}.txt; ls {name}.txt > /dev/null")
model = http.client.HTTPSConnection("localhost", int(port))
request = {"model": "m", "messages": [{"role": "user", "content": name}]}
model.request("POST", "/chat/completions", json.dumps(request))
model.getresponse().read()
print(name, "passed")
meet("end")
""".replace("RUNS", str(RUNS))

OWN = {
    "processes": "SELECT argv FROM processes WHERE argv[1] = 'ls'",
    "files": "SELECT path FROM files WHERE op = 'write'",
    "contents": "SELECT text FROM contents",
    "output": "SELECT text FROM evidence_outputs",
    "model traffic": "SELECT text FROM steps",
}


def names_in(db, query):
    return set(re.findall(r"agent-\d", str(db.execute(query).fetchall())))


def test_each_of_eight_recordings_holds_its_own_run_and_nothing_of_the_others(tmp_path):
    for stage in ("start", "end"):
        (tmp_path / stage).mkdir()

    def run(name):
        (work := tmp_path / name / "work").mkdir(parents=True)
        (work / "test_agent.py").write_text(AGENT)
        command = [sys.executable, "-S", "test_agent.py", name, tmp_path, model.port]
        return record(command, cwd=work, env={"SSL_CERT_FILE": model.ca_file})

    names = [f"agent-{number}" for number in range(RUNS)]
    with (
        ScriptedModel([Turn("Done.")], ca_file=tmp_path / "ca.crt") as model,
        ThreadPoolExecutor(RUNS) as pool,
    ):
        recorded = list(pool.map(run, names))

    everything = " UNION ALL ".join(f"SELECT t::VARCHAR FROM {table} t" for table in tables())
    for name, it in zip(names, recorded, strict=True):
        assert it.status == 0, it.stderr
        with open_recording(it.path) as recording:
            db = recording.db
            assert {what: names_in(db, query) for what, query in OWN.items()} == {
                what: {name} for what in OWN
            }
            assert names_in(db, everything) == {name}
            counts = "SELECT lost_events, (SELECT count(*) FROM model_calls) FROM runs"
            assert db.execute(counts).fetchall() == [(0, 1)]
