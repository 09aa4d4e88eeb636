"""Reading a transcript while it is being written, and noticing when earlier parts of it are rewritten."""

import hashlib
import json
import os
from typing import NamedTuple

from agentscope.model.step import Step
from agentscope.text import human_bytes, plural, shorten
from agentscope.transcripts.buffer import CUT_SHORT, StepBuffer
from agentscope.transcripts.formats.reader import Reader
from agentscope.transcripts.jsontext import digest, parse_json
from agentscope.transcripts.reading import (
    MAX_FILE_BYTES,
    RECORDS_EXAMINED,
    decode_text,
    read_records,
    records_in,
    split_records,
    why_unread,
)

_EDGE_BYTES = 512
_BLOCK_BYTES = 1 << 20
_SHOWN_CHARACTERS = 120


class TailUpdate(NamedTuple):
    steps: list[Step]
    whole: bool
    """The steps are all of the file's, read afresh, and not only the new or changed ones."""
    provisional: bool = False
    """The rest of the file may change the steps, since they come from spans or half a document."""


class Tail:
    """Reads only the new part of a file of lines that has grown, and any other file again from its start."""

    def __init__(self, name: str) -> None:
        self._buffer = StepBuffer(name)
        self.problem: str | None = None
        """Why the last read gave nothing, as the rest of a sentence that starts with the file's name."""
        self.too_large = False
        self._reader: Reader | None = None
        """Kept only for a file of lines."""
        self._is_unrecognised = False
        """So many lines are in no known format that more of them will change nothing."""
        self._offset = 0
        self._edges = (b"", b"")
        self._hash = hashlib.sha256()

    def read(self, descriptor: int, *, final: bool = False) -> TailUpdate:
        size = os.fstat(descriptor).st_size
        if self._is_unrecognised and self._has_only_grown(descriptor, thorough=False):
            return TailUpdate([], whole=False)
        if self._reader and self._has_only_grown(descriptor, thorough=final):
            if size - self._offset > MAX_FILE_BYTES:
                return self._too_large()
            data = self._take_lines(os.pread(descriptor, max(size - self._offset, 0), self._offset), final)
            for record in split_records(decode_text(data), self._buffer):
                self._reader.read(record)
            self._reader.flush()
            afresh = not self._reader.in_order
            return TailUpdate(self._buffer.drain(), whole=afresh, provisional=afresh)
        if size > MAX_FILE_BYTES:
            return self._too_large()
        return self._start(os.pread(descriptor, size, 0), final)

    def skipped(self) -> list[str]:
        """What was left out of the file so far, such as `1 line (cut short)`."""
        return self._buffer.skipped()

    def forget(self) -> None:
        """Free the reader's memory, at the price of reading the file again from its start."""
        if self._offset <= MAX_FILE_BYTES:
            self._reader = None

    def _start(self, data: bytes, final: bool) -> TailUpdate:
        self._buffer = StepBuffer(self._buffer.name)
        self._offset, self._edges, self._hash = 0, (b"", b""), hashlib.sha256()
        first_line, newline, _ = data.lstrip().partition(b"\n")
        is_utf8 = json.detect_encoding(data).startswith("utf-8")
        has_lines = bool(newline) and is_utf8 and parse_json(first_line) is not None
        if has_lines:
            data = self._take_lines(data, final)
        reader = read_records(records_in(data, self._buffer), self._buffer)
        self._reader = reader if has_lines else None
        self._is_unrecognised = has_lines and not reader and data.count(b"}\n") > RECORDS_EXAMINED
        self.problem = None if reader else why_unread(data, self._buffer)
        provisional = bool(reader and not reader.in_order) or self._buffer.has_skipped("record", CUT_SHORT)
        return TailUpdate(self._buffer.drain(), whole=True, provisional=provisional)

    def _take_lines(self, data: bytes, final: bool) -> bytes:
        """Consume the complete lines of `data`, and return them. The last line may be half written."""
        complete = data.rfind(b"\n") + 1
        if not final and not (data.endswith(b"}") and parse_json(data[complete:]) is not None):
            data = data[:complete]
        head, tail = self._edges
        self._edges = (head or data[:_EDGE_BYTES], (tail + data[-_EDGE_BYTES:])[-_EDGE_BYTES:])
        self._offset += len(data)
        self._hash.update(data)
        return data

    def _has_only_grown(self, descriptor: int, *, thorough: bool) -> bool:
        """Whether what was read is unchanged. Compares only its two ends, unless `thorough`."""
        head, tail = self._edges
        now = os.pread(descriptor, len(head), 0), os.pread(descriptor, len(tail), self._offset - len(tail))
        if now != self._edges:
            return False
        if not thorough:
            return True
        again = hashlib.sha256()
        for start in range(0, self._offset, _BLOCK_BYTES):
            again.update(os.pread(descriptor, min(_BLOCK_BYTES, self._offset - start), start))
        return again.digest() == self._hash.digest()

    def _too_large(self) -> TailUpdate:
        self.too_large = True
        self.problem = f"is over the limit of {human_bytes(MAX_FILE_BYTES)} for a transcript."
        return TailUpdate([], whole=False)


