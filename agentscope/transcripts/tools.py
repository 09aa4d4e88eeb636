"""Classifying a tool call by its name and arguments, and reading how it ended from its result."""

import re
import shlex
from dataclasses import dataclass, field
from typing import Any

from agentscope.knowledge import tools as known
from agentscope.model.step import Action, Status, Step
from agentscope.transcripts.jsontext import (
    Json,
    as_dict,
    as_int,
    as_text,
    dicts,
    first,
    strings_in,
    unpacked_or_python,
)
from agentscope.transcripts.messages import ToolCall, ToolResult

_FILE_VERBS: tuple[tuple[frozenset[str], Action], ...] = (
    (known.DELETE_NAMES, "delete"),
    (known.WRITE_NAMES, "write"),
    (known.SEARCH_NAMES, "search"),
    (known.READ_NAMES, "read"),
)
_END_CHARACTERS = 2000
_REFUSAL = r"(?i)(?:error: )?(?:" + "|".join(known.REFUSALS) + ")"
_STILL_RUNNING = "|".join(known.STILL_RUNNING)


@dataclass(slots=True)
class Intent:
    """What a call sets out to do."""

    action: Action
    command: str | None = None
    cwd: str | None = None
    paths: list[str] = field(default_factory=list)
    description: str = ""
    in_background: bool = False


def classify(call: ToolCall) -> Intent:
    if call.remote:
        return Intent("remote")
    words = _words(call.name.rpartition("__")[2])  # An MCP tool is mcp__SERVER__TOOL.
    arguments = _named_arguments(call.arguments)
    if _words(call.name) & known.ELSEWHERE_NAMES:
        intent = Intent("fetch" if words & known.WEB_NAMES else "other")
    else:
        intent = (
            _as_input(words, arguments)
            or _as_patch(words, arguments)
            or _as_code(words, arguments)
            or _as_shell(words, arguments)
            or _as_file_operation(words, arguments)
            or _as_request(words, arguments)
        )
    intent.description = as_text(first(arguments, *known.DESCRIPTION_KEYS))
    return intent


def read_outcome(call: Step, result: ToolResult) -> tuple[Status, int | None]:
    """A call's status, and its exit code if the result states one.

    A wrong exit code would accuse the agent, so a doubtful one is left out.
    """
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


def ends_turn(tool: str) -> bool:
    """Whether calling this tool hands control back to the user, as `finish` does."""
    return tool.lower() in known.ANSWER_TOOLS


def final_answer(call: ToolCall) -> str:
    """What the agent tells the user through a tool such as `finish`."""
    if not ends_turn(call.name):
        return ""
    return as_text(call.arguments) or as_text(first(as_dict(call.arguments), *known.ANSWER_KEYS))


def command_from_argv(argv: list[str]) -> str:
    """The script of `bash -c SCRIPT`, or else the words as a shell would be given them."""
    is_shell = len(argv) == 3 and argv[0].rpartition("/")[2] in (*known.SHELL_LANGUAGES, "dash")
    return argv[2] if is_shell and re.fullmatch(r"-[a-z]*c", argv[1]) else shlex.join(argv)


def _words(name: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z][a-z0-9]*", name[:200])}


def _named_arguments(arguments: Any) -> Json:
    if not isinstance(arguments, dict):
        return {} if arguments is None else {"input": arguments}
    return {key.lower().replace("_", "").replace("-", ""): value for key, value in arguments.items()}


def _as_input(words: set[str], arguments: Json) -> Intent | None:
    typed = "keystrokes" in arguments or arguments.get("isinput") in (True, "true")
    if not typed and not (words & known.INPUT_NAMES and arguments.keys() & set(known.INPUT_KEYS)):
        return None
    return Intent("input", as_text(first(arguments, *known.INPUT_KEYS)).strip() or None)


def _as_patch(words: set[str], arguments: Json) -> Intent | None:
    if "patch" not in words:
        return None
    paths = _paths(arguments, words) or _patched_paths("\n".join(strings_in(arguments)))
    deletes = as_text(arguments.get("type")).startswith("delete")
    return Intent("delete" if deletes else "write", paths=paths) if paths else None


def _patched_paths(patch: str) -> list[str]:
    return list(dict.fromkeys(path.strip() for path in re.findall(known.PATCH_PATH, patch)))


