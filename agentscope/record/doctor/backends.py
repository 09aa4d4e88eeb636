"""Checking each backend's requirements, and trying it on a small program."""

import contextlib
import os
import shutil
import sys
import time
from pathlib import Path

from agentscope.errors import AgentscopeError
from agentscope.journal.entries import Executed
from agentscope.record.backend import Backend, Payload, Report, Selection
from agentscope.record.bpf.backend import BpfBackend, bcc_pythons
from agentscope.record.bpf.collector.image import KERNEL_BTF
from agentscope.record.bpf.collector.kernel import MACHINES, OLDEST_KERNEL, kernel_version
from agentscope.record.doctor import Check
from agentscope.record.hints import as_root, install, ptrace_scope
from agentscope.record.launch import Agent
from agentscope.record.privilege import asks_for_password, may_load_bpf, run_quietly
from agentscope.record.strace.backend import StraceBackend, find_strace

_UPROBES = Path("/sys/bus/event_source/devices/uprobe")
_CGROUP_2 = (Path("/sys/fs/cgroup/cgroup.controllers"), Path("/sys/fs/cgroup/unified/cgroup.controllers"))
_ASK_BCC = "import bcc; bcc.BPF; print(getattr(bcc, '__version__', ''))"
_GRANT = "Run as root, or with CAP_BPF and CAP_PERFMON"
_WITHOUT_TLS = "Until then, transcripts come from the agent's log, `--transcript` or plain HTTP."

_TRIAL_SECONDS = 60

# Runs both ends of a TLS session in memory, so it needs no certificate and no network.
_TLS_PROGRAM = """
import contextlib, sys, time
try:
    import ssl
    time.sleep(0.2)
    there, back = ssl.MemoryBIO(), ssl.MemoryBIO()
    ends = []
    for protocol, pipes in (ssl.PROTOCOL_TLS_CLIENT, (back, there)), (ssl.PROTOCOL_TLS_SERVER, (there, back)):
        context = ssl.SSLContext(protocol)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        context.maximum_version = ssl.TLSVersion.TLSv1_2
        context.set_ciphers("aNULL:@SECLEVEL=0")
        ends.append(context.wrap_bio(*pipes, server_side=bool(ends)))
    for end in ends * 3:
        with contextlib.suppress(ssl.SSLWantReadError):
            end.do_handshake()
    ends[0].write(b"POST / HTTP/1.1")
except (ImportError, OSError):
    sys.exit(1)
"""


def check_bpf() -> tuple[list[Check], Check]:
    """Return all the eBPF checks, and the one among them that says whether eBPF works."""
    needs = [_kernel(), _btf(), _bcc(), _privileges()]
    tls = None
    if lacking := [check.subject for check in needs if check.answer == "no"]:
        verdict = Check("eBPF", "no", f"not without the fix for: {', '.join(lacking)}")
    elif needs[-1].answer == "maybe":
        fix = f"To try it: `sudo {sys.executable} -m agentscope doctor`."
        verdict = Check("eBPF", "maybe", "not tried, since that takes your password", fix)
    else:
        try:
            tls = try_backend(BpfBackend())
            verdict = Check("eBPF", "yes", "recorded a trial program")
        except AgentscopeError as error:
            verdict = Check("eBPF", "no", str(error))
    extras = [] if verdict.answer == "no" else [_tls(tls), _cgroups()]
    return [*needs, verdict, *extras], verdict


def check_strace() -> tuple[list[Check], Check]:
    """Return all the strace checks, and the one among them that says whether strace works."""
    try:
        major, minor = find_strace().version
        try_backend(StraceBackend())
    except AgentscopeError as error:
        verdict = Check("strace", "no", str(error))
        return [verdict], verdict
    verdict = Check("strace", "yes", f"{major}.{minor} recorded a trial program")
    return [verdict, _attaching()], verdict


def _kernel() -> Check:
    system = os.uname()
    found = f"Linux {system.release} on {system.machine}"
    if system.machine not in MACHINES:
        return Check("kernel", "no", found, "eBPF recording needs x86-64 or arm64. Use `--backend strace`.")
    if kernel_version() < OLDEST_KERNEL:
        return Check("kernel", "maybe", found, "If eBPF fails below, boot Linux 5.15 or newer.")
    return Check("kernel", "yes", found)


def _btf() -> Check:
    if os.access(KERNEL_BTF, os.R_OK):
        return Check("BTF", "yes", str(KERNEL_BTF))
    fix = (
        "Boot a kernel built with CONFIG_DEBUG_INFO_BTF=y, as distributions' own are. On WSL: `wsl --update`."
    )
    return Check("BTF", "no", f"there is no {KERNEL_BTF}", fix)


