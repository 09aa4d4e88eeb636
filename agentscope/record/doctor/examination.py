"""All the checks, and what they add up to."""

import platform
from typing import NamedTuple

from agentscope.record.doctor.check import Check
from agentscope.record.doctor.clipboard_checks import check_clipboard
from agentscope.text import escape


class Examination(NamedTuple):
    checks: list[Check]
    conclusion: str
    healthy: bool

    def lines(self) -> list[str]:
        width = max(len(check.subject) for check in self.checks)
        lines = []
        for subject, answer, found, fix in self.checks:
            lines.append(f"{subject:{width}}  {answer:5}  {escape(found)}")
            if fix:
                lines.append(f"{'':{width}}  {'':5}  {escape(fix)}")
        return [*lines, "", self.conclusion]


def examine() -> Examination:
    if platform.system() != "Linux":
        fix = "Record in a Linux virtual machine or in CI, and bring the .duckdb file here."
        system = Check("recording", "no", f"it needs Linux, and this is {platform.system()}", fix)
        return Examination([system, check_clipboard()], "Every command but `record` works here.", True)

    # These import modules that only Linux has.
    from agentscope.record.doctor.bpf_checks import check_bpf
    from agentscope.record.doctor.strace_checks import check_strace

    bpf_checks, bpf = check_bpf()
    strace_checks, strace = check_strace()
    if bpf.answer == "yes":
        conclusion = "`agentscope record` will use eBPF."
    elif bpf.answer == "maybe":
        otherwise = ", or else use strace" if strace.answer == "yes" else ""
        conclusion = f"`agentscope record` will ask sudo for eBPF{otherwise}."
    elif strace.answer == "yes":
        conclusion = (
            "`agentscope record` will use strace: it is slower, cannot read TLS, and disables setuid."
        )
    else:
        conclusion = "`agentscope record` cannot work until eBPF or strace does. Every other command can."
    healthy = bpf.answer != "no" or strace.answer == "yes"
    return Examination([*bpf_checks, *strace_checks, check_clipboard()], conclusion, healthy)
