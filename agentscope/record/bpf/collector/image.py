"""The BPF programs compiled for this kernel, from the cache if they have been compiled before."""

import contextlib
import hashlib
import json
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypedDict, cast

from agentscope.journal.layout import BPF_DIRECTORY, LAYOUTS
from agentscope.record.bpf.collector import compiler
from agentscope.record.bpf.collector.btf import Btf
from agentscope.record.bpf.collector.protocol import CollectorError, NoBcc

KERNEL_BTF = Path("/sys/kernel/btf/vmlinux")
CACHE = Path("/var/cache/agentscope")
_CACHED_IMAGES = 8

# Two halves that compile side by side. BCC rewrites map calls only in its main file, so the sources of each
# are joined rather than included.
_SHARED = ("records.h", "kernel.h", "state.c", "paths.c")
_UNITS = (("files.c", "payloads.c", "tls.c", "sockets.c", "transfers.c"), ("processes.c", "syscalls.c"))
_MEMBER_USE = re.compile(r"(?:OFFSET|READ\d+|LOAD\d+)\((\w+),\s+(\w+)|OFFSET__(\w+?)__(\w+)")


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
    """`pythons` are the interpreters that may have BCC."""
    sources = [_source(_SHARED + names) for names in _UNITS]
    try:
        btf = KERNEL_BTF.read_bytes()
    except OSError:
        raise CollectorError(
            f"this kernel has no type information ({KERNEL_BTF}); use one built with CONFIG_DEBUG_INFO_BTF"
        ) from None
    cached = CACHE / f"{hashlib.sha256(repr((pythons[0], sources)).encode() + btf).hexdigest()}.json"
    with contextlib.suppress(OSError, ValueError):
        if _only_root_writes(CACHE) and _only_root_writes(cached):
            return cast(list[Unit], json.loads(cached.read_bytes()))
    flags = ["-g0", *_definitions("".join(sources), btf)]
    with ThreadPoolExecutor() as pool:
        image: list[Unit] = [*pool.map(lambda source: json.loads(_compile(source, flags, pythons)), sources)]
    with contextlib.suppress(OSError):
        _store(cached, json.dumps(image).encode())
    return image


def _source(names: tuple[str, ...]) -> str:
    parts = [f'#line 1 "{name}"\n{(BPF_DIRECTORY / name).read_text(encoding="utf-8")}' for name in names]
    parts += [f'_Static_assert(sizeof(struct {it.name}) == {it.size}, "padding");\n' for it in LAYOUTS]
    return "".join(parts)


def _definitions(source: str, btf: bytes) -> list[str]:
    """A member that this kernel lacks stays undefined, which the C can test for."""
    used = {(found[0] or found[2], found[1] or found[3]) for found in _MEMBER_USE.findall(source)}
    offsets = Btf(btf).offsets(name for name, _ in used)
    return [
        f"-DARCH_{os.uname().machine.upper()}",
        *(f"-DOFFSET__{name}__{member}={offsets[name, member]}" for name, member in used & offsets.keys()),
    ]


def _compile(source: str, flags: list[str], pythons: list[str]) -> bytes:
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
            raise CollectorError(f"BCC could not compile the programs for this kernel: {cause}")
    raise NoBcc


def _only_root_writes(path: Path) -> bool:
    """An agent that could edit the cache could blind later recordings."""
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
