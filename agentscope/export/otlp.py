"""Spans as OTLP: JSON in a file, or protobuf over HTTP, which is the only form that every collector takes."""

import base64
import http.client
import json
import os
import time
import urllib.error
import urllib.request
from collections.abc import Iterator
from typing import Any, TextIO
from urllib.parse import unquote, urlsplit

from agentscope.errors import AgentscopeError
from agentscope.export.spans import RunSpans, Span, attributes
from agentscope.report.escaping import inert_json
from agentscope.store.recording import Recording
from agentscope.text import decode, plural, shorten
from agentscope.version import VERSION

# Collectors commonly refuse requests of over 4 MB.
_BATCH_BYTES = 3_000_000
_TIMEOUT_SECONDS = 30
_RETRY_PAUSES = (0.5, 2, 8)
_TRY_AGAIN = (429, 502, 503, 504)
_LONGEST_REPLY = 65_536


def write_otlp(recording: Recording, out: TextIO) -> None:
    """One request to a line, as the OpenTelemetry Collector's file exporter writes them."""
    for spans in _batches(recording):
        out.write(inert_json(json.dumps(_request(recording, spans), separators=(",", ":"))) + "\n")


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
                f"The collector rejected {plural(outcome.rejected_spans, 'span')}: {outcome.error_message}"
            )


def traces_url(given: str) -> str:
    """A bare server gets OTLP's usual path."""
    try:
        url = urlsplit(given)
        is_usable = bool(url.hostname) and url.port != 0 and url.username is None
    except ValueError:
        is_usable = False
    if not is_usable:
        raise AgentscopeError(
            "Name the collector like http://localhost:4318, and put any login in OTEL_EXPORTER_OTLP_HEADERS."
        )
    return given if url.path.strip("/") else url._replace(path="/v1/traces").geturl()


def _batches(recording: Recording) -> Iterator[list[Span]]:
    batch: list[Span] = []
    size = 0
    for span in RunSpans(recording):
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
                "resource": {"attributes": attributes(resource | _pairs("OTEL_RESOURCE_ATTRIBUTES"))},
                "scopeSpans": [{"scope": {"name": "agentscope", "version": VERSION}, "spans": spans}],
            }
        ]
    }


def _with_base64_ids(span: Span) -> Span:
    """OTLP's JSON writes ids in hex, where protobuf's own has base64."""
    ids = ("traceId", "spanId", "parentSpanId")
    return span | {key: base64.b64encode(bytes.fromhex(span[key])).decode() for key in ids}


def _pairs(variable: str) -> dict[str, str]:
    """OpenTelemetry's `key=value,key=value`, with percent escapes."""
    pairs = (pair.partition("=") for pair in os.environ.get(variable, "").split(","))
    return {unquote(key).strip(): unquote(value).strip() for key, _, value in pairs if key.strip()}


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A recording goes only where the user said."""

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
                "The collector's address or OTEL_EXPORTER_OTLP_HEADERS is malformed."
            ) from error
        except OSError as error:
            cause = getattr(error, "reason", error)
            raise AgentscopeError(f"Cannot send to {url}: {cause}. Is the collector running?") from error
        except http.client.HTTPException as error:
            raise AgentscopeError(
                f"{url} does not speak HTTP. Give the collector's HTTP port, not gRPC's."
            ) from error
