"""Reading a transcript file, in whichever format it is."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby, islice
from pathlib import Path

from agentscope.errors import AgentscopeError
from agentscope.model.step import Step
from agentscope.text import decode, human_bytes
from agentscope.transcripts.buffer import StepBuffer, name_for_file
from agentscope.transcripts.formats.reader import Reader
from agentscope.transcripts.formats.registry import READERS
from agentscope.transcripts.jsontext import Json, as_dict, dicts
from agentscope.transcripts.limits import MAX_FILE_BYTES
from agentscope.transcripts.records import decode_text, split_records

RECORDS_EXAMINED = 200
_MEMBERS_EXAMINED = 20

_Key = tuple[str, str, str]


@dataclass(slots=True)
class Transcript:
    format: str
    steps: list[Step]
    skipped: list[str]
    """What was left out, such as `1 line (cut short)`."""


def read_transcript(path: Path) -> Transcript:
    """Raises `AgentscopeError` if the file cannot be read, or is in no known format."""
    origin = decode(os.fsencode(os.path.realpath(path)))
    data = _read_bytes(path)
    ledger = StepBuffer(name_for_file(origin))
    reader = read_records(split_records(decode_text(data), ledger), ledger)
    if reader is None:
        raise AgentscopeError(f"{path} {why_unread(data, ledger)}")
    steps = [step for step in ledger.drain() if step.kind == "tool" or step.text]
    for step in steps:
        step.origin = origin
    return Transcript(reader.name, steps, ledger.skipped())


def combine(earlier: Sequence[Step], later: Sequence[Step]) -> list[Step]:
    """Each step once and in order, though a file is given again or two files tell of one conversation."""
    # Spans that were missing from part of a file can move the others to another conversation.
    keys, spans = set(map(_key, later)), set(filter(None, map(_span, later)))
    combined = {_key(step): step for step in earlier if _key(step) in keys or _span(step) not in spans}
    for _, steps in groupby(later, lambda step: step.origin):
        new: list[Step] = []
        new_before: dict[_Key, list[Step]] = {}
        for step in steps:
            if old := combined.get(_key(step)):
                latest = old if step.status == "pending" and old.status != "pending" else step
                combined[_key(step)] = replace(latest, parent_key=step.parent_key or old.parent_key)
                new_before.setdefault(_key(step), []).extend(new)
                new = []
            else:
                new.append(step)
        if any(new_before.values()):
            ordered = (one for key, step in combined.items() for one in (*new_before.get(key, ()), step))
            combined = {_key(step): step for step in ordered}
        combined |= {_key(step): step for step in new}
    return list(combined.values())


def files_read_again(earlier: Sequence[Step], later: Sequence[Step]) -> set[str]:
    """The files whose every step is in `later`, by path and, where that is clear, by name alone."""
    known = {*map(_key, later), *filter(None, map(_span, later))}
    files = {step.origin for step in (*earlier, *later) if step.origin}
    others = {step.origin for step in earlier if step.origin and known.isdisjoint((_key(step), _span(step)))}
    return (files - others) | (set(map(os.path.basename, files)) - set(map(os.path.basename, others)))


def _key(step: Step) -> _Key:
    return step.source, step.conversation_id, step.key


def _span(step: Step) -> _Key | None:
    return (step.source, step.trace_id, step.span_id) if step.trace_id and step.span_id else None


def read_records(records: Iterable[Json], ledger: StepBuffer) -> Reader | None:
    """Feed `records` to the reader for their format, and return it; None if there is none."""
    records = iter(records)
    opening = list(islice(records, RECORDS_EXAMINED))
    kind = _recognise(opening)
    if kind is None and len(opening) == 1:
        ledger.audit.search(opening[0])  # Only one member of an envelope is read.
        kind, opening = _recognise_inside(opening[0])
    if kind is None:
        return None
    reader = kind(ledger)
    for record in chain(opening, records):
        reader.read(record)
    reader.flush()
    return reader


def why_unread(data: bytes, ledger: StepBuffer) -> str:
    """The rest of a sentence that starts with the file's name."""
    if not data.strip():
        return "is empty."
    if data.startswith((b"\x1f\x8b", b"PK\x03\x04", b"\x28\xb5\x2f\xfd")):
        return "is compressed. Unpack it first."
    skipped = f" (skipped: {', '.join(ledger.skipped())})" if ledger.skipped() else ""
    return (
        f"is not a transcript in a known format{skipped}. Known: {'; '.join(kind.name for kind in READERS)}."
    )


def _recognise(records: list[Json]) -> type[Reader] | None:
    return next((kind for kind in READERS if any(map(kind.recognises, records))), None)


def _recognise_inside(envelope: Json) -> tuple[type[Reader] | None, list[Json]]:
    """APIs and export tools wrap what they return, as in `{"data": [...]}`."""
    for member in islice(envelope.values(), _MEMBERS_EXAMINED):
        records = dicts(member) or [as_dict(member)]
        if kind := _recognise(records[:RECORDS_EXAMINED]):
            return kind, records
    return None, []


def _read_bytes(path: Path) -> bytes:
    too_large = f"{path} is over the limit of {human_bytes(MAX_FILE_BYTES)} for a transcript. Split it."
    try:
        # Opening a named pipe that nobody writes to would wait for ever.
        with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
            os.set_blocking(file.fileno(), True)
            if os.fstat(file.fileno()).st_size > MAX_FILE_BYTES:
                raise AgentscopeError(too_large)
            data = file.read(MAX_FILE_BYTES + 1)
    except IsADirectoryError:
        raise AgentscopeError(f"{path} is a folder. Name the transcript files in it.") from None
    except OSError as error:
        raise AgentscopeError(f"Cannot read the transcript {path}: {error.strerror}.") from None
    if len(data) > MAX_FILE_BYTES:
        raise AgentscopeError(too_large)
    return data
