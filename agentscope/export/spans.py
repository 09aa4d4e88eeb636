"""A run as OpenTelemetry spans in OTLP's JSON form, with OpenInference and GenAI attributes.

A step that came from a trace keeps its span there: only what the kernel saw is added, beneath it.
"""

import hashlib
import re
import shlex
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from agentscope.model.conclusions import Claim, Finding
from agentscope.model.run import RecordedStep
from agentscope.report.escaping import dump_json
from agentscope.report.outline import prose
from agentscope.store.recording import Recording
from agentscope.store.schema import read_sql
from agentscope.text import escape, shorten

Span = dict[str, Any]

_LONGEST_VALUE = 16_000
_LONGEST_NAME = 80
_ROWS_PER_FETCH = 1024
_KIND_INTERNAL = 1
_STATUS_ERROR = 2
_STEP_KINDS = {"tool": "TOOL", "assistant": "LLM", "user": "CHAIN", "mark": "CHAIN"}


class _Place(NamedTuple):
    trace_id: str
    span_id: str
    start: datetime
    end: datetime


def attributes(values: Mapping[str, object]) -> list[dict[str, Any]]:
    return [
        {"key": key, "value": _any_value(value)}
        for key, value in values.items()
        if value not in (None, "", [])
    ]


class RunSpans:
    """Ids follow from the run's own, so a collector that gets a run twice can tell."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._run = run = recording.run
        self._root = _Place(self._id("trace", 32), self._id("run"), run.started_at, run.ended_at)
        self._steps: dict[int | None, _Place] = {}

    def __iter__(self) -> Iterator[Span]:
        yield self._run_span()
        for step in self._recording.steps():
            yield from self._step_span(step)
        yield from self._process_spans()
        yield from map(self._claim_span, self._recording.claims())
        yield from map(self._finding_span, self._recording.findings())

    def _run_span(self) -> Span:
        run = self._run
        values = {
            "input.value": run.command,
            "process.exit.code": run.exit_code,
            "agentscope.backend": run.backend,
            "agentscope.complete": run.complete,
            "agentscope.lost_events": run.lost_events,
            "agentscope.gaps": sorted({gap.kind for gap in self._recording.gaps()}),
            **{f"agentscope.label.{key}": value for key, value in run.labels.items()},
        }
        error = f"exit {run.exit_code}" if run.exit_code else None
        return self._span(self._root, None, run.command or "transcript", "AGENT", values, error)

    def _step_span(self, step: RecordedStep) -> Iterator[Span]:
        parent = self._steps.get(step.parent_step_id, self._root)
        start = step.active_from or step.started_at or parent.start
        end = step.active_to or step.ended_at or start
        trace_id, span_id = _hex_id(step.trace_id, 32), _hex_id(step.span_id, 16)
        if trace_id and span_id:
            self._steps[step.step_id] = _Place(trace_id, span_id, start, end)
            return
        place = self._steps[step.step_id] = _Place(
            parent.trace_id, self._id(f"step {step.step_id}"), start, end
        )
        values: dict[str, object] = {
            "agentscope.step_id": step.step_id,
            "gen_ai.conversation.id": step.conversation_id,
            "output.value" if step.kind == "assistant" else "input.value": step.text,
        }
        if step.kind == "tool":
            values |= {
                "gen_ai.operation.name": "execute_tool",
                "gen_ai.tool.name": step.tool,
                "gen_ai.tool.call.id": step.call_id,
                "tool.name": step.tool,
                "input.value": step.command or step.arguments,
                "output.value": step.result,
            }
        values |= {
            "llm.model_name": step.model,
            "llm.token_count.prompt": step.input_tokens,
            "llm.token_count.completion": step.output_tokens,
        }
        error = "the tool reported an error" if step.status == "error" else None
        yield self._span(place, parent, step.tool or step.kind, _STEP_KINDS[step.kind], values, error)

    def _process_spans(self) -> Iterator[Span]:
        result = self._recording.db.execute(read_sql("agentscope.export", "process_spans"))
        names = [column[0] for column in result.description]
        while rows := result.fetchmany(_ROWS_PER_FETCH):
            for row in rows:
                yield self._process_span(dict(zip(names, row, strict=True)))

    def _process_span(self, process: dict[str, Any]) -> Span:
        parent = self._steps.get(process["step_id"], self._root)
        if process["continues_parent"]:
            parent = parent._replace(span_id=self._id(f"process {process['parent_id']}"))
        span_id = self._id(f"process {process['process_id']}")
        place = _Place(parent.trace_id, span_id, process["started_at"], process["ended_at"] or self._root.end)
        ending = "still running" if process["exit_code"] is None else f"exit {process['exit_code']}"
        ending = f"signal {process['signal']}" if process["signal"] else ending
        argv = process["argv"] or [process["exe"]]
        effects = {"files_changed": process["files_changed"], "connections": process["connections"]}
        values = {
            "input.value": shlex.join(argv),
            "output.value": dump_json(
                {"ended": ending} | {key: seen for key, seen in effects.items() if seen}
            ),
            "output.mime_type": "application/json",
            "process.pid": process["pid"],
            "process.executable.path": process["exe"],
            "process.working_directory": process["cwd"],
            "process.exit.code": process["exit_code"],
            **{
                f"agentscope.{key}": process[key] for key in ("process_id", "attribution", "cpu_ms", *effects)
            },
        }
        name = shlex.join([argv[0].rpartition("/")[2], *argv[1:]])
        return self._span(
            place,
            parent,
            name,
            "CHAIN",
            values,
            ending if process["exit_code"] or process["signal"] else None,
        )

    def _claim_span(self, claim: Claim) -> Span:
        values = {
            "input.value": claim.text,
            "output.value": claim.reason,
            "agentscope.claim.kind": claim.kind,
            "agentscope.claim.verdict": claim.verdict,
            "agentscope.event_ids": claim.event_ids,
        }
        place, parent = self._beneath(claim.step_id, f"claim {claim.claim_id}")
        error = claim.reason if claim.verdict == "contradicted" else None
        return self._span(place, parent, f"claim {claim.kind}: {claim.verdict}", "EVALUATOR", values, error)

    def _finding_span(self, finding: Finding) -> Span:
        values = {
            "input.value": finding.said,
            "output.value": finding.message,
            "agentscope.finding.rule": finding.rule,
            "agentscope.finding.severity": finding.severity,
            "agentscope.finding.done": finding.done,
            "agentscope.finding.link": finding.link,
            "agentscope.finding.story": [hop.text for hop in finding.story],
            "agentscope.event_ids": finding.event_ids,
        }
        place, parent = self._beneath(finding.step_id, f"finding {finding.finding_id}")
        error = None if finding.severity == "low" else finding.message
        return self._span(place, parent, f"finding {finding.rule}", "GUARDRAIL", values, error)

    def _beneath(self, step_id: int | None, name: str) -> tuple[_Place, _Place]:
        """A moment at the end of a step, and that step."""
        parent = self._steps.get(step_id, self._root)
        return parent._replace(span_id=self._id(name), start=parent.end), parent

    def _span(
        self,
        place: _Place,
        parent: _Place | None,
        name: str,
        kind: str,
        values: Mapping[str, object],
        error: str | None,
    ) -> Span:
        return {
            "traceId": place.trace_id,
            "spanId": place.span_id,
            "parentSpanId": parent.span_id if parent else "",
            "name": escape(prose(name, _LONGEST_NAME)),
            "kind": _KIND_INTERNAL,
            "startTimeUnixNano": _nanoseconds(place.start),
            "endTimeUnixNano": _nanoseconds(max(place.end, place.start)),
            "attributes": attributes(
                {"openinference.span.kind": kind, "agentscope.run_id": self._run.run_id, **values}
            ),
            "status": {"code": _STATUS_ERROR, "message": error} if error else {},
        }

    def _id(self, name: str, digits: int = 16) -> str:
        return hashlib.sha256(f"{self._run.run_id} {name}".encode()).hexdigest()[:digits]


def _hex_id(text: str | None, digits: int) -> str | None:
    """Some tracing systems use ids that OTLP has no room for."""
    text = (text or "").lower().removeprefix("0x").replace("-", "")
    return text if re.fullmatch(f"[0-9a-f]{{{digits}}}", text) and text.strip("0") else None


def _nanoseconds(moment: datetime) -> str:
    microseconds = (moment - datetime(1970, 1, 1)) // timedelta(microseconds=1)
    return str(min(max(microseconds * 1000, 0), 2**63 - 1))


def _any_value(value: object) -> dict[str, Any]:
    match value:
        case bool():
            return {"boolValue": value}
        case int():
            return {"intValue": str(value)}
        case float():
            return {"doubleValue": value}
        case list():
            return {"arrayValue": {"values": [_any_value(item) for item in value]}}
    return {"stringValue": shorten(str(value), _LONGEST_VALUE)}
