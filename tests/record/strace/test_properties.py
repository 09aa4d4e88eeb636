"""No output of strace's raises, gives a report that cannot be stored, or spoils what follows."""
# ruff: noqa: E501

import random
import re

import msgspec

from agentscope.journal.entries import Event, Gap
from tests.record.strace.test_translator import ROOT, SESSION, A, B, only, output, translate
from tests.support.rounds import ROUNDS

_INET = '{sa_family=AF_INET, sin_port=htons(53), sin_addr=inet_addr("{{127.0.0.1}}")}'
_OTHER_CALLS = [
    'open("{{/absent/no}}", O_RDONLY) = -1 ENOENT (No such file or directory)',
    'openat2(3<{{/absent}}>, "{{f}}", {flags=O_RDWR|O_CREAT|O_TRUNC}, 24) = 5<{{/absent/f}}>',
    "ftruncate(5<{{/absent/f}}>, 9) = 0",
    "mmap(NULL, 9, PROT_WRITE, MAP_SHARED, 5<{{/absent/f}}>, 0) = 0x7f00",
    "sendfile(1<{{pipe:[3]}}>, 5<{{/absent/f}}>, NULL, 9) = 9",
    'mkdirat(3<{{/absent}}>, "{{d}}", 0777) = 0',
    'symlink("{{../d}}", "{{/absent/d/s}}") = 0',
    'linkat(AT_FDCWD, "{{/proc/self/fd/5}}", AT_FDCWD, "{{/absent/d/s/l}}", AT_SYMLINK_FOLLOW) = 0',
    'mknod("{{/absent/p}}", S_IFIFO|0600) = 0',
    'chown("{{/absent/p}}", 5, -1) = 0',
    'chdir("{{/absent/d}}") = 0',
    'unlinkat(AT_FDCWD, "{{l}}", 0) = 0',
    "socket(AF_INET, SOCK_DGRAM, IPPROTO_IP) = 6<{{socket:[8]}}>",
    f'recvfrom(6<{{{{socket:[8]}}}}>, "{{{{answer}}}}", 99, 0, {_INET}, [16]) = 6',
    "socket(AF_INET6, SOCK_STREAM, IPPROTO_IP) = 7<{{socket:[9]}}>",
    'bind(7<{{socket:[9]}}>, {sa_family=AF_INET6, sin6_port=htons(0), inet_pton(AF_INET6, "{{::1}}", &sin6_addr)}, 28) = 0',
    "listen(7<{{socket:[9]}}>, 5) = 0",
    f"getsockname(7<{{{{socket:[9]}}}}>, {_INET}, [16]) = 0",
    "accept4(7<{{socket:[9]}}>, NULL, NULL, 0) = 8<{{socket:[10]}}>",
    "socketpair(AF_UNIX, SOCK_STREAM, 0, [9<{{socket:[11]}}>, 10<{{socket:[12]}}>]) = 0",
    'sendmsg(9<{{socket:[11]}}>, {msg_name={sa_family=AF_UNIX, sun_path="{{u}}"}, msg_iov=[{iov_base="{{x}}", iov_len=1}]}, 0) = 1',
    f"pidfd_open({A}, 0) = 11<{{{{anon_inode:[pidfd]}}}}>",
    "pidfd_send_signal(11<{{anon_inode:[pidfd]}}>, SIGINT, NULL, 0) = 0",
    f"tgkill({ROOT}, {A}, SIGURG) = 0",
    f"ptrace(PTRACE_SEIZE, {B}, NULL, 0) = 0",
    "capset({version=3, pid=0}, {effective=0, permitted=1<<CAP_KILL, inheritable=0}) = 0",
    "setregid(5, 6) = 0",
    'execveat(3<{{/absent}}>, "{{g}}", ["{{g}}"], NULL, 0) = -1 EACCES (Permission denied)',
    'mount("{{tmpfs}}", "{{/absent/d}}", "{{tmpfs}}", 0, NULL) = 0',
    "unshare(CLONE_NEWUSER|CLONE_NEWPID) = 0",
    "setns(12<{{mnt:[4]}}>, 0) = 0",
    'chroot("{{/absent}}") = 0',
]
WHOLE = SESSION + output(*((ROOT, call) for call in _OTHER_CALLS))
LINES = [re.findall(rb'"[^"]*"|<[\\\w]*>|\w+|.', line) for line in WHOLE.splitlines()]
ODD_TOKENS = [b"", b"$9", b"9" * 19, b"9" * 5000, b"-1", b"NULL", b"\\x0", b'""', b'"\\x00"', b"\xff", b"\n"]


def damaged(rng):
    """A few tokens in each of a few lines, so that most calls still find the state that they need."""
    lines = [list(tokens) for tokens in LINES]
    for tokens in rng.sample(lines, 8):
        for _ in range(rng.randint(1, 2)):
            tokens[rng.randrange(len(tokens))] = rng.choice(rng.choice([ODD_TOKENS, rng.choice(LINES)]))
    lines.insert(rng.randrange(len(lines)), lines.pop(rng.randrange(len(lines))))
    return b"".join(b"".join(tokens) + b"\n" for tokens in lines)


def test_the_undamaged_output_is_understood():
    assert only(Gap, translate(WHOLE)) == []


def test_damaged_output():
    rng = random.Random(1)
    for _ in range(ROUNDS):
        reports = translate(damaged(rng), output((ROOT, "bpf(BPF_LAST_WORD, NULL, 0) = 0")))
        assert "BPF_LAST_WORD" in [event.detail for event in only(Event, reports)]
        assert msgspec.msgpack.encode(reports)
