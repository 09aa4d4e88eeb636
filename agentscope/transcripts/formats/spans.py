"""Making steps from a tree of spans, for the tracing formats."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal

from agentscope.model.step import Step
from agentscope.transcripts.bodies import parse_request, parse_response
from agentscope.transcripts.buffer import StepBuffer
from agentscope.transcripts.conversation import Conversation
from agentscope.transcripts.formats.reader import Reader
from agentscope.transcripts.jsontext import Json, as_dict, as_text, digest, first, unpacked
from agentscope.transcripts.messages import (
    Message,
    ToolCall,
    ToolResult,
    Usage,
    parse_message,
    parse_messages,
)

_DEEPEST_SPAN = 100
_CALLS_SEARCHED = 100


@dataclass(eq=False, slots=True, kw_only=True)
class Span:
    kind: Literal["tool", "model", "agent", "other"]
    trace_id: str
    id: str
    parent_id: str | None
    start: datetime | None
    end: datetime | None
    session: str | None = None
    prompts: list[Message] = field(default_factory=list)
    replies: list[Message] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    call: ToolCall | None = None
    result: ToolResult | None = None
    output: object = None
    """The output as it was logged, to be searched for calls that `replies` lacks."""


class SpanReader(Reader):
    """A reader that makes its steps in `flush`, since spans are written as they end, children first."""

    in_order = False

    def __init__(self, buffer: StepBuffer) -> None:
        super().__init__(buffer)
        self._traces: defaultdict[str, dict[str, Span]] = defaultdict(dict)

    def keep(self, span: Span) -> None:
        trace = self._traces[span.trace_id]
        span.id = span.id or f"span-{len(trace)}"
        trace[span.id] = span
        self.buffer.audit.note_read(call for message in span.prompts for call in message.calls)
        if span.kind != "tool":
            self.buffer.audit.search(unpacked(span.output))

    def read(self, record: Json) -> None:
        """Call `feed`. Every span looks like a call, so `keep` searches only a span's output for calls."""
        self.feed(record)
        if not self.recognises(record):
            self.buffer.audit.search(record, in_strings=True)

    def flush(self) -> None:
        conversations: dict[str, _TracedConversation] = {}
        traces = [sorted(trace.values(), key=_start) for trace in self._traces.values()]
        for spans in sorted(traces, key=lambda spans: _start(spans[0])):
            _Trace(self.buffer, spans, conversations).read()


def prompts_in(value: object) -> list[Message]:
    """The messages in a span's input: a request body, a list of messages, or a prompt."""
    value = unpacked(value)
    body = as_dict(value)
    if not body or "role" in body:
        return parse_messages(value) if value else []
    request = parse_request(body)
    asked = request.messages or parse_messages(as_text(first(body, "task", "query", "question")) or None)
    return [Message("system", [request.instructions]), *asked] if asked else []


def replies_in(value: object) -> list[Message]:
    """The messages in a span's output: a response body, messages, or text."""
    value = unpacked(value)
    if isinstance(value, dict):
        found = parse_messages(value["messages"])[-1:] if "messages" in value else [parse_response(value)]
    else:
        found = list(parse_messages(value)) if isinstance(value, list) else []
        found = found or [parse_message({"role": "assistant", "content": value})]
    return [reply for reply in found if reply and reply.role == "assistant" and (reply.texts or reply.calls)]


def _start(span: Span) -> datetime:
    return span.start or datetime.max


@dataclass(slots=True)
class _TracedConversation:
    conversation: Conversation
    prompts: dict[str, bool] = field(default_factory=dict)
    """Digests of the user messages so far, and whether the user wrote them."""
    unmatched_calls: list[Step] = field(default_factory=list)
    """Calls that a model asked for, and that no tool span has yet been matched with."""


