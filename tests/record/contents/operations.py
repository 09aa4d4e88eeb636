"""Random starting trees, and random shell commands that change them."""

import os
import shlex
import stat
import subprocess
import sys

from tests.support.cases import GIT_IDENTITY
from tests.support.recording import scratch_environment

NAMES = ["a.txt", "b.py", "two words", "naïve.md", "-dash", "data.bin", "run.sh", "z"]
FOLDERS = ["", "", "src/", "src/deep/", "docs/"]
MAP = "import mmap,sys; f=open(sys.argv[1],'r+b'); m=mmap.mmap(f.fileno(),0); m[0]=m[0]^1; m.close()"


def shell(script, folder):
    environment = scratch_environment(folder.parent, GIT_IDENTITY)
    subprocess.run(["bash", "-ec", script], cwd=folder, env=environment, check=True, capture_output=True)


def tree(folder):
    """Each file's bytes and mode, and each link's target."""
    found = {}
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name != ".git"]
        for path in (os.path.join(parent, name) for name in files + folders):
            mode, name = os.lstat(path).st_mode, os.path.relpath(path, folder)
            if stat.S_ISLNK(mode):
                found[name] = os.readlink(path), None
            elif stat.S_ISREG(mode):
                with open(path, "rb") as file:
                    found[name] = file.read(), stat.S_IMODE(mode)
    return found


class Operations:
    """Makes up commands that succeed in `folder`, and runs them there."""

    def __init__(self, random, folder):
        self.random, self.folder, self.count = random, folder, 0

    def start(self):
        """A repository with clean, modified and untracked files."""
        self.run("git init -q .")
        self.run("; ".join(self.create() for _ in range(8)) + "; git add -A; git commit -qm start")
        self.run(
            f"{self.random.choice(['git gc -q', ':'])}; {self.create()}; {self.append()}; {self.create()}"
        )

    def step(self):
        kinds = [
            self.create, self.overwrite, self.append, self.in_place, self.edit, self.truncate, self.rename,
            self.rename_over, self.rename_folder, self.copy, self.map, self.link, self.symlink, self.chmod,
            self.delete, self.delete_folder, self.git,
        ]  # fmt: skip
        commands = [
            self.run(self.random.choice(kinds if len(self.files()) > 2 else [self.create])())
            for _ in range(self.random.randint(1, 3))
        ]
        return "; ".join(commands)

    def run(self, command):
        shell(command, self.folder)
        return command

    def files(self):
        return sorted(name for name, (data, mode) in tree(self.folder).items() if mode and data)

    def old(self):
        return shlex.quote(f"./{self.random.choice(self.files())}")

    def new(self):
        self.count += 1
        return shlex.quote(f"./{self.random.choice(FOLDERS)}{self.count}{self.random.choice(NAMES)}")

    def some_folder(self):
        folders = sorted({os.path.dirname(name) for name in self.files()} - {""})
        return folders and self.random.choice(folders)

    def text(self):
        ending = self.random.choice([r"\n", r"\n", r"\r\n", r"\0\377"])
        lines = ending.join(f"line {self.random.randrange(30)}" for _ in range(self.random.randint(1, 9)))
        return f"printf '{lines}{self.random.choice([ending, ''])}'"

    def at_new_path(self, command):
        path = self.new()
        return f"mkdir -p {os.path.dirname(shlex.split(path)[0])}; {command} {path}"

    def create(self):
        return self.at_new_path(f"{self.text()} >")

    def overwrite(self):
        return f"{self.text()} > {self.old()}"

    def append(self):
        return f"{self.text()} >> {self.old()}"

    def in_place(self):
        return f"{self.text()} | dd of={self.old()} bs=3 seek=1 conv=notrunc status=none"

    def edit(self):
        return f"sed -i s/line/edited/ {self.old()}"

    def truncate(self):
        return f"truncate -s 4 {self.old()}"

    def rename(self):
        return self.at_new_path(f"mv {self.old()}")

    def rename_over(self):
        return f"{self.text()} > ../outside; mv ../outside {self.old()}"

    def rename_folder(self):
        self.count += 1
        return f"mv {folder} moved{self.count}" if (folder := self.some_folder()) else ":"

    def copy(self):
        return self.at_new_path(f"cp {self.random.choice(['', '-p'])} {self.old()}")

    def map(self):
        return f"{shlex.join([sys.executable, '-ISc', MAP])} {self.old()}; eval $AFTER_MAPPING"

    def link(self):
        return self.at_new_path(f"ln {self.old()}")

    def symlink(self):
        return self.at_new_path(f"ln -s {self.random.choice(['nowhere', '/etc/hostname', '..'])}")

    def chmod(self):
        return f"chmod {self.random.choice(['755', '644'])} {self.old()}"

    def delete(self):
        return f"rm {self.old()}"

    def delete_folder(self):
        return f"rm -rf {folder}" if (folder := self.some_folder()) else ":"

    def git(self):
        commands = ["git checkout -q .", "git reset -q --hard", "git clean -qfd", "git gc -q", "rm -rf .git"]
        return self.random.choice(commands) if (self.folder / ".git").exists() else ":"
