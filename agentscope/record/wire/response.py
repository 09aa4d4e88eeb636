"""Reading a model's response body: decompressing it, splitting it into events, and assembling the reply."""

import base64
import binascii
import re
import struct
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Protocol, cast

from agentscope.record.wire import limits
from agentscope.record.wire.limits import Unreadable
from agentscope.record.wire.replies import Assembler, assembler_for
from agentscope.transcripts.audit import CallAudit
from agentscope.transcripts.jsontext import Json, dig, parse_json

# No payload reports a closed connection, so a body with no length counts as complete once it parses.
_EARLY_PARSES = 20
_FAILURES = ("error", "response.failed")

DONE = b"[DONE]"

_Decompress = Callable[[bytes, int], bytes]
"""Takes the next piece and an output limit, and stops soon after it reaches that limit."""

_ZLIB_PIECE = 16 * 1024
_MAGIC = {b"\x1f\x8b": "gzip", b"\x28\xb5": "zstd"}


class ResponseBody:
    def __init__(self, media_type: str, encoding: str | None) -> None:
        self.finished = False
        """Whether the rest of the body can be ignored."""
        self.failed = False
        """Whether the stream reported an error."""
        self.audit = CallAudit()
        """Counts the tool calls in events that were not understood."""
        self._media_type = media_type
        self._decoder = BodyDecoder(encoding)
        self._unframed = bytearray()
        self._framing: Framing | None = None
        self._assembler: Assembler | None = None
        self._document: Json | None = None
        self._early_parses = 0

    @property
    def size(self) -> int:
        return self._decoder.size

    def feed(self, data: bytes) -> None:
        data = self._decoder.decode(data)
        if self._framing is None and not self._unframed and data.strip():
            self._framing = choose_framing(self._media_type, data)
        if self._framing:
            self._add_documents(self._framing.feed(data))
        elif self._unframed or data.strip():
            self._unframed += data
            if data.rstrip().endswith((b"}", b"]")) and self._early_parses < _EARLY_PARSES:
                self._early_parses += 1
                self._parse_unframed()

    def reply(self) -> Json | None:
        """Return the reply in its unstreamed form, or None if it is incomplete.

        Call this once, at the end.
        """
        if not self.finished and self._unframed and not self._parse_unframed():
            self._framing = JsonLines()
            self._add_documents(self._framing.feed(bytes(self._unframed)))
        if not self.finished and self._framing:
            self._add_documents(self._framing.flush())
        if self._assembler and self._assembler.complete and not self.failed:
            return self._assembler.reply()
        return self._document

    def unfinished_id(self) -> object:
        """Return the reply's id from a stream that broke off."""
        return self._assembler and self._assembler.reply().get("id")

    def _parse_unframed(self) -> bool:
        match parse_json(bytes(self._unframed)):
            case {"done": False}:  # Only the first line of Ollama's, with the wrong media type.
                return False
            case dict() as document:
                self._document = document
            case list() as events:  # Gemini streams one array unless it is asked for server-sent events.
                for event in events:
                    self._add_event(event)
            case _:
                return False
        self.finished = True
        return True

    def _add_documents(self, documents: Iterable[bytes]) -> None:
        for document in documents:
            if document == DONE:
                if self._assembler:
                    self._assembler.complete = self.finished = True
            elif (event := parse_json(document)) is None:
                self.audit.search_text(document.decode(errors="replace"))
            else:
                self._add_event(event)

    def _add_event(self, event: object) -> None:
        if not isinstance(event, dict):
            return
        self.failed = self.failed or bool(event.get("error")) or event.get("type") in _FAILURES
        self._assembler = self._assembler or assembler_for(event)
        self.audit.search(self._assembler.add(event) if self._assembler else event)
        self.finished = self.finished or bool(self._assembler and self._assembler.closed)


class Framing(Protocol):
    """Splits a streamed body into JSON documents."""

    def feed(self, data: bytes) -> Iterator[bytes]: ...

    def flush(self) -> Iterator[bytes]:
        """Yield the documents that are left when the body has ended."""


def choose_framing(media_type: str, opening: bytes) -> Framing | None:
    """Return the body's framing, or None for plain JSON. The first byte outranks the media type."""
    if "amazon.eventstream" in media_type:
        return _AmazonEvents()
    if opening.lstrip().startswith((b"{", b"[")):
        return JsonLines() if "ndjson" in media_type or "jsonl" in media_type else None
    return _ServerSentEvents()


class _Lines:
    def __init__(self) -> None:
        self._partial = bytearray()
        self._after_return = False

    def split(self, data: bytes) -> list[bytes]:
        if self._after_return:
            data = data.removeprefix(b"\n")
        self._after_return = data.endswith(b"\r")
        end = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
        if not end:
            self._partial += data
            return []
        lines = (bytes(self._partial) + data[:end]).splitlines()
        self._partial = bytearray(data[end:])
        return lines


class JsonLines:
    def __init__(self) -> None:
        self._lines = _Lines()

    def feed(self, data: bytes) -> Iterator[bytes]:
        return filter(None, self._lines.split(data))

    def flush(self) -> Iterator[bytes]:
        return self.feed(b"\n")


