"""Processes that are hard to follow."""

import os
import signal
import struct
import threading
import time

import raw
from logbook import get, in_child, let_strace_be_read, note, put, run_cases, wait


def case_script():
    put("tool", b"#!/bin/sh -e\nexit 3\n", 0o755)
    os.execv("./tool", ["tool", "one"])


def case_memfd():
    descriptor = raw.call("memfd_create", b"hidden", 0)
    os.write(descriptor, get("/bin/true"))
    os.execve(descriptor, ["innocent"], {})


def case_failed_exec():
    try:
        os.execv("./absent", ["absent"])
    except FileNotFoundError:
        os._exit(0)


def case_long_argv():
    os.execv("/bin/true", ["true", "a" * 20_000, *(str(number) for number in range(2_700))])


def case_huge_argv():
    os.execv("/bin/true", ["true", *["b" * 100_000] * 10])


def case_two_execs():
    os.execv("/bin/sh", ["first", "-c", "exec /bin/true second"])


def case_threads():
    threads = [threading.Thread(target=put, args=(f"by{number}",)) for number in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def case_leader_exits_first():
    def outlive():
        while b"State:\tZ" not in get(f"/proc/{os.getpid()}/status"):
            time.sleep(0.01)
        put("late")
        os._exit(9)

    threading.Thread(target=outlive).start()
    raw.call_unlocked("exit", 0)


def case_daemon():
    outlet, _inlet = os.pipe()

    def detach():
        os.setsid()
        parent = os.getpid()
        if not os.fork():
            while os.getppid() == parent:
                time.sleep(0.01)
            put("by-daemon")

    wait(in_child(detach))
    os.close(_inlet)
    os.read(outlet, 1)


def case_resources():
    ballast = b"x" * (200 << 20)
    started = time.process_time()
    while time.process_time() - started < 0.3:
        pass
    let_strace_be_read()
    time.sleep(1)
    put("out", ballast[:70_000])
    note(cpu_ms=time.process_time() * 1000)


def case_signals():
    outlet, _inlet = os.pipe()
    signal.signal(signal.SIGUSR1, signal.SIG_IGN)
    pid = in_child(os.read, outlet, 1)
    raw.call("kill", pid, 0)
    raw.call("kill", pid, signal.SIGUSR1)
    raw.call("tkill", pid, signal.SIGUSR1)
    raw.call("tgkill", pid, pid, signal.SIGUSR1)
    raw.call("rt_sigqueueinfo", pid, signal.SIGUSR1, struct.pack("iii116x", signal.SIGUSR1, 0, -1))
    raw.call("pidfd_send_signal", raw.call("pidfd_open", pid, 0), signal.SIGTERM)
    note(receiver=pid, received=wait(pid))


def case_group_signal():
    leader, member = in_child(signal.pause), in_child(signal.pause)
    os.setpgid(leader, leader)
    os.setpgid(member, leader)
    os.killpg(leader, signal.SIGTERM)
    note(group=leader, receivers=[leader, member], received=[wait(leader), wait(member)])


def case_pid_namespace():
    def first():
        for number in range(3):
            wait(os.posix_spawn("/bin/true", ["inner", str(number)], {}))
        sleeper = in_child(signal.pause)
        os.kill(sleeper, signal.SIGKILL)
        wait(sleeper)

    raw.call("unshare", raw.CLONE_NEWUSER | raw.CLONE_NEWPID)
    note(first=(pid := in_child(first)))
    wait(pid)


def case_pipeline():
    put("in", b"x" * 3000)
    os.execv("/bin/sh", ["sh", "-c", "cat in | tr x y > out"])


def case_mark():
    try:
        os.open("/dev/null/agentscope/mark/half way/é", os.O_RDONLY)
    except NotADirectoryError:
        os._exit(0)


run_cases()
