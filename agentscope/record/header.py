"""The facts that a recording starts with, gathered before the agent can change them."""

import os
import pwd
import time
import uuid
from pathlib import Path

from agentscope.analysis.rules.catalog import RULE_NAMES
from agentscope.journal.entries import RunStarted
from agentscope.policy.reading import find_policy, parse_policy
from agentscope.record import proc
from agentscope.record.options import Options
from agentscope.record.survey import survey
from agentscope.text import decode
from agentscope.version import VERSION


def describe_run(options: Options, environment: dict[str, str], uid: int) -> RunStarted:
    """Not yet redacted. The backend and the recorder's own pids and paths are still to be filled in."""
    attached_cwd = proc.link(options.pid, "cwd") if options.pid and not options.command else None
    cwd = decode(attached_cwd or os.getcwdb())
    user = _user(uid)
    home = as_text(os.path.realpath(environment.get("HOME") or (user.pw_dir if user else "/")))
    policy_text = find_policy(options.policy, RULE_NAMES)
    policy = parse_policy(policy_text or "", str(options.policy))
    workspace = policy.workspace_from(cwd, home) or _repository(cwd, home) or cwd
    return RunStarted(
        ts=time.time_ns(),
        run_id=str(uuid.uuid4()),
        release=VERSION,
        backend="",
        argv=[*map(as_text, options.command)],
        cwd=cwd,
        workspace=workspace,
        home=home,
        uid=uid,
        user_name=user.pw_name if user else None,
        hostname=os.uname().nodename,
        kernel=os.uname().release,
        labels={as_text(key): as_text(value) for key, value in options.labels.items()},
        policy=policy_text,
        baseline=survey(workspace, home, environment, policy),
        filters=options.filters,
    )


def as_text(name: str | Path) -> str:
    """A name from the system as recordings spell it."""
    return decode(os.fsencode(name))


def _user(uid: int) -> pwd.struct_passwd | None:
    try:
        return pwd.getpwuid(uid)
    except KeyError:
        return None


def _repository(cwd: str, home: str) -> str | None:
    """A repository of dotfiles does not make the whole home a workspace."""
    folders = (Path(cwd), *Path(cwd).parents)
    root = next((str(folder) for folder in folders if os.path.lexists(folder / ".git")), None)
    return None if root in (home, "/") else root
