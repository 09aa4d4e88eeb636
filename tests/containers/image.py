"""A root file system made of this machine's programs, since no image registry may be in reach."""

import importlib.util
import io
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

from tests.containers import install

PROGRAMS = (
    "sh bash env cat cp mv rm ls ln mkdir chmod touch echo true false sleep timeout head tail tee sed grep "
    "find diff id uname setpriv git python3"
)
_PYTEST = ("pytest", "_pytest", "py", "pluggy", "iniconfig", "packaging", "pygments")
_UNUSED = re.compile(r"/(test|idlelib|tkinter|lib2to3|ensurepip|pydoc_data|config-[^/]*)$")
_FILES = {
    "etc/passwd": "root:x:0:0::/root:/bin/bash\n",
    "etc/group": "root:x:0:\n",
    "etc/gitconfig": "[user]\nname = Dev\nemail = dev@lab.example\n[safe]\ndirectory = *\n",
    "usr/bin/pytest": "#!/usr/bin/python3\nimport sys, pytest\nsys.exit(pytest.main())\n",
}


def archive():
    """The path of a tar file with sh, bash, git, python and pytest."""
    path = install.FOLDER / "image.tar"
    if not path.exists():
        draft = path.with_suffix(".draft")
        with tarfile.open(draft, "w", dereference=True) as tar:
            _fill(tar)
        draft.replace(path)
    return path


def _fill(tar):
    def add(name, kind=tarfile.REGTYPE, text="", mode=0o755, link=""):
        entry = tarfile.TarInfo(name)
        entry.type, entry.size, entry.mode, entry.linkname = kind, len(text), mode, link
        tar.addfile(entry, io.BytesIO(text.encode()))

    programs = [shutil.which(name, path="/usr/bin:/bin") for name in PROGRAMS.split()]
    library = Path("/usr/lib", Path("/usr/bin/python3").resolve().name)
    linked = subprocess.run(["ldd", *programs, *library.glob("lib-dynload/*.so")], capture_output=True)
    for path in sorted(set(re.findall(r"\s(/\S+) \(0x", linked.stdout.decode()))):
        tar.add(path)
    for program in programs:
        tar.add(program, f"usr/bin/{Path(program).name}")
    tar.add(library, filter=lambda entry: None if _UNUSED.search(entry.name) else entry)
    for name in _PYTEST:
        spec = importlib.util.find_spec(name)
        source = Path(spec.origin).parent if spec.submodule_search_locations else Path(spec.origin)
        tar.add(source, f"usr/lib/python3/dist-packages/{source.name}")
    add("bin", tarfile.SYMTYPE, link="usr/bin")
    add("usr/bin/python", tarfile.SYMTYPE, link="python3")
    add("root", tarfile.DIRTYPE)
    add("tmp", tarfile.DIRTYPE, mode=0o1777)
    for name, text in _FILES.items():
        add(name, text=text)
