"""What a tool call sets out to do, judged by the words of its name and the shape of its arguments."""

import re
import shlex
from dataclasses import dataclass, field
from typing import Any

from agentscope.knowledge import tools as known
from agentscope.model.step import Action
from agentscope.transcripts.jsontext import Json, as_dict, as_text, dicts, first, strings_in
from agentscope.transcripts.messages import Call

_FILE_VERBS: tuple[tuple[frozenset[str], Action], ...] = (
    (known.DELETE_NAMES, "delete"),
    (known.WRITE_NAMES, "write"),
    (known.SEARCH_NAMES, "search"),
    (known.READ_NAMES, "read"),
)


@dataclass(slots=True)
class Intent:
    action: Action
    command: str | None = None
    cwd: str | None = None
    paths: list[str] = field(default_factory=list)
    description: str = ""
    in_background: bool = False


def classify(call: Call) -> Intent:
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


def ends_turn(tool: str) -> bool:
    return tool.lower() in known.ANSWER_TOOLS


def final_answer(call: Call) -> str:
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
