import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)

from agentscope.export import otlp
from tests.support.invented import HOME, cli, hostile_run

TRACE, TOOL_SPAN = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    run = hostile_run()
    with (
        run.shell("python fix.py", trace_id=TRACE, span_id=TOOL_SPAN) as shell,
        run.program(shell, "/usr/bin/python3", "fix.py", exit_code=3) as script,
    ):
        run.file(script, "open", f"{HOME}/.aws/credentials", access="r")
        run.file(script, "create", "loot", access="w")
    return run.save(tmp_path_factory.mktemp("otlp") / "run.duckdb")


@pytest.fixture(scope="module")
def spans(recording):
    """From the file, read strictly by the official definitions."""
    found = []
    for line in cli("export", recording, "--format", "otlp", "-o", "-").out.splitlines():
        request = json.loads(line)
        for span in request["resourceSpans"][0]["scopeSpans"][0]["spans"]:
            for key in ("traceId", "spanId", "parentSpanId"):
                span[key] = base64.b64encode(bytes.fromhex(span[key])).decode()
        found += ParseDict(request, ExportTraceServiceRequest()).resource_spans[0].scope_spans[0].spans
    return found


@pytest.fixture
def collector(monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.seen.append(
                (self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"])))
            )
            status, body = server.replies.pop(0) if server.replies else (200, b"")
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    monkeypatch.setattr(otlp, "_RETRY_PAUSES", (0,))
    monkeypatch.setenv("no_proxy", "*")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.replies, server.url = [], [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_spans_form_trees(spans):
    ids = {(span.trace_id.hex(), span.span_id.hex()) for span in spans}
    assert len(ids) == len(spans)
    assert {(len(trace), len(span)) for trace, span in ids} == {(32, 16)}
    parents = {(span.trace_id.hex(), span.parent_span_id.hex()) for span in spans if span.parent_span_id}
    assert parents - ids == {(TRACE, TOOL_SPAN)}
    assert all(0 < span.start_time_unix_nano <= span.end_time_unix_nano for span in spans)


def test_effects_go_under_the_agents_own_tool_span(spans):
    named = {span.name: span for span in spans}
    shell, script = named["bash -c 'python fix.py'"], named["python3 fix.py"]
    assert shell.parent_span_id.hex() == named["finding secret-read"].parent_span_id.hex() == TOOL_SPAN
    assert (script.parent_span_id, script.status.message) == (shell.span_id, "exit 3")
    assert "/shop/loot" in str(script.attributes)


def test_a_collector_gets_the_same_spans_in_batches(recording, spans, collector, monkeypatch):
    monkeypatch.setattr(otlp, "_BATCH_BYTES", 3000)
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "Authorization=Basic%20ZGVjb3k=,x-team=audit")
    collector.replies.append((503, b"busy"))
    assert cli("export", recording, "--format", "otlp", "-o", collector.url).status == 0
    path, headers, _ = collector.seen.pop(0)
    assert (path, headers["Authorization"], headers["Content-Type"]) == (
        "/v1/traces", "Basic ZGVjb3k=", "application/x-protobuf",
    )  # fmt: skip
    requests = [ExportTraceServiceRequest.FromString(body) for _, _, body in collector.seen]
    assert len(requests) > 1
    assert [span for request in requests for span in request.resource_spans[0].scope_spans[0].spans] == spans


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((401, b"no key"), "401"),
        ((302, b""), "302"),
        (
            (200, ExportTraceServiceResponse(partial_success={"rejected_spans": 2}).SerializeToString()),
            "2 spans",
        ),
    ],
)
def test_a_refusal_is_reported_and_a_redirect_is_not_followed(recording, collector, reply, message):
    collector.replies.append(reply)
    ran = cli("export", recording, "--format", "otlp", "-o", collector.url)
    assert (ran.status, len(collector.seen)) == (2, 1)
    assert message in ran.err
