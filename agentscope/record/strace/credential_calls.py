"""Following uids, gids and capabilities by the kernel's rules, since strace shows only the calls."""

import os
import re
import stat
from dataclasses import replace

from agentscope.journal.entries import CredentialsSet
from agentscope.knowledge.linux import ALL_CAPABILITIES, CAPABILITIES
from agentscope.record import proc
from agentscope.record.strace.state import Handlers, Identity, Process, ReportBuffer, TracedThread
from agentscope.record.strace.syntax import Syscall, fields, number

_Ids = tuple[int, int, int]

_UNCHANGED = (-1, 0xFFFFFFFF)
_CAPABILITY = re.compile(r"1<<CAP_(\w+)")


class CredentialCalls:
    def __init__(self, reports: ReportBuffer) -> None:
        self._reports = reports

    def handlers(self) -> Handlers:
        setters = ("setuid", "setreuid", "setresuid", "setgid", "setregid", "setresgid")
        return {**dict.fromkeys(setters, self._set_ids), "capset": self._set_capabilities}

    def _set_ids(self, thread: TracedThread, call: Syscall) -> None:
        old = thread.process.identity
        # Inside a user namespace the numbers are that namespace's own, and stand for the same outer user.
        if not call.succeeded or old.in_user_namespace:
            return
        wanted = [number(argument) for argument in call.arguments]
        if call.name.endswith("gid"):
            new = replace(old, gids=_changed(old.gids, wanted, _has(old, "SETGID")))
        else:
            new = replace(old, uids=_changed(old.uids, wanted, _has(old, "SETUID")))
            if 0 in old.uids and 0 not in new.uids:
                new.capabilities = 0
        _change(self._reports, thread.process, call.ended, new)

    def _set_capabilities(self, thread: TracedThread, call: Syscall) -> None:
        if call.succeeded and (permitted := fields(call.arguments[1]).get("permitted")):
            names = set(_CAPABILITY.findall(permitted))
            mask = sum(1 << bit for bit, name in enumerate(CAPABILITIES) if name in names)
            mask &= thread.process.identity.capabilities
            _change(
                self._reports, thread.process, call.ended, replace(thread.process.identity, capabilities=mask)
            )


def enter_user_namespace(reports: ReportBuffer, process: Process, ts: int) -> None:
    _change(
        reports, process, ts, replace(process.identity, capabilities=ALL_CAPABILITIES, in_user_namespace=True)
    )


def identity_after_exec(process: Process, setuid_file: os.stat_result | None) -> Identity:
    """Return a process's credentials after it execs, applying the bits of `setuid_file`."""
    old = process.identity
    (uid, euid, _), (gid, egid, _) = old.uids, old.gids
    if setuid_file and proc.status(process.pid).get("NoNewPrivs") != ["1"] and not old.in_user_namespace:
        euid = setuid_file.st_uid if setuid_file.st_mode & stat.S_ISUID else euid
        egid = setuid_file.st_gid if setuid_file.st_mode & stat.S_ISGID else egid
    capabilities = old.capabilities
    if 0 not in (uid, euid) and not old.in_user_namespace:
        capabilities = 0
    elif euid == 0 and euid != old.uids[1]:
        capabilities = _root_capabilities()
    return replace(old, uids=(uid, euid, euid), gids=(gid, egid, egid), capabilities=capabilities)


def _change(reports: ReportBuffer, process: Process, ts: int, new: Identity) -> None:
    # The C library repeats each call in every thread.
    if new.credentials() != process.identity.credentials():
        reports.add_for(process, CredentialsSet(ts, process.serial, new.credentials()))
    process.identity = new


def _changed(ids: _Ids, wanted: list[int], privileged: bool) -> _Ids:
    """Return the real, effective and saved ids after setuid, setreuid or setresuid (or the gid forms)."""
    if len(wanted) == 1:
        return (wanted[0], wanted[0], wanted[0]) if privileged else (ids[0], wanted[0], ids[2])
    real, effective, *rest = (
        old if new in _UNCHANGED else new for old, new in zip(ids, wanted, strict=False)
    )
    if rest:
        return real, effective, rest[0]
    moves_saved = wanted[0] not in _UNCHANGED or (wanted[1] not in _UNCHANGED and effective != ids[0])
    return real, effective, effective if moves_saved else ids[2]


def _has(identity: Identity, capability: str) -> bool:
    suspended = identity.uids[1] != 0 and 0 in identity.uids
    return not suspended and bool(identity.capabilities >> CAPABILITIES.index(capability) & 1)


def _root_capabilities() -> int:
    return int(proc.status(os.getpid())["CapBnd"][0], 16)
