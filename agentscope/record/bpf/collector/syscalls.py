"""Which system calls are recorded, and what their arguments mean to the kernel side."""

from typing import NamedTuple

from agentscope.journal.layout import HANDLERS, KINDS, SHAPES, SYSCALL


class Syscall(NamedTuple):
    """A system call's number on each architecture, and how the kernel side handles it."""

    x86_64: int
    aarch64: int | None
    handler: str
    kind: str
    parts: str
    """The role of each argument (a member of `struct syscall`), or `_` for none."""
    shape: str = "flat"

    def pack(self) -> bytes:
        positions = {part: position for position, part in enumerate(self.parts.split(), 1)}
        return SYSCALL.pack(
            handler=HANDLERS[self.handler], kind=KINDS[self.kind], shape=SHAPES[self.shape], **positions
        )


SYSCALLS = {
    "open": Syscall(2, None, "open", "open", "name flags"),
    "creat": Syscall(85, None, "open", "open", "name"),
    "openat": Syscall(257, 56, "open", "open", "fd name flags"),
    "openat2": Syscall(437, 437, "open", "open", "fd name flags", "pointer"),
    "open_by_handle_at": Syscall(304, 265, "open", "open", "fd _ flags"),
    "unlink": Syscall(87, None, "named", "delete", "name"),
    "unlinkat": Syscall(263, 35, "named", "delete", "fd name flags"),
    "rmdir": Syscall(84, None, "named", "rmdir", "name"),
    "mkdir": Syscall(83, None, "named", "mkdir", "name"),
    "mkdirat": Syscall(258, 34, "named", "mkdir", "fd name"),
    "mknod": Syscall(133, None, "named", "mknod", "name value"),
    "mknodat": Syscall(259, 33, "named", "mknod", "fd name value"),
    "rename": Syscall(82, None, "named", "rename", "name second_name"),
    "renameat": Syscall(264, 38, "named", "rename", "fd name second_fd second_name"),
    "renameat2": Syscall(316, 276, "named", "rename", "fd name second_fd second_name value"),
    "link": Syscall(86, None, "named", "link", "name second_name"),
    "linkat": Syscall(265, 37, "named", "link", "fd name second_fd second_name"),
    "symlink": Syscall(88, None, "named", "symlink", "second_name name"),
    "symlinkat": Syscall(266, 36, "named", "symlink", "second_name fd name"),
    "chmod": Syscall(90, None, "named", "chmod", "name value"),
    "fchmod": Syscall(91, 52, "named", "chmod", "fd value"),
    "fchmodat": Syscall(268, 53, "named", "chmod", "fd name value"),
    "fchmodat2": Syscall(452, 452, "named", "chmod", "fd name value"),
    "chown": Syscall(92, None, "named", "chown", "name value second_value"),
    "lchown": Syscall(94, None, "named", "lchown", "name value second_value"),
    "fchown": Syscall(93, 55, "named", "chown", "fd value second_value"),
    "fchownat": Syscall(260, 54, "named", "chown", "fd name value second_value flags"),
    "truncate": Syscall(76, 45, "named", "resize", "name value"),
    "ftruncate": Syscall(77, 46, "named", "resize", "fd value"),
    "mmap": Syscall(9, 222, "named", "map_write", "_ second_value value flags fd"),
    "execve": Syscall(59, 221, "named", "failed_exec", "name"),
    "execveat": Syscall(322, 281, "named", "failed_exec", "fd name"),
    "mount": Syscall(165, 40, "named", "mount", "second_name name"),
    "move_mount": Syscall(429, 429, "named", "mount", "_ _ fd name"),
    "umount2": Syscall(166, 39, "named", "unmount", "name"),
    "chroot": Syscall(161, 51, "named", "chroot", "name"),
    "pivot_root": Syscall(155, 41, "named", "chroot", "name"),
    "read": Syscall(0, 63, "transfer", "read", "fd buffer"),
    "pread64": Syscall(17, 67, "transfer", "read", "fd buffer _ second_value"),
    "readv": Syscall(19, 65, "transfer", "read", "fd buffer", "iovec"),
    "preadv": Syscall(295, 69, "transfer", "read", "fd buffer _ second_value", "iovec"),
    "preadv2": Syscall(327, 286, "transfer", "read", "fd buffer _ second_value", "iovec"),
    "recvfrom": Syscall(45, 207, "transfer", "read", "fd buffer _ flags address value"),
    "recvmsg": Syscall(47, 212, "transfer", "read", "fd buffer flags", "msghdr"),
    "recvmmsg": Syscall(299, 243, "transfer", "read", "fd buffer _ flags", "mmsghdr"),
    "write": Syscall(1, 64, "transfer", "write", "fd buffer"),
    "pwrite64": Syscall(18, 68, "transfer", "write", "fd buffer _ second_value"),
    "writev": Syscall(20, 66, "transfer", "write", "fd buffer", "iovec"),
    "pwritev": Syscall(296, 70, "transfer", "write", "fd buffer _ second_value", "iovec"),
    "pwritev2": Syscall(328, 287, "transfer", "write", "fd buffer _ second_value", "iovec"),
    "sendto": Syscall(44, 206, "transfer", "write", "fd buffer _ _ address value"),
    "sendmsg": Syscall(46, 211, "transfer", "write", "fd buffer", "msghdr"),
    "sendmmsg": Syscall(307, 269, "transfer", "write", "fd buffer", "mmsghdr"),
    "sendfile": Syscall(40, 71, "transfer", "read", "second_fd fd"),
    "splice": Syscall(275, 76, "transfer", "read", "fd _ second_fd"),
    "tee": Syscall(276, 77, "transfer", "read", "fd second_fd"),
    "copy_file_range": Syscall(326, 285, "transfer", "read", "fd _ second_fd"),
    "vmsplice": Syscall(278, 75, "transfer", "open", "fd buffer", "iovec"),
    # These two make no event. They change a file's bytes without a write.
    "ioctl": Syscall(16, 29, "copy", "write", "fd value second_fd"),
    "fallocate": Syscall(285, 47, "copy", "write", "fd"),
    "connect": Syscall(42, 203, "socket", "connect", "fd address value"),
    "bind": Syscall(49, 200, "socket", "bind", "fd address value"),
    "listen": Syscall(50, 201, "socket", "listen", "fd"),
    "accept": Syscall(43, 202, "socket", "accept", ""),
    "accept4": Syscall(288, 242, "socket", "accept", ""),
    "socketpair": Syscall(53, 199, "socket", "socketpair", "_ _ _ buffer"),
    "setuid": Syscall(105, 146, "other", "credentials", ""),
    "setgid": Syscall(106, 144, "other", "credentials", ""),
    "setreuid": Syscall(113, 145, "other", "credentials", ""),
    "setregid": Syscall(114, 143, "other", "credentials", ""),
    "setresuid": Syscall(117, 147, "other", "credentials", ""),
    "setresgid": Syscall(119, 149, "other", "credentials", ""),
    "capset": Syscall(126, 91, "other", "credentials", ""),
    "unshare": Syscall(272, 97, "other", "namespace", "value"),
    "setns": Syscall(308, 268, "other", "namespace", "_ value"),
    "kill": Syscall(62, 129, "other", "signal", "value second_value"),
    "tkill": Syscall(200, 130, "other", "signal", "value second_value"),
    "tgkill": Syscall(234, 131, "other", "signal", "value _ second_value"),
    "rt_sigqueueinfo": Syscall(129, 138, "other", "signal", "value second_value"),
    "rt_tgsigqueueinfo": Syscall(297, 240, "other", "signal", "value _ second_value"),
    "pidfd_send_signal": Syscall(424, 424, "other", "signal", "_ second_value"),
    "ptrace": Syscall(101, 117, "other", "ptrace", "second_value value"),
    "process_vm_readv": Syscall(310, 270, "other", "process_memory", "value"),
    "process_vm_writev": Syscall(311, 271, "other", "process_memory", "value"),
    "bpf": Syscall(321, 280, "other", "bpf", "value"),
    "io_submit": Syscall(209, 2, "other", "aio", ""),
    # Only where the kernel's io_uring tracepoint cannot say which requests matter.
    "io_uring_enter": Syscall(426, 426, "other", "io_uring", ""),
}
