"""Loading the BPF maps and programs, and attaching them to their tracepoints."""

import contextlib
import os
import re
import struct
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from agentscope.journal.layout import HANDLERS, NAMES, SETTINGS
from agentscope.knowledge import capture
from agentscope.record.bpf.collector import bpf
from agentscope.record.bpf.collector.image import KFUNC_BASE, Unit
from agentscope.record.bpf.collector.syscalls import SYSCALLS

OLDEST_KERNEL = (5, 15)
MACHINES = ("x86_64", "aarch64")
_LOAD_MAP_DESCRIPTOR = 0x18, 1  # the opcode of a 64-bit load, and the source register that means "a map"

# Programs on one tracepoint run in this order.
_HOOKS = (
    ("task_newtask", "on_new_task"),
    ("sched_process_exec", "on_runtime_exec"),
    ("sched_process_exec", "on_exec"),
    ("sched_process_exit", "on_exit"),
    ("signal_generate", "on_signal"),
    ("inet_sock_set_state", "on_socket_state"),
    ("sys_exit", "on_syscall_exit"),
)

_KNOWN_NAMES = {
    NAMES["utility"]: capture.UTILITIES,
    NAMES["compiler"]: capture.COMPILERS,
    NAMES["skipped_folder"]: capture.SKIPPED_FOLDERS,
}


def kernel_version() -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))


class Kernel:
    """The loaded maps and programs, and the links that attach them."""

    def __init__(self, image: list[Unit], buffer_size: int) -> None:
        """`buffer_size` is the size of the events ring, and must be a power of two."""
        ring_sizes = {
            "events": buffer_size,
            "control": max(buffer_size // 2, 1 << 16),
            "payloads": 1 << 26,
            "outputs": 1 << 22,
            "copies": 1 << 23,
            "tls_alerts": 1 << 20,
        }
        self._unit_of = {name: unit for unit in image for name in unit["programs"]}
        specs = {name: spec for unit in image for name, spec in unit["maps"].items()}
        self.maps = {
            name: bpf.Map(
                name,
                spec["type"],
                spec["key_size"],
                spec["value_size"],
                ring_sizes.get(name, spec["entries"]),
                spec["flags"],
            )
            for name, spec in specs.items()
        }
        names = [name for name in self._unit_of if not name.startswith("on_tls")]
        with ThreadPoolExecutor(4) as pool:  # the verifier is most of the start-up time
            self._programs = dict(zip(names, pool.map(self.load, names), strict=True))
        self._links: list[int] = []
        self._settings: dict[str, int | bytes] = {}
        self.configure(cpus=_possible_cpus())
        bpf.run_program(self._programs["learn_viewpoint"])

    def load(self, name: str, kind: int = bpf.PROG_TYPE_RAW_TRACEPOINT, attach_type: int = 0) -> int:
        """Load one program, after filling in its placeholders for maps and kernel functions."""
        unit = self._unit_of[name]
        descriptors = {spec["placeholder"]: self.maps[it].fd for it, spec in unit["maps"].items()}
        code = bytearray.fromhex(unit["programs"][name])
        for index, (opcode, registers, _, constant) in enumerate(bpf.INSTRUCTION.iter_unpack(code)):
            at = index * bpf.INSTRUCTION.size
            if (opcode, registers >> 4) == _LOAD_MAP_DESCRIPTOR:
                bpf.INSTRUCTION.pack_into(code, at, opcode, registers, 0, descriptors[constant])
            elif opcode == bpf.CALL and constant >= KFUNC_BASE:
                bpf.INSTRUCTION.pack_into(code, at, opcode, bpf.KERNEL_FUNCTION, 0, constant - KFUNC_BASE)
        return bpf.load_program(name, kind, bytes(code), attach_type)

    def configure(self, **settings: int | bytes) -> None:
        self._settings |= settings
        self.maps["settings"].set(0, SETTINGS.pack(**self._settings))

    def attach_hooks(self) -> None:
        """Attach the programs. Nothing is reported until a process is adopted or the settings name one."""
        for name, index in HANDLERS.items():
            if index:
                self.maps["handlers"].set(index, struct.pack("<I", self._programs[f"on_{name}"]))
        known = self.maps["known_names"]
        for name in frozenset[str]().union(*_KNOWN_NAMES.values()):
            bits = sum(bit for bit, names in _KNOWN_NAMES.items() if name in names)
            known.insert(name.encode().ljust(known.key_size, b"\0"), bytes([bits]))
        syscalls = dict(SYSCALLS)
        # Before Linux 6.0 this tracepoint has other arguments; without io_uring it is absent.
        if kernel_version() >= (6, 0) and "on_io_uring_request" in self._programs:
            with contextlib.suppress(FileNotFoundError):
                self.attach("io_uring_submit_req", "on_io_uring_request")
                del syscalls["io_uring_enter"]
        for call in syscalls.values():
            if (number := getattr(call, os.uname().machine)) is not None:
                self.maps["syscalls"].set(number, call.pack())
        for tracepoint, program in _HOOKS:
            self.attach(tracepoint, program)

    def attach(self, tracepoint: str, program: str) -> None:
        self._links.append(bpf.attach_tracepoint(self._programs[program], tracepoint))

    def adopt(self, proc_directory: int) -> bool:
        """Start tracing the process whose /proc folder is open as `proc_directory`. False if it has ended."""
        return bool(bpf.run_program(self._programs["adopt_by_descriptor"], proc_directory))

    def detach(self) -> None:
        while self._links:
            os.close(self._links.pop())


def _possible_cpus() -> int:
    return int(re.findall(r"\d+", Path("/sys/devices/system/cpu/possible").read_text())[-1]) + 1
