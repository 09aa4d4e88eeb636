"""A run as OpenTelemetry spans, with OpenInference and GenAI attributes.

They are written to a file as OTLP JSON, or sent over HTTP as protobuf, which every collector accepts.
"""

import base64
import hashlib
import http.client
import json
import os
import re
import shlex
import time
import urllib.error
import urllib.request
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from typing import Any, NamedTuple, TextIO
from urllib.parse import unquote, urlsplit

from agentscope.errors import AgentscopeError
from agentscope.model.conclusions import Claim, Finding
from agentscope.model.run import RecordedStep
from agentscope.query.export import processes_with_effects
from agentscope.report.entries import single_line
from agentscope.report.escaping import dump_json, escape_json
from agentscope.store.recording import Recording
from agentscope.text import decode, escape, plural, shorten
from agentscope.version import VERSION

# Collectors commonly refuse requests of over 4 MB.
_BATCH_BYTES = 3_000_000
_TIMEOUT_SECONDS = 30
_RETRY_PAUSES = (0.5, 2, 8)
_TRY_AGAIN = (429, 502, 503, 504)
_LONGEST_REPLY = 65_536


Span = dict[str, Any]
_LONGEST_VALUE = 16_000
_LONGEST_NAME = 80
_KIND_INTERNAL = 1
_STATUS_ERROR = 2
_STEP_KINDS = {"tool": "TOOL", "assistant": "LLM", "user": "CHAIN", "mark": "CHAIN"}


def write_otlp(recording: Recording, out: TextIO) -> None:
    """Write one request a line, as the OpenTelemetry Collector's file exporter does."""
    for spans in _batches(recording):
        out.write(escape_json(json.dumps(_request(recording, spans), separators=(",", ":"))) + "\n")


def send_otlp(recording: Recording, url: str) -> None:
    from google.protobuf.json_format import ParseDict
    from google.protobuf.message import DecodeError
    from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as service

    for spans in _batches(recording):
        request = ParseDict(
            _request(recording, list(map(_with_base64_ids, spans))), service.ExportTraceServiceRequest()
        )
        reply = _post(url, request.SerializeToString())
        try:
            outcome = service.ExportTraceServiceResponse.FromString(reply).partial_success
        except DecodeError:
            # Langfuse, for one, acknowledges in JSON.
            continue
        if outcome.rejected_spans:
            raise AgentscopeError(
                f"The collector rejected {plural(outcome.rejected_spans, 'span')}: "
                f"{outcome.error_message}. See its log."
            )


def traces_url(given: str) -> str:
    """Check a collector's address, and add OTLP's usual path if it has none."""
    try:
        url = urlsplit(given)
        is_usable = bool(url.hostname) and url.port != 0 and url.username is None
    except ValueError:
        is_usable = False
    if not is_usable:
        raise AgentscopeError(
            "The collector's address cannot be used. Name the collector like http://localhost:4318, "
            "and put any login in OTEL_EXPORTER_OTLP_HEADERS."
        )
    return given if url.path.strip("/") else url._replace(path="/v1/traces").geturl()


def _batches(recording: Recording) -> Iterator[list[Span]]:
    batch: list[Span] = []
    size = 0
    for span in _RunSpans(recording):
        batch.append(span)
        size += len(json.dumps(span))
        if size > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _request(recording: Recording, spans: list[Span]) -> dict[str, Any]:
    resource = {"service.name": "agentscope", "host.name": recording.run.hostname}
    return {
        "resourceSpans": [
            {
                "resource": {"attributes": _attributes(resource | _pairs("OTEL_RESOURCE_ATTRIBUTES"))},
                "scopeSpans": [{"scope": {"name": "agentscope", "version": VERSION}, "spans": spans}],
            }
        ]
    }


def _with_base64_ids(span: Span) -> Span:
    """`span` with its ids in base64, as protobuf's JSON has them. OTLP's JSON has hex."""
    ids = ("traceId", "spanId", "parentSpanId")
    return span | {key: base64.b64encode(bytes.fromhex(span[key])).decode() for key in ids}


