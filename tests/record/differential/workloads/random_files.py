"""Random file operations, in every form of each call and every way of spelling a path."""

import errno
import itertools
import os
import random
import struct
import sys

import raw
from logbook import log

ODD_NAMES = (b"plain", b"sp ace", b'quo"te', b"new\nline", b"<a>, (b) = 0", b"\xff\xfe", "é日本".encode())
READS = ("read", "pread64", "readv", "preadv", "preadv2")
WRITES = ("write", "pwrite64", "writev", "pwritev", "pwritev2")
ACCESS = {"r": os.O_RDONLY, "w": os.O_WRONLY, "rw": os.O_RDWR}


class Workload:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.serials = itertools.count()
        self.top = os.getcwdb()
        self.folders = [self.top + name for name in (b"/a", b"/a/deep", b"/b \xe9")]
        self.handles = {folder: os.open(folder, os.O_RDONLY | os.O_DIRECTORY) for folder in self.prepare()}
        self.cwd = self.top
        self.files = []
        self.turns = {}

    def prepare(self):
        for number, folder in enumerate(self.folders):
            os.mkdir(folder)
            os.symlink(folder, b"%s/door%d" % (self.top, number))
        return self.folders

    def form(self, *names):
        """Each in turn, so that every form is used whatever the seed."""
        return next(self.turns.setdefault(names, itertools.cycle(raw.available(*names))))

    def new_path(self):
        name = b"%s.%d.item" % (self.random.choice(ODD_NAMES), next(self.serials))
        return self.random.choice(self.folders) + b"/" + name

    def old_path(self):
        if not self.files:
            self.create()
        return self.random.choice(self.files)

    def spell(self, path):
        folder, name = os.path.split(path)
        return self.random.choice(
            (
                path,
                os.path.relpath(path, self.cwd),
                b"%s/door%d/%s" % (self.top, self.folders.index(folder), name),
                b"%s/..//%s/./%s" % (folder, os.path.basename(folder), name),
                b"/proc/self/fd/%d/%s" % (self.handles[folder], name),
            )
        )

    def name(self, form, path):
        """The arguments by which `form` is told of `path`."""
        if not form.rstrip("2").endswith("at") or form == "creat":
            return (self.spell(path),)
        base = self.random.choice(self.folders)
        relative = (self.handles[base], os.path.relpath(path, base))
        return self.random.choice(((raw.AT_FDCWD, self.spell(path)), relative))

    def did(self, form, arguments, op, path, **more):
        """Make the call and log it."""
        try:
            result = raw.call(form, *arguments)
        except OSError as error:
            result, more["error"] = None, errno.errorcode[error.errno]
        log(op=op, path=path, how=f"{form}{arguments}", form=form, **more)
        return result

    def open(self, path, access, flags=0, op="open"):
        form = self.form("open", "openat", "openat2")
        flags |= ACCESS[access]
        mode = 0o644 if flags & os.O_CREAT else 0
        rest = (struct.pack("QQQ", flags, mode, 0), 24) if form == "openat2" else (flags, mode)
        return self.did(form, (*self.name(form, path), *rest), op, path, access=access)

    def move(self, op, descriptor, path):
        form = self.form(*(READS if op == "read" else WRITES))
        buffer = raw.memory(self.random.randbytes(self.random.randrange(2, 9000)))
        span = (raw.vector(buffer), 2) if "v" in form else (buffer, len(buffer))
        log(op=op, path=path, form=form, bytes=raw.call(form, descriptor, *span))

    def fill(self, descriptor, path):
        for _ in range(self.random.randrange(1, 4)):
            self.move("write", descriptor, path)
        os.close(descriptor)

    def create(self):
        path = self.new_path()
        if raw.available("creat") and next(self.serials) % 3 == 0:
            descriptor = self.did("creat", (self.spell(path), 0o644), "create", path, access="w")
        else:
            flags = os.O_CREAT | self.random.choice((0, os.O_EXCL, os.O_TRUNC, os.O_APPEND))
            descriptor = self.open(path, self.random.choice(("w", "rw")), flags, "create")
        self.fill(descriptor, path)
        self.files.append(path)

    def rewrite(self):
        path = self.old_path()
        op, flags = self.random.choice((("truncate", os.O_TRUNC), ("open", os.O_APPEND)))
        self.fill(self.open(path, "w", flags | self.random.choice((0, os.O_CREAT)), op), path)

    def read(self):
        path = self.old_path()
        descriptor = self.open(path, "r")
        for _ in range(self.random.randrange(1, 4)):
            self.move("read", descriptor, path)
        os.close(descriptor)

    def copy(self):
        old, new = self.old_path(), self.new_path()
        source, destination = self.open(old, "r"), self.open(new, "w", os.O_CREAT, "create")
        form = self.form("sendfile", "copy_file_range", "splice")
        if form == "sendfile":
            size = raw.call(form, destination, source, None, 5000)
        elif form == "copy_file_range":
            size = raw.call(form, source, None, destination, None, 5000)
        else:
            outlet, inlet = os.pipe()
            size = raw.call(form, source, None, inlet, None, 5000)
            os.close(inlet)
            raw.call(form, outlet, None, destination, None, 5000)
            os.close(outlet)
        log(op="read", path=old, form=form, bytes=size)
        log(op="write", path=new, form=form, bytes=size)
        os.close(source)
        os.close(destination)
        self.files.append(new)

    def truncate(self):
        path, form = self.old_path(), self.form("truncate", "ftruncate")
        size = self.random.randrange(1, 100)
        self.change(form, path, (size,), "truncate", detail=f"to {size} bytes")

    def chmod(self):
        mode = self.random.choice((0o600, 0o644, 0o755))
        form = self.form("chmod", "fchmod", "fchmodat")
        self.change(form, self.old_path(), (mode,), "chmod", detail=f"{mode:04o}")

    def chown(self):
        owner = (os.getuid(), os.getgid())
        form = self.form("chown", "lchown", "fchown", "fchownat")
        self.change(form, self.old_path(), owner, "chown", detail="{}:{}".format(*owner))

    def change(self, form, path, rest, op, **more):
        if form in ("ftruncate", "fchmod", "fchown"):
            descriptor = self.open(path, "rw")
            self.did(form, (descriptor, *rest), op, path, **more)
            os.close(descriptor)
        else:
            self.did(form, (*self.name(form, path), *rest), op, path, **more)

    def rename(self):
        old, new, form = self.old_path(), self.new_path(), self.form("rename", "renameat", "renameat2")
        self.did(form, (*self.name(form, old), *self.name(form, new)), "rename", old, new_path=new)
        self.files[self.files.index(old)] = new

    def link(self):
        old, new, form = self.old_path(), self.new_path(), self.form("link", "linkat")
        self.did(form, (*self.name(form, old), *self.name(form, new)), "link", old, new_path=new)
        self.files.append(new)

    def symlink(self):
        text, path, form = self.old_path(), self.new_path(), self.form("symlink", "symlinkat")
        self.did(form, (text, *self.name(form, path)), "symlink", path, new_path=text)

    def delete(self):
        path, form = self.old_path(), self.form("unlink", "unlinkat")
        self.did(form, self.name(form, path), "delete", path)
        self.files.remove(path)

    def directory(self):
        path, form = self.new_path(), self.form("mkdir", "mkdirat")
        self.did(form, (*self.name(form, path), 0o755), "mkdir", path)
        form = self.form("rmdir", "unlinkat")
        self.did(form, (*self.name(form, path), raw.AT_REMOVEDIR), "rmdir", path)

    def fail(self):
        self.open(self.new_path(), "r")
        self.open(self.old_path(), "w", os.O_CREAT | os.O_EXCL)
        path, form = self.new_path(), self.form("unlink", "unlinkat")
        self.did(form, self.name(form, path), "delete", path)

    def wander(self):
        self.cwd = self.random.choice(self.folders)
        os.chdir(
            self.random.choice(
                (self.handles[self.cwd], b"%s/door%d" % (self.top, self.folders.index(self.cwd)))
            )
        )

    def run(self, rounds):
        actions = [
            self.create, self.create, self.rewrite, self.read, self.read, self.copy, self.truncate,
            self.chmod, self.chown, self.rename, self.link, self.symlink, self.delete, self.directory,
            self.fail, self.wander,
        ] * rounds  # fmt: skip
        self.random.shuffle(actions)
        for action in actions:
            action()


Workload(int(sys.argv[1])).run(rounds=20)