class _Trace:
    def __init__(
        self, buffer: StepBuffer, spans: list[Span], conversations: dict[str, _TracedConversation]
    ) -> None:
        self._buffer = buffer
        self._spans = spans
        self._by_id = {span.id: span for span in spans}
        self._conversations = conversations
        self._session = next((span.session for span in spans if span.session), spans[0].trace_id)
        self._calls: dict[Span, Step] = {}
        self._has_prompt: set[str] = set()
        self._structured = any(reply.calls for span in spans for reply in span.replies)

    def read(self) -> None:
        with_messages = [
            span for span in self._spans if span.kind != "tool" and (span.prompts or span.replies)
        ]
        # Frameworks wrap one model call in several spans. The innermost is nearest to what was said.
        wrappers = {
            outer
            for span in with_messages
            if span.kind == "model"
            for outer in self._ancestors(span, within_tool=True)
        }
        innermost = {span for span in with_messages if span not in wrappers}
        covered = innermost | wrappers.intersection(with_messages)
        moments: list[tuple[datetime, bool, Span]] = []
        for span in self._spans:
            if span.kind == "tool" or (span.kind == "model" and span in innermost):
                moments.append((_start(span), False, span))
            elif span in innermost and covered.isdisjoint(self._ancestors(span, within_tool=True)):
                moments += [(_start(span), False, span), (span.end or datetime.max, True, span)]
        for _, ending, span in sorted(moments, key=lambda moment: moment[:2]):
            traced = self._conversation_of(span)
            traced.conversation.shared |= {"trace_id": span.trace_id, "span_id": span.id}
            if span.kind == "tool":
                self._add_tool(traced, span)
                continue
            if not ending:
                self._add_prompts(traced, span)
            # An agent's span lasts the whole run, and its last words come after its tools.
            early = len(span.replies) - (span.kind != "model" and not any(r.calls for r in span.replies[-1:]))
            self._add_replies(traced, span, span.replies[max(early, 0) :] if ending else span.replies[:early])

    def _ancestors(self, span: Span, *, within_tool: bool = False) -> list[Span]:
        found: list[Span] = []
        while (parent := self._by_id.get(span.parent_id or "")) and len(found) < _DEEPEST_SPAN:
            if within_tool and parent.kind == "tool":
                break
            found.append(span := parent)
        return found

    def _conversation_of(self, span: Span) -> _TracedConversation:
        """The conversation that a span belongs to. Spans under a tool's span are a sub-agent's."""
        caller = next((outer for outer in self._ancestors(span) if outer.kind == "tool"), None)
        name = f"{self._session}/{caller.id}" if caller else span.session or self._session
        if name not in self._conversations:
            conversation = Conversation(self._buffer, name, delegated=bool(caller))
            conversation.shared["parent_key"] = self._calls[caller].key if caller in self._calls else None
            conversation.uses_tool_calls = self._structured
            self._conversations[name] = _TracedConversation(conversation)
        return self._conversations[name]

    def _add_prompts(self, traced: _TracedConversation, span: Span) -> None:
        conversation = traced.conversation
        # A trace is one request by the user. Later prompts that do not build on it are the harness's.
        from_user = conversation.id not in self._has_prompt
        for message in span.prompts:
            if message.role == "system" and not conversation.has_steps:
                conversation.add(message)
            for result in message.results:
                if conversation.find_call(result.call_id):
                    conversation.add_result(result, span.start)
            if message.role != "user" or not message.texts:
                continue
            name = digest(message.text)
            if name in traced.prompts:
                from_user |= traced.prompts[name]
                continue
            traced.prompts[name] = from_user
            self._has_prompt.add(conversation.id)
            for step in conversation.add(Message("user", message.texts, time=span.start)):
                step.by_human &= from_user

    def _add_replies(self, traced: _TracedConversation, span: Span, replies: list[Message]) -> None:
        for reply in replies:
            is_last = reply is span.replies[-1]
            time = span.end if span.kind == "model" or (is_last and not reply.calls) else None
            usage = span.usage if is_last else Usage(span.usage.model)
            calls = [call for call in reply.calls if not traced.conversation.has_made(call)]
            steps = traced.conversation.add(replace(reply, calls=calls, time=time, usage=usage))
            traced.unmatched_calls += [step for step in steps if step.kind == "tool"]

    def _add_tool(self, traced: _TracedConversation, span: Span) -> None:
        call = span.call or ToolCall("unknown", None)
        outer = self._by_id.get(span.parent_id or "")
        if outer in self._calls and outer.call and outer.call.name == call.name:
            self._calls[span] = self._calls[outer]  # Two layers traced the same call.
            return
        del traced.unmatched_calls[:-_CALLS_SEARCHED]
        fitting = [
            step
            for step in traced.unmatched_calls
            if (step.call_id == call.id if step.call_id and call.id else step.tool == call.name)
        ]
        step = min(fitting, key=lambda step: _arguments(step) != call.arguments, default=None)
        traced.unmatched_calls = [other for other in traced.unmatched_calls if other is not step]
        step = step or traced.conversation.add_action(call, span.start)[0]
        step.started_at, step.trace_id, step.span_id = span.start, span.trace_id, span.id
        self._calls[span] = step
        self._buffer.put(step)
        if span.result:
            traced.conversation.finish_call(step, span.result, span.end)


def _arguments(step: Step) -> object:
    return unpacked(step.arguments)
