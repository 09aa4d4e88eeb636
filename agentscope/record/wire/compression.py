"""Undoing a body's content encoding piece by piece, without ever holding more than the limit."""

import zlib
from collections.abc import Callable
from typing import IO, cast

from agentscope.record.wire import limits
from agentscope.record.wire.limits import Unreadable

_Decompress = Callable[[bytes, int], bytes]
"""Takes the next piece and the room left, and stops soon after it has filled that room."""

_ZLIB_PIECE = 16 * 1024
_MAGIC = {b"\x1f\x8b": "gzip", b"\x28\xb5": "zstd"}


class BodyDecoder:
    """`encoding` is the Content-Encoding header, or None if the headers were lost."""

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
            return _zlib(16 + zlib.MAX_WBITS)
        case "deflate":
            # Servers disagree on whether deflate has zlib's header.
            has_header = opening[0] & 0x0F == 8 and int.from_bytes(opening[:2]) % 31 == 0
            return _zlib(zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS)
        case "br":
            return _brotli()
        case "zstd":
            return _Zstandard().decompress
    raise Unreadable("a body has an unknown content encoding")


def _zlib(window_bits: int) -> _Decompress:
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
    """Only the library's writer interface hands over output in pieces, so that it can be stopped."""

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
