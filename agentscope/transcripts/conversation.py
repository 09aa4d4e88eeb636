"""Turning one conversation's messages into steps. All formats and all model traffic go through here."""

from collections import Counter
from datetime import datetime
from itertools import islice
from typing import Any

from agentscope.model.step import LOADED_FILES, Step, StepKind
from agentscope.transcripts import inline, user_messages
from agentscope.transcripts.buffer import TOO_LONG, StepBuffer
from agentscope.transcripts.jsontext import as_text, digest, to_json, unpacked
from agentscope.transcripts.messages import Message, ToolCall, ToolResult, Usage
from agentscope.transcripts.tools import classify, ends_turn, final_answer, read_outcome

_CALLS_REMEMBERED = 500
_LONGEST_INSTRUCTIONS = 50_000
_UNFINISHED = ("pending", "running")
MAX_TEXT_CHARACTERS = 1_000_000


class Conversation:
    def __init__(self, buffer: StepBuffer, conversation_id: str, *, delegated: bool = False) -> None:
        self.buffer = buffer
        self.id = conversation_id
        self.delegated = delegated
        """This is a sub-agent's conversation, so its prompts come from another agent."""
        self.shared: dict[str, Any] = {}
        """Fields that each new step gets, such as `history` or `parent_key`."""
        self.cwd: str | None = None
        self.uses_tool_calls = False
        """The agent acts through the API's tool calls, so blocks in its text are only text."""
        self.pending: dict[str, Step] = {}
        """The calls of the latest reply that have no result yet, by key."""
        self._calls: dict[str, Step] = {}
        self._in_background: set[str] = set()
        self._key_counts: Counter[str] = Counter()
        self._instructions = ""
        self._loaded: dict[str, str] = {}
        self._action_syntax: str | None = None
        self._unconfirmed: tuple[Step, list[inline.Block]] | None = None
        self._last_role = "system"

    @property
    def has_steps(self) -> bool:
        return bool(self._key_counts)

    @property
    def is_idle(self) -> bool:
        """Whether the agent spoke last and awaits no result."""
        return self._last_role == "assistant" and not self.pending

    def add(self, message: Message, *, human: bool | None = None) -> list[Step]:
        """Add a message, and return its new steps. `human` is for formats that know who wrote it."""
        if message.role == "system":
            self.add_instructions(message.text)
            return []
        steps = self._add_reply(message) if message.role == "assistant" else []
        for result in message.results:
            self.add_result(result, message.time)
        if message.role == "assistant":
            self._last_role = "assistant"  # Any results in it were the provider's own.
        if message.role == "user":
            if self._last_role == "system":
                self.add_instructions(message.text)
            for text in user_messages.user_texts(message.texts):
                steps += self._add_prompt(text, message.time, human)
        return steps

    def add_instructions(self, text: str) -> None:
        """Keep a system prompt, which may say that code blocks in replies are run."""
        if not self.uses_tool_calls and len(self._instructions) < _LONGEST_INSTRUCTIONS:
            self._instructions += text[:_LONGEST_INSTRUCTIONS] + "\n"

    def add_text(self, kind: StepKind, text: str, time: datetime | None, *, human: bool = False) -> Step:
        step = self._new_step(kind, digest(kind, text), time)
        step.text = self._clip(text)
        step.by_human = human and not self.delegated
        if self._loaded:
            step.arguments, self._loaded = self._clip(to_json({LOADED_FILES: self._loaded})), {}
        return step

    def add_loaded_file(self, path: str, text: str) -> None:
        """Note an instruction file that the harness gave the model. The next message carries it."""
        self._loaded[path] = text

    def _add_typed_command(self, command: str, time: datetime | None) -> Step:
        """Add a shell command that the user typed into the agent."""
        step = self.add_text("user", f"!{command}", time, human=True)
        step.action, step.command, step.cwd = "shell", self._clip(command), self.cwd and clip(self.cwd)
        return step

    def add_call(self, call: ToolCall, time: datetime | None) -> Step:
        self._begin_reply()
        self.buffer.audit.note_read([call])
        arguments = as_text(call.arguments) or (None if call.arguments is None else to_json(call.arguments))
        intent = classify(call)
        step = self._new_step("tool", call.id or digest(call.name, arguments), time)
        step.tool, step.call_id, step.action, step.status = call.name, call.id, intent.action, "pending"
        step.arguments = arguments and self._clip(arguments)
        step.command = intent.command and clip(intent.command)
        step.text, step.paths = clip(intent.description), [clip(path) for path in intent.paths]
        step.cwd = clip(_joined(self.cwd, intent.cwd)) or None
        if intent.in_background:
            self._in_background.add(step.key)
        self.pending[step.key] = step
        if call.id:
            self.register_call_id(call.id, step)
        return step

    def register_call_id(self, call_id: str, step: Step) -> None:
        step.call_id = step.call_id or call_id
        self._calls.pop(call_id, None)
        self._calls[call_id] = step
        if len(self._calls) > _CALLS_REMEMBERED + len(self.pending):
            del self._calls[next(iter(self._calls))]

    def find_call(self, call_id: str | None) -> Step | None:
        return self._calls.get(call_id or "")

    def has_made(self, call: ToolCall) -> bool:
        """Whether this very call has been added already."""
        step = self.find_call(call.id)
        return step is not None and step.tool == call.name and unpacked(step.arguments) == call.arguments

    def forget_finished_calls(self) -> None:
        """Free the results of finished calls. Only for a source that never refers to them again."""
        self._calls = {name: step for name, step in self._calls.items() if step.status in _UNFINISHED}

    def add_result(self, result: ToolResult, time: datetime | None) -> None:
        """Attach a result to its call: by id, or else to the first pending call of that name."""
        step = self.find_call(result.call_id)
        if step is None or (step.status != "pending" and self.pending):
            fitting = (
                call
                for call in islice(self.pending.values(), _CALLS_REMEMBERED)
                if result.name in (None, call.tool)
                and (not result.call_id or call.call_id in (None, result.call_id))
            )
            step = next(fitting, step)
        if step is None and self._unconfirmed:
            step = self._confirm_blocks()[0]
        if step is None:
            self.buffer.skip("result", "its call is missing")
        elif step.status in _UNFINISHED:
            self.finish_call(step, result, time)
        self._last_role = "user" if step and ends_turn(step.tool or "") else "tool"

    def finish_call(self, step: Step, result: ToolResult, time: datetime | None) -> None:
        step.status, step.exit_code = read_outcome(step, result)
        if step.key in self._in_background and step.status == "ok":
            step.status, step.exit_code = "running", None
        step.result, step.ended_at = self._clip(result.text), time
        self.pending.pop(step.key, None)
        self.buffer.put(step)

    def set_usage(self, step: Step, usage: Usage) -> None:
        """Record a reply's tokens. Pass only its first step, so that they are counted once."""
        step.model = usage.model or step.model
        step.input_tokens, step.output_tokens = usage.input_tokens, usage.output_tokens
        self.buffer.put(step)

    def _begin_reply(self) -> None:
        if self._last_role != "assistant":
            self.pending, self._last_role = {}, "assistant"

    def _add_reply(self, message: Message) -> list[Step]:
        self._begin_reply()
        self.uses_tool_calls |= any(not call.remote for call in message.calls)
        steps = self._add_reply_text(text, message.time) if (text := message.text.strip()) else []
        for call in message.calls:
            steps += self.add_action(call, message.time)
        for step in steps:
            step.model = message.usage.model
        if steps:
            self.set_usage(steps[0], message.usage)
        return steps

    def _add_reply_text(self, text: str, time: datetime | None) -> list[Step]:
        step = self.add_text("assistant", text, time)
        if self.uses_tool_calls:
            self.buffer.audit.search_reply(step.text)
        blocks = [] if self.uses_tool_calls else inline.find_blocks(step.text)
        self._unconfirmed = (step, blocks) if blocks else None
        if blocks and (
            blocks[0].certain or (self.runs_blocks(blocks) and inline.ends_with_action(step.text, blocks))
        ):
            return [step, *self._confirm_blocks()]
        return [step]

    def runs_blocks(self, blocks: list[inline.Block]) -> bool:
        """Whether this agent has run such blocks before, or has been told that they are run."""
        if self._action_syntax:
            return blocks[0].syntax == self._action_syntax
        return inline.promises_to_run(self._instructions, blocks[0].syntax)

    def _confirm_blocks(self) -> list[Step]:
        """Turn the blocks in the latest reply into calls, now that they are known to have been run."""
        assert self._unconfirmed
        (reply, blocks), self._unconfirmed = self._unconfirmed, None
        self._action_syntax = blocks[0].syntax
        reply.text = clip(inline.prose_around(reply.text, blocks)) or reply.text
        self.buffer.put(reply)
        steps = [step for block in blocks for step in self.add_action(block.call, reply.started_at)]
        for step in steps:
            step.model, step.history = reply.model, reply.history
        return steps

    def add_action(self, call: ToolCall, time: datetime | None) -> list[Step]:
        """Add a call, and the message to the user that a tool such as `finish` carries."""
        step = self.add_call(call, time)
        answer = (
            inline.answer_in_code(as_text(call.arguments)) if step.action == "code" else final_answer(call)
        )
        return [step, self.add_text("assistant", answer, time)] if answer.strip() else [step]

    def _add_prompt(self, text: str, time: datetime | None, human: bool | None) -> list[Step]:
        if human is None:
            observed = self._last_role != "system" and user_messages.is_observation(text)
            steps = (
                self._confirm_blocks()
                if self._unconfirmed and (observed or self._ran_unconfirmed_blocks())
                else []
            )
            if self.pending and (observed or self._is_call_result(text)):
                self._add_observation(text, time)
                return steps
            # The model replies after a result, so a message that comes before its reply is the harness's.
            human = not observed and self._last_role != "tool"
        self._unconfirmed = None
        if human or self._last_role != "tool" or user_messages.is_interruption(text):
            self._last_role = "user"
        if human and (command := user_messages.typed_command(text)):
            return [self._add_typed_command(command, time)]
        human = human and not user_messages.is_summary(text) and not user_messages.is_notice(text)
        return [self.add_text("user", text, time, human=human)]

    def _is_call_result(self, text: str) -> bool:
        """Whether a user message is a call's result, because it comes straight after the call."""
        last_call = next(reversed(self.pending.values()))
        is_open = self._last_role == "assistant" and not ends_turn(last_call.tool or "")
        return is_open and not user_messages.is_interruption(text)

    def _ran_unconfirmed_blocks(self) -> bool:
        """Whether the latest reply's blocks were run, although prose followed them."""
        assert self._unconfirmed
        reply, blocks = self._unconfirmed
        return self.runs_blocks(blocks) and not inline.is_final(reply.text, blocks)

    def _add_observation(self, text: str, time: datetime | None) -> None:
        """Take `text` as the first pending call's result. With several calls, its exit code is dropped."""
        step, several = next(iter(self.pending.values())), len(self.pending) > 1
        self.finish_call(step, ToolResult(text), time)
        if several:
            step.exit_code = None
        self.pending, self._last_role = {}, "tool"

    def _new_step(self, kind: StepKind, key: str, time: datetime | None) -> Step:
        self._key_counts[key] += 1
        if (count := self._key_counts[key]) > 1:
            key = f"{key}#{count}"
        step = Step(
            kind=kind, key=f"{self.id}/{key}", conversation_id=self.id, started_at=time, **self.shared
        )
        self.buffer.put(step)
        return step

    def _clip(self, text: str) -> str:
        if len(text) > MAX_TEXT_CHARACTERS:
            self.buffer.skip("text", TOO_LONG)
        return clip(text)


def _joined(base: str | None, directory: str | None) -> str:
    """A call's working directory, resolved against the conversation's."""
    if base and directory and not directory.startswith(("/", "~")):
        return base if directory == "." else f"{base}/{directory}"
    return directory or base or ""


def clip(text: str) -> str:
    """Make `text` fit to store: valid Unicode, with the middle cut out if it is too long."""
    if len(text) > MAX_TEXT_CHARACTERS:
        kept = MAX_TEXT_CHARACTERS // 2 - 50
        text = f"{text[:kept]}\n[agentscope left out {len(text) - 2 * kept:,} characters]\n{text[-kept:]}"
    # JSON can spell half of a surrogate pair, and agents that cut strings short often do.
    return text if text.isascii() else text.encode("utf-8", "replace").decode()
