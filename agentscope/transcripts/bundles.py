"""Logs that are made of many JSON documents: Inspect's `.eval` archive, and OpenHands' folder of events."""

import io
import os
import re
import struct
import zipfile
import zlib
from collections.abc import Iterable, Iterator

import zstandard

from agentscope.knowledge.agents import EVENT_FILE

ZIP_MAGIC = b"PK\x03\x04"
ARCHIVE_ERRORS = (
    zipfile.BadZipFile, zlib.error, zstandard.ZstdError, struct.error, EOFError, RuntimeError, ValueError,
)  # fmt: skip

_ZSTANDARD = 93
_LOCAL_HEADER = struct.Struct("<26xHH")


def samples_in(archive: bytes, most_bytes: int) -> Iterator[bytes]:
    """Each sample's JSON, as it was last written. Raises one of `ARCHIVE_ERRORS`."""
    with zipfile.ZipFile(io.BytesIO(archive)) as opened:
        members = {
            it.filename: it for it in opened.infolist() if re.fullmatch(r"samples/.+\.json", it.filename)
        }
        for member in members.values():
            if member.file_size > most_bytes:
                raise ValueError(f"{member.filename} is too large")
            if member.compress_type != _ZSTANDARD:
                yield opened.read(member)
                continue
            # zipfile reads Zstandard only from Python 3.14 on, and then only a member's first frame.
            start = (
                member.header_offset
                + _LOCAL_HEADER.size
                + sum(_LOCAL_HEADER.unpack_from(archive, member.header_offset))
            )
            packed = archive[start : start + member.compress_size]
            yield (
                zstandard.ZstdDecompressor()
                .stream_reader(packed, read_across_frames=True)
                .read(member.file_size)
            )


def event_files(folder: str, names: Iterable[str]) -> list[str]:
    """The paths of those of the folder's files that each hold one event, in order."""
    found = filter(None, (re.search(EVENT_FILE, os.path.join(folder, name)) for name in names))
    return [it.string for it in sorted(found, key=lambda it: int(it[1]))]
