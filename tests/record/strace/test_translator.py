"""Orders and shapes of lines that a real run gives only by chance, or only with another strace."""
# ruff: noqa: E501

import errno
import os
import re
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentscope.journal.entries import Event, Executed, Exited, Forked, Gap
from agentscope.record.strace import syntax
from agentscope.record.strace.translator import Translator

ROOT = os.getpid()
# Above the largest possible pid, so that /proc knows nothing of them.
A, B, C = 5_000_001, 5_000_002, 5_000_003
THREAD = "clone3({flags=CLONE_VM|CLONE_FS|CLONE_FILES|CLONE_THREAD, exit_signal=0}, 88"
FORK = "clone(child_stack=NULL, flags=SIGCHLD"

seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)


def hexed(raw):
    return "".join(f"\\x{byte:02x}" for byte in raw)


def output(*lines):
    """strace's output for (tid, text) pairs, in which `{{name}}` stands for a string in hex."""
    text = "".join(f"{tid} 1700000000.{at:06} {line}\n" for at, (tid, line) in enumerate(lines))
    return re.sub(r"\{\{(.*?)\}\}", lambda found: hexed(found[1].encode()), text).encode()


def translate(*chunks):
    translator = Translator()
    translator.processes.adopt(0, ROOT, None)
    for chunk in chunks:
        translator.feed(chunk)
    return translator.finish(1)[1:]


def only(kind, reports):
    return [report for report in reports if isinstance(report, kind)]


def family(reports):
    pids = {1: ROOT} | {fork.process: fork.pid for fork in only(Forked, reports)}
    return {fork.pid: pids[fork.parent] for fork in only(Forked, reports)}


SESSION = output(
    (ROOT, f"{THREAD}) = {A} <0.000010>"),
    (A, 'openat(AT_FDCWD<{{/absent}}>, "{{f}}", O_WRONLY|O_CREAT|O_EXCL, 0666 <unfinished ...>'),
    (ROOT, "socket(AF_INET, SOCK_STREAM, IPPROTO_IP) = 4<{{socket:[7]}}> <0.000010>"),
    (A, "<... openat resumed>) = 3<{{/absent/f}}> <0.000010>"),
    (ROOT, 'connect(4<{{socket:[7]}}>, {sa_family=AF_INET, sin_port=htons(80), sin_addr=inet_addr("{{127.0.0.1}}")}, 16) = -1 EINPROGRESS (Operation now in progress) <0.000010>'),
    (ROOT, "getsockopt(4<{{socket:[7]}}>, SOL_SOCKET, SO_ERROR, [0], [4]) = 0 <0.000010>"),
    (ROOT, 'sendmmsg(4<{{socket:[7]}}>, [{msg_hdr={msg_name=NULL, msg_iov=[{iov_base="{{POST /}}", iov_len=6}]}, msg_len=6}], 1, 0) = 1 <0.000010>'),
    (A, 'write(3<{{/absent/f}}>, "{{[1]}}", 3) = 3 <0.000010>'),
    (A, 'renameat2(AT_FDCWD, "{{f}}", AT_FDCWD, "{{g}}", 0) = 0 <0.000010>'),
    (A, 'fchmod(3<{{/absent/g}}>, 0755) = 0 <0.000010>'),
    (A, "setresuid(-1, 5, -1) = 0 <0.000010>"),
    (ROOT, "vfork( <unfinished ...>"),
    (B, 'execve("{{/absent/g}}", ["{{g}}"], ["{{A=b}}"]) = 0 <0.000010>'),
    (ROOT, f"<... vfork resumed>) = {B} <0.000010>"),
    (ROOT, f"kill({B}, SIGTERM) = 0 <0.000010>"),
    (B, "+++ killed by SIGTERM +++"),
    (ROOT, f"--- SIGCHLD {{si_signo=SIGCHLD, si_pid={B}, si_utime=3 /* 0.03 s */, si_stime=1}} ---"),
)  # fmt: skip


def test_a_session():
    reports = translate(SESSION)
    assert [event.kind for event in only(Event, reports)] == [
        "thread", "create", "connect", "connect_result", "rename", "chmod", "write", "signal", "send",
    ]  # fmt: skip
    [exited] = only(Exited, reports)
    assert (exited.exit_code, exited.signal, exited.cpu_ns) == (None, 15, 40_000_000)
    assert only(Gap, reports) == []


def test_children_that_come_before_their_clones_return_wait_for_them():
    reports = translate(
        output(
            (ROOT, f"{FORK}) = {A}"),
            (ROOT, f"{FORK} <unfinished ...>"),
            (A, f"{FORK} <unfinished ...>"),
            (C, "+++ exited with 3 +++"),
            (B, 'mkdir("{{/absent/b}}", 0777) = 0'),
            (ROOT, f"<... clone resumed>) = {B}"),
            (A, f"<... clone resumed>) = {C}"),
        )
    )
    assert family(reports) == {A: ROOT, B: ROOT, C: A}
    assert [event.kind for event in only(Event, reports)] == ["mkdir"]
    assert [exited.exit_code for exited in only(Exited, reports)] == [3]


def test_a_wrong_guess_at_a_parent_loses_no_child_and_revives_none():
    translator = Translator()
    translator.processes.adopt(0, ROOT, None)
    late = 1_700_000_100 * 10**9
    translator.feed(
        output(
            (ROOT, f"{FORK}) = {A}"),
            (ROOT, f"{FORK} <unfinished ...>"),
            (A, f"{FORK} <unfinished ...>"),
            (C, "+++ exited with 3 +++"),
        )
    )
    reports = translator.take(late, caught_up=True)
    translator.feed(
        output(
            (A, f"<... clone resumed>) = {C}"),
            (ROOT, f"<... clone resumed>) = {B}"),
            (B, "+++ exited with 4 +++"),
        )
    )
    reports += translator.finish(late)
    assert translator.processes.threads.keys() & {A, B, C} == {A}
    assert [exited.exit_code for exited in only(Exited, reports)] == [3, 4]
    assert only(Gap, reports) == []


