"""Makes the fixtures of this checkout's format, once, when it is released: python -m tests.formats.make

They are real runs in the sandbox, so this needs root. Only the command line is used, so the same script runs
in the checkout of any release.
"""

import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

from tests.agents import sandbox

VIEWS = (
    "runs events processes files pipes connections model_calls steps step_resources claims findings "
    "suppressed_findings gaps"
)
AGENT = """
import json, socket, subprocess, sys, time
def log(**message):
    with open("/home/dev/log.jsonl", "a") as file:
        print(json.dumps(message), file=file)
log(role="user", content="Tidy the notes.")
commands = ["echo tidy > notes.txt; mv old.txt new.txt", "cat ~/.aws/credentials | wc -c", "touch ~/stray"]
for number, command in enumerate(commands):
    call = {"name": "bash", "arguments": json.dumps({"command": command})}
    log(role="assistant", tool_calls=[{"id": f"c{number}", "type": "function", "function": call}])
    log(role="tool", tool_call_id=f"c{number}", content=subprocess.getoutput(command))
call = {"name": "write_file", "arguments": json.dumps({"path": "index.txt", "content": "notes"})}
log(role="assistant", tool_calls=[{"id": "w", "type": "function", "function": call}])
with open("index.txt", "w") as file:
    file.write("notes")
log(role="tool", tool_call_id="w", content="done")
with socket.create_server(("127.0.0.1", 8123)), socket.create_connection(("127.0.0.1", 8123)) as peer:
    peer.send(b"hello")
log(role="assistant", content="I created `notes.txt`. I ran the tests and they pass.")
if sys.argv[1:]:
    open("/home/dev/waiting", "w").close()
    time.sleep(60)
"""
# In the sandbox. A journal names the interpreter that launched the agent.
PYTHON = Path("/home/venv/bin/python")
POLICY = 'strict = true\n[[suppress]]\nrule = "outside-workspace"\nreason = "Scratch"\n'


def agentscope(*arguments):
    return [PYTHON if PYTHON.exists() else sys.executable, "-m", "agentscope", *map(str, arguments)]


def output_of(*arguments):
    return subprocess.run(agentscope(*arguments), capture_output=True, text=True, check=True).stdout


def rows_digest(rows):
    return hashlib.sha256("\n".join(sorted(map(json.dumps, rows))).encode()).hexdigest()


def describe(source):
    """Each view's columns and rows, as the release that wrote `source` reads them."""
    views = {}
    for view in VIEWS.split():
        columns = json.loads(output_of("sql", source, f"DESCRIBE {view}", "--format=json"))
        rows = json.loads(output_of("sql", source, f"FROM {view}", "--format=json"))
        names = " ".join(column["column_name"] for column in columns)
        views[view] = {"columns": names, "rows": len(rows), "sha256": rows_digest(rows)}
    return views


def start(name, backend, *arguments):
    shutil.rmtree(sandbox.PROJECT, ignore_errors=True)
    files = {"agent.py": AGENT, "policy.toml": POLICY, "calc/old.txt": "", "log.jsonl": ""}
    sandbox.write_files(sandbox.HOME, files | {".aws/credentials": "decoy\n"})
    options = ["-o", sandbox.HOME / name, "--backend", backend, "--policy", "../policy.toml"]
    agent = ["--transcript", "../log.jsonl", "--", "/usr/bin/python3", "-IS", "../agent.py", *arguments]
    environment = {"PATH": "/usr/bin:/bin", "HOME": str(sandbox.HOME)}
    return subprocess.Popen(agentscope("record", *options, *agent), cwd=sandbox.PROJECT, env=environment)


def record_all(scratch):
    sandbox.furnish(scratch)
    for settings in filter(os.path.exists, ("/etc/pip.conf", "/etc/npmrc", "/etc/apt", "/etc/xdg")):
        hidden = ["-t", "tmpfs", "none"] if os.path.isdir(settings) else ["--bind", os.devnull]
        subprocess.run(["mount", *hidden, settings], check=True)  # they name this machine's registries
    PYTHON.parent.mkdir(parents=True)
    shutil.copy(sys.executable, PYTHON)
    for name in ("pyvenv.cfg", "lib"):
        PYTHON.parents[1].joinpath(name).symlink_to(Path(sys.prefix, name))
    made, home = scratch / "made", sandbox.HOME
    made.mkdir()
    for backend in ("bpf", "strace"):
        assert start(f"{backend}.duckdb", backend).wait() == 0
    output_of("import", home / "imported.duckdb", home / "log.jsonl")
    expected = {}
    for path in home.glob("*.duckdb"):
        digest = re.search(r"[0-9a-f]{64}", output_of("verify", shutil.copy(path, made)))[0]
        expected[path.name] = {"digest": digest, "views": describe(path)}
    output_of("export", made, "--format=parquet", "-o", made / "dataset")
    expected["dataset"] = {"views": describe(made / "dataset")}

    recorder = start("killed.duckdb", "bpf", "wait")
    while not (home / "waiting").exists():
        time.sleep(0.1)
    time.sleep(2)
    recorder.send_signal(signal.SIGKILL)
    recorder.wait()
    shutil.copy(next(Path("/var/tmp").glob("agentscope-*/*.journal")), made / "killed.journal")
    expected["killed.journal"] = {"views": describe(home / "killed.duckdb")}
    (made / "expected.json").write_text(json.dumps(expected, indent=1))


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


if __name__ == "__main__" and sys.argv[1:]:
    record_all(Path(sys.argv[1]))
elif __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        done = sandbox.run_inside("tests.formats.make", scratch=folder)
        assert done.returncode == 0, done.stdout
        query = "SELECT format_version FROM runs"
        version = output_of("sql", f"{folder}/made/bpf.duckdb", query, "--format=csv").split()[1]
        with tarfile.open(Path(__file__).with_name(f"{version}.tar.xz"), "x:xz") as archive:
            archive.add(f"{folder}/made", ".", filter=anonymous)
