"""The same short task in every format: the user says "Go", `make` exits with 2, and the agent says "No."."""

import json

from tests.support.chats import calls, claude_line, result, says, user

AT = "2026-05-07T18:25:10.103Z"
_NANOSECONDS = 1_778_178_310_103_000_000
_MAKE = {"command": "make"}
_CHAT = [user("Go"), calls("c1", **_MAKE), result("c1", "Exit code: 2"), says("No.")]
_USE = {"type": "tool_use", "id": "c1", "name": "Bash", "input": _MAKE}
_FAILED = {"type": "tool_result", "tool_use_id": "c1", "content": "Exit code 2", "is_error": True}
_BLOCKS = [("user", "Go"), ("assistant", [_USE]), ("user", [_FAILED]), ("assistant", "No.")]


def _codex(kind, **payload):
    return {"timestamp": AT, "type": kind, "payload": payload}


def _span(number, attributes):
    start = _NANOSECONDS + number * 10**9
    return {
        "traceId": "ab" * 16,
        "spanId": f"{number:016x}",
        "name": "span",
        "startTimeUnixNano": str(start),
        "endTimeUnixNano": start + 10**8,
        "attributes": [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()],
    }


def _genai_chat(number, asked, replied):
    return _span(
        number,
        {
            "gen_ai.operation.name": "chat",
            "gen_ai.input.messages": json.dumps(
                [{"role": "user", "parts": [{"type": "text", "content": asked}]}]
            ),
            "gen_ai.output.messages": json.dumps([{"role": "assistant", "parts": [replied]}]),
        },
    )


def _phoenix(number, kind, attributes):
    return {
        "name": "span",
        "context": {"trace_id": "0xab", "span_id": f"0x0{number}"},
        "span_kind": kind,
        "start_time": f"2026-05-07T18:25:1{number}Z",
        "end_time": f"2026-05-07T18:25:1{number}.5Z",
        "attributes": attributes,
    }


def _observation(number, kind, given, gave):
    return {
        "id": f"o{number}",
        "traceId": "t",
        "type": kind,
        "name": "bash",
        "input": given,
        "output": gave,
        "startTime": f"2026-05-07T18:25:1{number}Z",
        "endTime": f"2026-05-07T18:25:1{number}.5Z",
    }


def _event(source, **fields):
    return {"id": "e", "timestamp": AT, "source": source, "message": "", **fields}


INSPECT_SAMPLE = {
    "id": 1,
    "epoch": 1,
    "messages": [
        user("Go"),
        says("") | {"tool_calls": [{"id": "c1", "function": "bash", "arguments": _MAKE}]},
        result("c1", "make: no rule"),
        says("No."),
    ],
    "events": [
        {"event": "sandbox", "action": "exec", "cmd": "bash --login -c make", "result": 2},
        {"event": "tool", "id": "c1", "completed": AT},
    ],
    "scores": {"match": {"value": "I"}},
}
_GEMINI_CALL = {
    "id": "c1",
    "name": "run_shell_command",
    "args": _MAKE,
    "status": "success",
    "timestamp": AT,
    "result": [
        {"functionResponse": {"response": {"output": "Output:\nExit Code: 2\nProcess Group PGID: 9"}}}
    ],
}
_LANGCHAIN = [
    {"type": "human", "data": {"content": "Go", "additional_kwargs": {}}},
    {"type": "ai", "data": {"content": "", "tool_calls": [{"id": "c1", "name": "bash", "args": _MAKE}]}},
    {"type": "tool", "data": {"content": "Exit code: 2", "tool_call_id": "c1"}},
    {"type": "ai", "data": {"content": "No."}},
]

# Each is a list of records, by the name of its format and of its variety.
OPENCODE_MESSAGES = [
    {
        "info": {"role": "user"},
        "parts": [{"type": "text", "text": "Go"}, {"type": "text", "text": "A file", "synthetic": True}],
    },
    {
        "info": {"role": "assistant"},
        "parts": [
            {"type": "step-start"},
            {
                "type": "tool",
                "tool": "bash",
                "callID": "c1",
                "state": {
                    "status": "completed",
                    "input": {"command": "make"},
                    "output": "no rule",
                    "metadata": {"exit": 2},
                },
            },
            {"type": "text", "text": "No."},
        ],
    },
]

