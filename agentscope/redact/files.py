"""Redacting a file's bytes. Whatever is not a secret stays exactly as it was, in any encoding."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, BinaryIO

import zstandard

from agentscope.redact.redactor import Redactor

_MAX_UNPACKED_BYTES = 16 << 20
_MAX_NESTING = 2
_OPENERS: dict[bytes, Callable[[BinaryIO], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": zstandard.open,
}
_UNPACKING_ERRORS = (
    OSError, EOFError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error, lzma.LZMAError,
    zstandard.ZstdError,
)  # fmt: skip
_WIDE_ENCODINGS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
# In either byte order. Every other byte of ordinary strings would look like tokens, which are slow to check.
_WIDE_TEXT = re.compile(rb"(?:[^\0]\0){3,}[^\0]?")


def redact_file(redactor: Redactor, data: bytes, *, known_only: bool = False, depth: int = 0) -> bytes | None:
    """Return `data` with its secrets replaced, or None if it holds one where that cannot be done.

    With `known_only`, only the values that the redactor has learned are looked for.
    """

    def redacted(raw: bytes, encoding: str, errors: str = "strict") -> bytes:
        text = raw.decode(encoding, errors)
        return (
            raw
            if (new := redactor.file_text(text, known_only=known_only)) == text
            else new.encode(encoding, errors)
        )

    for member in _unpacked(data) if depth < _MAX_NESTING else ():
        if redact_file(redactor, member, known_only=known_only, depth=depth + 1) != member:
            return None
    if encoding := _WIDE_ENCODINGS.get(data[:2]):
        with suppress(UnicodeError):
            return redacted(data, encoding)
    try:
        data = redacted(data, "utf-8")
    except UnicodeDecodeError:
        data = redacted(data, "latin-1")
    # Wide text inside a binary file, or without a byte order mark.
    narrowed = b"\n".join(run[::2] for run in _WIDE_TEXT.findall(data)) if b"\0" in data else b""
    return data if redacted(narrowed, "latin-1") == narrowed else None


def _unpacked(data: bytes) -> Iterator[bytes]:
    """Yield the start of what a compressed file or a zip archive holds."""
    with suppress(*_UNPACKING_ERRORS):
        if data.startswith(b"PK\3\4"):
            archive, left = zipfile.ZipFile(io.BytesIO(data)), _MAX_UNPACKED_BYTES
            for name in archive.infolist():
                yield (member := archive.open(name).read(left))
                if (left := left - len(member)) <= 0:
                    return
        for signature, opener in _OPENERS.items():
            if data.startswith(signature):
                yield opener(io.BytesIO(data)).read(_MAX_UNPACKED_BYTES)