def _bcc() -> Check:
    for python in bcc_pythons():
        answer = run_quietly(python, "-IBc", _ASK_BCC)
        if answer.returncode == 0:
            return Check("BCC", "yes", f"{answer.stdout.strip()} in {python}".strip())
    if chosen := os.environ.get("AGENTSCOPE_BCC_PYTHON"):
        return Check("BCC", "no", f"{chosen} cannot import it", "Correct or unset AGENTSCOPE_BCC_PYTHON.")
    return Check("BCC", "no", "not installed", f"To get it: {install('bcc')}.")


def _privileges() -> Check:
    """Check for root, capabilities or sudo, without asking for a password."""
    if may_load_bpf():
        return Check("privileges", "yes", "root" if os.geteuid() == 0 else "CAP_BPF and CAP_PERFMON")
    if not (sudo := shutil.which("sudo")):
        return Check("privileges", "no", "not root, and there is no sudo", f"{_GRANT}.")
    if run_quietly(sudo, "-n", "-k", "true").returncode == 0:
        return Check("privileges", "yes", "sudo, with no password, so a recorded agent can use it too")
    answer = run_quietly(sudo, "-n", "-k", "-v")
    if answer.returncode == 0 or asks_for_password(answer):
        return Check("privileges", "maybe", "through sudo; `record` will ask for your password")
    return Check("privileges", "no", "sudo does not allow you any", f"{_GRANT}, or ask for sudo rights.")


def _tls(read_in_trial: bool | None) -> Check:
    if read_in_trial:
        return Check("TLS capture", "yes", "read a trial program's TLS session")
    if not _UPROBES.exists():
        fix = f"Boot a kernel built with CONFIG_UPROBE_EVENTS=y. {_WITHOUT_TLS}"
        return Check("TLS capture", "no", "this kernel has no uprobes", fix)
    if read_in_trial is None:
        return Check("TLS capture", "maybe", "this kernel has uprobes, which were not tried")
    if os.geteuid() != 0 and may_load_bpf():
        fix = "Some kernels want CAP_SYS_ADMIN for uprobes: record through sudo."
    else:
        fix = "Run the agent on a Python that links to OpenSSL, such as your distribution's."
    return Check("TLS capture", "no", f"could not read the TLS of {sys.executable}", f"{fix} {_WITHOUT_TLS}")


def _cgroups() -> Check:
    if any(path.exists() for path in _CGROUP_2):
        return Check("--cgroup", "yes", "cgroup v2 is mounted")
    fix = "Boot with `systemd.unified_cgroup_hierarchy=1`."
    return Check("--cgroup", "no", "cgroup v2 is not mounted", fix)


def _attaching() -> Check:
    subject, scope = "strace --pid", ptrace_scope()
    if os.geteuid() == 0 or scope == 0:
        return Check(subject, "yes", "it may attach to your running processes")
    fix = f"Allow it with {as_root('sysctl kernel.yama.ptrace_scope=0')}."
    return Check(subject, "no", f"kernel.yama.ptrace_scope is {scope}", fix)


def try_backend(backend: Backend) -> bool | None:
    """Record a trial program, and return whether its TLS was read, or None if it could not use TLS.

    Raises `AgentscopeError` if the backend cannot record.
    """
    with contextlib.closing(backend):
        backend.start()
        agent = Agent([sys.executable, "-ISc", _TLS_PROGRAM], dict(os.environ), None)
        try:
            backend.follow(Selection(launched_pid=agent.pid, uid=os.getuid()))
        except AgentscopeError:
            agent.abandon()
            raise
        agent.release()
        reports = _collect(backend, agent)
    if not any(isinstance(report, Executed) for report in reports):
        raise AgentscopeError(
            "The backend started, but saw nothing of a trial program. Please report this with `uname -r`."
        )
    if agent.status != 0:
        return None
    return any(isinstance(report, Payload) and report.channel == "tls" for report in reports)


def _collect(backend: Backend, agent: Agent) -> list[Report]:
    reports: list[Report] = []
    deadline = time.monotonic() + _TRIAL_SECONDS
    while (batch := backend.read(0.02)) is not None:
        reports += batch
        agent.poll()
        if agent.status is not None or time.monotonic() > deadline:
            backend.stop()
    while agent.status is None and time.monotonic() < deadline:
        time.sleep(0.01)
        agent.poll()
    return reports
