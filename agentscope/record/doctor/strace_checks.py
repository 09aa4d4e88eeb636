"""What the strace backend needs."""

import os

from agentscope.errors import AgentscopeError
from agentscope.record.doctor.check import Check
from agentscope.record.doctor.trial import try_backend
from agentscope.record.remedies import as_root, ptrace_scope
from agentscope.record.strace.backend import StraceBackend
from agentscope.record.strace.program import find_strace


def check_strace() -> tuple[list[Check], Check]:
    """The details, and whether strace works."""
    try:
        major, minor = find_strace().version
        try_backend(StraceBackend())
    except AgentscopeError as error:
        verdict = Check("strace", "no", str(error))
        return [verdict], verdict
    verdict = Check("strace", "yes", f"{major}.{minor} recorded a trial program")
    return [verdict, _attaching()], verdict


def _attaching() -> Check:
    subject, scope = "strace --pid", ptrace_scope()
    if os.geteuid() == 0 or scope == 0:
        return Check(subject, "yes", "it may attach to your running processes")
    fix = f"Allow it with {as_root('sysctl kernel.yama.ptrace_scope=0')}."
    return Check(subject, "no", f"kernel.yama.ptrace_scope is {scope}", fix)
