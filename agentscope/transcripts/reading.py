"""Reading a transcript file in any known format, encoding and JSON layout."""

import codecs
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any

import jiter
import rapidjson

from agentscope.errors import AgentscopeError
from agentscope.model.step import Step
from agentscope.text import decode, human_bytes
from agentscope.transcripts.buffer import CUT_SHORT, StepBuffer, name_for_file
from agentscope.transcripts.bundles import ARCHIVE_ERRORS, ZIP_MAGIC, event_files, samples_in
from agentscope.transcripts.formats import READERS
from agentscope.transcripts.formats.reader import Reader
from agentscope.transcripts.jsontext import (
    DECODER,
    MAX_NESTING,
    Json,
    as_dict,
    dicts,
    parse_json,
    to_json,
    too_deep,
    unpacked,
)

RECORDS_EXAMINED = 200
_MEMBERS_EXAMINED = 20
_Key = tuple[str, str, str]
# Each failed attempt at a value of many lines costs a pass over the text.
_MOST_FAILED_DOCUMENTS = 20
_VALUE_START = r"[^\s\ufeff\x00\x1a\x1e,]"
# Comments, and the fence around text that was copied from a chat or a page.
_IGNORED_LINE_STARTS = ("#", "//", "```")
_DAMAGED = "damaged or too large"
_TOO_DEEP = f"nested more than {MAX_NESTING} deep"
# Both limits are far above real use, and passing either is reported.
MAX_FILE_BYTES = 512_000_000
MAX_LINE_CHARACTERS = 128_000_000


@dataclass(slots=True)
class Transcript:
    format: str
    steps: list[Step]
    skipped: list[str]
    """What was left out, such as `1 line (cut short)`."""


def read_transcript(path: Path) -> Transcript:
    """Read a file's steps. Raises `AgentscopeError` if it cannot be read, or is in no known format."""
    origin = decode(os.fsencode(os.path.realpath(path)))
    events = event_files(os.path.realpath(path), os.listdir(path)) if path.is_dir() else []
    data = b"\n".join(_read_bytes(Path(it)) for it in events) if events else _read_bytes(path)
    buffer = StepBuffer(name_for_file(origin))
    reader = read_records(records_in(data, buffer), buffer)
    if reader is None:
        raise AgentscopeError(f"{path} {why_unread(data, buffer)}")
    steps = [step for step in buffer.drain() if step.kind == "tool" or step.text]
    for step in steps:
        step.origin = origin
        if step.task_name == "":  # The harness names the file after the task.
            step.task_name = Path(origin).stem
    return Transcript(reader.name, steps, buffer.skipped())


def read_records(records: Iterable[Json], buffer: StepBuffer) -> Reader | None:
    """Feed `records` to the reader for their format, and return it; None if there is none."""
    records = iter(records)
    opening = list(islice(records, RECORDS_EXAMINED))
    kind = _recognise(opening)
    if kind is None and len(opening) == 1:
        buffer.audit.search(opening[0])  # Only one member of an envelope is read.
        kind, opening = _recognise_inside(opening[0])
    if kind is None:
        return None
    reader = kind(buffer)
    for record in chain(opening, records):
        reader.read(record)
    reader.flush()
    return reader


def records_in(data: bytes, buffer: StepBuffer) -> Iterator[Json]:
    """The records of a whole file, which may be an archive of them."""
    if not data.startswith(ZIP_MAGIC):
        yield from split_records(decode_text(data), buffer)
        return
    try:
        for part in samples_in(data, MAX_FILE_BYTES):
            yield from split_records(decode_text(part), buffer)
    except ARCHIVE_ERRORS:
        buffer.skip("archive", _DAMAGED)


def split_records(text: str, buffer: StepBuffer) -> Iterator[Json]:
    """The objects in one document, in an array, or one after another. A message list is `{"messages": …}`."""
    for value in _Splitter(text, buffer).values():
        if _is_message_list(value):
            yield {"messages": value}
            continue
        for item in value if isinstance(value, list) else [value]:
            if _is_message_list(item):
                yield {"messages": item}
            elif isinstance(item, dict):
                yield item
            else:
                buffer.skip("record", "not a JSON object")
                buffer.audit.search(unpacked(item))


def decode_text(data: bytes) -> str:
    """Decode UTF-8, UTF-16 or UTF-32. Bytes that are not valid UTF-8 are taken as Windows-1252."""
    return data.decode(json.detect_encoding(data), "windows-1252")


def why_unread(data: bytes, buffer: StepBuffer) -> str:
    """Why a file gave no steps, as the rest of a sentence that starts with the file's name."""
    if not data.strip():
        return "is empty. Give a log of a conversation."
    if buffer.has_skipped("archive", _DAMAGED):
        return "is an archive that is damaged, cut short or too large. Fetch an intact copy."
    if data.startswith((b"\x1f\x8b", ZIP_MAGIC, b"\x28\xb5\x2f\xfd")):
        return "is compressed. Unpack it first."
    skipped = f" (skipped: {', '.join(buffer.skipped())})" if buffer.skipped() else ""
    return (
        f"is not a transcript in a known format{skipped}. Give one of these: "
        f"{'; '.join(kind.name for kind in READERS)}."
    )


