"""System calls by number, so that a workload makes exactly the form that it names."""

import ctypes
import os
import platform
import socket
import struct

AT_FDCWD = -100
AT_REMOVEDIR = 0x200
AT_FOLLOW = 0x400
AT_EMPTY_PATH = 0x1000
CLONE_NEWNS, CLONE_NEWUSER, CLONE_NEWPID, CLONE_NEWNET = 0x20000, 0x10000000, 0x20000000, 0x40000000
MS_BIND, MS_REC, MS_PRIVATE = 0x1000, 0x4000, 0x40000

# For x86-64 and arm64, which has none of the older forms.
_NUMBERS = {
    "read": (0, 63), "write": (1, 64), "open": (2, None), "pread64": (17, 67), "pwrite64": (18, 68),
    "readv": (19, 65), "writev": (20, 66), "sendfile": (40, 71), "accept": (43, 202), "sendto": (44, 206),
    "recvfrom": (45, 207), "sendmsg": (46, 211), "recvmsg": (47, 212), "clone": (56, 220), "fork": (57, None),
    "execve": (59, 221), "exit": (60, 93), "kill": (62, 129), "truncate": (76, 45), "ftruncate": (77, 46),
    "rename": (82, None), "mkdir": (83, None), "rmdir": (84, None), "creat": (85, None), "link": (86, None),
    "unlink": (87, None), "symlink": (88, None), "chmod": (90, None), "fchmod": (91, 52), "chown": (92, None),
    "fchown": (93, 55), "lchown": (94, None), "ptrace": (101, 117), "capset": (126, 91),
    "rt_sigqueueinfo": (129, 138), "pivot_root": (155, 41), "mount": (165, 40), "umount2": (166, 39),
    "tkill": (200, 130), "tgkill": (234, 131), "openat": (257, 56), "mkdirat": (258, 34),
    "fchownat": (260, 54), "unlinkat": (263, 35), "renameat": (264, 38), "linkat": (265, 37),
    "symlinkat": (266, 36), "fchmodat": (268, 53), "unshare": (272, 97), "splice": (275, 76),
    "accept4": (288, 242), "preadv": (295, 69), "pwritev": (296, 70), "recvmmsg": (299, 243),
    "sendmmsg": (307, 269), "setns": (308, 268), "renameat2": (316, 276), "bpf": (321, 280),
    "execveat": (322, 281), "copy_file_range": (326, 285), "preadv2": (327, 286), "pwritev2": (328, 287),
    "pidfd_send_signal": (424, 424), "io_uring_setup": (425, 425), "io_uring_enter": (426, 426),
    "pidfd_open": (434, 434), "clone3": (435, 435), "openat2": (437, 437), "memfd_create": (319, 279),
}  # fmt: skip
_COLUMN = ("x86_64", "aarch64").index(platform.machine())

# PyDLL keeps the interpreter's lock, which a forked child needs.
_libc = ctypes.PyDLL(None, use_errno=True)
_libc.syscall.restype = ctypes.c_long


def available(*names):
    return [name for name in names if _NUMBERS[name][_COLUMN] is not None]


def call(name, *arguments):
    words = [ctypes.c_long(value) if isinstance(value, int) else value for value in arguments]
    padding = [ctypes.c_long(0)] * (6 - len(words))
    result = _libc.syscall(ctypes.c_long(_NUMBERS[name][_COLUMN]), *words, *padding)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}")
    return result


def memory(content):
    return ctypes.create_string_buffer(content, len(content))


def strings(words):
    return (ctypes.c_char_p * (len(words) + 1))(*words, None)


def vector(buffer, pieces=2):
    """An array of `struct iovec` that covers `buffer`."""
    cuts = [len(buffer) * piece // pieces for piece in range(pieces + 1)]
    spans = [(ctypes.addressof(buffer) + cuts[at], cuts[at + 1] - cuts[at]) for at in range(pieces)]
    return memory(b"".join(struct.pack("PN", *span) for span in spans))


def socket_address(family, host, port):
    packed = socket.inet_pton(family, host)
    rest = packed + bytes(8) if family == socket.AF_INET else bytes(4) + packed + bytes(4)
    return struct.pack("H", family) + struct.pack("!H", port) + rest


def message_header(iov, count, address=None):
    """A `struct msghdr`. The caller keeps `iov` and `address` alive."""
    name = (ctypes.addressof(address), len(address)) if address else (0, 0)
    return struct.pack("PIPNPNi4x", *name, ctypes.addressof(iov), count, 0, 0, 0)


def private_mounts():
    call("unshare", CLONE_NEWNS)
    call("mount", None, b"/", None, MS_REC | MS_PRIVATE)


def call_unlocked(name, argument):
    """For a call that ends this thread, and must not take the interpreter's lock with it."""
    ctypes.CDLL(None).syscall(ctypes.c_long(_NUMBERS[name][_COLUMN]), ctypes.c_long(argument))
