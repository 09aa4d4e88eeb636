"""The smallest MCP server: one tool, which counts a file's words with `wc` and saves the count."""

import json
import subprocess
import sys
from pathlib import Path

TOOL = {
    "name": "count_words",
    "description": "Count the words in a file, and save the count in words.txt.",
    "inputSchema": {"type": "object", "properties": {"file": {"type": "string"}}, "required": ["file"]},
}


def answer(method, parameters):
    if method == "initialize":
        server = {"name": "notes", "version": "1"}
        return {
            "protocolVersion": parameters["protocolVersion"],
            "capabilities": {"tools": {}},
            "serverInfo": server,
        }
    if method == "tools/list":
        return {"tools": [TOOL]}
    if method == "tools/call":
        count = subprocess.check_output(["wc", "-w", parameters["arguments"]["file"]], text=True)
        Path("words.txt").write_text(count)
        return {"content": [{"type": "text", "text": count}]}
    return {}


for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        result = answer(request["method"], request.get("params"))
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