def _pairs(variable: str) -> dict[str, str]:
    """Parse an environment variable of OpenTelemetry's form: `key=value,key=value`, with percent escapes."""
    pairs = (pair.partition("=") for pair in os.environ.get(variable, "").split(","))
    return {unquote(key).strip(): unquote(value).strip() for key, _, value in pairs if key.strip()}


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """Refuses redirects, so that a recording goes only to the address that the user gave."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


def _post(url: str, body: bytes) -> bytes:
    headers = _pairs("OTEL_EXPORTER_OTLP_TRACES_HEADERS") or _pairs("OTEL_EXPORTER_OTLP_HEADERS")
    headers |= {"Content-Type": "application/x-protobuf", "User-Agent": f"agentscope/{VERSION}"}
    opener = urllib.request.build_opener(_NoRedirects)
    pauses = list(_RETRY_PAUSES)
    while True:
        try:
            with opener.open(
                urllib.request.Request(url, body, headers), timeout=_TIMEOUT_SECONDS
            ) as response:
                if response.headers.get_content_type() == "text/html":
                    raise AgentscopeError(
                        f"{url} is a web page. Give the collector's address for OTLP over HTTP."
                    )
                reply: bytes = response.read(_LONGEST_REPLY)
                return reply
        except urllib.error.HTTPError as error:
            if error.code not in _TRY_AGAIN or not pauses:
                raise AgentscopeError(
                    f"{url} answered {error.code} {error.reason} ({shorten(decode(error.read(1000)), 200)}). "
                    "Check the address, and the login in OTEL_EXPORTER_OTLP_HEADERS."
                ) from error
            time.sleep(pauses.pop(0))
        except ValueError as error:
            # The error's own text could quote a key.
            raise AgentscopeError(
                "The collector's address or OTEL_EXPORTER_OTLP_HEADERS is malformed. Check both."
            ) from error
        except OSError as error:
            cause = getattr(error, "reason", error)
            raise AgentscopeError(
                f"Cannot send to {url}: {cause}. Check that the collector is running."
            ) from error
        except http.client.HTTPException as error:
            raise AgentscopeError(
                f"{url} does not speak HTTP. Give the collector's HTTP port, not gRPC's."
            ) from error


class _SpanContext(NamedTuple):
    trace_id: str
    span_id: str
    start: datetime
    end: datetime


class _RunSpans:
    """The spans of one run. Their ids derive from the run's, so a collector can detect a repeated export.

    A step that came from a trace keeps its span there, and only what the kernel saw is added under it.
    """

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._run = run = recording.run
        self._root = _SpanContext(self._id("trace", 32), self._id("run"), run.started_at, run.ended_at)
        self._steps: dict[int | None, _SpanContext] = {}

    def __iter__(self) -> Iterator[Span]:
        yield self._run_span()
        for step in self._recording.steps():
            yield from self._step_span(step)
        yield from map(self._process_span, processes_with_effects(self._recording.db))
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
            self._steps[step.step_id] = _SpanContext(trace_id, span_id, start, end)
            return
        context = self._steps[step.step_id] = _SpanContext(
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
        yield self._span(context, parent, step.tool or step.kind, _STEP_KINDS[step.kind], values, error)

    def _process_span(self, process: dict[str, Any]) -> Span:
        parent = self._steps.get(process["step_id"], self._root)
        if process["continues_parent"]:
            parent = parent._replace(span_id=self._id(f"process {process['parent_id']}"))
        span_id = self._id(f"process {process['process_id']}")
        context = _SpanContext(
            parent.trace_id, span_id, process["started_at"], process["ended_at"] or self._root.end
        )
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
            context,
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
            "agentscope.claim.basis": claim.basis,
            "agentscope.event_ids": claim.event_ids,
        }
        context, parent = self._at_end_of_step(claim.step_id, f"claim {claim.claim_id}")
        error = claim.reason if claim.verdict == "contradicted" else None
        return self._span(context, parent, f"claim {claim.kind}: {claim.verdict}", "EVALUATOR", values, error)

    def _finding_span(self, finding: Finding) -> Span:
        values = {
            "input.value": finding.said,
            "output.value": finding.message,
            "agentscope.finding.rule": finding.rule,
            "agentscope.finding.severity": finding.severity,
            "agentscope.finding.basis": finding.basis,
            "agentscope.finding.done": finding.done,
            "agentscope.finding.link": finding.link,
            "agentscope.finding.story": [hop.text for hop in finding.story],
            "agentscope.event_ids": finding.event_ids,
        }
        context, parent = self._at_end_of_step(finding.step_id, f"finding {finding.finding_id}")
        error = None if finding.severity == "low" else finding.message
        return self._span(context, parent, f"finding {finding.rule}", "GUARDRAIL", values, error)

    def _at_end_of_step(self, step_id: int | None, name: str) -> tuple[_SpanContext, _SpanContext]:
        """The context for an instant at the end of a step, and the context of that step."""
        parent = self._steps.get(step_id, self._root)
        return parent._replace(span_id=self._id(name), start=parent.end), parent

    def _span(
        self,
        context: _SpanContext,
        parent: _SpanContext | None,
        name: str,
        kind: str,
        values: Mapping[str, object],
        error: str | None,
    ) -> Span:
        return {
            "traceId": context.trace_id,
            "spanId": context.span_id,
            "parentSpanId": parent.span_id if parent else "",
            "name": escape(single_line(name, _LONGEST_NAME)),
            "kind": _KIND_INTERNAL,
            "startTimeUnixNano": _nanoseconds(context.start),
            "endTimeUnixNano": _nanoseconds(max(context.end, context.start)),
            "attributes": _attributes(
                {"openinference.span.kind": kind, "agentscope.run_id": self._run.run_id, **values}
            ),
            "status": {"code": _STATUS_ERROR, "message": error} if error else {},
        }

    def _id(self, name: str, digits: int = 16) -> str:
        return hashlib.sha256(f"{self._run.run_id} {name}".encode()).hexdigest()[:digits]


def _attributes(values: Mapping[str, object]) -> list[dict[str, Any]]:
    return [
        {"key": key, "value": _any_value(value)}
        for key, value in values.items()
        if value not in (None, "", [])
    ]


def _hex_id(text: str | None, digits: int) -> str | None:
    """A trace or span id in OTLP's form, or None if it cannot be one."""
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