def test_a_child_outlives_a_parent_that_was_killed_inside_clone():
    reports = translate(
        output(
            (ROOT, f"{FORK}) = {A}"),
            (A, "vfork( <unfinished ...>"),
            (A, "+++ killed by SIGKILL +++"),
            (B, "+++ exited with 0 +++"),
        )
    )
    assert family(reports) == {A: ROOT, B: A}


def test_an_inner_pid_is_never_taken_for_ours_where_strace_does_not_translate():
    reports = translate(
        output(
            (ROOT, f"{FORK}|CLONE_NEWPID) = {A}"),
            (A, f"{FORK}) = 2"),
            (B, "+++ exited with 0 +++"),
            (A, f"kill({ROOT}, SIGKILL) = 0"),
        )
    )
    assert family(reports) == {A: ROOT, B: A}
    assert only(Event, reports)[-1].target.name == b""


@pytest.mark.parametrize(
    "ending", [f"<pid changed to {ROOT} ...>", "<unfinished ...>"], ids=["renamed", "unfinished"]
)
def test_exec_from_a_thread(ending):
    reports = translate(
        output(
            (ROOT, f"{THREAD}) = {A}"),
            (ROOT, "read(0<{{pipe:[1]}}>,  <unfinished ...>"),
            (A, 'execve("{{/absent/new}}", ["{{new}}"], [] ' + ending),
            (ROOT, f"+++ superseded by execve in pid {A} +++"),
            (ROOT, "<... execve resumed>) = 0"),
        )
    )
    [executed] = only(Executed, reports)
    assert (executed.pid, executed.previous, executed.argv) == (ROOT, 1, [b"new"])


def test_an_interrupted_call_counts_once():
    reports = translate(
        output(
            (
                ROOT,
                "read(0<{{pipe:[1]}}>, 0x7ffc0000, 9) = ? ERESTARTSYS (To be restarted if SA_RESTART is set)",
            ),
            (ROOT, f"{FORK}) = ? ERESTARTNOINTR (To be restarted)"),
            (ROOT, 'read(0<{{pipe:[1]}}>, "{{ab}}", 9) = 2'),
        )
    )
    assert [(event.kind, event.size) for event in reports] == [("read", 2)]


def test_the_signal_that_killed_strace_is_kept():
    [event] = translate(f"{ROOT} 1700000000.000000 kill({A}, SIGKILL".encode())
    assert (event.kind, event.target.name, event.detail) == ("signal", b"%d" % A, "SIGKILL")


def test_older_releases_print_errors_as_numbers_and_deleted_files_inside_the_path():
    reports = translate(
        b"".join(SESSION.splitlines(keepends=True)[2:5:2]),
        output(
            (ROOT, "getsockopt(4<{{socket:[7]}}>, SOL_SOCKET, SO_ERROR, [111], [4]) = 0"),
            (ROOT, "write(3<{{/absent/f (deleted)}}>, " + '"{{a}}", 1) = 1'),
        ),
    )
    assert reports[1].error == errno.ECONNREFUSED
    assert reports[2].target.name == b"/absent/f"


@pytest.mark.parametrize(
    ("before", "kind"), [("epoll_create1(0) = 3", "backend"), ("dup(0) = 3", "io_uring")]
)
def test_only_libuvs_epoll_ring_leaves_the_run_vouched_for(before, kind):
    [gap] = translate(output((ROOT, before), (ROOT, "io_uring_setup(256, {flags=0}) = 4")))
    assert gap.kind == kind


def test_what_cannot_be_understood_is_counted_as_lost(monkeypatch):
    monkeypatch.setattr(syntax, "MAX_LINE", 1000)
    strange = output((ROOT, "openat() = 3"), (A, "+++ exited with 0 +++"), (ROOT, 'rmdir("{{/absent}}") = 0'))
    reports = translate(b"nonsense\n", b"x" * 2000, b"x\n", strange)
    assert [(gap.kind, gap.count) for gap in only(Gap, reports)] == [("lost_events", 4)]
    assert [event.kind for event in only(Event, reports)] == ["rmdir"]


@seeded
@given(st.lists(st.integers(0, len(SESSION)), max_size=20))
def test_where_the_pipe_cuts_the_output_makes_no_difference(cuts):
    bounds = [0, *sorted(cuts), len(SESSION)]
    chunks = [SESSION[start:end] for start, end in pairwise(bounds)]
    assert translate(*chunks) == translate(SESSION)


@seeded
@given(st.lists(st.binary().map(lambda word: word.replace(b"\0", b"")), min_size=1))
def test_no_argument_can_pass_for_syntax(argv):
    listed = ", ".join(f'"{hexed(word)}"' for word in argv)
    [executed] = translate(output((ROOT, 'execve("{{/absent}}", [' + listed + "], []) = 0")))
    assert executed.argv == argv


@pytest.mark.parametrize("filler", [b"(", b'"', b"[{", b" = ", b"<unfinished ...", b"\\x41", b", ", b"/*"])
def test_a_long_line_of_one_token_is_read_in_linear_time(filler):
    reports = translate(b"%d 1700000000.000000 openat(%s) = 3\n" % (ROOT, filler * 100_000))
    assert [type(report) for report in reports] == [Gap]
