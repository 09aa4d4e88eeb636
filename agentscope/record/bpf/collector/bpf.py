"""The bpf(2) commands that the collector needs.

BCC can only load what it has just compiled. Loading here instead lets a cached image skip LLVM entirely.
"""

import contextlib
import ctypes
import errno
import mmap
import os
import struct
from functools import cached_property
from pathlib import Path

from agentscope.journal.layout import RING_HEADER_SIZE, RING_LENGTH_MASK

_BPF, _PERF_EVENT_OPEN = {"x86_64": (321, 298), "aarch64": (280, 241)}.get(os.uname().machine, (-1, -1))

_MAP_CREATE, _MAP_LOOKUP, _MAP_UPDATE, _PROG_LOAD, _PROG_TEST_RUN = 0, 1, 2, 5, 10
_RAW_TRACEPOINT_OPEN, _MAP_LOOKUP_BATCH, _MAP_LOOKUP_AND_DELETE_BATCH, _LINK_CREATE = 17, 24, 25, 28

PROG_TYPE_UPROBE, PROG_TYPE_RAW_TRACEPOINT = 2, 17
ATTACH_PERF_EVENT, ATTACH_UPROBE_MULTI = 41, 48

_UPROBE_SOURCE = Path("/sys/bus/event_source/devices/uprobe/type")
_PERF_FLAG_FD_CLOEXEC = 8
_VERIFIER_LOG_SIZE = 1 << 24

INSTRUCTION = struct.Struct("<BBhi")
"""The opcode, the source and destination registers, an offset and a constant."""
CALL, _MOVE, _EXIT = 0x85, 0xB7, 0x95
KERNEL_FUNCTION = 0x20
"""The registers of a call whose constant is a function's BTF id, not a helper's number."""
_RETURN_ZERO = INSTRUCTION.pack(_MOVE, 0, 0, 0) + INSTRUCTION.pack(_EXIT, 0, 0, 0)

_libc = ctypes.CDLL(None, use_errno=True)

_BUSY = 0x80  # the top bit of a record's length, which is its header's fourth byte


class VerifierError(OSError):
    """The kernel's verifier refused a program. `strerror` is the end of its log."""


class _Memory:
    """A buffer for the kernel to read or fill. It must outlive the call that is given its address."""

    def __init__(self, content: bytes | int) -> None:
        self.buffer = ctypes.create_string_buffer(content)
        self.address = ctypes.addressof(self.buffer)


def _syscall(number: int, *arguments: int) -> int:
    result: int = _libc.syscall(*map(ctypes.c_long, (number, *arguments)))
    if result < 0:
        code = ctypes.get_errno()
        raise OSError(code, os.strerror(code))
    return result


def _bpf(command: int, attributes: _Memory) -> int:
    return _syscall(_BPF, command, attributes.address, len(attributes.buffer) - 1)


def _attributes(layout: str, *values: int | bytes) -> _Memory:
    return _Memory(struct.pack("<" + layout, *values))


class Map:
    """A BPF map. `get` and `set` are for arrays, and `insert` and `take_values` for hash maps."""

    def __init__(
        self, name: str, kind: int, key_size: int, value_size: int, entries: int, flags: int
    ) -> None:
        self.key_size, self.value_size, self.entries = key_size, value_size, entries
        shape = (kind, key_size, value_size, entries, flags)
        self.fd = _bpf(_MAP_CREATE, _attributes("5I8x16s", *shape, name.encode()[:15]))
        # Made once, since the collector reads or writes a map at every tick.
        self._index, self._value = ctypes.c_uint32(), _Memory(value_size)
        self._element = _attributes("I4xQQ8x", self.fd, ctypes.addressof(self._index), self._value.address)

    def get(self, index: int) -> bytes:
        self._index.value = index
        _bpf(_MAP_LOOKUP, self._element)
        return self._value.buffer.raw

    def set(self, index: int, content: bytes) -> None:
        self._index.value, self._value.buffer.raw = index, content
        _bpf(_MAP_UPDATE, self._element)

    def insert(self, key: bytes, content: bytes) -> None:
        memory, self._value.buffer.raw = _Memory(key), content
        _bpf(_MAP_UPDATE, _attributes("I4xQQ8x", self.fd, memory.address, self._value.address))

    @cached_property
    def _batch(self) -> tuple[_Memory, mmap.mmap, _Memory, _Memory]:
        keys, token = _Memory(self.entries * self.key_size), _Memory(8)
        values = mmap.mmap(-1, self.entries * self.value_size)  # only the pages that are filled cost anything
        address = ctypes.addressof(ctypes.c_char.from_buffer(values))
        request = _attributes("4QII16x", 0, token.address, keys.address, address, 0, self.fd)
        return request, values, keys, token

    def values(self) -> bytes:
        """Return a hash map's values end to end."""
        return self._look_up_all(_MAP_LOOKUP_BATCH)

    def take_values(self) -> bytes:
        """Empty a hash map, and return its values end to end."""
        return self._look_up_all(_MAP_LOOKUP_AND_DELETE_BATCH)

    def _look_up_all(self, command: int) -> bytes:
        request, values, *_ = self._batch
        count = ctypes.c_uint32.from_buffer(request.buffer, 32)
        count.value = self.entries
        with contextlib.suppress(FileNotFoundError):  # ENOENT only means that the end was reached
            _bpf(command, request)
        return values[: count.value * self.value_size]


