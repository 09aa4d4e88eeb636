"""For each seed among the arguments, makes random changes in the folder of that name."""

import contextlib
import ctypes
import os
import random
import shutil
import sys

AT_FDCWD, NOREPLACE, EXCHANGE = -100, 1, 2
libc = ctypes.CDLL(None)


def write(path, mode):
    with open(path, mode) as file:
        file.write(f"{random.random()}\n")


def rename(old, new, flags):
    libc.renameat2(AT_FDCWD, old.encode(), AT_FDCWD, new.encode(), flags)


def move(old, new):
    """As `mv` does it, which first finds out whether the new name is taken."""
    rename(old, new, NOREPLACE)
    rename(old, new, 0)


def edit_by_rename(path, _):
    with open(path):
        write(f"{path}.tmp", "w")
    os.rename(f"{path}.tmp", path)


def change_mode(path, _):
    if os.path.isfile(path):
        os.chmod(path, 0o700)


OPERATIONS = [
    lambda path, _: write(path, "w"),
    lambda path, _: write(path, "a"),
    lambda path, _: write(path, "r+"),
    lambda path, _: os.unlink(path),
    lambda path, _: os.mkdir(path),
    lambda path, _: os.rmdir(path),
    lambda path, _: shutil.rmtree(path),
    lambda path, _: os.symlink("/nowhere/at/all", path),
    lambda old, new: os.link(old, new, follow_symlinks=False),
    lambda old, new: rename(old, new, EXCHANGE),
    move,
    move,
    edit_by_rename,
    change_mode,
]


def some_path(top):
    folders = random.choices("de", k=random.choice([0, 0, 1, 1, 2]))
    return "/".join([top, *folders, random.choice("abcde")])


if __name__ == "__main__":
    for seed in sys.argv[1:]:
        random.seed(seed)
        for _ in range(random.randrange(5, 60)):
            with contextlib.suppress(OSError):
                random.choice(OPERATIONS)(some_path(seed), some_path(seed))
