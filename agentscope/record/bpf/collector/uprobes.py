"""Probes on the TLS library of each traced process that may talk to a model."""

import contextlib
import glob
import os
import re
import stat
import struct
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from agentscope.journal.layout import COOKIES, KINDS, RECORD, unwind_path
from agentscope.record import proc
from agentscope.record.bpf.collector import bpf
from agentscope.record.bpf.collector.kernel import Kernel, kernel_version

_FUNCTIONS = {
    "SSL_read": 0,
    "SSL_write": COOKIES["sends"],
    "SSL_read_ex": COOKIES["size_by_pointer"],
    "SSL_write_ex": COOKIES["sends"] | COOKIES["size_by_pointer"],
}
_SYSTEM_LIBRARIES = ("/usr/lib/*-linux-gnu/libssl.so.*", "/usr/lib64/libssl.so.*", "/usr/lib/libssl.so.*")

# These load OpenSSL, and are never a model's client.
_NOT_CLIENTS = re.compile(
    r"(git|ssh|apt|dpkg)(-[a-z-]+)?|pip[\d.]*|npm (install|ci|i)\b.*|openssl|cargo|sudo"
)
_INTERPRETERS = ("python", "node")

# Closing a link takes tens of milliseconds, so a run must not pile them up without end.
_MAX_LINKS = 512
_MAX_HANDSHAKES_SEEN = 10_000

FileId = tuple[int, int, int]

_MAGIC = b"\x7fELF\x02\x01"  # 64-bit, little-endian
_SECTION = struct.Struct("<IIQQQQIIQQ")
_SYMBOL = struct.Struct("<IBBHQQ")
_SYMBOL_TABLES = (2, 11)  # .symtab, .dynsym
_FUNCTION = 2
_EXECUTABLE = 4
_LARGEST_TABLE = 64 << 20


@dataclass
class _Probed:
    started: bytes
    """The process's start time, which tells it from a later one with the same pid."""
    attached_at: int = 0
    files: set[FileId] = field(default_factory=set)
    links: list[int] = field(default_factory=list)


class TlsProbes:
    """Attaches uprobes to SSL_read and SSL_write, one process at a time."""

    def __init__(self, kernel: Kernel, on_missed: Callable[[int, str], None]) -> None:
        """`on_missed` gets a process's serial, and why some of its traffic may not have been read."""
        self._kernel = kernel
        self._on_missed = on_missed
        # Earlier kernels have no multi-uprobe links, or filter them by thread instead of by process.
        self._multi = kernel_version() >= (6, 10)
        self._cookies: dict[FileId, dict[int, int]] = {}
        self._probed: dict[int, _Probed] = {}
        self._closer = ThreadPoolExecutor(16)
        self._closing: set[int] = set()
        self._handshake_seen: set[int] = set()

    @cached_property
    def _programs(self) -> tuple[int, int]:
        attach_type = bpf.ATTACH_UPROBE_MULTI if self._multi else 0
        return (
            self._kernel.load("on_tls_entry", bpf.PROG_TYPE_UPROBE, attach_type),
            self._kernel.load("on_tls_return", bpf.PROG_TYPE_UPROBE, attach_type),
        )

    def prepare(self, pid: int, *, running: bool) -> None:
        """Probe a process before any alert. For a command that has yet to exec, this avoids the race."""
        libraries = (path for pattern in _SYSTEM_LIBRARIES for path in glob.glob(pattern))
        self._probe(pid, 0, _mapped_files(pid) if running else libraries)

    def alerted(self, alert: bytes) -> None:
        """Handle one record from the `tls_alerts` ring."""
        record = RECORD.unpack(alert)
        pid, process = record.value, record.process
        if record.kind == KINDS["exec"]:
            self._probe(pid, process, [f"/proc/{pid}/exe"])
        elif record.kind == KINDS["fork"]:
            self._probe(pid, process, _mapped_files(pid))
        elif record.kind != KINDS["send"]:
            path = os.fsdecode(unwind_path(alert[RECORD.size :].strip(b"\0")))
            self._probe(pid, process, [_through_root(pid, path)])
        elif process not in self._handshake_seen:
            self._handshake_seen.add(process)
            self._check_handshake(record, os.fsdecode(alert[RECORD.size :].partition(b"\0")[0]))

    def _check_handshake(self, record: Any, name: str) -> None:
        """At a process's first TLS handshake, report it if its probes were late or are missing."""
        pid, loaded_openssl = record.value, record.second_value
        if _NOT_CLIENTS.fullmatch(name):
            return
        self._probe(pid, record.process, _mapped_files(pid))
        probed = self._probed.get(pid)
        if probed and probed.links:
            if probed.attached_at > record.ts:
                self._on_missed(record.process, "its first TLS handshake began before its library was probed")
        elif loaded_openssl:
            self._on_missed(record.process, "its TLS library was not probed while it ran")
        elif name.startswith(_INTERPRETERS):
            self._on_missed(record.process, "no OpenSSL with symbols was found in it")

    def release_ended(self) -> None:
        if len(self._handshake_seen) > _MAX_HANDSHAKES_SEEN:
            self._handshake_seen.clear()
        for pid, probed in list(self._probed.items()):
            if _start_time(pid) != probed.started:
                self._release(pid)

    def _release(self, pid: int) -> None:
        for link in self._probed.pop(pid).links:
            self._closing.add(link)
            self._closer.submit(self._close, link)

    def _close(self, link: int) -> None:
        self._closing.discard(link)
        os.close(link)

    def _probe(self, pid: int, process: int, paths: Iterable[str]) -> None:
        started = _start_time(pid)
        name = os.fsdecode(proc.read(pid, "comm")).removesuffix("\n")
        if started is None or _NOT_CLIENTS.fullmatch(name):
            return
        if pid in self._probed and self._probed[pid].started != started:
            self._release(pid)
        probed = self._probed.setdefault(pid, _Probed(started))
        for path in paths:
            try:
                self._probe_file(pid, path, probed)
            except (FileNotFoundError, ProcessLookupError):
                continue
            except OSError as error:
                self._on_missed(process, f"its TLS library could not be probed ({error.strerror})")

    def _probe_file(self, pid: int, path: str, probed: _Probed) -> None:
        with _pinned(path) as (pinned_path, status):
            file_id = (status.st_dev, status.st_ino, status.st_mtime_ns)
            if file_id in probed.files or not stat.S_ISREG(status.st_mode):
                return
            probed.files.add(file_id)
            if file_id not in self._cookies:
                with open(pinned_path, "rb") as file:
                    found = find_functions(file.fileno(), _FUNCTIONS)
                self._cookies[file_id] = {offset: _FUNCTIONS[name] for name, offset in found.items()}
            if cookies := self._cookies[file_id]:
                self._attach(pid, pinned_path, cookies, probed.links)
                probed.attached_at = time.clock_gettime_ns(time.CLOCK_BOOTTIME)

    def _attach(self, pid: int, path: str, cookies: dict[int, int], links: list[int]) -> None:
        if len(self._closing) + sum(len(it.links) for it in self._probed.values()) >= _MAX_LINKS:
            raise OSError(0, "too many processes use TLS at once")
        # Return probes go first, so that a call whose entry was seen always has its return seen too.
        for program, on_return in zip(reversed(self._programs), (True, False), strict=True):
            if self._multi:
                links.append(bpf.attach_uprobes(program, path, cookies, pid, on_return=on_return))
                continue
            for offset, cookie in cookies.items():
                links.append(bpf.attach_uprobe(program, path, offset, cookie, pid, on_return=on_return))