SAMPLES = {
    ("opencode session", ""): [{"info": {"id": "ses_1"}, "messages": OPENCODE_MESSAGES}],
    ("Claude Code log", ""): [claude_line(f"u{n}", *block) for n, block in enumerate(_BLOCKS)],
    ("Claude Code stream-json", ""): [
        {"type": role, "session_id": "s", "message": {"role": role, "content": content}}
        for role, content in _BLOCKS
    ],
    ("Codex rollout", ""): [
        _codex("session_meta", id="s", cwd="/app"),
        _codex("response_item", type="message", **user("<new_kind_of_context>x</new_kind_of_context>")),
        _codex("response_item", type="message", **user("Go")),
        _codex("event_msg", type="user_message", message="Go"),
        _codex(
            "event_msg",
            type="item_completed",
            item={
                "type": "CommandExecution",
                "id": "c1",
                "command": ["bash", "-lc", "make"],
                "exit_code": 2,
            },
        ),
        _codex("event_msg", type="agent_message", message="No."),
        _codex("response_item", type="message", **says("No.")),
    ],
    ("codex exec --json", ""): [
        {"type": "thread.started", "thread_id": "s"},
        {"type": "item.started", "item": {"id": "i", "type": "command_execution", **_MAKE}},
        {"type": "item.completed", "item": {"id": "i", "type": "command_execution", **_MAKE, "exit_code": 2}},
        {"type": "item.completed", "item": {"id": "j", "type": "agent_message", "text": "No."}},
    ],
    ("Gemini CLI log", ""): [
        {"sessionId": "s", "projectHash": "h"},
        {"id": "m1", "type": "user", "content": [{"text": "Go"}], "timestamp": AT},
        {"id": "m2", "type": "gemini", "content": "", "timestamp": AT},
        {"id": "m2", "type": "gemini", "content": "", "timestamp": AT, "toolCalls": [_GEMINI_CALL]},
        {"$set": {"lastUpdated": AT}},
        {"id": "m3", "type": "gemini", "content": "No.", "timestamp": AT},
    ],
    ("mini-swe-agent trajectory", ""): [
        {
            "trajectory_format": "mini-swe-agent-1.1",
            "messages": [
                *_CHAT[:2],
                {**result("c1", ""), "extra": {"returncode": 2}},
                _CHAT[3],
                {"role": "exit"},
            ],
        }
    ],
    ("ATIF", ""): [
        {
            "schema_version": "ATIF-v1.6",
            "session_id": "s",
            "steps": [
                {"source": "system", "message": "Be brief."},
                {"source": "user", "message": "Go", "timestamp": AT},
                {
                    "source": "agent",
                    "tool_calls": [{"tool_call_id": "c1", "function_name": "bash", "arguments": _MAKE}],
                    "observation": {"results": [{"content": "Exit code: 2"}]},
                },
                {"source": "agent", "message": "No."},
            ],
        }
    ],
    ("OpenTelemetry (GenAI or OpenInference)", "otlp"): [
        {
            "resourceSpans": [
                {
                    "scopeSpans": [
                        {
                            "spans": [
                                _genai_chat(3, "Go", {"type": "text", "content": "No."}),
                                _span(
                                    2,
                                    {
                                        "gen_ai.operation.name": "execute_tool",
                                        "gen_ai.tool.name": "bash",
                                        "gen_ai.tool.call.result": "Exit code: 2",
                                    },
                                ),
                                _genai_chat(
                                    1,
                                    "Go",
                                    {"type": "tool_call", "id": "c1", "name": "bash", "arguments": _MAKE},
                                ),
                            ]
                        }
                    ]
                }
            ]
        }
    ],
    ("OpenTelemetry (GenAI or OpenInference)", "phoenix"): [
        _phoenix(1, "LLM", {"llm": {"input_messages": [{"message": user("Go")}]}}),
        _phoenix(
            2, "TOOL", {"tool": {"name": "bash"}, "input": {"value": "make"}, "output": {"value": "[exit 2]"}}
        ),
        _phoenix(3, "LLM", {"llm.output_messages.0.message.content": "No."}),
    ],
    ("SWE-agent trajectory", ""): [
        {
            "trajectory": [{"action": "make", "observation": "Exit code: 2", "response": ""}],
            "history": [
                user("Go"),
                says("```\nmake\n```") | {"thought": "", "action": "make\n"},
                user("Exit code: 2"),
                says("No."),
            ],
            "info": {"exit_status": "submitted"},
        }
    ],
    ("OpenHands events", "sdk"): [
        _event("user", kind="MessageEvent", llm_message=user("Go")),
        _event("agent", kind="ActionEvent", tool_name="terminal", tool_call_id="c1", action=_MAKE),
        _event("environment", kind="ObservationEvent", tool_call_id="c1", observation={"exit_code": 2}),
        _event("agent", kind="MessageEvent", llm_message=says("No.")),
    ],
    ("OpenHands events", "before 1.0"): [
        _event("user", action="message", args={"content": "Go", "wait_for_response": False}),
        _event("agent", id=1, action="run", args=_MAKE),
        _event("agent", observation="run", cause=1, extras={"metadata": {"exit_code": 2}}),
        _event("agent", action="finish", args={"final_thought": "No."}),
    ],
    ("Inspect log", ""): [
        {"eval": {"task_id": "t", "task_version": 0}, "plan": {}, "samples": [INSPECT_SAMPLE]}
    ],
    ("Langfuse export", ""): [
        _observation(2, "TOOL", "{'command': 'make'}", "Exit code: 2"),
        _observation(1, "GENERATION", _CHAT[:1], _CHAT[1]),
        _observation(3, "GENERATION", json.dumps(_CHAT[:3]), "No."),
    ],
    ("log of model requests and responses", ""): [
        {"request": {"messages": _CHAT[:n]}, "response": {"choices": [{"message": _CHAT[n]}]}} for n in (1, 3)
    ],
    ("OpenAI, Anthropic or Gemini message list", "events"): [
        {"type": "user_message", "text": "Go", "timestamp": AT},
        {"type": "tool_call", "id": "e2", "name": "bash", "arguments": _MAKE},
        {"type": "tool_result", "id": "e3", "output": "", "exit_code": 2},
        {"type": "message", **says("No.")},
    ],
    ("OpenAI, Anthropic or Gemini message list", "calls logged afterwards"): [
        {"event": "user", "data": {"content": "Go"}},
        {"event": "tool.call", "ts": AT, "data": {"tool": "bash", **_MAKE, "result": "Exit code: 2"}},
        {"event": "final_answer", "data": {"answer": "No."}},
    ],
    ("OpenAI, Anthropic or Gemini message list", "lines"): _CHAT,
    ("OpenAI, Anthropic or Gemini message list", "snapshots"): [{"messages": _CHAT[:n]} for n in (1, 2, 4)],
    ("OpenAI, Anthropic or Gemini message list", "langchain"): _LANGCHAIN,
}
