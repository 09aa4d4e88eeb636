"""The network, by host, with the processes that talked to each."""

from collections.abc import Hashable
from dataclasses import dataclass

from agentscope.analysis.facts.network import agents_model_calls
from agentscope.store.schema import Database, select_rows
from agentscope.tui.model.place import Place
from agentscope.tui.model.queries import fetch_count, fetch_value, query
from agentscope.tui.model.scope import all_of
from agentscope.tui.model.selection import Selection
from agentscope.tui.panes.cells import program, rank_mark, size_cell
from agentscope.tui.panes.pane import EvidencePane, folding_note, nothing
from agentscope.tui.spans import Span
from agentscope.tui.widgets.listing import Column, Listing, Pages, Row

# glibc tries nscd's absent socket in every process, and a UDP connect with no bytes only asks for a route.
_ROUTINE = (
    "(protocol = 'unix' AND error = 'ENOENT' OR protocol = 'udp' AND direction = 'out' "
    "AND coalesce(bytes_sent, 0) + coalesce(bytes_received, 0) = 0) IS TRUE "
    "AND target_id NOT IN (SELECT target_id FROM cited_events)"
)


@dataclass(slots=True)
class _Traffic:
    peer: str
    peer_port: int
    protocol: str | None
    direction: str | None
    address: str | None
    is_peer: bool
    process_id: int | None
    pid: int | None
    program: str
    connections: int
    failed: int
    error: str | None
    rank: int | None
    sent: int | None
    received: int | None
    event_id: int | None
    proxied: bool
    model: bool


class NetworkPane(EvidencePane):
    title = "Network"
    hints = (("enter", "its event"), ("u", "its process"), ("f", "filter"), ("[ ]", "tabs"),
             ("y", "copy host"), ("esc", "back"), ("S", "as SQL"), ("+", "zoom"))  # fmt: skip

    def build(self, db: Database, selection: Selection) -> Listing:
        return _Peers(db, selection)

    def tally(self, db: Database, selection: Selection) -> int:
        peers = "count(DISTINCT (coalesce(host, address), coalesce(proxied_port, port), protocol, direction))"
        return fetch_count(db, f"SELECT {peers} FROM connections WHERE {_shown(selection)}")

    def as_sql(self, selection: Selection) -> str:
        return (
            "SELECT event_id, host, address, port, protocol, bytes_sent, bytes_received, error, step_id\n"
            f"FROM connections\nWHERE {_condition(selection)}\nORDER BY event_id"
        )


def peers_query(db: Database, condition: str) -> str:
    return query(__package__, "network", condition=condition, model_calls=agents_model_calls(db))


def _condition(selection: Selection) -> str:
    return all_of(selection.scope.events, selection.filter.on("host", "address", "port", "protocol"))


def _shown(selection: Selection) -> str:
    return all_of(_condition(selection), f"NOT ({_ROUTINE})" if selection.folding else "true")


class _Peers(Pages):
    columns = (
        Column("", 2, right=True),
        Column("HOST"),
        Column("ADDRESS", 22, needs=96),
        Column("TIMES", 6, right=True, needs=60),
        Column("SENT", 8, right=True),
        Column("RECEIVED", 8, right=True, needs=44),
    )

    def __init__(self, db: Database, selection: Selection) -> None:
        super().__init__(selection.snapshot)
        self._source = peers_query(db, _shown(selection))
        self.count = fetch_count(db, f"SELECT count(*) FROM {self._source}")
        routine = f"SELECT count(*) FROM connections WHERE {all_of(_condition(selection), _ROUTINE)}"
        self.note = folding_note(fetch_count(db, routine) if selection.folding else 0, selection)
        self.empty = nothing("connections", selection)

    def find(self, db: Database, key: Hashable) -> int | None:
        if not isinstance(key, tuple):
            return None
        same = "peer = ? AND peer_port = ? AND process_id IS NOT DISTINCT FROM ?"
        found: int | None = fetch_value(db, f"SELECT min(position) FROM {self._source} WHERE {same}", key)
        return found

    def read(self, db: Database, start: int, stop: int) -> list[Row]:
        page = f"{self._source} WHERE position >= {start} AND position < {stop} ORDER BY position"
        return [_row(traffic) for traffic in select_rows(db, _Traffic, page)]


def _row(traffic: _Traffic) -> Row:
    mark = rank_mark(traffic.rank)
    if traffic.is_peer:
        traits = {
            "model": traffic.model,
            "incoming": traffic.direction == "in",
            "by proxy": traffic.proxied,
            traffic.protocol or "": traffic.protocol != "tcp",
        }
        host = f"[{traffic.peer}]" if ":" in traffic.peer and traffic.peer_port else traffic.peer
        words = [
            Span(host or "(unnamed)", mark[0].role if traffic.rank else "strong"),
            Span(f":{traffic.peer_port}" if traffic.peer_port else "", "dim"),
            Span("".join(f" {trait}" for trait, holds in traits.items() if holds), "tool"),
        ]
    else:
        words = [Span(f"  {program([], traffic.program)}"), Span(f" pid {traffic.pid}", "dim")]
    if traffic.failed:
        how_many = "" if traffic.failed == traffic.connections else f"{traffic.failed:,} "
        words.append(Span(f" {how_many}{traffic.error}", "removed"))
    cells = [
        mark,
        words,
        [Span((traffic.address or "") if traffic.is_peer and traffic.address != traffic.peer else "", "dim")],
        [Span(f"{traffic.connections:,}", "dim")],
        size_cell(traffic.sent),
        size_cell(traffic.received),
    ]
    key = (traffic.peer, traffic.peer_port, traffic.process_id)
    return Row(cells, key, Place(event_id=traffic.event_id, process_id=traffic.process_id), traffic.peer)