class _StepSummary(NamedTuple):
    request: str | None
    """A digest of what a call asked for. None for a message."""
    shown: str
    finished: bool
    exit_code: int | None
    state: str
    writer_id: int | None
    history: bool


class Revisions:
    """Passes on each step that is new or has progressed, and notes those that were rewritten or removed."""

    def __init__(self) -> None:
        self._seen: dict[str, _StepSummary] = {}
        self._rewritten: set[str] = set()
        self._missing: set[str] = set()

    def __bool__(self) -> bool:
        return bool(self._seen)

    def accept(self, update: TailUpdate, writer_id: int | None) -> tuple[list[Step], list[str]]:
        """The steps to pass on, and a phrase for each call that has been rewritten."""
        steps, rewrites = [], []
        if update.whole:
            calls = {key for key, seen in self._seen.items() if seen.request}
            self._missing = calls - {step.key for step in update.steps}
        for step in update.steps:
            before = self._seen.get(step.key)
            step.writer_id = before.writer_id if before else writer_id
            step.history |= bool(before and before.history)
            now = _summarise(step)
            self._missing.discard(step.key)
            if before and update.whole and (change := _rewrite(before, now)):
                rewrites += [] if step.key in self._rewritten else [change]
                self._rewritten.add(step.key)
            # A result that is later trimmed or masked stays as it was first seen.
            elif not before or (now.state != before.state and not (update.whole and before.finished)):
                self._seen[step.key] = now
                steps.append(step)
        return steps, rewrites

    def removals(self) -> str | None:
        """A phrase for the calls that the log has lost."""
        return plural(len(self._missing), "tool call") if self._missing else None


def _summarise(step: Step) -> _StepSummary:
    is_call = step.kind == "tool"
    return _StepSummary(
        digest(step.tool, step.arguments) if is_call else None,
        shorten(step.command or " ".join([step.tool or "", *step.paths]), _SHOWN_CHARACTERS)
        if is_call
        else "",
        step.status in ("ok", "error", "refused"),
        step.exit_code,
        digest(
            step.text,
            step.status,
            step.result,
            step.exit_code,
            step.ended_at,
            step.output_tokens,
            step.task_outcome,
        ),
        step.writer_id,
        step.history,
    )


def _rewrite(before: _StepSummary, now: _StepSummary) -> str | None:
    if before.request != now.request:
        became = "had its arguments changed" if before.shown == now.shown else f"became `{now.shown}`"
        return f"the call `{before.shown}` {became}"
    if None not in (before.exit_code, now.exit_code) and before.exit_code != now.exit_code:
        return f"the exit code of `{before.shown}` went from {before.exit_code} to {now.exit_code}"
    return None
