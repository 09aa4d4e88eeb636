"""The BPF programs compiled for this kernel, from the cache if they have been compiled before."""

import contextlib
import hashlib
import json
import os
import re
import struct
import subprocess
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypedDict, cast

from agentscope.journal.layout import BPF_DIRECTORY, LAYOUTS
from agentscope.record.bpf.collector import bpf, compiler
from agentscope.record.bpf.collector.protocol import CollectorError, NoBcc

KERNEL_BTF = Path("/sys/kernel/btf/vmlinux")
CACHE = Path("/var/cache/agentscope")
_CACHED_IMAGES = 8
KFUNC_BASE = 1 << 24
"""BCC cannot call a kernel function, so it calls a helper numbered this plus the function's BTF id."""

# Units that compile side by side. BCC rewrites map calls only in its main file, so the sources of each
# are joined rather than included.
_SHARED = ("records.h", "kernel.h", "state.c", "paths.c")
_UNITS = (
    ("files.c", "payloads.c", "tls.c", "sockets.c", "transfers.c", "containers.c"),
    ("buffers.c", "outputs.c", "copies.c", "processes.c", "syscalls.c"),
)
_MEMBER_USE = re.compile(r"(?:OFFSET|READ\d+|LOAD\d+)\((\w+),\s+(\w+)|OFFSET__(\w+?)__(\w+)")

_STRUCT, _UNION, _FUNCTION = 4, 5, 12
_ALIASES = (8, 9, 10, 11, 18)  # typedef, volatile, const, restrict, type tag
_WORDS_AFTER = {1: 1, 3: 3, 14: 1, 17: 1}  # int, array, variable, declaration tag
_WORDS_PER_MEMBER = {
    _STRUCT: 3,
    _UNION: 3,
    6: 2,
    13: 2,
    15: 3,
    19: 3,
}  # struct, union, enum, prototype, section, enum64


class MapSpec(TypedDict):
    placeholder: int
    """The descriptor by which the unit's bytecode refers to this map."""
    type: int
    key_size: int
    value_size: int
    entries: int
    flags: int


class Unit(TypedDict):
    programs: dict[str, str]
    maps: dict[str, MapSpec]
    """A map that several units declare is one map."""


def get_image(pythons: list[str]) -> list[Unit]:
    """Return the compiled units. `pythons` are the interpreters that may have BCC."""
    sources = [_source(_SHARED + names) for names in _UNITS]
    try:
        btf = KERNEL_BTF.read_bytes()
    except OSError:
        raise CollectorError(
            f"This kernel has no type information ({KERNEL_BTF}). Use one built with CONFIG_DEBUG_INFO_BTF."
        ) from None
    cached = CACHE / f"{hashlib.sha256(repr((pythons[0], sources)).encode() + btf).hexdigest()}.json"
    with contextlib.suppress(OSError, ValueError):
        if _only_root_writes(CACHE) and _only_root_writes(cached):
            return cast(list[Unit], json.loads(cached.read_bytes()))
    flags = ["-g0", *_definitions("".join(sources), btf)]
    with ThreadPoolExecutor() as pool:
        image: list[Unit] = [
            *pool.map(lambda source: json.loads(compile_unit(source, flags, pythons)), sources)
        ]
    with contextlib.suppress(OSError):
        _store(cached, json.dumps(image).encode())
    return image


def _source(names: tuple[str, ...]) -> str:
    parts = [f'#line 1 "{name}"\n{(BPF_DIRECTORY / name).read_text(encoding="utf-8")}' for name in names]
    parts += [f'_Static_assert(sizeof(struct {it.name}) == {it.size}, "padding");\n' for it in LAYOUTS]
    return "".join(parts)


def _definitions(source: str, btf: bytes) -> list[str]:
    """Return `-D` flags for the struct offsets that `source` uses. Missing members stay undefined."""
    used = {(found[0] or found[2], found[1] or found[3]) for found in _MEMBER_USE.findall(source)}
    types = Btf(btf)
    offsets = types.offsets(name for name, _ in used)
    cast, word = types.find(_FUNCTION, "bpf_rdonly_cast"), types.find(_STRUCT, "__kernel_timespec")
    can_cast = cast and bpf.can_call(cast, word)
    return [
        *([f"-DKFUNC_RDONLY_CAST={KFUNC_BASE + cast}", f"-DTYPE_OF_WORD={word}"] if can_cast else []),
        f"-DARCH_{os.uname().machine.upper()}",
        *(f"-DOFFSET__{name}__{member}={offsets[name, member]}" for name, member in used & offsets.keys()),
    ]


