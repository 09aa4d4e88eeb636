r"""Turning strace's output into calls, signals and exits.

strace runs with `-xx`, so every string and path is written as `\xNN`. Nothing that a traced process
chooses can then look like a quote, a bracket or a line of ours.
"""

import errno
import re
import signal
from binascii import unhexlify
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

MAX_LINE = 256 << 20

ERRORS = {name: getattr(errno, name) for name in dir(errno) if name.startswith("E")}

_LINE_START = re.compile(
    rb"(\d{1,9}) +(\d{1,10})\.(\d{6}) (?:(\w+)\(|<\.\.\. (\w+) resumed>|(\+\+\+|---|\[) )"
)
_SUSPENDED = re.compile(rb" ?<(?:unfinished|detached|pid changed to (\d{1,9})) \.\.\.>$")
_RESULT = re.compile(r"(?:(-?\d{1,19}\b|0x[0-9a-f]{1,16})|\?)(?: (E[A-Z0-9_]+))?")
_DURATION = re.compile(r" <(\d{1,9})\.(\d{6})>$")
_PUNCTUATION = re.compile(r"[][{}(),]")
_BRACKET = re.compile(r"[\[{(]")
_REFERENCE = re.compile(r"\$(\d+)(\.\.\.)?")
_DESCRIPTOR = re.compile(r"(-?\d{1,10}|AT_FDCWD)(?:<([\\x0-9a-f]*)>)?")
_DELETED = "".join(f"\\x{byte:02x}" for byte in b" (deleted)") + ">"
_PID = re.compile(r"(-?\d{1,10})(?: /\* (-?\d{1,10}) in )?")
_32_BIT = re.compile(r"Process PID=(\d{1,9}) runs in (?:32 bit|x32) mode")
_ENDING = re.compile(r"exited with (\d{1,3})|killed by (\w+)|superseded by execve in pid (\d{1,9})")

# The kernel's first real-time signal. The C library keeps a few for itself, so its SIGRTMIN is higher.
_FIRST_REALTIME_SIGNAL = 32


class Descriptor(NamedTuple):
    number: int | None
    """None for AT_FDCWD."""
    path: bytes | None


@dataclass(slots=True)
class Syscall:
    """A system call. In `arguments`, each string has become `$N`, an index into `literals`."""

    tid: int
    name: str
    started: int
    ended: int
    arguments: list[str]
    literals: list[bytes]
    result: str = "?"
    value: int | None = None
    """None if the call never returned, or is to be restarted."""
    error: int = 0

    @property
    def succeeded(self) -> bool:
        return self.value is not None and not self.error

    def string(self, text: str) -> bytes | None:
        """Return the first string in `text`, or None where strace printed NULL or could not read it."""
        found = _REFERENCE.search(text)
        return _unhex(self.literals[int(found[1])]) if found else None

    def strings(self, text: str) -> list[bytes]:
        return [_unhex(self.literals[int(index)]) for index, _ in _REFERENCE.findall(text)]

    def buffer(self, text: str, limit: int) -> bytes:
        """Join up to `limit` bytes of the strings in `text`, stopping after one that strace truncated."""
        pieces = []
        for index, cut in _REFERENCE.findall(text):
            pieces.append(_unhex(self.literals[int(index)][: 4 * limit]))
            limit -= len(pieces[-1])
            if cut or limit <= 0:
                break
        return b"".join(pieces)


class Entered(NamedTuple):
    """The first half of a call, whose result comes on a later line."""

    call: Syscall


class Signalled(NamedTuple):
    tid: int
    ts: int
    info: str


class Ended(NamedTuple):
    tid: int
    ts: int
    exit_code: int | None
    signal: int | None


class Superseded(NamedTuple):
    """The thread `by` called exec, and has taken over the id of its leader, `tid`."""

    tid: int
    by: int


class Went32Bit(NamedTuple):
    tid: int
    ts: int


Line = Syscall | Entered | Signalled | Ended | Superseded | Went32Bit


class _Suspended(NamedTuple):
    name: str
    started: int
    text: bytes


