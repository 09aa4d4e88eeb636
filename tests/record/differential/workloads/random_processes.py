"""A random tree of processes, made by every form of fork and exec, that end in every way."""

import os
import random
import signal
import struct
import subprocess
import sys
import threading

import raw
from logbook import log, wait

SHELL = os.path.realpath("/bin/sh").encode()
WORDS = (b"", b"two words", b'"', b"\\x41", b"\n", b"\xff", b"], [", b"x" * 300)
FORKS = [*raw.available("fork", "clone", "clone3"), "vfork", "posix_spawn"]
EXECS = ("execve", "execveat", "fexecve", "thread")


def execute(form, argv):
    words, environment = raw.strings(argv), raw.strings([])
    if form == "execveat":
        folder, name = os.path.split(SHELL)
        raw.call(form, os.open(folder, os.O_PATH), name, words, environment)
    elif form == "fexecve":
        raw.call("execveat", os.open(SHELL, os.O_RDONLY), b"", words, environment, raw.AT_EMPTY_PATH)
    elif form == "thread":
        threading.Thread(target=os.execve, args=(SHELL, argv, {})).start()
        signal.pause()
    else:
        raw.call(form, b"/bin/sh", words, environment)


def fork(form):
    if form == "clone3":
        try:
            return raw.call(form, struct.pack("8Q", 0, 0, 0, 0, signal.SIGCHLD, 0, 0, 0), 64)
        except OSError:
            form = "clone"  # Containers refuse clone3.
    return raw.call(form, signal.SIGCHLD)


def leaf(chance, name, number):
    ending = chance.choice((f"exit {chance.randrange(256)}", "exit 0", "kill -TERM $$", "kill -KILL $$"))
    argv = [b"leaf", b"-c", ending.encode(), name.encode(), *chance.choices(WORDS, k=3)]
    os.makedirs(name)
    os.chdir(name)
    form, exec_form = FORKS[number % len(FORKS)], chance.choice(EXECS)
    if form == "vfork":
        child = subprocess.Popen(argv, executable=SHELL)
        pid, status = child.pid, child.wait()
    else:
        if form == "posix_spawn":
            pid = os.posix_spawn(SHELL, argv, {})
        elif not (pid := os.fork() if exec_form == "thread" else fork(form)):
            execute(exec_form, argv)
        status = wait(pid)
    log(pid=pid, parent=os.getpid(), exe=SHELL, argv=argv, cwd=os.getcwd(), status=status)
    os.chdir("..")


def branch(seed, name, depth):
    chance = random.Random(f"{seed}{name}")
    children = []
    for number in range(2 if depth else 0):
        if not (pid := os.fork()):
            branch(seed, f"{name}.{number}", depth - 1)
            os._exit(number)
        children.append(pid)
    for number in range(chance.randrange(5, 9)):
        leaf(chance, f"{name}-{number}", number)
    for pid in children:
        log(pid=pid, parent=os.getpid(), status=wait(pid))


branch(sys.argv[1], "root", depth=2)