def combine(earlier: Sequence[Step], later: Sequence[Step]) -> list[Step]:
    """Merge two lists of steps, in order and with no duplicates, although both may hold one conversation."""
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


def _recognise(records: list[Json]) -> type[Reader] | None:
    return next((kind for kind in READERS if any(map(kind.recognises, records))), None)


def _recognise_inside(envelope: Json) -> tuple[type[Reader] | None, list[Json]]:
    """The reader and the records for a file that an export tool wrapped, as in `{"data": [...]}`."""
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
        raise AgentscopeError(
            f"Cannot read the transcript {path}: {error.strerror}. Check its name and permissions."
        ) from None
    if len(data) > MAX_FILE_BYTES:
        raise AgentscopeError(too_large)
    return data


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    invalid = error.object[error.start : error.end]
    return invalid.decode("cp1252", "replace") if error.encoding == "utf-8" else "\ufffd", error.end


codecs.register_error("windows-1252", _as_windows_1252)


def _is_message_list(value: object) -> bool:
    return isinstance(value, list) and any("role" in as_dict(item) for item in value[:3])


class _Splitter:
    """Cuts text into JSON values, and counts in the buffer what it has to skip."""

    def __init__(self, text: str, buffer: StepBuffer) -> None:
        self._text = text
        self._buffer = buffer
        self._failures = 0
        self._found_any = False

    def values(self) -> Iterator[Any]:
        text, position, value_start = self._text, 0, re.compile(_VALUE_START)
        line_end = -1
        while found := value_start.search(text, position):
            start = found.start()
            starts_line = start > line_end
            if starts_line:
                line_end = text.find("\n", start) % (len(text) + 1)
            if line_end - start > MAX_LINE_CHARACTERS:
                value, position = self._skip(
                    "line", f"over {MAX_LINE_CHARACTERS:,} characters", start, line_end
                )
            elif text[start] not in "{[":
                value, position = self._skip("line", "not JSON", start, line_end)
            elif starts_line and (value := _parse_line(text[start:line_end])) is not None:
                position = line_end
            else:
                value, position = self._document(start, line_end)
            if value is not None:
                self._found_any = True
                yield value

    def _skip(self, noun: str, reason: str, start: int, end: int) -> tuple[None, int]:
        if not self._text.startswith(_IGNORED_LINE_STARTS, start) or "{" in self._text[start:end]:
            self._buffer.skip(noun, reason)
        self._buffer.audit.search_text(self._text[start:end])
        return None, end

    def _document(self, start: int, line_end: int) -> tuple[Any, int]:
        """A value that does not have a line to itself, and where it ends."""
        if self._failures < _MOST_FAILED_DOCUMENTS:
            try:
                value, end = DECODER.raw_decode(self._text, start)
                return self._skip("record", _TOO_DEEP, start, end) if too_deep(value) else (value, end)
            except RecursionError:
                self._failures += 1
                return self._skip("record", _TOO_DEEP, start, line_end)
            except ValueError:
                self._failures += 1
        if self._failures == 1 and not self._found_any and (value := self._repaired(start, line_end)):
            return value, len(self._text)
        is_last = not re.compile(r"\S").search(self._text, line_end)
        return self._skip("line", CUT_SHORT if is_last else "not JSON", start, line_end)

    def _repaired(self, start: int, line_end: int) -> Any:
        """A whole-file document with comments or trailing commas, or the complete part of one cut short."""
        if re.match(r"\s*[{\[]", self._text[line_end : line_end + 100]) and line_end - start > 3:
            return None  # Only the first of many lines is broken.
        text = self._text[start:]
        if (value := _parse_lenient(text)) is None and (value := _complete_part(text)):
            self._buffer.skip("record", CUT_SHORT)
            self._buffer.audit.search_text(text, kept=to_json(value))
        return value


def _parse_line(line: str) -> Any:
    value = parse_json(line)
    return _parse_lenient(line) if value is None else value


def _parse_lenient(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        value = rapidjson.loads(text, parse_mode=rapidjson.PM_COMMENTS | rapidjson.PM_TRAILING_COMMAS)
        return None if too_deep(value) else value
    return None


def _complete_part(text: str) -> Any:
    """A document that is cut short, without the element that the cut fell in."""
    text = text.rstrip().removesuffix(",")
    # If the cut fell between two elements, the added `null` is the one that is dropped.
    for ending in (",null", ""):
        with suppress(ValueError):
            value = jiter.from_json((text + ending).encode(), partial_mode="trailing-strings")
            _drop_last_element(value)
            return value
    return None


def _drop_last_element(value: Any) -> None:
    """Drop the last element of the outermost open array that has several, or else of the document."""
    inner = value
    while inner and isinstance(inner, (dict, list)):
        if isinstance(inner, list) and len(inner) > 1:
            inner.pop()
            return
        inner = inner[-1] if isinstance(inner, list) else next(reversed(inner.values()))
    if isinstance(value, list):
        value.clear()
    elif value:
        value.popitem()
