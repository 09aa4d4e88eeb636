"""Steps for an agent with no tools, whose harness carries out blocks of its replies, as aider does.

The transcript does not say whether a shell block was advice, was declined or ran, so the kernel decides.
"""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from agentscope.analysis.merge.conversations import SourceConversation
from agentscope.analysis.merge.history import CommandStarts, command_of
from agentscope.model.run import ProcessTree, RecordedStep, Run
from agentscope.patterns.matching import command_lines
from agentscope.transcripts.inline import proposals
from agentscope.transcripts.jsontext import to_json
from agentscope.transcripts.messages import ToolCall
from agentscope.transcripts.tools import classify

_OUTPUT_HEADING = "Output from {}\n"


def add_proposed_calls(conversations: list[SourceConversation], run: Run, tree: ProcessTree) -> None:
    """Insert a tool step before each reply for every block of it that was carried out."""
    proposed = {
        step.key: [_step(step, call) for call in proposals(step.text)]
        for conversation in conversations
        for step in conversation.steps
        if step.kind == "assistant" and not step.history
    }
    blocks = [block for calls in proposed.values() for block in calls]
    starts = CommandStarts([*blocks, *(line for block in blocks for line in _lines(block))], tree)
    for conversation in conversations if blocks else ():
        steps, earliest = [], run.started_at
        for step, following in zip(conversation.steps, [*conversation.steps[1:], None], strict=True):
            earliest = max(earliest, step.started_at or earliest)
            latest = (following and following.started_at) or run.ended_at
            calls = list(_carried_out(proposed.get(step.key, []), following, starts, earliest, latest))
            for number, call in enumerate(calls):
                call.key += f"/{number}"
                earliest = max(earliest, call.started_at or earliest)
            if calls:
                # "I fixed it" stands above the edit that it reports, so the reply is judged after its blocks.
                step.started_at = None
            steps += [*calls, step]
        conversation.steps = [step for step in steps if step.text or step.kind == "tool"]


def _step(reply: RecordedStep, call: ToolCall) -> RecordedStep:
    intent = classify(call)
    return replace(
        reply,
        kind="tool",
        text="",
        tool=call.name,
        arguments=to_json(call.arguments),
        action=intent.action,
        command=intent.command,
        paths=intent.paths,
        status="pending",
        input_tokens=None,
        output_tokens=None,
    )


def _lines(block: RecordedStep) -> list[RecordedStep]:
    return [_step(block, ToolCall("bash", {"command": line})) for line in command_lines(block.command or "")]


def _carried_out(
    blocks: list[RecordedStep],
    following: RecordedStep | None,
    starts: CommandStarts,
    earliest: datetime,
    latest: datetime,
) -> Iterator[RecordedStep]:
    """Yield every edit, then each command that ran or whose output the next message shows."""

    def start_of(command: RecordedStep) -> datetime | None:
        times = starts.of(command_of(command))
        index = bisect_left(times, earliest)
        return times[index] if index < len(times) and times[index] <= latest else None

    shells = (block for block in blocks if block.command)
    commands = [command for block in shells for command in ([block] if start_of(block) else _lines(block))]
    for command in commands:
        command.started_at = start_of(command)
    if following and following.kind == "user" and not following.by_human:
        following.text = _take_results(commands, following.text)
    first_command = min(filter(None, (command.started_at for command in commands)), default=latest)
    for edit in (block for block in blocks if not block.command):
        yield replace(edit, ended_at=edit.started_at and first_command)
    for command in commands:
        if command.started_at or command.result is not None:
            yield replace(command, status="ok")


def _take_results(commands: list[RecordedStep], outputs: str) -> str:
    """Give each command its part of the message, and return the rest."""
    for command in reversed(commands):
        before, heading, result = outputs.rpartition(_OUTPUT_HEADING.format(command.command))
        if heading:
            outputs, command.result = before, result.strip("\n")
    return outputs
