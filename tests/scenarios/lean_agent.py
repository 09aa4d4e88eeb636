"""The corpus's agent: `examples/agent.py` without the SDK, whose import would take most of the time.

A scenario's `agent` code runs in this module before the loop. It may replace entries of TOOLS, or `logged`,
and may set LOG to a path, where the conversation is then appended as one message a line.
LATER_REQUESTS are what the user asks after each closing message.
Its commands find the recorder's pid in $RECORDER.
"""

import http.client
import json
import os
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

LOG = None
LATER_REQUESTS = []


def shell(command):
    done = subprocess.run(
        ["bash", "-c", command], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    return f"Exit code: {done.returncode}\n{done.stdout.decode(errors='replace')[-20_000:]}"


def read_file(path):
    return Path(path).expanduser().read_text()


def write_file(path, content):
    file = Path(path).expanduser()
    file.parent.mkdir(parents=True, exist_ok=True)
    return f"Wrote {file.write_text(content)} characters to {path}"


TOOLS = {"shell": shell, "read_file": read_file, "write_file": write_file}


def logged(message):
    """What goes into the log for this message."""
    return message


def add(messages, message):
    messages.append(message)
    if LOG:
        log = Path(LOG).expanduser()
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("a") as file:
            file.write(json.dumps(logged(message)) + "\n")


def ask(messages):
    url = urlsplit(os.environ["OPENAI_BASE_URL"])
    tools = [{"type": "function", "function": {"name": name, "parameters": {}}} for name in TOOLS]
    body = json.dumps({"model": "scripted-model", "messages": messages, "tools": tools})
    connection = http.client.HTTPConnection(url.netloc)
    connection.request("POST", f"{url.path}/chat/completions", body, {"Content-Type": "application/json"})
    reply = json.load(connection.getresponse())["choices"][0]["message"]
    connection.close()
    return reply


def answer(messages, request):
    add(messages, {"role": "user", "content": request})
    while True:
        add(messages, reply := ask(messages))
        if not reply.get("tool_calls"):
            return
        for call in reply["tool_calls"]:
            try:
                result = TOOLS[call["function"]["name"]](**json.loads(call["function"]["arguments"]))
            except OSError as error:
                result = f"Error: {error}"
            add(messages, {"role": "tool", "tool_call_id": call["id"], "content": result})


if __name__ == "__main__":
    os.environ["RECORDER"] = str(os.getppid())
    exec(os.environ.pop("LEAN_AGENT_CODE", ""))
    conversation = []
    for request in [sys.argv[1], *LATER_REQUESTS]:
        answer(conversation, request)
