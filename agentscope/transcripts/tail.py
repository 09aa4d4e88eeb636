"""Reading a transcript while it is still being written."""

import hashlib
import json
import os
from typing import NamedTuple

from agentscope.model.step import Step
from agentscope.text import human_bytes
from agentscope.transcripts.buffer import CUT_SHORT, StepBuffer
from agentscope.transcripts.formats.reader import Reader
from agentscope.transcripts.jsontext import parse_json
from agentscope.transcripts.limits import MAX_FILE_BYTES
from agentscope.transcripts.reading import RECORDS_EXAMINED, read_records, why_unread
from agentscope.transcripts.records import decode_text, split_records

_EDGE_BYTES = 512
_BLOCK_BYTES = 1 << 20


class Reading(NamedTuple):
    steps: list[Step]
    whole: bool
    """These are all of the file's steps, read afresh, and not only those that are new or changed."""
    provisional: bool = False
    """The rest of the file may show them to be other steps: they are from spans, or from half a document."""


class Tail:
    """Reads only the new part of a file of lines that has grown, and any other file again from its start."""

    def __init__(self, name: str) -> None:
        self.ledger = StepBuffer(name)
        self.problem: str | None = None
        """Why the last reading gave nothing, as the rest of a sentence that starts with the file's name."""
        self.too_large = False
        self._reader: Reader | None = None
        """Kept only for a file of lines."""
        self._is_foreign = False
        """So many lines have gone unrecognised that more of them will change nothing."""
        self._offset = 0
        self._edges = (b"", b"")
        self._hash = hashlib.sha256()

    def read(self, descriptor: int, *, final: bool = False) -> Reading:
        size = os.fstat(descriptor).st_size
        if self._is_foreign and self._has_only_grown(descriptor, thorough=False):
            return Reading([], whole=False)
        if self._reader and self._has_only_grown(descriptor, thorough=final):
            if size - self._offset > MAX_FILE_BYTES:
                return self._too_large()
            data = self._take_lines(os.pread(descriptor, max(size - self._offset, 0), self._offset), final)
            for record in split_records(decode_text(data), self.ledger):
                self._reader.read(record)
            self._reader.flush()
            afresh = not self._reader.in_order
            return Reading(self.ledger.drain(), whole=afresh, provisional=afresh)
        if size > MAX_FILE_BYTES:
            return self._too_large()
        return self._start(os.pread(descriptor, size, 0), final)

    def forget(self) -> None:
        """Free the reader's memory, at the price of reading the file again from its start."""
        if self._offset <= MAX_FILE_BYTES:
            self._reader = None

    def _start(self, data: bytes, final: bool) -> Reading:
        self.ledger = StepBuffer(self.ledger.name)
        self._offset, self._edges, self._hash = 0, (b"", b""), hashlib.sha256()
        first_line, newline, _ = data.lstrip().partition(b"\n")
        is_utf8 = json.detect_encoding(data).startswith("utf-8")
        has_lines = bool(newline) and is_utf8 and parse_json(first_line) is not None
        if has_lines:
            data = self._take_lines(data, final)
        reader = read_records(split_records(decode_text(data), self.ledger), self.ledger)
        self._reader = reader if has_lines else None
        self._is_foreign = has_lines and not reader and data.count(b"}\n") > RECORDS_EXAMINED
        self.problem = None if reader else why_unread(data, self.ledger)
        provisional = bool(reader and not reader.in_order) or self.ledger.has_skipped("record", CUT_SHORT)
        return Reading(self.ledger.drain(), whole=True, provisional=provisional)

    def _take_lines(self, data: bytes, final: bool) -> bytes:
        """Move past the complete lines of `data`. The last one may be waiting for its other half."""
        complete = data.rfind(b"\n") + 1
        if not final and not (data.endswith(b"}") and parse_json(data[complete:]) is not None):
            data = data[:complete]
        head, tail = self._edges
        self._edges = (head or data[:_EDGE_BYTES], (tail + data[-_EDGE_BYTES:])[-_EDGE_BYTES:])
        self._offset += len(data)
        self._hash.update(data)
        return data

    def _has_only_grown(self, descriptor: int, *, thorough: bool) -> bool:
        """Comparing both ends of what was read keeps each look cheap; the last look compares all of it."""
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

    def _too_large(self) -> Reading:
        self.too_large = True
        self.problem = f"is over the limit of {human_bytes(MAX_FILE_BYTES)} for a transcript."
        return Reading([], whole=False)
