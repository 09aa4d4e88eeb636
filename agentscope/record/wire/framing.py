"""Splitting a response body into the JSON documents that it carries."""

import base64
import binascii
import struct
from collections.abc import Iterator
from typing import Protocol

from agentscope.record.wire.limits import Unreadable
from agentscope.transcripts.jsontext import parse_json

DONE = b"[DONE]"


class Framing(Protocol):
    def feed(self, data: bytes) -> Iterator[bytes]: ...

    def flush(self) -> Iterator[bytes]:
        """What is left when the body has ended."""


def choose_framing(media_type: str, opening: bytes) -> Framing | None:
    """None means that the body is one piece of JSON. The first byte is more reliable than the header."""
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
            payload = parse_json(bytes(self._buffer[start:end]))
            del self._buffer[:length]
            if isinstance(payload, dict) and isinstance(encoded := payload.get("bytes"), str):
                try:
                    yield base64.b64decode(encoded.encode())
                except binascii.Error as error:
                    raise Unreadable("an event stream is corrupt") from error

    def flush(self) -> Iterator[bytes]:
        return iter(())
