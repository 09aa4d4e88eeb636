"""A Docker engine of the tests' own, sealed off from the machine in namespaces that have only loopback.

Whatever uses it runs in those namespaces too, where `docker` and `podman` are on PATH and the engine has the
usual socket. The recorder is then in cgroup and PID namespaces, as in many CI jobs. Needs root and Debian.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.containers import image, install
from tests.support import recording

IMAGE = "lab:1"
PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
REPOSITORY = Path(__file__).parents[2]

_SETTINGS = {
    "/etc/containerd/config.toml": (
        'version = 2\ndisabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]\n'
    ),
    "/etc/docker/daemon.json": "{}",
    "/etc/containers/policy.json": '{"default": [{"type": "insecureAcceptAnything"}]}',
    "/etc/containers/containers.conf": (
        '[containers]\nnetns = "host"\npids_limit = 0\ndefault_ulimits = []\n'
        '[engine]\nruntime = "runc"\ncgroup_manager = "cgroupfs"\nevents_logger = "file"\n'
    ),
}
_DOCKERD = (
    "dockerd --containerd /run/containerd/containerd.sock --cgroup-parent /boxes --iptables=false "
    "--ip-masq=false"
)


class Engine:
    def __init__(self, pid, cgroup):
        self._pid, self.cgroup = pid, cgroup

    def inside(self, cwd="/"):
        """The words that make a command run in the engine's namespaces."""
        return ["nsenter", f"--target={self._pid}", "-m", "-n", "-p", "-u", "-i", "-C", f"--wdns={cwd}"]

    def run(self, command, *, cwd="/", check=True, **options):
        """Run a list, or a shell script, unrecorded. Returns what it printed."""
        words = ["sh", "-ec", command] if isinstance(command, str) else [*map(str, command)]
        done = subprocess.run(
            [*self.inside(cwd), *words], env={"PATH": PATH}, capture_output=True, text=True, **options
        )
        assert not (check and done.returncode), done.stderr
        return done.stdout.strip()

    def start(self, command, *, cwd="/", **options):
        """Start a list unrecorded, such as a scripted model. It ends with the engine at the latest."""
        return subprocess.Popen([*self.inside(cwd), *map(str, command)], env={"PATH": PATH}, **options)

    def record(self, command, *, cwd, env=None, prefix=(), **options):
        """As `tests.support.recording.record`."""
        env = {"PATH": PATH, **(env or {})}
        return recording.record(command, cwd=cwd, env=env, prefix=[*self.inside(cwd), *prefix], **options)

    def build(self, name, files, folder="/testbed"):
        """Make an image whose working directory is a git repository of these files, by relative path."""
        with tempfile.TemporaryDirectory() as context:
            for path, text in files.items():
                Path(context, path).parent.mkdir(parents=True, exist_ok=True)
                Path(context, path).write_text(text)
            commit = "git init -q -b main && git add -A && git commit -qm Start"
            dockerfile = f"FROM {IMAGE}\nCOPY . {folder}\nWORKDIR {folder}\nRUN {commit}\n"
            self.run(["docker", "build", "--network=none", "-t", name, "-f-", context], input=dockerfile)
        return name


@contextlib.contextmanager
def sealed_engine(packages=install.DOCKER, roots=()):
    """Start an engine that has `IMAGE`. Everything in its namespaces ends with this block.

    `roots` hold more unpacked packages, whose programs come first.
    """
    install.install(packages)
    hierarchy = subprocess.check_output(["findmnt", "-nfo", "TARGET", "-t", "cgroup2"], text=True).strip()
    cgroup = Path(tempfile.mkdtemp(prefix="agentscope-engine-", dir=hierarchy))
    namespaces = ["unshare", "-mnpuiC", "--fork", "--kill-child", "--mount-proc"]
    init = [install.ROOT / "usr/bin/tini-static", "--", sys.executable, "-m", "tests.containers.engine"]
    with subprocess.Popen(
        ["sh", "-c", 'echo $$ > "$0" && exec "$@"', cgroup / "cgroup.procs", *namespaces, *init, *roots],
        cwd=REPOSITORY,
        env={"PATH": PATH, "AGENTSCOPE_ENGINES": str(install.FOLDER)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as outer:
        try:
            assert outer.stdout.readline() == b"ready\n", "the engine did not start"
            engine = Engine(int(Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text()), cgroup)
            engine.run(["docker", "import", "-c", f"ENV PATH={PATH}", image.archive(), IMAGE])
            yield engine
        finally:
            outer.stdin.close()
            outer.wait()
            for folder, _, _ in os.walk(cgroup, topdown=False):
                os.rmdir(folder)


def _furnish(roots):
    if os.getppid() != 1 or os.getpid() != 2:
        sys.exit("This changes mounts, so it runs only in the namespaces that sealed_engine makes.")
    _run("mount -t cgroup2 none /sys/fs/cgroup")
    # A cgroup that has processes cannot pass controllers on to its children.
    os.mkdir("/sys/fs/cgroup/engine")
    for pid in filter(int, Path("/sys/fs/cgroup/cgroup.procs").read_text().split()):
        Path("/sys/fs/cgroup/engine/cgroup.procs").write_text(pid)
    _run("ip link set lo up")
    for folder in ("/run", "/dev/shm"):
        _run(f"mount -t tmpfs none {folder}")
    programs = "".join(f"{root}/usr:" for root in (*roots, install.ROOT))
    for folder, packaged in (("/usr", programs), ("/etc", ""), ("/var/lib", "")):
        upper, work = (tempfile.mkdtemp(dir="/run") for _ in range(2))
        os.chmod(upper, 0o755)
        _run(f"mount -t overlay -o lowerdir={packaged}{folder},upperdir={upper},workdir={work} none {folder}")
    for name in ("docker", "containerd", "containers"):
        os.makedirs(f"/var/lib/{name}", exist_ok=True)
        _run(f"mount -t tmpfs none /var/lib/{name}")
    for path, text in _SETTINGS.items():
        Path(path).parent.mkdir(exist_ok=True)
        Path(path).write_text(text)


def _serve(command, socket):
    with open("/run/engine.log", "a") as log:
        daemon = subprocess.Popen(command.split(), stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    while not os.path.exists(socket):
        if daemon.poll() is not None:
            sys.exit(Path("/run/engine.log").read_text())
        time.sleep(0.05)


def _run(command):
    subprocess.run(command.split(), check=True)


if __name__ == "__main__":
    _furnish(sys.argv[1:])
    _serve("containerd", "/run/containerd/containerd.sock")
    _serve(_DOCKERD, "/run/docker.sock")
    print("ready", flush=True)
    sys.stdin.read()
