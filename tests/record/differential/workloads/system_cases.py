"""Credentials, the calls that reach into the system, and the ways out of the recorder's sight."""

import contextlib
import ctypes
import errno
import mmap
import os
import platform
import signal
import struct

import raw
from logbook import get, in_child, note, put, run_cases, wait

NOBODY = 65534
CAPABILITY_VERSION_3 = 0x20080522
PTRACE_SEIZE = 0x4206
BPF_OBJ_GET = 7
IORING_OP_OPENAT, IORING_OFF_SQES, IORING_ENTER_GETEVENTS = 18, 0x10000000, 1


def case_drop():
    os.setresgid(NOBODY, NOBODY, NOBODY)
    os.setresuid(NOBODY, NOBODY, NOBODY)
    os.execv("/bin/true", ["dropped"])


def case_regain():
    os.setresuid(NOBODY, NOBODY, 0)
    os.setresuid(0, 0, 0)


def case_capabilities():
    if os.getuid():
        raise PermissionError(errno.EPERM, "needs root")
    raw.call("capset", struct.pack("Ii", CAPABILITY_VERSION_3, 0), bytes(24))


def case_setuid_exec():
    if os.statvfs(".").f_flag & os.ST_NOSUID or b"NoNewPrivs:\t1" in get("/proc/self/status"):
        raise PermissionError(errno.EPERM, "setuid programs are disabled here")
    put("raised", get("/bin/true"))
    os.chmod("raised", 0o4755)
    os.chmod(".", 0o755)
    os.setresuid(NOBODY, NOBODY, NOBODY)
    os.execv("./raised", ["raised"])


def case_user_namespace():
    raw.call("unshare", raw.CLONE_NEWUSER)


def case_setns():
    raw.call("setns", os.open("/proc/self/ns/net", os.O_RDONLY), raw.CLONE_NEWNET)


def case_cloned_namespace():
    if not (pid := raw.call("clone", raw.CLONE_NEWUSER | signal.SIGCHLD)):
        os._exit(0)
    note(child=pid)
    wait(pid)


def case_ptrace():
    note(tracee=(tracee := in_child(signal.pause)))
    with contextlib.suppress(PermissionError):
        raw.call("ptrace", PTRACE_SEIZE, tracee)
    os.kill(tracee, signal.SIGKILL)
    wait(tracee)


def case_bpf():
    name = raw.memory(b"absent\0")
    with contextlib.suppress(FileNotFoundError):
        raw.call("bpf", BPF_OBJ_GET, struct.pack("Q8x", ctypes.addressof(name)), 16)


def case_io_uring():
    parameters = raw.memory(bytes(120))
    ring = raw.call("io_uring_setup", 1, parameters)
    _head, tail, *_, array = struct.unpack_from("7I", parameters, 40)
    queue, entries = mmap.mmap(ring, array + 4), mmap.mmap(ring, 64, offset=IORING_OFF_SQES)
    name = raw.memory(b"unseen\0")
    request = (raw.AT_FDCWD, 0, ctypes.addressof(name), 0o644, os.O_WRONLY | os.O_CREAT)
    struct.pack_into("B3xiQQII", entries, 0, IORING_OP_OPENAT, *request)
    struct.pack_into("I", queue, tail, 1)
    raw.call("io_uring_enter", ring, 1, 1, IORING_ENTER_GETEVENTS)
    note(made=os.path.exists("unseen"))


def case_32_bit():
    def unlink_nothing():
        # push rbx; mov eax, 10; xor ebx, ebx; int 0x80; pop rbx; ret
        code = mmap.mmap(-1, 4096, mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
        code.write(bytes.fromhex("53 b80a000000 31db cd80 5b c3"))
        ctypes.CFUNCTYPE(ctypes.c_int)(ctypes.addressof(ctypes.c_char.from_buffer(code)))()

    if platform.machine() != "x86_64" or wait(caller := in_child(unlink_nothing)):
        raise OSError(errno.ENOSYS, "this kernel takes no 32-bit calls")
    note(caller=caller)


run_cases()