class LineReader:
    """Cuts output into lines, and joins the halves of calls that other threads' lines came between."""

    def __init__(self, announced: frozenset[str]) -> None:
        """Calls named in `announced` are also given as `Entered` when they are suspended."""
        self.unreadable = 0
        self._announced = announced
        self._partial = bytearray()
        self._overlong = False
        self._suspended: dict[int, _Suspended] = {}

    def feed(self, chunk: bytes) -> list[Line]:
        *complete, rest = chunk.split(b"\n")
        if complete:
            complete[0] = b"" if self._overlong else b"".join((self._partial, complete[0]))
            self._partial.clear()
            self._overlong = False
        self._partial += rest
        if len(self._partial) > MAX_LINE:
            self._partial.clear()
            self._overlong = True
        return [line for text in complete if (line := self._read(text)) is not None]

    def finish(self) -> list[Line]:
        """Return the calls that had not returned when the output ended."""
        lines = self.feed(b" <detached ...>\n") if self._partial else []
        lines += [_call(tid, *half) for tid, half in self._suspended.items()]
        self._suspended.clear()
        return lines

    def _read(self, text: bytes) -> Line | None:
        try:
            return self._parse(text)
        except ValueError:
            self.unreadable += 1
            return None

    def _parse(self, text: bytes) -> Line | None:
        leader = _LINE_START.match(text)
        if not leader:
            # strace cannot name the call of a thread that was killed just as it entered the kernel.
            if b"???" in text[:64]:
                return None
            raise ValueError("no leader")
        tid, ts = int(leader[1]), int(leader[2] + leader[3]) * 1000
        body = text[leader.end() :]
        if leader[6] == b"---":
            return Signalled(tid, ts, body.decode("ascii"))
        if leader[6] == b"[":
            return Went32Bit(tid, ts) if thread_gone_32_bit(body.decode("ascii")) else None
        if leader[6]:
            return self._ending(tid, ts, body.decode("ascii"))
        if leader[4]:
            name, started = leader[4].decode(), ts
        elif half := self._suspended.pop(tid, None):
            name, started, body = half.name, half.started, half.text + body
        else:
            return None
        if body.endswith(b"...>") and (suspension := _SUSPENDED.search(body, max(len(body) - 40, 0))):
            half = _Suspended(name, started, body[: suspension.start()])
            self._suspended[int(suspension[1] or tid)] = half
            return Entered(_call(tid, *half)) if name in self._announced else None
        head, equals, result = body.rpartition(b" = ")
        if not equals:
            raise ValueError("no result")
        call = _call(tid, name, started, head.rstrip().removesuffix(b")"))
        _add_result(call, result.decode("ascii"))
        return call

    def _ending(self, tid: int, ts: int, text: str) -> Ended | Superseded:
        ending = _ENDING.match(text)
        if not ending:
            raise ValueError("unknown ending")
        if ending[3]:
            by = int(ending[3])
            if by in self._suspended:
                self._suspended[tid] = self._suspended.pop(by)
            return Superseded(tid, by)
        self._suspended.pop(tid, None)
        if ending[1]:
            return Ended(tid, ts, int(ending[1]), None)
        return Ended(tid, ts, None, signal_number(ending[2]))


def _call(tid: int, name: str, started: int, text: bytes) -> Syscall:
    pieces = text.split(b'"')
    literals = pieces[1::2]
    pieces[1::2] = [b"$%d" % index for index in range(len(literals))]
    return Syscall(tid, name, started, started, split(b"".join(pieces).decode("latin-1")), literals)


def _add_result(call: Syscall, text: str) -> None:
    result = _RESULT.match(text)
    if not result:
        raise ValueError("unknown result")
    call.result = text
    if duration := _DURATION.search(text, max(len(text) - 20, 0)):
        call.ended += int(duration[1] + duration[2]) * 1000
    if result[1]:
        call.value = int(result[1], 16 if result[1].startswith("0x") else 10)
        if call.value < 0:
            call.error = ERRORS.get(result[2], errno.EIO)


def split(text: str) -> list[str]:
    """Cut `text` at the commas that are outside all brackets."""
    if not _BRACKET.search(text):
        return [item.strip() for item in text.split(",")]
    items, depth, start = [], 0, 0
    for mark in _PUNCTUATION.finditer(text):
        if mark[0] != ",":
            depth += 1 if mark[0] in "[{(" else -1
        elif depth == 0:
            items.append(text[start : mark.start()].strip())
            start = mark.end()
    return [*items, text[start:].strip()]


def fields(text: str) -> dict[str, str]:
    """Return the members of `{name=value, ...}`, or none if strace printed only an address."""
    if not text.startswith("{"):
        return {}
    return {name: value for name, _, value in (item.partition("=") for item in split(text[1:-1]))}


@lru_cache(1024)
def descriptor(text: str) -> Descriptor:
    found = _DESCRIPTOR.match(text)
    if not found:
        raise ValueError("not a descriptor")
    path = _unhex(found[2].encode()).removesuffix(b" (deleted)") if found[2] else None
    return Descriptor(None if found[1] == "AT_FDCWD" else int(found[1]), path)


def is_deleted(text: str) -> bool:
    """Whether a descriptor's file has been deleted. Older releases say so inside the path."""
    return "(deleted)" in text or _DELETED in text


def translated_pid(text: str) -> int | None:
    """Return the pid in our namespace, which strace adds as a comment where the caller's differs."""
    found = _PID.match(text)
    return int(found[2]) if found and found[2] else None


def number(text: str) -> int:
    """Return the decimal number that `text` starts with."""
    found = _PID.match(text)
    if not found:
        raise ValueError("not a number")
    return int(found[1])


def thread_gone_32_bit(message: str) -> int | None:
    found = _32_BIT.search(message)
    return int(found[1]) if found else None


def signal_number(name: str) -> int:
    if name == "SIGRTMIN":
        return _FIRST_REALTIME_SIGNAL
    if name.startswith("SIGRT_"):
        return _FIRST_REALTIME_SIGNAL + number(name.removeprefix("SIGRT_"))
    return signal.Signals[name].value if name in signal.Signals.__members__ else number(name)


def _unhex(literal: bytes) -> bytes:
    # Older releases leave the addresses that they spell out themselves as they are.
    return unhexlify(literal.translate(None, b"\\x")) if literal.startswith(b"\\") else literal
