"""Changes files faster than they could be read, and prints what each held after each change."""

import json
import mmap
import os
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

chance = random.Random(int(sys.argv[1]))
log = []


def note(case, path, data):
    time.sleep(0.0002)  # the recorder's clock is only so exact
    log.append({"case": case, "path": os.path.abspath(path), "ts": time.time_ns(), "data": data.hex()})
    time.sleep(0.0002)


def some_bytes():
    return chance.randbytes(chance.choice([0, 1, 9, 4096, 16384, 16385, 70000]))


def rewrite(path, _):
    Path(path).write_bytes(data := some_bytes())
    return data


def append(path, old):
    with open(path, "ab") as file:
        file.write(data := some_bytes())
    return old + data


def overwrite(path, old):
    at, data = chance.randint(0, len(old)), some_bytes()
    with open(path, "r+b", buffering=0) as file:
        if chance.random() < 0.3:
            os.pwrite(file.fileno(), data, at)
        elif chance.random() < 0.5:
            file.read(at)
            file.write(data)
        else:
            file.seek(at)
            os.writev(file.fileno(), [data[:3], b"", data[3:]])
    return old[:at] + data + old[at + len(data) :]


def resize(path, old):
    os.truncate(path, size := chance.randint(0, len(old) + 9))
    return old[:size].ljust(size, b"\0")


def replace(path, old):
    data = rewrite("draft", old)
    os.replace("draft", path)
    return data


def copy(path, old):
    data = rewrite("original", old)
    shutil.copyfile("original", path)
    return data


def move_folder(path, old):
    shutil.rmtree("old", ignore_errors=True)
    os.mkdir("new")
    data = rewrite(f"new/{os.path.basename(path)}", old)
    os.rename("folder", "old")
    os.rename("new", "folder")
    return data


def through_mapping(path):
    with open(path, "r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        mapped[:3] = b"new"


def through_link(path):
    os.link(path, "other name")
    with open("other name", "r+b") as file:
        file.write(b"new")


def through_hole(path):
    subprocess.run(["fallocate", "--punch-hole", "--length", "3", path], check=True)


os.mkdir("folder")
held = rewrite("folder/file", b"")
for _ in range(60):
    held = chance.choice([rewrite, append, overwrite, resize, replace, copy, move_folder])(
        "folder/file", held
    )
    note("random", "folder/file", held)

for change in (through_mapping, through_link, through_hole):
    Path(name := change.__name__).write_bytes(b"old text")
    change(name)
    with open(name, "ab") as file:
        file.write(b"!")
    note(name, name, b"")
    os.unlink(name)

Path("large").write_bytes(b"x" * (1 << 20) + b"y")
note("large", "large", b"")

os.mkdir(".cache")
with open(".cache/draft", "wb") as file:
    file.truncate(0)
    file.write(b"not copied")
os.rename(".cache/draft", "from cache")
os.truncate("from cache", 3)
note("skipped", "from cache", b"not")

with open("earlier", "ab") as file:
    file.write(b" and after")
note("appended", "earlier", b"before and after")

shutil.copyfile("untouched", "copied")
note("copied", "copied", b"untouched")

Path("first").write_text("true\n")
Path("second").write_text("true again\n")
subprocess.run("cat first second > joined.sh", shell=True, check=True)
note("script", "joined.sh", b"true\ntrue again\n")
subprocess.run("sh joined.sh; rm joined.sh", shell=True, check=True)

Path("log.json").write_text(json.dumps(log))
