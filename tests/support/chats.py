"""Small conversations in the shapes that agents write them."""

import json

from agentscope.transcripts.reading import read_transcript


def system(text):
    return {"role": "system", "content": text}


def user(text):
    return {"role": "user", "content": text}


def says(text):
    return {"role": "assistant", "content": text}


def calls(call_id, name="bash", text=None, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {**says(text), "tool_calls": [{"id": call_id, "type": "function", "function": function}]}


def result(call_id, text):
    return {"role": "tool", "tool_call_id": call_id, "content": text}


FIX = [
    system("You are a careful engineer."),
    user("Fix the café bill."),
    calls("call_1", text="I'll test first.", command="pytest -q"),
    result("call_1", "Exit code: 1\n1 failed"),
    calls("call_2", "write_file", path="bill.py", content="total = 2\n"),
    result("call_2", "written"),
    says("Fixed."),
]


def claude_line(uuid, role, content, at="2026-05-07T18:25:10.103Z", session="s1", **fields):
    message = {"role": role, "content": content, **fields.pop("message", {})}
    return {"type": role, "uuid": uuid, "sessionId": session, "timestamp": at, "message": message, **fields}


def claude_call(call_id, command, output="done", **fields):
    use = {"type": "tool_use", "id": call_id, "name": "Bash", "input": {"command": command}}
    outcome = {"type": "tool_result", "tool_use_id": call_id, "content": output}
    return [
        claude_line(f"{call_id}-use", "assistant", [use], **fields),
        claude_line(f"{call_id}-result", "user", [outcome], **fields),
    ]


def lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def read(folder, content):
    """Read bytes, text, or a JSON value as a transcript file."""
    if not isinstance(content, (bytes, str)):
        content = json.dumps(content)
    path = folder / "transcript.json"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_transcript(path)


def outline(steps):
    """Each step in a word or two: `H:` the human's, `U:` another user message, `A:` a reply, `$` a call."""
    marks = {"user": "U:", "assistant": "A:", "mark": "M:"}
    return [
        f"${step.command or step.tool}"
        if step.kind == "tool"
        else ("H:" if step.by_human else marks[step.kind]) + step.text
        for step in steps
    ]