@contextlib.contextmanager
def _pinned(path: str) -> Iterator[tuple[str, os.stat_result]]:
    """Yield a path that keeps naming the same file. O_PATH avoids the side effects of opening a device."""
    fd = os.open(path, os.O_PATH)
    try:
        yield f"/proc/self/fd/{fd}", os.fstat(fd)
    finally:
        os.close(fd)


def _start_time(pid: int) -> bytes | None:
    fields = proc.stat_fields(pid)
    return fields[19] if fields else None


def _mapped_files(pid: int) -> list[str]:
    """Return the process's executable, and its loaded libraries that may contain OpenSSL."""
    mapped = {line.split(None, 5)[-1] for line in os.fsdecode(proc.read(pid, "maps")).splitlines()}
    likely = [path for path in mapped if any(part in path for part in ("ssl", "libpython", "libnode"))]
    return [f"/proc/{pid}/exe", *(_through_root(pid, path) for path in likely)]


def _through_root(pid: int, path: str) -> str:
    """Lead to a process's file, in whichever mount namespace. A path in a chroot begins with its folder."""
    root = os.fsdecode(proc.link(pid, "root")).rstrip("/")
    return f"/proc/{pid}/root/" + path.removeprefix(root + "/")


def find_functions(fd: int, names: Iterable[str]) -> dict[str, int]:
    """Return the file offset of each of these functions that an ELF file defines.

    A traced process chose the file, so nothing in it is trusted.
    """
    header = os.pread(fd, 64, 0)
    if not header.startswith(_MAGIC):
        return {}
    found: dict[str, int] = {}
    try:
        table_at, count = struct.unpack_from("<Q12xH", header, 40)
        sections = list(_SECTION.iter_unpack(os.pread(fd, count * _SECTION.size, table_at)))
        for table in [section for section in sections if section[1] in _SYMBOL_TABLES][:2]:
            symbols, strings = (
                os.pread(fd, min(it[5], _LARGEST_TABLE), it[4]) for it in (table, sections[table[6]])
            )
            for name in names:
                for _, info, _, home, address, _ in _symbols_named(name, symbols, strings):
                    if info & 0xF == _FUNCTION and home < count and sections[home][2] & _EXECUTABLE:
                        found[name] = address - sections[home][3] + sections[home][4]
    except (struct.error, IndexError, OverflowError):
        return {}
    return {name: offset for name, offset in found.items() if 0 < offset < 1 << 62}


def _symbols_named(name: str, symbols: bytes, strings: bytes) -> Iterator[tuple[int, ...]]:
    """Find symbols by searching bytes. Unpacking all of Node's would outlast its first request."""
    for string_at in _occurrences(strings, name.encode() + b"\0"):
        for symbol_at in _occurrences(symbols, struct.pack("<I", string_at)):
            if symbol_at % _SYMBOL.size == 0:
                yield _SYMBOL.unpack_from(symbols, symbol_at)


def _occurrences(haystack: bytes, needle: bytes) -> Iterator[int]:
    at = -1
    for _ in range(64):
        if (at := haystack.find(needle, at + 1)) < 0:
            return
        yield at
