"""Giving the events of long-lived processes to the steps that they were working for."""

from collections import defaultdict
from collections.abc import Iterator

from agentscope.analysis.attribution.housekeeping import known_state
from agentscope.analysis.attribution.state import Link, LinkState, Span
from agentscope.store.schema import as_json, insert_rows, read_sql


def link_events(ledger: LinkState) -> None:
    rows = ({"event_id": event_id, "step_id": step_id} for event_id, step_id in ledger.events.items())
    insert_rows(ledger.db, "event_links", rows)
    if not ledger.spans:
        return
    by_process: dict[int, list[Span]] = defaultdict(list)
    for span in ledger.spans:
        by_process[span.process_id].append(span)
    flat = (
        {"process_id": span.process_id, "step_id": span.step_id, "start": span.start, "stop": span.end}
        for spans in by_process.values()
        for span in _flattened(spans)
    )
    parameters = {
        "spans": as_json(flat),
        "agents": as_json(process.process_id for process in ledger.labelled("agent")),
        "state": known_state(ledger),
    }
    ledger.db.execute("INSERT INTO event_links\n" + read_sql(__package__, "span_events"), parameters)
    active = {
        step_id for (step_id,) in ledger.db.execute("SELECT DISTINCT step_id FROM event_links").fetchall()
    }
    calls = {step.step_id: step for step in ledger.calls}
    for span in ledger.spans:
        if span.step_id in active:
            ledger.note(calls[span.step_id], Link(None, "time", 0.6, span.start, span.end))


def _flattened(spans: list[Span]) -> Iterator[Span]:
    """Where spans overlap, the one that began last wins until it ends."""
    spans = sorted(spans, key=lambda span: (span.start, span.step_id))
    open_spans: list[Span] = []
    for span, following in zip(spans, [*spans[1:], None], strict=True):
        open_spans.append(span)
        now = span.start
        while open_spans and (following is None or now < following.start):
            top = open_spans[-1]
            end = min(top.end, following.start) if following else top.end
            if end > now:
                yield top._replace(start=now, end=end)
                now = end
            if top.end <= now:
                open_spans.pop()
