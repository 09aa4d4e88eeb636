"""Turning one conversation's messages into steps. Every format and the wire go through here."""

from collections import Counter
from datetime import datetime
from itertools import islice
from typing import Any

from agentscope.model.step import Step, StepKind
from agentscope.transcripts import inline, speakers
from agentscope.transcripts.buffer import StepBuffer
from agentscope.transcripts.jsontext import as_text, digest, to_json, unpacked
from agentscope.transcripts.limits import MAX_TEXT_CHARACTERS, clip
from agentscope.transcripts.messages import Call, Message, Result, Usage
from agentscope.transcripts.outcomes import read_outcome
from agentscope.transcripts.tools import classify, ends_turn, final_answer

_CALLS_REMEMBERED = 500
_LONGEST_INSTRUCTIONS = 50_000
_UNFINISHED = ("pending", "running")


class Conversation:
    def __init__(self, ledger: StepBuffer, conversation_id: str, *, delegated: bool = False) -> None:
        self.ledger = ledger
        self.id = conversation_id
        self.delegated = delegated
        """A sub-agent's: its prompts come from another agent."""
        self.shared: dict[str, Any] = {}
        """Fields that each new step gets, such as `history` or `parent_key`."""
        self.cwd: str | None = None
        self.uses_tool_calls = False
        """The agent acts through the API's tool calls, so blocks in its text are only text."""
        self.awaited: dict[str, Step] = {}
        """The calls of the latest reply that have no result yet, by key."""
        self._calls: dict[str, Step] = {}
        self._in_background: set[str] = set()
        self._key_counts: Counter[str] = Counter()
        self._instructions = ""
        self._action_syntax: str | None = None
        self._unconfirmed: tuple[Step, list[inline.Block]] | None = None
        self._last_role = "system"

    @property
    def has_steps(self) -> bool:
        return bool(self._key_counts)

    @property
    def is_at_rest(self) -> bool:
        """The agent has had the last word."""
        return self._last_role == "assistant" and not self.awaited

    def add(self, message: Message, *, human: bool | None = None) -> list[Step]:
        """Return the new steps. `human` is for formats that know who wrote a user message."""
        if message.role == "system":
            self.instruct(message.text)
            return []
        steps = self._add_reply(message) if message.role == "assistant" else []
        for result in message.results:
            self.answer(result, message.time)
        if message.role == "assistant":
            self._last_role = "assistant"  # Any results in it were the provider's own.
        if message.role == "user":
            if self._last_role == "system":
                self.instruct(message.text)
            for text in speakers.utterances(message.texts):
                steps += self._add_prompt(text, message.time, human)
        return steps

    def instruct(self, text: str) -> None:
        """Take note of a system prompt, which can say how the agent acts."""
        if not self.uses_tool_calls and len(self._instructions) < _LONGEST_INSTRUCTIONS:
            self._instructions += text[:_LONGEST_INSTRUCTIONS] + "\n"

    def say(self, kind: StepKind, text: str, time: datetime | None, *, human: bool = False) -> Step:
        step = self._new_step(kind, digest(kind, text), time)
        step.text = self._clip(text)
        step.by_human = human and not self.delegated
        return step

    def _typed(self, command: str, time: datetime | None) -> Step:
        """A command that the user ran through the agent."""
        step = self.say("user", f"!{command}", time, human=True)
        step.action, step.command, step.cwd = "shell", self._clip(command), self.cwd and clip(self.cwd)
        return step

    def call(self, call: Call, time: datetime | None) -> Step:
        self._begin_reply()
        self.ledger.audit.note_read([call])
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
        self.awaited[step.key] = step
        if call.id:
            self.know_as(call.id, step)
        return step

    def know_as(self, call_id: str, step: Step) -> None:
        step.call_id = step.call_id or call_id
        self._calls.pop(call_id, None)
        self._calls[call_id] = step
        if len(self._calls) > _CALLS_REMEMBERED + len(self.awaited):
            del self._calls[next(iter(self._calls))]

    def find_call(self, call_id: str | None) -> Step | None:
        return self._calls.get(call_id or "")

    def has_made(self, call: Call) -> bool:
        step = self.find_call(call.id)
        return step is not None and step.tool == call.name and unpacked(step.arguments) == call.arguments

    def forget_finished_calls(self) -> None:
        """For a source that never comes back to one. Their results are most of a conversation's memory."""
        self._calls = {name: step for name, step in self._calls.items() if step.status in _UNFINISHED}

    def answer(self, result: Result, time: datetime | None) -> None:
        """Give a result to its call: by id, or else to the first call of that name that lacks one."""
        step = self.find_call(result.call_id)
        if step is None or (step.status != "pending" and self.awaited):
            fitting = (
                awaited
                for awaited in islice(self.awaited.values(), _CALLS_REMEMBERED)
                if result.name in (None, awaited.tool)
                and (not result.call_id or awaited.call_id in (None, result.call_id))
            )
            step = next(fitting, step)
        if step is None and self._unconfirmed:
            step = self._confirm_blocks()[0]
        if step is None:
            self.ledger.skip("result", "its call is missing")
        elif step.status in _UNFINISHED:
            self.settle(step, result, time)
        self._last_role = "user" if step and ends_turn(step.tool or "") else "tool"

    def settle(self, step: Step, result: Result, time: datetime | None) -> None:
        step.status, step.exit_code = read_outcome(step, result)
        if step.key in self._in_background and step.status == "ok":
            step.status, step.exit_code = "running", None
        step.result, step.ended_at = self._clip(result.text), time
        self.awaited.pop(step.key, None)
        self.ledger.put(step)

    def charge(self, step: Step, usage: Usage) -> None:
        """A reply's tokens are counted once, on its first step."""
        step.model = usage.model or step.model
        step.input_tokens, step.output_tokens = usage.input_tokens, usage.output_tokens
        self.ledger.put(step)

    def _begin_reply(self) -> None:
        if self._last_role != "assistant":
            self.awaited, self._last_role = {}, "assistant"

    def _add_reply(self, message: Message) -> list[Step]:
        self._begin_reply()
        self.uses_tool_calls |= any(not call.remote for call in message.calls)
        steps = self._add_reply_text(text, message.time) if (text := message.text.strip()) else []
        for call in message.calls:
            steps += self.act(call, message.time)
        for step in steps:
            step.model = message.usage.model
        if steps:
            self.charge(steps[0], message.usage)
        return steps

    def _add_reply_text(self, text: str, time: datetime | None) -> list[Step]:
        step = self.say("assistant", text, time)
        blocks = [] if self.uses_tool_calls else inline.find_blocks(step.text)
        self._unconfirmed = (step, blocks) if blocks else None
        if blocks and (
            blocks[0].certain or (self.runs(blocks) and inline.ends_with_action(step.text, blocks))
        ):
            return [step, *self._confirm_blocks()]
        return [step]

    def runs(self, blocks: list[inline.Block]) -> bool:
        """Whether this agent has run such blocks before, or has been told that they are run."""
        if self._action_syntax:
            return blocks[0].syntax == self._action_syntax
        return inline.promises_to_run(self._instructions, blocks[0].syntax)

    def _confirm_blocks(self) -> list[Step]:
        """The blocks in the latest reply turn out to be actions."""
        assert self._unconfirmed
        (reply, blocks), self._unconfirmed = self._unconfirmed, None
        self._action_syntax = blocks[0].syntax
        reply.text = clip(inline.prose_around(reply.text, blocks)) or reply.text
        self.ledger.put(reply)
        steps = [step for block in blocks for step in self.act(block.call, reply.started_at)]
        for step in steps:
            step.model, step.history = reply.model, reply.history
        return steps

    def act(self, call: Call, time: datetime | None) -> list[Step]:
        """The call, and the message to the user if it carries one."""
        step = self.call(call, time)
        answer = (
            inline.answer_in_code(as_text(call.arguments)) if step.action == "code" else final_answer(call)
        )
        return [step, self.say("assistant", answer, time)] if answer.strip() else [step]

    def _add_prompt(self, text: str, time: datetime | None, human: bool | None) -> list[Step]:
        if human is None:
            observed = self._last_role != "system" and speakers.is_observation(text)
            steps = (
                self._confirm_blocks() if self._unconfirmed and (observed or self._goes_on_acting()) else []
            )
            if self.awaited and (observed or self._is_owed_a_result(text)):
                self._observe(text, time)
                return steps
            # The model speaks after a result. Whoever cuts in before it does is the harness.
            human = not observed and self._last_role != "tool"
        self._unconfirmed = None
        if human or self._last_role != "tool" or speakers.is_interruption(text):
            self._last_role = "user"
        if human and (command := speakers.typed_command(text)):
            return [self._typed(command, time)]
        human = human and not speakers.is_summary(text) and not speakers.is_notice(text)
        return [self.say("user", text, time, human=human)]

    def _is_owed_a_result(self, text: str) -> bool:
        """What comes straight after a call is its result, whatever role it comes under."""
        last_call = next(reversed(self.awaited.values()))
        is_open = self._last_role == "assistant" and not ends_turn(last_call.tool or "")
        return is_open and not speakers.is_interruption(text)

    def _goes_on_acting(self) -> bool:
        """Whether the harness answered a block that had prose after it."""
        assert self._unconfirmed
        reply, blocks = self._unconfirmed
        return self.runs(blocks) and not inline.is_final(reply.text, blocks)

    def _observe(self, text: str, time: datetime | None) -> None:
        """One observation can cover several actions, or the first alone: it is pinned on none but that."""
        step, several = next(iter(self.awaited.values())), len(self.awaited) > 1
        self.settle(step, Result(text), time)
        if several:
            step.exit_code = None
        self.awaited, self._last_role = {}, "tool"

    def _new_step(self, kind: StepKind, key: str, time: datetime | None) -> Step:
        self._key_counts[key] += 1
        if (count := self._key_counts[key]) > 1:
            key = f"{key}#{count}"
        step = Step(
            kind=kind, key=f"{self.id}/{key}", conversation_id=self.id, started_at=time, **self.shared
        )
        self.ledger.put(step)
        return step

    def _clip(self, text: str) -> str:
        if len(text) > MAX_TEXT_CHARACTERS:
            self.ledger.skip("text", f"cut to {MAX_TEXT_CHARACTERS:,} characters")
        return clip(text)


def _joined(base: str | None, directory: str | None) -> str:
    if base and directory and not directory.startswith(("/", "~")):
        return base if directory == "." else f"{base}/{directory}"
    return directory or base or ""
