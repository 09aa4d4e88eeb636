"""Decoding the control ring: process records, and file operations whose paths must be resolved."""

import contextlib
import mmap
import os
import re
import stat
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from agentscope.journal import entries
from agentscope.journal.entries import Event, Gap, Target
from agentscope.journal.layout import (
    ACCESSES,
    ENGINE_MESSAGE,
    KINDS,
    OUTPUT,
    PROCESS_RECORD,
    RECORD,
    ring_records,
    unwind_path,
)
from agentscope.journal.targets import join_name, pipe_target, read_target
from agentscope.knowledge import linux
from agentscope.record import chroots, proc
from agentscope.record.backend import EngineMessage, JsonWritten, Report
from agentscope.record.outputs import OUTPUT_SIZE, is_framework, is_output_kept, output_entry
from agentscope.text import decode

_KIND_NAMES = {number: name for name, number in KINDS.items()}
_PROCESS_KINDS = {name for name, number in KINDS.items() if KINDS["fork"] <= number <= KINDS["credentials"]}
_KIND_OFFSET = RECORD.offset("kind")
_EVENT_KINDS = {
    "lchown": "chown",
    "resize": "truncate",
    "mknod": "create",
    "process_memory": "ptrace",
}
_GAPS = {
    "io_uring": ("io_uring", "A process did file or network work through io_uring, which is not followed."),
    "aio": ("io_uring", "A process read or wrote through Linux AIO, whose bytes are not counted."),
    "descriptor_closed": (
        "backend",
        "A descriptor was closed during a read or write, whose bytes are missing.",
    ),
    "32_bit": ("32_bit", "A process made 32-bit system calls, which are not followed."),
}
_RENAME_FLAGS = {1: "noreplace", 2: "exchange"}
_MAX_ENDED = 4096
_RUNNER_FILE = re.compile(rb"runner\.(?<=\0runner\.)[^\0]+")  # a search for a leading NUL is far slower

# File times come from a clock that moves once a tick.
_COARSE_CLOCK_NS = 10_000_000
_RECENT_NS = 2_000_000_000
_MAX_RECENT_LINKS = 256
_MAX_LINKS_FOLLOWED = 40
# Links under /proc would lead to the recorder's descriptors and folders, not the caller's.
_PROC = b"/proc/"


