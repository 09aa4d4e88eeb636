"""The vocabulary of `events.kind` and `gaps.kind`."""

from typing import NamedTuple

from agentscope.model.run import Subject

PROCESS_KINDS = (
    "fork", "thread", "exec", "exit", "credentials", "signal", "ptrace", "mount", "unmount", "chroot",
    "namespace", "bpf",
)  # fmt: skip
FILE_KINDS = (
    "open", "create", "truncate", "read", "write", "map_write", "delete", "rename", "mkdir", "rmdir", "link",
    "symlink", "chmod", "chown",
)  # fmt: skip
NETWORK_KINDS = ("connect", "bind", "listen", "accept", "send", "receive")

# These only complete other events, and get no row of their own.
HELPER_KINDS = ("connect_result", "socketpair")

EVENT_KINDS = PROCESS_KINDS + FILE_KINDS + NETWORK_KINDS + HELPER_KINDS


class GapKind(NamedTuple):
    hides: tuple[Subject, ...]
    blocking: bool
    """Whether the gap stops `check` from passing the run."""
    meaning: str


_KERNEL: tuple[Subject, ...] = ("process", "file", "network")

GAP_KINDS = {
    "lost_events": GapKind(_KERNEL, True, "A buffer overflowed; `count` events are missing."),
    "incomplete": GapKind((*_KERNEL, "transcript"), True, "The recorder was cut short, or is still running."),
    "filter": GapKind(_KERNEL, True, "A filter given to `record` left events out."),
    "io_uring": GapKind(("file", "network"), True, "A process did file or network work through io_uring."),
    "32_bit": GapKind(("file", "network"), True, "A process made 32-bit system calls."),
    "unreadable": GapKind(("file", "network"), True, "strace could not read a process's paths and peers."),
    "daemon": GapKind(_KERNEL, True, "Work was handed to a daemon outside the run, and not followed there."),
    "left_running": GapKind(_KERNEL, True, "A process that is no idle daemon outlived the recording."),
    "missing_steps": GapKind(("transcript",), True, "Every source has lost a part, or a sub-agent's steps."),
    "no_transcript": GapKind(("transcript",), True, "No transcript was found or given."),
    "no_kernel": GapKind(_KERNEL, True, "The file holds transcripts alone."),
    "analysis": GapKind((), True, "A fault in agentscope stopped the judging. The evidence is whole."),
    "attached": GapKind(_KERNEL, False, "A process was already running when tracing began."),
    "truncated": GapKind((), False, "A command line was longer than its limit."),
    "lost_output": GapKind((), False, "What `count` programs printed is missing; one may be a test runner."),
    "payload": GapKind(("transcript",), False, "Traffic that may have been the model's could not be read."),
    "transcript": GapKind(("transcript",), False, "Part of a transcript was skipped, or rewritten."),
    "backend": GapKind((), False, "Something that this backend cannot see."),
}
