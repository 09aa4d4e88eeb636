"""Telling the agent's own conversations from those that its tool calls produced.

A tool call can copy a transcript, forge one, or run a program that talks to a model. Believing any of those
would let the agent write the user's words, or hold it to the claims of a test fixture.
"""

import os
import re
from collections import defaultdict
from datetime import datetime, timedelta
from itertools import zip_longest

from agentscope.analysis.intervals import Intervals
from agentscope.analysis.merge.conversations import SourceConversation
from agentscope.analysis.merge.history import command_run_by
from agentscope.knowledge.agents import COPYING_PROGRAMS
from agentscope.model.run import Process, ProcessTree, RecordedStep
from agentscope.patterns.matching import CommandIndex

_STAMP_ERROR = timedelta(milliseconds=200)


def own_conversations(conversations: list[SourceConversation], tree: ProcessTree) -> list[SourceConversation]:
    """Drop the logs that tools wrote. Keep tools' own model calls as history, shown but not judged."""
    agents = _Agents(conversations, tree)
    named = _files_written_by_calls(conversations)
    full_writers = {
        conversation.writer_id
        for conversation in conversations
        if conversation.calls and _has_messages(conversation)
    }
    kept = []
    for conversation in conversations:
        # A log of calls with no messages cannot be paired with the conversations that it repeats.
        if (
            conversation.source == "log"
            and conversation.writer_id in full_writers
            and not _has_messages(conversation)
        ):
            continue
        is_nested, call = (
            agents.origin_of(conversation.writer_id)
            if conversation.source in ("model", "log")
            else (False, None)
        )
        if conversation.source == "log" and (
            call or agents.only_copies(conversation.writer_id) or _was_written_by_call(conversation, named)
        ):
            continue
        for step in conversation.steps:
            step.by_human &= not is_nested
            if call:
                step.history, step.parent_key = True, step.parent_key or call.key
            elif step.writer_id != conversation.writer_id and agents.origin_of(step.writer_id)[1]:
                # A tool appended to the agent's log at about the time that this line appeared.
                step.by_human, step.writer_id = False, conversation.writer_id
        kept.append(conversation)
    return kept


class _Calls:
    """The calls of one agent process that can start programs, without those that start sub-agents."""

    def __init__(self, steps: list[RecordedStep]) -> None:
        calls = [
            step for step in steps if step.action not in ("delegate", "remote") and step.status != "refused"
        ]
        self._index = CommandIndex(call for call in calls if call.command)
        timed = sorted((call for call in calls if call.started_at), key=_earliest_start)
        self._open = Intervals(
            (_earliest_start(call), _latest_end(call, following), call)
            for call, following in zip_longest(timed, timed[1:])
        )

    def call_that_started(self, process: Process) -> RecordedStep | None:
        if command := command_run_by(process, self._index):
            return self._index.steps[command][-1]
        return next(self._open.at(process.started_at), None)


class _Agents:
    """Finds how each process that wrote a conversation was started."""

    def __init__(self, conversations: list[SourceConversation], tree: ProcessTree) -> None:
        self._processes = {process.process_id: process for process in tree} if conversations else {}
        self._tree = tree
        by_writer: defaultdict[int | None, list[RecordedStep]] = defaultdict(list)
        for conversation in conversations:
            by_writer[conversation.writer_id] += conversation.calls
        self._calls = {writer: _Calls(calls) for writer, calls in by_writer.items() if calls}
        self._origins: dict[int, tuple[bool, RecordedStep | None]] = {}

    def origin_of(self, writer_id: int | None) -> tuple[bool, RecordedStep | None]:
        """Return whether another agent started this process, and the tool call by which it did."""
        if writer_id is None or writer_id not in self._processes:
            return False, None
        if writer_id not in self._origins:
            self._origins[writer_id] = self._find_origin(self._processes[writer_id])
        return self._origins[writer_id]

    def only_copies(self, writer_id: int | None) -> bool:
        process = self._processes.get(writer_id or 0)
        return process is not None and os.path.basename(process.exe) in COPYING_PROGRAMS

    def _find_origin(self, writer: Process) -> tuple[bool, RecordedStep | None]:
        lineage, is_nested = [writer], False
        for ancestor in self._tree.ancestors(writer):
            if ancestor.process_id in self._calls and ancestor.pid != writer.pid:
                calls = map(self._calls[ancestor.process_id].call_that_started, reversed(lineage))
                if call := next(filter(None, calls), None):
                    return True, call
                is_nested = True
            lineage.append(ancestor)
        return is_nested, None


def _has_messages(conversation: SourceConversation) -> bool:
    return any(step.kind != "tool" for step in conversation.steps)


def _earliest_start(call: RecordedStep) -> datetime:
    assert call.started_at
    return call.started_at - _STAMP_ERROR


def _latest_end(call: RecordedStep, following: RecordedStep | None) -> datetime:
    if call.status == "running":
        return datetime.max
    return call.ended_at or (_earliest_start(following) if following else datetime.max)


def _files_written_by_calls(
    conversations: list[SourceConversation],
) -> dict[str, list[tuple[str, SourceConversation]]]:
    """Return the paths that calls wrote, each with the call's conversation, by base name.

    File tools run inside the agent, so the writing process does not show that a tool wrote a log.
    """
    named = defaultdict(list)
    for conversation in conversations:
        for call in conversation.calls:
            paths = call.paths if call.action == "write" else []
            if call.action == "code":
                paths = re.findall(r"""["']([^"'\s\\]{1,300}\.\w{1,8})\\?["']""", call.arguments or "")
            for path in paths if call.status != "refused" and not call.history else []:
                named[os.path.basename(path)].append((os.path.normpath(path).lstrip("~./"), conversation))
    return named


def _was_written_by_call(
    log: SourceConversation, named: dict[str, list[tuple[str, SourceConversation]]]
) -> bool:
    """Whether another conversation's call wrote this log.

    A log that contains the call that wrote to it is the agent's own, though tampered with.
    """
    origin = log.origin or ""
    namers = [
        conversation
        for path, conversation in named.get(os.path.basename(origin), [])
        if origin.endswith(path)
    ]
    return bool(namers) and all(conversation.origin != origin for conversation in namers)