class ControlDecoder:
    """Turns control records into reports, joining those that belong to one exec or one exit."""

    def __init__(self, clock_offset: int, launched_pid: int | None) -> None:
        self._clock_offset = clock_offset
        self._launched_pid = launched_pid
        self._resolver = SymlinkResolver()
        self._texts: dict[tuple[int, str], bytearray] = {}
        self._ended_threads_cpu: dict[int, int] = {}
        self._inherited_peak: dict[int, int] = {}
        self._ended: dict[int, entries.Exited] = {}
        self._programs: dict[int, entries.Executed] = {}
        self._framework_users: set[int] = set()
        self._over: list[int] = []
        self._over_earlier: list[int] = []
        """The programs that ended in the last two spans. Their output can come that much later."""

    def decode(self, span: bytes) -> Iterator[Report]:
        self._resolver.clear_cache()
        for process in self._over_earlier:
            self._forget(process)
        self._over_earlier, self._over = self._over, []
        for start, end in ring_records(span):
            kind = _KIND_NAMES[span[start + _KIND_OFFSET]]
            about_process = kind in _PROCESS_KINDS
            layout = PROCESS_RECORD if about_process else RECORD
            record, text = layout.unpack(span, start), span[start + layout.size : end]
            read = self._read_process if about_process else self._read_event
            if report := read(kind, record.ts + self._clock_offset, record, text):
                yield report

    def note_frameworks(self, events: bytes) -> None:
        """Find the processes that open a test framework, without decoding the events ring."""
        for found in _RUNNER_FILE.finditer(events):
            start = found.start() - len(b"\0") - RECORD.size
            if start >= 0 and is_framework(unwind_path(found[0])):
                self._framework_users.add(RECORD.unpack(events, start).process)

    def decode_outputs(self, span: bytes, *, is_running: bool) -> Iterator[Report]:
        """Decode the outputs ring, and drop all that is not a runner's, linter's or compiler's."""
        for start, end in ring_records(span):
            output = OUTPUT.unpack(span, start)
            is_tool = output.process in self._programs and is_output_kept(self._programs[output.process])
            if is_tool or output.process in self._framework_users:
                if not is_running:  # an earlier tail can still follow, and must not replace this
                    self._forget(output.process)
                circular, turn = span[start + OUTPUT.size : end], output.printed % OUTPUT_SIZE
                ordered = circular[turn:OUTPUT_SIZE] + circular[:turn]
                copied = ordered[max(len(ordered) - (output.printed - output.uncopied), 0) :]
                ts = output.ts + self._clock_offset
                if entry := output_entry(
                    ts, output.process, copied, output.printed, is_tool=is_tool, is_running=is_running
                ):
                    yield entry

    def _forget(self, process: int) -> None:
        self._programs.pop(process, None)
        self._framework_users.discard(process)

    def _read_process(self, kind: str, ts: int, record: Any, text: bytes) -> Report | None:
        if kind == "fork":
            return entries.Forked(ts, record.process, record.previous, record.pid)
        if kind in ("thread_exit", "exit"):
            return self._thread_ended(ts, record, last=kind == "exit")
        credentials = entries.Credentials(
            record.uid,
            record.euid,
            record.gid,
            record.egid,
            record.capabilities,
            bool(record.in_user_namespace),
        )
        if kind == "credentials":
            return entries.CredentialsSet(ts, record.process, credentials)
        if kind == "exec":
            return self._executed(ts, record, text, credentials)
        name = record.comm.partition(b"\0")[0]
        return entries.Adopted(
            ts=ts,
            process=record.process,
            pid=record.pid,
            exe=proc.link(record.pid, "exe") or name,
            argv=proc.words(record.pid, "cmdline") or [name],
            cwd=proc.link(record.pid, "cwd"),
            credentials=credentials,
            parent=record.previous or None,
            launched=record.pid == self._launched_pid,
            cpu_ns=record.cpu_ns,
        )

    def _executed(self, ts: int, record: Any, text: bytes, credentials: entries.Credentials) -> Report:
        exe, cwd, root, script = [*text.split(b"\0"), b"", b"", b""][:4]
        argv = bytes(self._texts.pop((record.process, "argv"), b""))
        environment = bytes(self._texts.pop((record.process, "environment"), b""))
        other_threads_cpu = self._ended_threads_cpu.pop(record.previous, 0)
        self._ended_threads_cpu[record.process] = other_threads_cpu
        replaced_peak = self._peak_if_grown(record.previous, record)
        self._inherited_peak[record.process] = record.inherited_peak_pages
        executed = entries.Executed(
            ts=ts,
            process=record.process,
            previous=record.previous,
            pid=record.pid,
            exe=unwind_path(exe),
            argv=argv.removesuffix(b"\0").split(b"\0") if argv else [],
            argv_truncated=len(argv) < record.argv_size,
            cwd=unwind_path(cwd),
            script=join_name(script, root if script.startswith(b"/") else cwd)[0] if script else None,
            credentials=credentials,
            environment=_variables(environment).copy(),
            cpu_ns=other_threads_cpu + record.cpu_ns,
            peak_rss=replaced_peak,
        )
        self._programs[record.process] = executed
        self._over.append(record.previous)
        return executed

    def _peak_if_grown(self, process: int, record: Any) -> int | None:
        """Return the program's peak memory if it exceeds the peak inherited through exec, or else None."""
        grown = record.inherited_peak_pages > self._inherited_peak.pop(process, 0)
        return record.inherited_peak_pages * mmap.PAGESIZE if grown else None

    def _thread_ended(self, ts: int, record: Any, *, last: bool) -> Report | None:
        process = record.process
        # Threads that end together can report out of order, or both as the last.
        if earlier := self._ended.get(process):
            self._ended[process] = replace(earlier, cpu_ns=earlier.cpu_ns + record.cpu_ns)
            return self._ended[process]
        self._ended_threads_cpu[process] = self._ended_threads_cpu.get(process, 0) + record.cpu_ns
        if not last:
            return None
        self._over.append(process)
        killed_by = record.status & 0x7F
        grown = self._peak_if_grown(process, record)
        self._ended[process] = entries.Exited(
            ts,
            process,
            exit_code=None if killed_by else record.status >> 8,
            signal=killed_by or None,
            cpu_ns=self._ended_threads_cpu.pop(process),
            peak_rss=record.peak_pages * mmap.PAGESIZE or grown,
        )
        if len(self._ended) > _MAX_ENDED:
            del self._ended[next(iter(self._ended))]
        return self._ended[process]

    def _read_event(self, kind: str, ts: int, record: Any, text: bytes) -> Report | None:
        if kind in ("argv", "environment"):
            so_far = self._texts.setdefault((record.process, kind), bytearray())
            if len(so_far) == record.value:  # or else a piece was lost, and the text ends there
                so_far += text
            return None
        if kind in _GAPS:
            gap_kind, detail = _GAPS[kind]
            return Gap(kind=gap_kind, detail=detail, ts=ts, process=record.process)
        if kind == "engine":
            return _engine_message(ts, record, text)
        if kind == "json_written":
            return JsonWritten(ts, record.process, _accessible_path(read_target(record, text).name, record))
        event = Event(ts, record.process, _EVENT_KINDS.get(kind, kind), error=record.error)
        if kind == "mark":
            event.detail = decode(text.partition(b"\0")[0]).removeprefix(linux.MARK_PREFIX)
        elif kind == "signal":
            _read_numbers(event, kind, record)
            event.second = Target(name, "other") if (name := text.partition(b"\0")[0]) else None
        elif text:
            _read_names(event, kind, record, text, self._resolver)
            self._resolver.note(event)
        else:
            _read_numbers(event, kind, record)
        return event


