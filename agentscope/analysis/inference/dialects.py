"""Restates calls in other notations as the shell commands and patches that the inference reads."""

import re
from collections.abc import Container
from dataclasses import replace

import msgspec

from agentscope.knowledge import effects
from agentscope.model.run import RecordedStep
from agentscope.transcripts.jsontext import as_dict, as_int, as_text, unpacked

_STRING = r'"(?:[^"\\\n]|\\.)*"'
_DEFAULT_WAIT_MS = 10_000


def as_plain_call(step: RecordedStep, logged: Container[str | None]) -> RecordedStep:
    """A copy of the step, restated if it is in PowerShell or is a block of Codex's code that calls tools.

    `logged` are the tools that have steps. Codex logs some of a block's calls as steps too.
    """
    if step.tool == "PowerShell" and step.command:
        script = re.sub(r"\\(?=[\w.])", "/", step.command)
        for pattern, plain in effects.POWERSHELL_FILTERS.items():
            script = re.sub(pattern, plain, script)
        return replace(step, command=script)
    code = step.arguments or "" if step.action == "code" else ""
    calls = re.findall(r"\btools\.(\w+)\(", re.sub(_STRING, "", code))
    if calls and all(it in effects.INNER_IDLE_TOOLS or it in logged for it in calls):
        return replace(step, tool="wait", action="other")
    if calls == ["exec_command"] and (command := _argument("cmd", code)):
        return _as_command(step, command, code)
    patch = re.search(rf'(?="\*\*\* Begin Patch){_STRING}', code)
    if calls == ["apply_patch"] and patch and (step.result or "").startswith("Script completed"):
        return replace(step, action="write", command=_decoded(patch[0]), paths=["."])
    return replace(step)


def _as_command(step: RecordedStep, command: str, code: str) -> RecordedStep:
    """The code prints the command's output, or the whole result with its status."""
    step = replace(step, action="shell", command=command, cwd=_argument("workdir", code) or step.cwd)
    if step.status != "ok":
        return step
    printed = re.sub(effects.CODE_FRAME, "", step.result or "")
    fields = as_dict(unpacked(printed))
    took = re.match(r"Script completed\nWall time ([\d.]{1,9}) seconds", step.result or "")
    wait = re.search(r"yield_time_ms\W+(\d{1,9})", code)
    has_ended = "exit_code" in fields or (
        took and 1000 * float(took[1]) < int(wait[1] if wait else _DEFAULT_WAIT_MS)
    )
    return replace(
        step,
        result=as_text(fields.get("output", printed)),
        exit_code=as_int(fields.get("exit_code")),
        status="ok" if has_ended else "running",
    )


def _argument(name: str, code: str) -> str:
    found = re.search(rf'[{{,]\s*"?{name}"?: *({_STRING})\s*[,}}]', code)
    return _decoded(found[1]) if found else ""


def _decoded(literal: str) -> str:
    try:
        return msgspec.json.decode(literal, type=str)
    except (msgspec.MsgspecError, UnicodeError):
        return ""