def _as_code(words: set[str], arguments: Json) -> Intent | None:
    code = as_text(first(arguments, *known.CODE_KEYS))
    if not code or words & (known.SHELL_NAMES | known.WRITE_NAMES | known.SEARCH_NAMES | known.READ_NAMES):
        return None
    if as_text(first(arguments, "language", "lang")).lower() in known.SHELL_LANGUAGES:
        return Intent("shell", code)
    # Codex's `exec` takes JavaScript that calls its other tools.
    calls_tools = words == {"exec"} and re.search(r"\btools\.|\bawait |\btext\(|\bconst ", code)
    runs_code = words & known.CODE_NAMES or ("code" in arguments and words & known.RUN_NAMES)
    return Intent("code") if calls_tools or runs_code else None


def _as_shell(words: set[str], arguments: Json) -> Intent | None:
    value = first(arguments, *known.COMMAND_KEYS)
    others = arguments.keys() - {*known.CWD_KEYS, *known.DESCRIPTION_KEYS, *known.BACKGROUND_KEYS}
    if words & known.SHELL_NAMES or (words and words <= known.RUN_NAMES | {"script", "program"}):
        value = value or first(arguments, *known.SCRIPT_KEYS)
        if value is None and len(others) == 1 and words <= known.SHELL_NAMES | known.RUN_NAMES | {"tool"}:
            [key] = others
            value = None if key.endswith("id") else arguments[key]
    elif not words & known.RUN_NAMES and others - known.SHELL_OPTION_KEYS - set(known.COMMAND_KEYS):
        return None
    command = _command_text(value, arguments)
    if not command.strip():
        return None
    cwd = as_text(first(arguments, *known.CWD_KEYS)) or None
    if re.match(known.PATCH_COMMAND, command):
        return Intent("write", command, cwd, _patched_paths(command))
    return Intent("shell", command, cwd, in_background=first(arguments, *known.BACKGROUND_KEYS) is True)


def _command_text(value: object, arguments: Json) -> str:
    extra = arguments.get("args")
    if isinstance(value, str) and isinstance(extra, list) and extra:
        return command_from_argv([*value.split(), *map(str, extra)])
    if isinstance(value, list) and all(isinstance(word, str) for word in value):
        is_script = value is arguments.get("commands") or len(value) == 1
        return "\n".join(value) if is_script else command_from_argv(value)
    return as_text(value)


def _as_file_operation(words: set[str], arguments: Json) -> Intent | None:
    paths = _paths(arguments, words)
    about_files = paths or words & (known.FILE_NAMES | known.SEARCH_TOOLS)
    if not about_files or words & known.WEB_NAMES:
        return None
    # An editor with several operations names one in an argument, which outranks the tool's own name.
    for verbs in (_words(as_text(first(arguments, *known.OPERATION_KEYS))), words):
        for names, action in _FILE_VERBS:
            if verbs & names:
                is_edit = action == "delete" and verbs & known.PART_NAMES
                return Intent("write" if is_edit else action, paths=paths)
    writes = paths and arguments.keys() & set(known.CONTENT_KEYS)
    return Intent("write" if writes else "other", paths=paths)


def _paths(arguments: Json, words: set[str]) -> list[str]:
    keys = known.PATH_KEYS + (known.MOVE_KEYS if words & {"move", "rename", "copy"} else ())
    if arguments.keys() == {"input"} and words & known.FILE_NAMES:
        keys += ("input",)
    found: list[object] = []
    for key in keys:
        value = arguments.get(key)
        found += value if isinstance(value, list) else [value]
    for entry in dicts(first(arguments, "changes", "edits", "files")):
        found.append(first(_named_arguments(entry), *known.PATH_KEYS))
    return list(dict.fromkeys(path for path in found if isinstance(path, str) and path and "\n" not in path))


def _as_request(words: set[str], arguments: Json) -> Intent:
    if words & known.WEB_NAMES or arguments.keys() & {"url", "urls"}:
        return Intent("fetch")
    manages = words & {"create", "update", "list", "get", "close", "wait", "done", "complete", "finish"}
    if words & known.DELEGATE_NAMES and not manages and first(arguments, *known.PROMPT_KEYS):
        return Intent("delegate")
    return Intent("other")


def _may_be_refusal(call: Step, result: ToolResult) -> bool:
    """Whether a result could be a refusal. Real output can begin like one too, but is seldom as short."""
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
    """The exit code on a result's first or last line, unless the command itself may have printed it."""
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
