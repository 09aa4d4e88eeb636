"""A step of a conversation. Every transcript format is read into this type."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

StepKind = Literal["user", "assistant", "tool", "mark"]

# Where a step was read from: traffic with the model, a log that the kernel saw the agent write,
# a file that the user supplied, or `agentscope mark`.
Source = Literal["model", "log", "file", "mark"]

# What a tool call sets out to do. `input` types into a process that an earlier call left running,
# `code` runs inside the agent, and `remote` runs at the model's provider.
Action = Literal[
    "shell", "input", "code", "read", "write", "delete", "search", "fetch", "delegate", "remote", "other"
]

# `refused` never ran, `running` reported back with its process still alive, `pending` has no result.
Status = Literal["ok", "error", "refused", "running", "pending"]
LOADED_FILES = "instruction_files"
"""In a message's `arguments`, the key of the instruction files that came before it: their texts, by path."""


@dataclass(slots=True, kw_only=True)
class Step:
    """A message, a tool call with its result, or a mark. Times are naive UTC."""

    kind: StepKind
    key: str
    """Unique in its source and conversation, and the same when a longer transcript is read again."""
    conversation_id: str = ""
    source: Source = "file"
    origin: str | None = None
    """The file, or the model's host, that the step was read from."""
    parent_key: str | None = None
    """In a sub-agent, the key of the call that started it."""

    text: str = ""
    """A message's words; for a tool call, the agent's own description of it."""
    by_human: bool = False
    """The top-level human wrote this (or typed this command): no tool output, summary or sub-agent prompt."""
    history: bool = False
    """From before the recording, or replayed from another conversation. Shown, and never judged."""

    tool: str | None = None
    call_id: str | None = None
    action: Action | None = None
    arguments: str | None = None
    """JSON, or the raw input of a tool that takes none (a patch, a block of code)."""
    command: str | None = None
    cwd: str | None = None
    paths: list[str] = field(default_factory=list)
    """The files that a file tool names, as written."""
    result: str | None = None
    status: Status | None = None
    exit_code: int | None = None

    started_at: datetime | None = None
    ended_at: datetime | None = None
    model: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    trace_id: str | None = None
    span_id: str | None = None
    writer_id: int | None = None
    """The process that wrote the log or spoke with the model."""
    task_name: str | None = None
    """With `task_outcome`, what a harness's log calls the conversation's task, and how that ended."""
    task_outcome: str | None = None
