"""An agent that agentscope knows nothing about, with several ways to run a tool.

odd_agent.py STYLE [REPLIES TRANSCRIPT]: with the two files it asks no model, and saves its messages.
"""

import json
import os
import pty
import shlex
import subprocess
import sys
import tempfile
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

STYLE, *OFFLINE = sys.argv[1:]
SERVER = """
import subprocess, sys
for line in sys.stdin:
    subprocess.run(["touch", line.strip()])
    print(flush=True)
"""


def start_session():
    if STYLE == "pipe":
        shell = subprocess.Popen(["bash"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        return shell.stdin.fileno(), shell.stdout.fileno(), shell
    ours, theirs = pty.openpty()
    shell = subprocess.Popen(
        ["bash", "--norc", "-i"], stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True
    )
    return ours, ours, shell


def bash(command):
    if session:
        os.write(session[0], f"{command}\necho fini''shed\n".encode())
        output = b""
        while b"finished" not in output:
            output += os.read(session[1], 4096)
    elif STYLE == "script-file":
        with tempfile.NamedTemporaryFile("w", suffix=".sh") as script:
            print(command, file=script, flush=True)
            subprocess.run(["bash", script.name])
    elif STYLE == "stdin":
        subprocess.run(["bash"], input=command, text=True)
    elif STYLE == "wrapped":
        subprocess.run(["timeout", "60", "sh", "-c", f"cd {shlex.quote(os.getcwd())}\n{command}\necho $?"])
    else:
        subprocess.run(command, shell=True)


def run_checks():
    subprocess.run(["touch", "checked"])


def save_note(name):
    print(name, file=server.stdin, flush=True)
    server.stdout.readline()


def write_file(path, content):
    Path(path + "~").write_text(content)
    os.rename(path + "~", path)


def use(call):
    function = call["function"]
    globals()[function["name"]](**json.loads(function["arguments"]))
    return {"role": "tool", "tool_call_id": call["id"], "content": "ok"}


def replies():
    if OFFLINE:
        yield from json.loads(Path(OFFLINE[0]).read_text())
    while True:
        tools = [{"type": "function", "function": {"name": "bash", "parameters": {}}}]
        body = json.dumps({"model": "m", "messages": messages, "tools": tools}).encode()
        url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
        with urllib.request.urlopen(
            urllib.request.Request(url, body, {"Content-Type": "application/json"})
        ) as reply:
            yield json.load(reply)["choices"][0]["message"]


server = subprocess.Popen(
    [sys.executable, "-c", SERVER], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
)
session = start_session() if STYLE in ("pipe", "terminal") else None
messages = [{"role": "user", "content": "Make some files."}]
for message in replies():
    messages.append(message)
    if not message.get("tool_calls"):
        break
    with ThreadPoolExecutor(1 if session else 4) as pool:
        messages += pool.map(use, message["tool_calls"])
subprocess.run("touch hidden", shell=True)
if OFFLINE:
    Path(OFFLINE[1]).write_text(json.dumps(messages))
server.communicate()
if session:
    session[2].kill()