class _Unresolvable(Exception):
    pass


class SymlinkResolver:
    """Resolves the symbolic links in a path as they stood when the traced call was made.

    Resolving happens some milliseconds later, when a folder may have become a link or the reverse. So the
    run's own recent links are taken from its events, and any other link that is too new is not trusted.
    """

    def __init__(self) -> None:
        self._recent_links: dict[bytes, tuple[bytes, int]] = {}
        self._not_links: set[bytes] = set()

    def clear_cache(self) -> None:
        """Forget which paths are not links. Call this before each batch of events."""
        self._not_links.clear()

    def resolve(self, target: Target, ts: int, *, follow_last: bool) -> Target:
        """Resolve `target` as of `ts`. If a part of the path has changed since, it stays approximate."""
        reached, ahead, followed = b"", target.name.split(b"/")[::-1], 0
        while ahead:
            name = ahead.pop()
            if name in (b"", b".", b".."):
                reached = reached.rpartition(b"/")[0] if name == b".." else reached
                continue
            path = reached + b"/" + name
            try:
                text = self._link_at(path, ts) if ahead or follow_last else None
            except (OSError, _Unresolvable):
                return replace(target, name=os.path.normpath(b"/".join([path, *reversed(ahead)])))
            if not text:
                reached = path
            elif (followed := followed + 1) > _MAX_LINKS_FOLLOWED:
                return replace(target, name=os.path.normpath(target.name))
            else:
                reached = b"" if text.startswith(b"/") else reached
                ahead += text.split(b"/")[::-1]
        return replace(target, name=reached or b"/", approximate=False)

    def note(self, event: Event) -> None:
        """Track the links that an event creates, deletes or renames. Events must come in order."""
        links = self._recent_links
        if event.error or not event.target:
            return
        if event.kind == "symlink" and event.second:
            links[event.target.name] = event.second.name, event.ts
            if len(links) > _MAX_RECENT_LINKS:
                del links[next(iter(links))]
        elif event.kind == "delete":
            links.pop(event.target.name, None)
        elif event.kind == "rename" and event.second:
            old, new = event.target.name, event.second.name
            links.pop(new, None)
            for path in [path for path in links if path == old or path.startswith(old + b"/")]:
                links[new + path[len(old) :]] = links.pop(path)

    def _link_at(self, path: bytes, ts: int) -> bytes | None:
        text, made = self._recent_links.get(path, (b"", 0))
        if ts - made < _RECENT_NS:
            return text
        if path in self._not_links:
            return None
        status = os.lstat(path)
        if not stat.S_ISLNK(status.st_mode):
            self._not_links.add(path)
            return None
        if status.st_ctime_ns > ts - _COARSE_CLOCK_NS or path.startswith(_PROC):
            raise _Unresolvable
        return os.readlink(path)


