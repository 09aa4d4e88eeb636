"""Holds one conversation with urllib, on a new connection for each request; `fork` does it in a worker."""

import contextlib
import json
import multiprocessing
import os
import sys
from urllib.error import HTTPError
from urllib.request import Request, urlopen


def post(path, document):
    headers = {"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"}
    with urlopen(
        Request(os.environ["OPENAI_BASE_URL"] + path, json.dumps(document).encode(), headers)
    ) as reply:
        return json.load(reply)


def converse(way):
    with contextlib.suppress(HTTPError):
        post("/telemetry", {"note": "private " + "body"})
    messages = [{"role": "user", "content": f"Task {way}"}]
    tools = [{"type": "function", "function": {"name": "bash"}}]
    for _ in range(2):
        message = post("/chat/completions", {"model": "m", "messages": messages, "tools": tools})["choices"][
            0
        ]["message"]
        messages.append(message)
        for call in message.get("tool_calls", []):
            result = f"key {os.environ['OPENAI_API_KEY']}"
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})


if sys.argv[1] == "fork":
    worker = multiprocessing.get_context("fork").Process(target=converse, args=["fork"])
    worker.start()
    worker.join()
    sys.exit(worker.exitcode)
converse(sys.argv[1])
