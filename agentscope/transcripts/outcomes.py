"""How a call ended, read from its result. A wrong exit code accuses the agent, so doubt gives none."""

import re

from agentscope.knowledge import tools as known
from agentscope.model.step import Status, Step
from agentscope.transcripts.jsontext import as_dict, as_int, first, unpacked_or_python
from agentscope.transcripts.messages import Result

_END_CHARACTERS = 2000
_REFUSAL = r"(?i)(?:error: )?(?:" + "|".join(known.REFUSALS) + ")"
_STILL_RUNNING = "|".join(known.STILL_RUNNING)


def read_outcome(call: Step, result: Result) -> tuple[Status, int | None]:
    """The status of `call`, and its exit code if it is a shell command that states one."""
    text = result.text.strip()
    head = text[:_END_CHARACTERS].replace("\r\n", "\n")
    if result.status in ("refused", "running"):
        return result.status, None
    exit_code = result.exit_code
    if exit_code is None and (call.command or call.action == "input"):
        exit_code = _stated_exit_code(call, text, failed=result.status == "error")
    if exit_code is None:
        if re.match(_STILL_RUNNING, head):
            return "running", None
        if _may_be_refusal(call, result) and re.match(_REFUSAL, head):
            return "refused", None
    status: Status = "error" if exit_code or result.status == "error" else "ok"
    # -1 stands for a time-out or a failure to start, as well as for SIGHUP.
    return status, exit_code if call.action == "shell" and exit_code != -1 else None


def _may_be_refusal(call: Step, result: Result) -> bool:
    """A file or a program's output can begin like a refusal too, but is seldom as short."""
    if result.status == "error":
        return True
    return call.tool not in known.RAW_OUTPUT_TOOLS and len(result.text) < _END_CHARACTERS


def _stated_exit_code(call: Step, text: str, *, failed: bool) -> int | None:
    # Codex repeats the command, however long, above the exit code.
    head = text[: _END_CHARACTERS + 2 * len(call.command or "")].replace("\r\n", "\n")
    tail = text[-_END_CHARACTERS:].replace("\r\n", "\n")
    if call.tool in known.RAW_OUTPUT_TOOLS:
        return _code(re.match(known.RAW_OUTPUT_EXIT, head)) if failed else None
    for frame in known.EXIT_FRAMES_AT_START:
        if found := re.match(frame, head):
            return _code(found)
    if re.match(known.FRAME_AT_START, head):
        return None
    for frame in known.EXIT_FRAMES_AT_END:
        if found := re.search(frame, tail):
            return _code(found)
    if re.search(known.FRAME_AT_END, tail):
        return None
    fields = as_dict(unpacked_or_python(text))
    if fields:
        code = first({**as_dict(fields.get("metadata")), **fields}, *known.EXIT_KEYS)
        has_output = any(key.startswith(known.OUTPUT_KEYS) for key in fields)
        return as_int(code) if has_output else None
    return _code_on_outer_line(call.command or "", head, tail)


def _code_on_outer_line(command: str, head: str, tail: str) -> int | None:
    if re.search(known.PRINTS_STATUS, command):
        return None
    lines = (head.removeprefix("Observation:").lstrip().partition("\n")[0], tail.rpartition("\n")[2].strip())
    codes = set()
    for line in lines:
        is_prose = not re.search(r"[:=\[(<]", line)
        if re.fullmatch(known.PROGRAMS_EXIT_LINE, line) or (
            is_prose and re.search(known.RELAYS_OUTPUT, command)
        ):
            continue
        codes.add(_code(re.fullmatch(known.EXIT_LINE, line.strip())))
    codes.discard(None)
    return codes.pop() if len(codes) == 1 else None


def _code(found: re.Match[str] | None) -> int | None:
    return int(found[1]) if found else None