class Ring:
    """Reads a BPF ring buffer in bulk."""

    def __init__(self, ring: Map) -> None:
        self.fd = ring.fd
        self._size = ring.entries
        page = mmap.PAGESIZE
        self._consumer_page = mmap.mmap(ring.fd, page)
        # The kernel maps the data twice over, so a span that wraps round can be read in one piece.
        self._pages = mmap.mmap(ring.fd, page + 2 * self._size, prot=mmap.PROT_READ, offset=page)
        # Each position must move in one load or store; `struct` goes byte by byte, and loses records.
        self._consumer = ctypes.c_uint64.from_buffer(self._consumer_page)
        self._producer = memoryview(self._pages)[:8].cast("Q")

    @property
    def share_used(self) -> float:
        return (self._producer[0] - self._consumer.value) / self._size

    def take(self) -> bytes:
        """Consume and return every finished record, with the ring's own headers."""
        consumed = self._consumer.value
        start = mmap.PAGESIZE + consumed % self._size
        end = start + self._producer[0] - consumed
        # Headers are aligned, so if no aligned word looks busy there is no need to walk them.
        if _BUSY in self._pages[start + 3 : end : 8]:
            end = self._first_unfinished(start, end)
        span = self._pages[start:end]
        self._consumer.value = consumed + len(span)
        return span

    def _first_unfinished(self, position: int, end: int) -> int:
        with memoryview(self._pages) as view, view.cast("I") as words:
            while position < end and not (length := words[position // 4]) >> 31:
                position += RING_HEADER_SIZE + ((length & RING_LENGTH_MASK) + 7 & ~7)
        return position


def load_program(name: str, kind: int, code: bytes, attach_type: int = 0) -> int:
    # The helpers that read memory are open only to programs under a GPL-compatible licence.
    instructions, licence = _Memory(code), _Memory(b"Dual MIT/GPL")

    def load(log: _Memory | None) -> int:
        program = (kind, len(code) // 8, instructions.address, licence.address)
        logging = (1, _VERIFIER_LOG_SIZE, log.address) if log else (0, 0, 0)
        return _bpf(
            _PROG_LOAD, _attributes("IIQQIIQ8x16s4xI", *program, *logging, name.encode()[:15], attach_type)
        )

    try:
        return load(None)
    except OSError as error:
        if error.errno in (errno.EPERM, errno.ENOSYS):
            raise
    log = _Memory(_VERIFIER_LOG_SIZE)
    try:
        return load(log)
    except OSError as error:
        ending = log.buffer.value.decode(errors="replace").splitlines()[-3:]
        raise VerifierError(error.errno, f"{name}: {'; '.join(ending) or error.strerror}") from None


def load_empty_program() -> int:
    return load_program("empty", PROG_TYPE_RAW_TRACEPOINT, _RETURN_ZERO)


def can_call(function: int, second_argument: int) -> bool:
    """Whether a program may call the kernel function with this BTF id."""
    code = INSTRUCTION.pack(_MOVE, 1, 0, 0) + INSTRUCTION.pack(_MOVE, 2, 0, second_argument)
    code += INSTRUCTION.pack(CALL, KERNEL_FUNCTION, 0, function) + _RETURN_ZERO
    try:
        os.close(load_program("trial", PROG_TYPE_RAW_TRACEPOINT, code))
    except OSError:
        return False
    return True


def run_program(program: int, argument: int = 0) -> int:
    """Run a raw tracepoint program once, in this process."""
    context = _Memory(struct.pack("<Q", argument))
    request = _attributes("II32xI4xQ16x", program, 0, 8, context.address)
    _bpf(_PROG_TEST_RUN, request)
    result: int = struct.unpack_from("<I", request.buffer, 4)[0]
    return result


def attach_tracepoint(program: int, tracepoint: str) -> int:
    name = _Memory(tracepoint.encode())
    return _bpf(_RAW_TRACEPOINT_OPEN, _attributes("QI4x", name.address, program))


def attach_uprobes(program: int, path: str, cookies: dict[int, int], pid: int, *, on_return: bool) -> int:
    """Probe several file offsets, each with its cookie, in one process through one link."""
    name = _Memory(os.fsencode(path))
    offsets = _Memory(struct.pack(f"<{len(cookies)}Q", *cookies))
    values = _Memory(struct.pack(f"<{len(cookies)}Q", *cookies.values()))
    probes = (name.address, offsets.address, 0, values.address, len(cookies), on_return, pid)
    return _bpf(_LINK_CREATE, _attributes("4I4Q3I4x", program, 0, ATTACH_UPROBE_MULTI, 0, *probes))


def attach_uprobe(program: int, path: str, offset: int, cookie: int, pid: int, *, on_return: bool) -> int:
    """Probe one file offset in one process through a perf event, as kernels before 6.10 need."""
    name = _Memory(os.fsencode(path))
    event = _attributes("IIQ40xQQ40x", int(_UPROBE_SOURCE.read_text()), 112, on_return, name.address, offset)
    perf = _syscall(_PERF_EVENT_OPEN, event.address, pid, -1, -1, _PERF_FLAG_FD_CLOEXEC)
    try:
        return _bpf(_LINK_CREATE, _attributes("4IQ", program, perf, ATTACH_PERF_EVENT, 0, cookie))
    finally:
        os.close(perf)  # the link keeps the event alive
