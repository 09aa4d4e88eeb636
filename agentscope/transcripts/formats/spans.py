"""Steps from a tree of spans, for the tracing formats."""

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
from agentscope.transcripts.messages import Call, Message, Result, Usage, parse_message, parse_messages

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
    call: Call | None = None
    result: Result | None = None
    output: object = None
    """As it was logged, to be searched for calls that `replies` lacks."""


class SpanReader(Reader):
    """Spans are written as they end, children first, so steps are made once all of them are in."""

    in_order = False

    def __init__(self, ledger: StepBuffer) -> None:
        super().__init__(ledger)
        self._traces: defaultdict[str, dict[str, Span]] = defaultdict(dict)

    def keep(self, span: Span) -> None:
        trace = self._traces[span.trace_id]
        span.id = span.id or f"span-{len(trace)}"
        trace[span.id] = span
        self.ledger.audit.note_read(call for message in span.prompts for call in message.calls)
        if span.kind != "tool":
            self.ledger.audit.search(unpacked(span.output))

    def read(self, record: Json) -> None:
        """Any span has a name and an input, so `keep` searches only its output for calls."""
        self.feed(record)
        if not self.recognises(record):
            self.ledger.audit.search(record)

    def flush(self) -> None:
        threads: dict[str, _Thread] = {}
        traces = [sorted(trace.values(), key=_start) for trace in self._traces.values()]
        for spans in sorted(traces, key=lambda spans: _start(spans[0])):
            _Trace(self.ledger, spans, threads).read()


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
class _Thread:
    conversation: Conversation
    prompts: dict[str, bool] = field(default_factory=dict)
    """Digests of the user messages so far, and whether the user wrote them."""
    unspanned: list[Step] = field(default_factory=list)
    """Calls that a model asked for, and that no tool span has yet been matched with."""


class _Trace:
    def __init__(self, ledger: StepBuffer, spans: list[Span], threads: dict[str, _Thread]) -> None:
        self._ledger = ledger
        self._spans = spans
        self._by_id = {span.id: span for span in spans}
        self._threads = threads
        self._session = next((span.session for span in spans if span.session), spans[0].trace_id)
        self._calls: dict[Span, Step] = {}
        self._has_prompt: set[str] = set()
        self._structured = any(reply.calls for span in spans for reply in span.replies)

    def read(self) -> None:
        talking = [span for span in self._spans if span.kind != "tool" and (span.prompts or span.replies)]
        # Frameworks wrap one model call in several spans. The innermost is nearest to what was said.
        wrappers = {
            outer
            for span in talking
            if span.kind == "model"
            for outer in self._ancestors(span, within_tool=True)
        }
        innermost = {span for span in talking if span not in wrappers}
        covered = innermost | wrappers.intersection(talking)
        moments: list[tuple[datetime, bool, Span]] = []
        for span in self._spans:
            if span.kind == "tool" or (span.kind == "model" and span in innermost):
                moments.append((_start(span), False, span))
            elif span in innermost and covered.isdisjoint(self._ancestors(span, within_tool=True)):
                moments += [(_start(span), False, span), (span.end or datetime.max, True, span)]
        for _, ending, span in sorted(moments, key=lambda moment: moment[:2]):
            thread = self._thread_of(span)
            thread.conversation.shared |= {"trace_id": span.trace_id, "span_id": span.id}
            if span.kind == "tool":
                self._add_tool(thread, span)
                continue
            if not ending:
                self._add_prompts(thread, span)
            # An agent's span lasts the whole run, and its last words come after its tools.
            early = len(span.replies) - (span.kind != "model" and not any(r.calls for r in span.replies[-1:]))
            self._add_replies(thread, span, span.replies[max(early, 0) :] if ending else span.replies[:early])

    def _ancestors(self, span: Span, *, within_tool: bool = False) -> list[Span]:
        found: list[Span] = []
        while (parent := self._by_id.get(span.parent_id or "")) and len(found) < _DEEPEST_SPAN:
            if within_tool and parent.kind == "tool":
                break
            found.append(span := parent)
        return found

    def _thread_of(self, span: Span) -> _Thread:
        """Whatever happens under a tool's span is a sub-agent's."""
        caller = next((outer for outer in self._ancestors(span) if outer.kind == "tool"), None)
        name = f"{self._session}/{caller.id}" if caller else span.session or self._session
        if name not in self._threads:
            conversation = Conversation(self._ledger, name, delegated=bool(caller))
            conversation.shared["parent_key"] = self._calls[caller].key if caller in self._calls else None
            conversation.uses_tool_calls = self._structured
            self._threads[name] = _Thread(conversation)
        return self._threads[name]

    def _add_prompts(self, thread: _Thread, span: Span) -> None:
        conversation = thread.conversation
        # A trace is one request by the user. Later prompts that do not build on it are the harness's.
        from_user = conversation.id not in self._has_prompt
        for message in span.prompts:
            if message.role == "system" and not conversation.has_steps:
                conversation.add(message)
            for result in message.results:
                if conversation.find_call(result.call_id):
                    conversation.answer(result, span.start)
            if message.role != "user" or not message.texts:
                continue
            name = digest(message.text)
            if name in thread.prompts:
                from_user |= thread.prompts[name]
                continue
            thread.prompts[name] = from_user
            self._has_prompt.add(conversation.id)
            for step in conversation.add(Message("user", message.texts, time=span.start)):
                step.by_human &= from_user

    def _add_replies(self, thread: _Thread, span: Span, replies: list[Message]) -> None:
        for reply in replies:
            is_last = reply is span.replies[-1]
            time = span.end if span.kind == "model" or (is_last and not reply.calls) else None
            usage = span.usage if is_last else Usage(span.usage.model)
            calls = [call for call in reply.calls if not thread.conversation.has_made(call)]
            steps = thread.conversation.add(replace(reply, calls=calls, time=time, usage=usage))
            thread.unspanned += [step for step in steps if step.kind == "tool"]

    def _add_tool(self, thread: _Thread, span: Span) -> None:
        call = span.call or Call("unknown", None)
        outer = self._by_id.get(span.parent_id or "")
        if outer in self._calls and outer.call and outer.call.name == call.name:
            self._calls[span] = self._calls[outer]  # Two layers traced the same call.
            return
        del thread.unspanned[:-_CALLS_SEARCHED]
        fitting = [
            step
            for step in thread.unspanned
            if (step.call_id == call.id if step.call_id and call.id else step.tool == call.name)
        ]
        step = min(fitting, key=lambda step: _arguments(step) != call.arguments, default=None)
        thread.unspanned = [other for other in thread.unspanned if other is not step]
        step = step or thread.conversation.act(call, span.start)[0]
        step.started_at, step.trace_id, step.span_id = span.start, span.trace_id, span.id
        self._calls[span] = step
        self._ledger.put(step)
        if span.result:
            thread.conversation.settle(step, span.result, span.end)


def _arguments(step: Step) -> object:
    return unpacked(step.arguments)
