"""The network, by host, with the processes that talked to each."""

from collections.abc import Hashable
from dataclasses import dataclass

from agentscope.analysis.facts.network import agents_model_calls
from agentscope.query.run import RunQuery
from agentscope.query.viewer.evidence import (
    ROUTINE_CONNECTION,
    count_peers,
    fetch_count,
    fetch_value,
    peers_query,
)
from agentscope.query.viewer.scope import Location, all_of
from agentscope.store.schema import Database, select_rows
from agentscope.tui.panes.cells import program, rank_mark, size_cell
from agentscope.tui.panes.pane import EvidencePane, folding_note, no_evidence_message
from agentscope.tui.selection import Selection
from agentscope.tui.styled_text import StyledText
from agentscope.tui.widgets.listing import Column, Listing, PagedListing, Row


@dataclass(slots=True)
class _Traffic:
    """A row of network.sql: the traffic with one peer, or one process's share of it."""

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

    def tab_count(self, db: Database, selection: Selection) -> int:
        return count_peers(db, _shown(selection))

    def as_sql(self, selection: Selection) -> str:
        return (
            "SELECT event_id, host, address, port, protocol, bytes_sent, bytes_received, error, step_id\n"
            f"FROM connections\nWHERE {_condition(selection)}\nORDER BY event_id"
        )


def _condition(selection: Selection) -> str:
    return all_of(selection.scope.events, selection.filter.on("host", "address", "port", "protocol"))


def _shown(selection: Selection) -> str:
    return all_of(_condition(selection), f"NOT ({ROUTINE_CONNECTION})" if selection.folding else "true")


class _Peers(PagedListing):
    columns = (
        Column("", 2, right=True),
        Column("HOST"),
        Column("ADDRESS", 22, hide_below=96),
        Column("TIMES", 6, right=True, hide_below=60),
        Column("SENT", 8, right=True),
        Column("RECEIVED", 8, right=True, hide_below=44),
    )

    def __init__(self, db: Database, selection: Selection) -> None:
        super().__init__(selection.snapshot)
        self._source = peers_query(_shown(selection), agents_model_calls(RunQuery(db)))
        self.count = fetch_count(db, self._source)
        routine = f"connections WHERE {all_of(_condition(selection), ROUTINE_CONNECTION)}"
        self.note = folding_note(fetch_count(db, routine) if selection.folding else 0, selection)
        self.empty = no_evidence_message("connections", selection)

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
            StyledText(host or "(unnamed)", mark[0].role if traffic.rank else "strong"),
            StyledText(f":{traffic.peer_port}" if traffic.peer_port else "", "dim"),
            StyledText("".join(f" {trait}" for trait, holds in traits.items() if holds), "tool"),
        ]
    else:
        words = [StyledText(f"  {program([], traffic.program)}"), StyledText(f" pid {traffic.pid}", "dim")]
    if traffic.failed:
        how_many = "" if traffic.failed == traffic.connections else f"{traffic.failed:,} "
        words.append(StyledText(f" {how_many}{traffic.error}", "removed"))
    cells = [
        mark,
        words,
        [
            StyledText(
                (traffic.address or "") if traffic.is_peer and traffic.address != traffic.peer else "", "dim"
            )
        ],
        [StyledText(f"{traffic.connections:,}", "dim")],
        size_cell(traffic.sent),
        size_cell(traffic.received),
    ]
    key = (traffic.peer, traffic.peer_port, traffic.process_id)
    return Row(cells, key, Location(event_id=traffic.event_id, process_id=traffic.process_id), traffic.peer)