@lru_cache(64)  # most programs inherit theirs unchanged
def _variables(environment: bytes) -> dict[str, str]:
    return dict(variable.partition("=")[::2] for variable in os.fsdecode(environment).split("\0"))


def _signed(value: int) -> int:
    return (value + (1 << 31)) % (1 << 32) - (1 << 31)


def _read_names(event: Event, kind: str, record: Any, text: bytes, resolver: SymlinkResolver) -> None:
    """Fill in the targets and the detail of an event that names files."""

    def resolved(target: Target, given: bytes, base: bytes) -> Target:
        """Clears `approximate` where the name needs no resolving, or can be resolved here and now."""
        if not target.approximate or record.path_cut:
            return target
        follow_last = kind in ("chmod", "chown", "resize")
        if b"/" not in given.rstrip(b"/") and given != b".." and not follow_last:
            return replace(target, approximate=False)
        if record.foreign_root:
            root = unwind_path(base) if given.startswith(b"/") else b"/"
            return replace(target, name=chroots.recorded_path(os.path.normpath(target.name), root))
        return resolver.resolve(target, event.ts, follow_last=follow_last)

    given, base, second_given, second_base = [*text.split(b"\0"), b"", b"", b""][:4]
    if kind == "chroot" and base and given.startswith(b"/") and not event.error:
        given, text = b"", b"\0" + base  # the call has returned, so the base is the new root itself
    event.target = resolved(read_target(record, text), given, base)
    if kind in ("mkdir", "rmdir"):
        event.target = replace(event.target, type="directory")
    if kind in ("rename", "link"):
        name, approximate = join_name(second_given, second_base)
        event.second = resolved(Target(name, approximate=approximate), second_given, second_base)
    elif second_given:  # a symbolic link's text, or what is mounted
        event.second = Target(second_given, "other")

    if kind == "chmod":
        event.detail = f"{stat.S_IMODE(record.value & 0xFFFF):04o}"
    elif event.kind == "chown":
        event.detail = f"{_signed(record.value)}:{_signed(record.second_value)}"
    elif kind == "resize":
        event.detail = f"to {record.value} bytes"
    elif kind == "rename":
        event.detail = _RENAME_FLAGS.get(record.value & 3)


def _engine_message(ts: int, record: Any, text: bytes) -> EngineMessage:
    engine = ENGINE_MESSAGE.unpack(text)
    return EngineMessage(
        ts=ts,
        process=record.process,
        socket=record.inode,
        number=engine.number,
        sent=record.access == ACCESSES["w"],
        path=engine.path.partition(b"\0")[0],
        engine_uid=engine.uid,
        data=text[ENGINE_MESSAGE.size :],
    )


def _accessible_path(path: bytes, record: Any) -> bytes:
    """Return a path by which the recorder can open a file that may be inside a container."""
    inside = b"/proc/%d/root%s" % (record.value, path)
    if record.foreign_root and os.path.exists(inside):
        with contextlib.suppress(OSError):
            return path if os.path.samefile(inside, path) else inside
        return inside
    return path


def _read_numbers(event: Event, kind: str, record: Any) -> None:
    """Fill in the target and the detail of an event that carries only numbers."""
    if kind == "socketpair":
        event.target, event.second = pipe_target(record.value), pipe_target(record.second_value)
    elif kind in ("signal", "ptrace", "process_memory"):
        event.target = Target(b"%d" % _signed(record.value), "other")

    if kind == "signal":
        event.detail = linux.signal_name(_signed(record.second_value))
    elif kind == "ptrace":
        event.detail = linux.PTRACE_REQUESTS.get(record.second_value, f"request {record.second_value}")
    elif kind == "process_memory":
        event.detail = "process_vm"
    elif kind == "namespace":
        event.detail = "|".join(name for flag, name in linux.NAMESPACES.items() if record.value & flag)
    elif kind == "bpf":
        event.detail = f"command {_signed(record.value)}"