class _ServerSentEvents:
    def __init__(self) -> None:
        self._lines = _Lines()
        self._data: list[bytes] = []

    def feed(self, data: bytes) -> Iterator[bytes]:
        for line in self._lines.split(data):
            field, _, value = line.removeprefix(b"\xef\xbb\xbf").partition(b":")
            if field == b"data":
                self._data.append(value.strip())
            elif not line and self._data:
                document, self._data = b"\n".join(self._data), []
                yield document

    def flush(self) -> Iterator[bytes]:
        return self.feed(b"\n\n\n")


class _AmazonEvents:
    """Bedrock's binary frames: two lengths and a checksum, headers, a payload, and another checksum."""

    _PRELUDE = struct.Struct("!III")
    _CHECKSUM_SIZE = 4
    _TYPE_HEADER = re.compile(rb":(event|exception)-type\x07\x00(.)([A-Za-z]*)", re.DOTALL)

    def __init__(self) -> None:
        self._buffer = bytearray()

    def feed(self, data: bytes) -> Iterator[bytes]:
        self._buffer += data
        while len(self._buffer) >= self._PRELUDE.size:
            length, headers_length, _ = self._PRELUDE.unpack_from(self._buffer)
            start, end = self._PRELUDE.size + headers_length, length - self._CHECKSUM_SIZE
            if start > end:
                raise Unreadable("an event stream is corrupt")
            if len(self._buffer) < length:
                return
            headers, payload = bytes(self._buffer[self._PRELUDE.size : start]), bytes(self._buffer[start:end])
            del self._buffer[:length]
            yield self._document(headers, payload)

    def flush(self) -> Iterator[bytes]:
        return iter(())

    def _document(self, headers: bytes, payload: bytes) -> bytes:
        """Return the model's own event that a frame wraps, or else the payload under the event's name."""
        if isinstance(encoded := dig(parse_json(payload), "bytes"), str):
            try:
                return base64.b64decode(encoded.encode())
            except binascii.Error as error:
                raise Unreadable("an event stream is corrupt") from error
        if not (header := self._TYPE_HEADER.search(headers)):
            return payload
        kind, size, name = header.groups()
        return b'{"%b": %b}' % (name[: ord(size)] if kind == b"event" else b"error", payload)


class BodyDecoder:
    """Decompresses a body in pieces, up to a limit. `encoding` is None if the headers were lost."""

    def __init__(self, encoding: str | None) -> None:
        self.size = 0
        self._encoding = encoding
        self._opening = b""
        self._decompress: _Decompress | None = None

    def decode(self, data: bytes) -> bytes:
        if self._decompress is None:
            self._opening += data
            if len(self._opening) < 2:
                return b""
            data, self._opening = self._opening, b""
            encoding = _MAGIC.get(data[:2], "") if self._encoding is None else self._encoding
            self._decompress = _decompressor(encoding.strip().lower(), data)
        decoded = self._decompress(data, limits.BODY_BYTES - self.size + 1)
        self.size += len(decoded)
        if self.size > limits.BODY_BYTES:
            raise Unreadable(f"a body is larger than {limits.BODY_BYTES // limits.MIB} MiB")
        return decoded


def _decompressor(encoding: str, opening: bytes) -> _Decompress:
    match encoding:
        case "" | "identity":
            return lambda data, room: data
        case "gzip" | "x-gzip":
            return zlib_decompressor(16 + zlib.MAX_WBITS)
        case "deflate":
            # Servers disagree on whether deflate has zlib's header.
            has_header = opening[0] & 0x0F == 8 and int.from_bytes(opening[:2]) % 31 == 0
            return zlib_decompressor(zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS)
        case "br":
            return _brotli()
        case "zstd":
            return _Zstandard().decompress
    raise Unreadable("a body has an unknown content encoding")


def zlib_decompressor(window_bits: int) -> _Decompress:
    member = zlib.decompressobj(window_bits)

    def decompress(data: bytes, room: int) -> bytes:
        nonlocal member
        decoded = bytearray()
        # In small pieces, since each member of a gzip file makes a copy of all that follows it.
        for start in range(0, len(data), _ZLIB_PIECE):
            piece = data[start : start + _ZLIB_PIECE]
            while piece and len(decoded) < room:
                if member.eof:
                    member = zlib.decompressobj(window_bits)
                try:
                    decoded += member.decompress(piece, room - len(decoded))
                except zlib.error as error:
                    raise Unreadable("a compressed body is corrupt") from error
                piece = member.unused_data
        return bytes(decoded)

    return decompress


def _brotli() -> _Decompress:
    import brotli

    decompressor = brotli.Decompressor()

    def decompress(data: bytes, room: int) -> bytes:
        try:
            return bytes(decompressor.process(data, output_buffer_limit=room))
        except brotli.error as error:
            raise Unreadable("a compressed body is corrupt") from error

    return decompress


class _Zstandard:
    """Decompresses zstd through the library's writer, the only interface that can be stopped midway."""

    def __init__(self) -> None:
        import zstandard

        self._error = zstandard.ZstdError
        self._writer = zstandard.ZstdDecompressor().stream_writer(cast(IO[bytes], self))
        self._decoded = bytearray()
        self._room = 0

    def decompress(self, data: bytes, room: int) -> bytes:
        self._decoded, self._room = bytearray(), room
        try:
            self._writer.write(data)
        except self._error as error:
            raise Unreadable("a compressed body is corrupt") from error
        except BufferError:
            pass
        return bytes(self._decoded)

    def write(self, piece: bytes) -> int:
        self._decoded += piece
        if len(self._decoded) >= self._room:
            raise BufferError
        return len(piece)
