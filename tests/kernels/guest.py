"""Running a command on another kernel: QEMU in software, with a read-only 9p root and no network."""

import compileall
import lzma
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from agentscope.record.bpf.backend import bcc_pythons
from agentscope.record.bpf.collector.image import compile_unit

PROJECT = Path(__file__).parents[2]
MODULES = ("fs/9p", "fs/netfs", "fs/fscache", "fs/overlayfs", "net/9p", "drivers/virtio")
MACHINES = {
    "amd64": ("qemu-system-x86_64", "-machine q35 -cpu max", "ttyS0"),
    "arm64": ("qemu-system-aarch64", "-machine virt -cpu cortex-a72", "ttyAMA0"),
}
FOREIGN_PACKAGES = (
    "python3", "strace", "base-files", "coreutils", "dash", "bash", "util-linux", "libc-bin", "libstdc++6",
)  # fmt: skip


def boot(release, series, arguments, environment, processors=1):
    """Run `python ARGUMENTS` in the project on one of the release's kernels, and return its exit status."""
    qemu, machine, console = MACHINES[release.architecture]
    if not shutil.which(qemu):
        package = "qemu-system-x86" if release.architecture == "amd64" else "qemu-system-arm"
        raise SystemExit(f"{qemu} is not installed. Install it with `sudo apt-get install {package}`.")
    root, python, shares = "/", sys.executable, {"/run/project": PROJECT}
    if release.architecture == "amd64":
        shares |= {PROJECT: PROJECT, sys.prefix: sys.prefix}  # the guest's own /tmp may hide them
    else:
        root, python = _foreign_root(release), "python3"
    variables = {
        "PATH": "/usr/bin:/bin:/usr/sbin:/sbin",
        "HOME": "/run/home",
        "LANG": "C.UTF-8",
        "AGENTSCOPE_BCC_PYTHON": "/run/project/tests/kernels/compile.sh",
        **environment,
    }
    command = ["env", "-i", *(f"{name}={value}" for name, value in variables.items()), python, *arguments]
    # The guest cannot write byte code, and is slow to compile it.
    compileall.compile_dir(PROJECT / "agentscope", quiet=1)
    kernel = release.kernel(series)
    with tempfile.TemporaryDirectory() as scratch:
        job = f"cd /run/project && /run/busybox uname -rm && /run/busybox {shlex.join(command)}\n"
        (exchange := Path(scratch, "exchange")).mkdir()
        mounts = "".join(f"share{number} {path}\n" for number, path in enumerate(shares))
        return _watch(
            [
                *(qemu, *machine.split(), "-accel", "tcg", "-smp", str(processors), "-m", "4G"),
                *("-nic", "none", "-display", "none", "-monitor", "none", "-serial", "stdio", "-no-reboot"),
                *("-kernel", next(kernel.glob("**/vmlinuz*"))),
                *("-initrd", _initramfs(Path(scratch), release, kernel, {"job": job, "shares": mounts})),
                *("-append", f"console={console} loglevel=3 panic=-1 mitigations=off"),
                *_share("root", root),
                *_share("exchange", exchange, readonly="off"),
                *(
                    word
                    for number, path in enumerate(shares.values())
                    for word in _share(f"share{number}", path)
                ),
            ],
            exchange,
        )


def _share(tag, path, readonly="on"):
    return (
        "-virtfs",
        f"local,path={path},mount_tag={tag},security_model=none,readonly={readonly},multidevs=remap",
    )


def _watch(command, exchange):
    status = 1
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, errors="replace"
    ) as qemu:
        for line in qemu.stdout:
            print(line, end="", flush=True)
            if found := re.fullmatch(r"guest status (\d+)\s*", line):
                status = int(found[1])
            elif found := re.fullmatch(r"guest compiles (\d+)\s*", line):
                _compile(exchange / found[1])
    return status


def _compile(job):
    """Answer `compile.sh`. LLVM would take minutes in emulation."""
    source, flags = (job.with_suffix(suffix).read_text() for suffix in (".c", ".flags"))
    job.write_bytes(compile_unit(source, flags.split(), bcc_pythons()))
    job.rename(job.with_suffix(".json"))


def _initramfs(scratch, release, kernel, files):
    tree = scratch / "tree"
    modules = next(kernel.glob("**/lib/modules/*"))
    (destination := tree / "lib/modules" / modules.name).mkdir(parents=True)
    for module in (path for folder in MODULES for path in (modules / "kernel" / folder).glob("*.ko*")):
        content = lzma.decompress(module.read_bytes()) if module.suffix == ".xz" else module.read_bytes()
        (destination / module.name.removesuffix(".xz")).write_bytes(content)
    (tree / "bin").mkdir()
    shutil.copy(next(release.base.unpack("busybox-static").glob("**/bin/busybox")), tree / "bin")
    shutil.copy(Path(__file__).with_name("init.sh"), tree / "init")
    (tree / "init").chmod(0o755)
    for name, text in files.items():
        (tree / name).write_text(text)
    subprocess.run("find . | cpio --quiet -o -H newc -R 0:0 > ../initramfs", shell=True, cwd=tree, check=True)
    return scratch / "initramfs"


def _foreign_root(release):
    """A system for another architecture, with wheels of the project's dependencies for its Python."""
    root = release.base.unpack(*FOREIGN_PACKAGES)
    python = (root / "usr/bin/python3").resolve().name
    site = root / "usr/local/lib" / python / "dist-packages"
    if not (site / "project.pth").exists():
        project = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]
        platforms = [f"--platform=manylinux{tag}_aarch64" for tag in ("2014", "_2_26", "_2_27", "_2_28")]
        wanted = [*project["dependencies"], "pytest"]
        where = [f"--target={site}", f"--python-version={python.removeprefix('python')}", *platforms]
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--only-binary=:all:"]
        subprocess.run([*pip, *where, *wanted], check=True)
        compileall.compile_dir(root / "usr/lib" / python, quiet=2)
        (root / "etc/passwd").write_text("root:x:0:0::/run/home:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n")
        (site / "project.pth").write_text("/run/project\n")
    return root
