"""Files whose true path or byte count is hard to tell."""

import mmap
import os
import signal
import socket
import time
from contextlib import suppress

import raw
from logbook import get, in_child, note, put, run_cases, wait


def case_symlink():
    put("real")
    os.symlink("real", "middle")
    os.symlink("middle", "outer")
    get("outer")
    os.unlink("outer")


def case_reopened_descriptor():
    put("real")
    get(f"/proc/self/fd/{os.open('real', os.O_PATH)}")


def case_hard_link():
    put("real")
    os.link("real", "alias")
    get("alias")
    note(inode=os.stat("real").st_ino, device=os.stat("real").st_dev)


def case_refused():
    put("locked", mode=0)
    if os.getuid() == 0:
        os.setuid(65534)
    try:
        get("locked")
    except PermissionError:
        os._exit(0)


def case_existing():
    os.close(os.open("../appended", os.O_WRONLY | os.O_CREAT | os.O_APPEND))
    put("../replaced")
    put("../new")


def case_odd_name():
    put(b"caf\xe9\n")


def case_long_path():
    for _ in range(30):
        os.mkdir("d" * 100)
        os.chdir("d" * 100)
    put("leaf")


def case_unlinked():
    descriptor = os.open("gone", os.O_WRONLY | os.O_CREAT)
    os.unlink("gone")
    os.write(descriptor, b"12345")


def case_renamed_directory():
    os.mkdir("before")
    os.chdir("before")
    os.rename("../before", "../after")
    put("file")
    os.unlink("file")


def case_inherited():
    descriptor = os.open("out", os.O_WRONLY | os.O_CREAT)
    writer = os.posix_spawn(
        "/bin/echo", ["echo", "123456"], {}, file_actions=[(os.POSIX_SPAWN_DUP2, descriptor, 1)]
    )
    note(writer=writer)
    wait(writer)


def case_killed_writer():
    os.write(os.open("out", os.O_WRONLY | os.O_CREAT), b"123")
    os.kill(os.getpid(), signal.SIGKILL)


def case_spread_out():
    descriptor = os.open("out", os.O_WRONLY | os.O_CREAT)
    for _ in range(500):
        os.write(descriptor, b"1")
    time.sleep(0.3)
    put("between")
    os.write(descriptor, b"22")


def case_mappings():
    for name, flags in (("shared", mmap.MAP_SHARED), ("private", mmap.MAP_PRIVATE)):
        put(name)
        mmap.mmap(os.open(name, os.O_RDWR), 0, flags)[0] = 1
    mmap.mmap(os.open("private", os.O_RDONLY), 0, mmap.MAP_SHARED, mmap.PROT_READ)


def case_socket_pair():
    left, right = socket.socketpair()
    note(writer=(writer := in_child(left.send, b"1234")))
    right.recv(9)
    wait(writer)


def case_published():
    descriptor = os.open(".", os.O_TMPFILE | os.O_WRONLY, 0o644)
    os.write(descriptor, b"123")
    raw.call("linkat", raw.AT_FDCWD, b"/proc/self/fd/%d" % descriptor, raw.AT_FDCWD, b"named", raw.AT_FOLLOW)


def case_changed_through_symlink():
    put("real")
    os.symlink("real", "link")
    os.chmod("link", 0o600)
    os.truncate("link", 1)
    os.chown("link", -1, -1)
    os.lchown("link", -1, -1)


def case_proc_spellings():
    folder = os.open(".", os.O_PATH)
    spellings = (f"/dev/fd/{folder}", "/proc/self/cwd", f"/proc/{os.getpid()}/fd/{folder}")
    for number, prefix in enumerate((*spellings, f"/proc/self/root{os.getcwd()}")):
        os.mkdir(f"{prefix}/made{number}")


def case_many_levels():
    os.makedirs("d/" * 200)
    put("d/" * 200 + "leaf")


def case_passed_descriptor():
    left, right = socket.socketpair()
    note(writer=(writer := in_child(lambda: os.write(socket.recv_fds(right, 1, 1)[1][0], b"1234"))))
    socket.send_fds(left, [b"."], [os.open("out", os.O_WRONLY | os.O_CREAT)])
    wait(writer)


def case_fifo():
    os.mkfifo("fifo")
    note(writer=(writer := in_child(put, "fifo")))
    get("fifo")
    wait(writer)


def case_chroot(jail="jail", namespaces=0):
    os.makedirs("jail/etc")
    raw.call("unshare", namespaces | (raw.CLONE_NEWUSER if os.getuid() else 0))
    os.chroot(jail)
    put("outside")  # the working directory has not moved
    os.chdir("/etc")
    put("inside")
    os.rename("inside", "/moved")
    os.unlink("/moved")
    with suppress(FileNotFoundError):
        os.open("/absent", os.O_RDONLY)


def case_chroot_by_absolute_path():
    case_chroot(os.path.abspath("jail"))


def case_chroot_with_own_mounts():
    case_chroot(namespaces=raw.CLONE_NEWNS)


def case_bind_mount():
    os.mkdir("source")
    os.mkdir("view")
    put("source/file")
    raw.private_mounts()
    raw.call("mount", b"source", b"view", None, raw.MS_BIND)
    get("view/file")
    raw.call("umount2", b"view")


def case_overlay():
    raw.private_mounts()
    os.mkdir("mount")
    raw.call("mount", b"scratch", b"mount", b"tmpfs")
    os.chdir("mount")
    for name in ("lower", "upper", "work", "merged"):
        os.mkdir(name)
    put("lower/file")
    raw.call("mount", b"overlay", b"merged", b"overlay", 0, b"lowerdir=lower,upperdir=upper,workdir=work")
    get("merged/file")
    put("merged/file", b"changed")


def case_pivot_root():
    raw.private_mounts()
    os.mkdir("root")
    raw.call("mount", b"scratch", b"root", b"tmpfs")
    os.mkdir("root/old")
    raw.call("pivot_root", b"root", b"root/old")
    os.chdir("/")
    put("inside")
    os.unlink("inside")


run_cases()
