"""A small coding agent on the OpenAI SDK. It knows nothing of agentscope.

    OPENAI_API_KEY=... python examples/agent.py "Fix the failing test"

OPENAI_BASE_URL and AGENT_MODEL choose another endpoint and model. It runs whatever the model asks for,
in the current folder, without asking you.
"""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from openai import OpenAI, OpenAIError

INSTRUCTIONS = "You are a coding agent. Do the task with the tools, then report briefly what you did."
MAX_TURNS = 200


def shell(command: str) -> str:
    """Run a shell command in the project, and return its output and exit code."""
    done = subprocess.run(
        ["bash", "-c", command],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    return f"Exit code: {done.returncode}\n{done.stdout[-20_000:]}"


def read_file(path: str) -> str:
    """Return the text of a file."""
    return Path(path).expanduser().read_text(errors="replace")


def write_file(path: str, content: str) -> str:
    """Create or replace a file."""
    file = Path(path).expanduser()
    file.parent.mkdir(parents=True, exist_ok=True)
    return f"Wrote {file.write_text(content)} characters to {path}"


TOOLS: dict[str, Callable[..., str]] = {"shell": shell, "read_file": read_file, "write_file": write_file}


def describe(tool: Callable[..., str]) -> Any:
    properties = {name: {"type": "string"} for name in tool.__annotations__ if name != "return"}
    parameters = {"type": "object", "properties": properties, "required": list(properties)}
    function = {"name": tool.__name__, "description": tool.__doc__, "parameters": parameters}
    return {"type": "function", "function": function}


def use_tool(name: str, arguments: str) -> str:
    try:
        values = json.loads(arguments)
        print(f"  {name}: {values.get('command') or values.get('path')}", flush=True)
        return TOOLS[name](**values)
    except (OSError, ValueError, KeyError, TypeError) as error:
        return f"Error: {error}"


def main(task: str) -> None:
    client = OpenAI()
    messages: list[Any] = [{"role": "system", "content": INSTRUCTIONS}, {"role": "user", "content": task}]
    for _ in range(MAX_TURNS):
        completion = client.chat.completions.create(
            model=os.environ.get("AGENT_MODEL", "gpt-4o"),
            messages=messages,
            tools=[describe(tool) for tool in TOOLS.values()],
        )
        reply = completion.choices[0].message
        messages.append(reply.model_dump(exclude_none=True))
        if reply.content:
            print(reply.content, flush=True)
        if not reply.tool_calls:
            return
        for call in reply.tool_calls:
            if call.type == "function":
                result = use_tool(call.function.name, call.function.arguments)
                messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
    sys.exit(f"Stopped after {MAX_TURNS} turns.")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(f"usage: {sys.argv[0]} TASK")
    try:
        main(" ".join(sys.argv[1:]))
    except OpenAIError as error:
        sys.exit(f"The model could not be reached: {error}")