def compile_unit(source: str, flags: list[str], pythons: list[str]) -> bytes:
    environment = {"BCC_KERNEL_SOURCE": str(BPF_DIRECTORY / "standin"), "PATH": os.defpath}
    for python in pythons:
        try:
            done = subprocess.run(
                [python, "-I", "-B", compiler.__file__, *flags],
                input=source.encode(),
                capture_output=True,
                env=environment,
            )
        except OSError:
            continue
        if done.returncode == 0:
            return done.stdout
        if done.returncode != compiler.NO_BCC:
            lines = done.stderr.decode(errors="replace").splitlines() or [f"status {done.returncode}"]
            cause = next((line for line in lines if "error" in line), lines[0])
            raise CollectorError(
                f"BCC could not compile the programs for this kernel: {cause}. Please report this with "
                "`uname -r`."
            )
    raise NoBcc


def _only_root_writes(path: Path) -> bool:
    """Whether only root can write `path`. An agent that edited the cache could disable tracing."""
    status = path.lstat()
    return status.st_uid == 0 and not status.st_mode & 0o022


def _store(path: Path, compiled: bytes) -> None:
    CACHE.mkdir(mode=0o755, exist_ok=True)
    if os.geteuid() != 0 or not _only_root_writes(CACHE):
        return
    draft = path.with_suffix(f".{os.getpid()}")
    draft.write_bytes(compiled)
    draft.chmod(0o644)
    draft.replace(path)
    for old in sorted(CACHE.iterdir(), key=os.path.getmtime)[:-_CACHED_IMAGES]:
        old.unlink()


class Btf:
    """Reads struct offsets from the kernel's BTF type information."""

    def __init__(self, data: bytes) -> None:
        header_size, types_at, types_size, names_at, names_size = struct.unpack_from("<5I", data, 4)
        body = memoryview(data)[header_size:]
        self._words = body[types_at : types_at + types_size].cast("I")
        self._names = bytes(body[names_at : names_at + names_size])
        self._starts = [0]  # type 0 is void
        position, words = 0, self._words
        while position < len(words):
            self._starts.append(position)
            info = words[position + 1]
            kind = info >> 24 & 0x1F
            position += 3 + _WORDS_AFTER.get(kind, 0) + _WORDS_PER_MEMBER.get(kind, 0) * (info & 0xFFFF)

    def offsets(self, struct_names: Iterable[str]) -> dict[tuple[str, str], int]:
        """The byte offset of every member of these structs, by struct and member."""
        wanted = set(struct_names)
        found: dict[tuple[str, str], int] = {}
        for start in self._starts[1:]:
            if self._kind(start) == _STRUCT and (name := self._name(self._words[start])) in wanted:
                for member, offset in self._members(start):
                    found.setdefault((name, member), offset)
        return found

    def find(self, kind: int, name: str) -> int:
        """The id of a type or function, or 0."""
        offset = self._names.find(f"\0{name}\0".encode()) + 1
        named = (id for id, start in enumerate(self._starts) if offset and self._words[start] == offset)
        return next((id for id in named if self._kind(self._starts[id]) == kind), 0)

    def _kind(self, start: int) -> int:
        return self._words[start + 1] >> 24 & 0x1F

    def _name(self, offset: int) -> str:
        return self._names[offset : self._names.index(0, offset)].decode()

    def _members(self, start: int) -> Iterator[tuple[str, int]]:
        """Yield a struct's members with their offsets, including those of anonymous structs and unions."""
        while self._kind(start) in _ALIASES:
            start = self._starts[self._words[start + 2]]
        if self._kind(start) not in (_STRUCT, _UNION):
            return
        for index in range(self._words[start + 1] & 0xFFFF):
            name, type_id, bits = self._words[start + 3 + 3 * index : start + 6 + 3 * index]
            offset = (bits & 0xFFFFFF) // 8
            if name:
                yield self._name(name), offset
            else:
                for inner, inner_offset in self._members(self._starts[type_id]):
                    yield inner, offset + inner_offset
