"""What traced processes asked of container engines: which ids are whose, and what could not be followed."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import cast
from urllib.parse import parse_qs

from agentscope.journal.entries import Gap
from agentscope.knowledge import containers as known
from agentscope.model.run import Subject
from agentscope.record.backend import EngineMessage
from agentscope.record.containers.descriptions import UNREADABLE, Description, from_create_request
from agentscope.record.containers.removals import Removal
from agentscope.text import decode

_REQUEST_LINE = re.compile(rf"([A-Z]+) ({known.API_PREFIX})?(/[^ ?]*)\??(\S*) HTTP/1")
_NEW_ID = re.compile(rb'\{"Id":"([0-9a-f]{64})"')
_NOT_MODIFIED = 304


@dataclass(eq=False)
class Call:
    """One request, and as much of its reply as the kernel side copies."""

    first: EngineMessage | None = None
    request: bytearray = field(default_factory=bytearray)
    reply: bytearray = field(default_factory=bytearray)
    action: str = ""
    """The method and path, if the request is to an engine."""
    query: str = ""

    @property
    def was_accepted(self) -> bool:
        status = self.reply[9:12]
        return not (status.isdigit() and int(status) >= _NOT_MODIFIED)


@dataclass
class Creation:
    container_id: str
    by: EngineMessage
    description: Description | None


class EngineRequests:
    def __init__(self) -> None:
        self.clients: set[int] = set()
        """The processes whose requests to an engine were read."""
        self._calls: dict[tuple[int, int], Call] = {}
        self._starts: list[tuple[str, Call]] = []
        """The requests to start something, with its id or name, whose runtime has not been seen."""
        self._early_runtimes: set[str] = set()
        """Podman's service runs the runtime as soon as a client attaches, and so before the start."""
        self._removals: list[tuple[str | None, Call]] = []
        self._unseen: dict[tuple[int, known.UnseenWork], list[Call]] = {}

    def take(self, message: EngineMessage) -> Creation | None:
        """Return the container that this message shows to have been created, if any."""
        key = message.socket, message.number
        call = self._calls.setdefault(key, Call())
        self._calls.pop((message.socket, message.number - 2), None)
        (call.request if message.sent else call.reply).extend(message.data)
        if message.sent and not call.first:
            call.first = message
            self._begin(call, message)
        if not (call.first and call.reply):
            return None
        if not re.fullmatch(known.CREATES_CONTAINER, call.action) or not call.was_accepted:
            del self._calls[key]
        elif created := _NEW_ID.search(call.reply):
            del self._calls[key]
            return Creation(created[1].decode(), call.first, _describe(call))
        return None

    def asker(self, started_id: str, name: str | None, *, vouched: bool) -> EngineMessage | None:
        """Return the request to start this container or exec.

        If the kernel side has `vouched` that there is one, a request by an unknown name will do.
        """
        starts = [(word, call) for word, call in self._starts if call.was_accepted]
        matches = [it for it in starts if started_id.startswith(it[0]) or it[0] == name]
        if vouched and not matches:
            matches = [it for it in starts if len(it[0]) < len(started_id)]
        self._starts = [it for it in starts if it not in matches[-1:]]
        if vouched and not matches:
            self._early_runtimes.add(started_id)
        return matches[-1][1].first if matches else None

    def gaps(self, exits: dict[int, int]) -> Iterator[Gap]:
        """`exits` has the time at which each of `clients` ended."""
        for _, call in self._starts:
            if call.first and call.was_accepted:
                detail = "A container or a command in one was started, and could not be followed."
                yield Gap(kind="daemon", detail=detail, ts=call.first.ts, process=call.first.process)
        for (process, work), calls in self._unseen.items():
            if times := [call.first.ts for call in calls if call.first and call.was_accepted]:
                yield gap_for(work, process, times[0], exits.get(process))

    def removals(self) -> Iterator[Removal]:
        for container, call in self._removals:
            if call.first and call.was_accepted:
                yield Removal(call.first.ts, call.first.process, call.action, container)

    def _begin(self, call: Call, message: EngineMessage) -> None:
        line = _REQUEST_LINE.match(decode(message.data.partition(b"\r\n")[0]))
        if not line or not (line[2] or re.search(known.ENGINE_SOCKET, decode(message.path))):
            return
        self.clients.add(message.process)
        call.action, call.query = f"{line[1]} {line[3]}", line[4]
        if started := re.fullmatch(known.STARTS, call.action):
            if started[1] not in self._early_runtimes:
                self._starts.append((started[1], call))
            self._early_runtimes.discard(started[1])
        elif ended := re.fullmatch(known.ENDS_CONTAINER, call.action):
            self._removals.append((ended[1] or ended[2], call))
        elif re.fullmatch(known.REMOVES_DATA, call.action):
            self._removals.append((None, call))
        elif not re.fullmatch(f"{known.RUNS_NOTHING}|{known.CREATES_CONTAINER}", call.action):
            work = next(work for work in known.UNSEEN_WORK if re.fullmatch(work.request, call.action))
            self._unseen.setdefault((message.process, work), []).append(call)


def gap_for(work: known.UnseenWork, process: int, ts: int, ended: int | None) -> Gap:
    detail, hides = f"{work.what} is not followed.", cast(tuple[Subject, ...], work.hides)
    return Gap(kind=work.gap, detail=detail, ts=ts, ended=ended, process=process, hides=hides)


def _describe(call: Call) -> Description | None:
    name = parse_qs(call.query).get("name", [""])[0]
    with contextlib.suppress(*UNREADABLE):
        return from_create_request(bytes(call.request.partition(b"\r\n\r\n")[2]), name or None)
    return None
