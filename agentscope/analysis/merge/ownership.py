"""Which accounts are the agent's own.

A tool call can copy a transcript, forge one, or run a program that talks to a model. Believing any of those
would let the agent write the user's words, or hold it to the claims of a test fixture.
"""

import os
import re
from collections import defaultdict
from datetime import datetime, timedelta
from itertools import zip_longest

from agentscope.analysis.intervals import Intervals
from agentscope.analysis.merge.conversations import Thread
from agentscope.analysis.merge.starts import command_run_by
from agentscope.knowledge.agents import COPYING_PROGRAMS
from agentscope.model.run import Process, ProcessTree, RecordedStep
from agentscope.patterns.matching import CommandIndex

_STAMP_ERROR = timedelta(milliseconds=200)


def own_threads(threads: list[Thread], tree: ProcessTree) -> list[Thread]:
    """Drop the logs that tools wrote, and show, unjudged, what tools said to models."""
    agents = _Agents(threads, tree)
    named = _files_written_by_calls(threads)
    talkers = {thread.writer_id for thread in threads if thread.calls and _has_messages(thread)}
    kept = []
    for thread in threads:
        # A trail of calls alone cannot be paired with the conversations that it repeats.
        if thread.source == "log" and thread.writer_id in talkers and not _has_messages(thread):
            continue
        is_nested, call = (
            agents.place_of(thread.writer_id) if thread.source in ("model", "log") else (False, None)
        )
        if thread.source == "log" and (
            call or agents.only_copies(thread.writer_id) or _is_named(thread, named)
        ):
            continue
        for step in thread.steps:
            step.by_human &= not is_nested
            if call:
                step.history, step.parent_key = True, step.parent_key or call.key
            elif step.writer_id != thread.writer_id and agents.place_of(step.writer_id)[1]:
                # A tool appended to the agent's log at about the time that this line appeared.
                step.by_human, step.writer_id = False, thread.writer_id
        kept.append(thread)
    return kept


class _Calls:
    """One process's calls that can start programs, but not those that start sub-agents."""

    def __init__(self, steps: list[RecordedStep]) -> None:
        calls = [
            step for step in steps if step.action not in ("delegate", "remote") and step.status != "refused"
        ]
        self._index = CommandIndex(call for call in calls if call.command)
        timed = sorted((call for call in calls if call.started_at), key=_opening)
        self._open = Intervals(
            (_opening(call), _closing(call, following), call)
            for call, following in zip_longest(timed, timed[1:])
        )

    def behind(self, process: Process) -> RecordedStep | None:
        if command := command_run_by(process, self._index):
            return self._index.steps[command][-1]
        return next(self._open.at(process.started_at), None)


class _Agents:
    def __init__(self, threads: list[Thread], tree: ProcessTree) -> None:
        self._processes = {process.process_id: process for process in tree} if threads else {}
        self._tree = tree
        by_writer: defaultdict[int | None, list[RecordedStep]] = defaultdict(list)
        for thread in threads:
            by_writer[thread.writer_id] += thread.calls
        self._calls = {writer: _Calls(calls) for writer, calls in by_writer.items() if calls}
        self._places: dict[int, tuple[bool, RecordedStep | None]] = {}

    def place_of(self, writer_id: int | None) -> tuple[bool, RecordedStep | None]:
        """Whether another agent started this process, and the tool call by which it did."""
        if writer_id is None or writer_id not in self._processes:
            return False, None
        if writer_id not in self._places:
            self._places[writer_id] = self._find_place(self._processes[writer_id])
        return self._places[writer_id]

    def only_copies(self, writer_id: int | None) -> bool:
        process = self._processes.get(writer_id or 0)
        return process is not None and os.path.basename(process.exe) in COPYING_PROGRAMS

    def _find_place(self, writer: Process) -> tuple[bool, RecordedStep | None]:
        lineage, is_nested = [writer], False
        for ancestor in self._tree.ancestors(writer):
            if ancestor.process_id in self._calls and ancestor.pid != writer.pid:
                calls = map(self._calls[ancestor.process_id].behind, reversed(lineage))
                if call := next(filter(None, calls), None):
                    return True, call
                is_nested = True
            lineage.append(ancestor)
        return is_nested, None


def _has_messages(thread: Thread) -> bool:
    return any(step.kind != "tool" for step in thread.steps)


def _opening(call: RecordedStep) -> datetime:
    assert call.started_at
    return call.started_at - _STAMP_ERROR


def _closing(call: RecordedStep, following: RecordedStep | None) -> datetime:
    if call.status == "running":
        return datetime.max
    return call.ended_at or (_opening(following) if following else datetime.max)


def _files_written_by_calls(threads: list[Thread]) -> dict[str, list[tuple[str, Thread]]]:
    """File tools run inside the agent, so the writer's process does not give them away. By base name."""
    named = defaultdict(list)
    for thread in threads:
        for call in thread.calls:
            paths = call.paths if call.action == "write" else []
            if call.action == "code":
                paths = re.findall(r"""["']([^"'\s\\]{1,300}\.\w{1,8})\\?["']""", call.arguments or "")
            for path in paths if call.status != "refused" and not call.history else []:
                named[os.path.basename(path)].append((os.path.normpath(path).lstrip("~./"), thread))
    return named


def _is_named(log: Thread, named: dict[str, list[tuple[str, Thread]]]) -> bool:
    """A log that records the very call that wrote to it is the agent's own, tampered with."""
    origin = log.origin or ""
    namers = [thread for path, thread in named.get(os.path.basename(origin), []) if origin.endswith(path)]
    return bool(namers) and all(thread.origin != origin for thread in namers)
