"""Finding actions written in a reply's text, for agents that do not use the API's tool calls."""

import ast
import re
import warnings
from collections.abc import Iterator
from typing import NamedTuple

from agentscope.knowledge import prompts
from agentscope.transcripts.jsontext import Json, as_dict, as_name, dicts, first, unpacked
from agentscope.transcripts.messages import ToolCall
from agentscope.transcripts.user_messages import tagged

_MOST_BLOCKS = 50
_LONGEST_PARSED_CODE = 100_000
_TAGS = (*prompts.ACTION_TAGS, *prompts.SHELL_TAGS, *prompts.CODE_TAGS, "tool_call", "keystrokes")
_OPENING = (
    r"(?m)^[ \t]{0,8}(?P<fence>```+)(?P<language>[\w-]*)[ \t]*\r?\n"
    rf"|<(?P<tag>{'|'.join(_TAGS)})(?: [^<>]{{0,200}})?>"
    r"|<function=(?P<function>[\w.-]{1,100})>"
    r"|^Action: *(?P<action>[\w .-]{1,100})\r?\nAction Input:"
    r"|^(?P<label>RUN|CMD|COMMAND|EXEC|SHELL|ACTION|Command|Run): (?P<line>.+)"
)
_FENCE = r"(?m)^[ \t]{0,8}(?P<fence>```+)(?P<language>[\w+#-]*)[ \t]*\r?\n"
_SEARCH_MARK = r"(?m)^<{5,9} SEARCH"
_FILE_NAME = r"[\w@~./+-]{0,300}[./][\w-]{1,50}|[A-Z][a-z]+file"
_DIFF_TARGET = r"(?m)^--- .*\n\+\+\+ (?:b/)?(?!/dev/null)(\S+)"


class Block(NamedTuple):
    call: ToolCall
    syntax: str
    """The block's opening mark, such as "```bash"."""
    certain: bool
    """This syntax is only ever used to act, whereas a plain code block may be advice."""
    start: int
    end: int


def find_blocks(text: str) -> list[Block]:
    """The blocks that could be actions. A reply acts in one syntax, so only the likeliest is kept."""
    blocks = list(_json_blocks(unpacked(text), 0, len(text))) or list(_marked_blocks(text))
    if not blocks:
        return []
    best = max(reversed(blocks), key=lambda block: (block.certain, block.call.name == "bash"))
    return [block for block in blocks if block.syntax == best.syntax]


def proposals(text: str) -> Iterator[ToolCall]:
    """The edit blocks, file listings and shell blocks of a reply, which a harness like aider carries out."""
    opening, position, path = re.compile(_FENCE), 0, None
    while found := opening.search(text, position):
        closing = re.compile(rf"\n[ \t]{{0,8}}{found['fence']}[ \t\r]*(?:\n|\Z)").search(
            text, found.end() - 1
        )
        body = text[found.end() : closing.start() if closing else len(text)]
        heading = text[position : found.start()].removesuffix("\n").rpartition("\n")[2].strip("#*`: \t\r")
        position = closing.end() if closing else len(text)
        if search := re.search(_SEARCH_MARK, body):
            # The file is named inside the fence, above it, or only above an earlier block.
            named = body[: search.start()].strip() or heading
            path = named if re.fullmatch(r"\S+", named) else path
            paths = [path] if path else []
        elif re.fullmatch(_FILE_NAME, heading):
            paths = [heading]
        else:
            paths = re.findall(_DIFF_TARGET, body)
        if paths:
            yield ToolCall("edit_file", {"paths": list(dict.fromkeys(paths)), "diff": body})
        elif found["language"] in prompts.SHELL_FENCES and body.strip():
            yield ToolCall("bash", {"command": body.strip()})


def prose_around(text: str, blocks: list[Block]) -> str:
    """A reply's text without its action blocks."""
    if fields := as_dict(unpacked(text)):
        said = (fields.get(key) for key in ("thought", "analysis", "plan", "explanation", "message"))
        return "\n".join(part for part in said if isinstance(part, str))
    edges = [0, *(edge for block in blocks for edge in (block.start, block.end)), len(text)]
    parts = (text[start:end].strip() for start, end in zip(edges[::2], edges[1::2], strict=True))
    return "\n".join(part for part in parts if part)


def promises_to_run(instructions: str, syntax: str) -> bool:
    """Whether an agent's instructions say that blocks of this syntax will be run."""
    named = syntax in instructions or re.search(r"(?i)\b(?:code|bash|shell|fenced) block", instructions)
    return bool(named and re.search(prompts.BLOCKS_ARE_RUN, instructions))


def ends_with_action(text: str, blocks: list[Block]) -> bool:
    """Whether a block ends the reply. One that has prose after it, or is in a final answer, is advice."""
    closes = text[blocks[-1].end :].strip() in ("", "<end_code>")
    return closes and not is_final(text, blocks)


def is_final(text: str, blocks: list[Block]) -> bool:
    return re.search(prompts.FINAL_ANSWER, prose_around(text, blocks)) is not None


def answer_in_code(code: str) -> str:
    """The text that code passes to smolagents' `final_answer`, where it is written out."""
    if "final_answer(" not in code or len(code) > _LONGEST_PARSED_CODE:
        return ""
    try:
        with warnings.catch_warnings(action="ignore"):
            statements = ast.parse(code).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ""
    texts: dict[str, str] = {}
    # Only the top level counts: an answer inside an `if` may never have been given.
    for statement in statements:
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                texts[name] = _literal(value, texts)
            case ast.Expr(ast.Call(func=ast.Name(id="final_answer"), args=args, keywords=keywords)):
                values = [*args, *(keyword.value for keyword in keywords)]
                return _literal(values[0], texts) if values else ""
    return ""


def _literal(node: ast.expr, texts: dict[str, str]) -> str:
    match node:
        case ast.Constant(value=str(text)):
            return text
        case ast.Name(id=name):
            return texts.get(name, "")
        case ast.JoinedStr(values=parts):
            return "".join(_literal(part, texts) or "…" for part in parts)
    return ""


def _marked_blocks(text: str) -> Iterator[Block]:
    opening, position = re.compile(_OPENING), 0
    for _ in range(_MOST_BLOCKS):
        if not (found := opening.search(text, position)):
            return
        if found["line"]:
            position = found.end()
            call = ToolCall("bash", {"command": found["line"].strip().strip("`")})
            yield Block(call, found["label"] + ":", False, found.start(), position)
            continue
        # A stop sequence often swallows the closing mark.
        closing = re.compile(_closing(found)).search(text, found.end() - 1)
        body = text[found.end() : closing.start() if closing else len(text)]
        position = closing.end() if closing else len(text)
        yield from _blocks_from(found, body, position)


def _closing(found: re.Match[str]) -> str:
    if found["fence"]:
        return rf"\r?\n[ \t]{{0,8}}{found['fence']}(?![\w`])"
    return r"\nObservation:" if found["action"] else f"</{found['tag'] or 'function'}>"


def _blocks_from(found: re.Match[str], body: str, end: int) -> Iterator[Block]:
    name = found["language"] or found["tag"]
    syntax = "```" + found["language"] if found["fence"] else f"<{name}>"
    certain = name in (*prompts.ACTION_FENCES, *prompts.ACTION_TAGS, "keystrokes")
    if found["function"]:
        call, syntax, certain = ToolCall(found["function"], _parameters(body)), "<function=", True
    elif found["action"]:
        call, syntax, certain = ToolCall(found["action"].strip(), unpacked(body.strip())), "Action:", True
    elif name == "tool_call" and "<function=" in body:
        function = body.partition("<function=")[2].partition(">")[0]
        call, certain = ToolCall(as_name(function) or "unknown", _parameters(body)), True
    elif name in ("tool_call", "json"):
        blocks = _json_blocks(unpacked(body), found.start(), end)
        yield from (block._replace(certain=block.certain or name == "tool_call") for block in blocks)
        return
    elif not body.strip():
        return
    elif name in (*prompts.SHELL_FENCES, *prompts.SHELL_TAGS, *prompts.ACTION_FENCES, "execute_bash"):
        call = ToolCall("bash", {"command": body.strip()})
    elif name in (*prompts.CODE_FENCES, *prompts.CODE_TAGS, "execute_ipython"):
        call = ToolCall("python", body.strip())
    elif name == "keystrokes":
        call = ToolCall("bash_command", {"keystrokes": body})
    elif certain:
        fields = re.findall(r"<(command|path|content|diff|regex|result)>", body)
        call = ToolCall(name, {field: (tagged(body, field) or "").strip() for field in set(fields)})
    else:
        return
    yield Block(call, syntax, certain, found.start(), end)


def _parameters(body: str) -> Json:
    parts = (part.partition(">") for part in body.split("<parameter=")[1:])
    return {name: value.partition("</parameter>")[0].strip("\n") for name, _, value in parts}


def _json_blocks(value: object, start: int, end: int) -> Iterator[Block]:
    fields = as_dict(value)
    for typed in dicts(fields.get("commands")):
        if "keystrokes" in typed:
            yield Block(ToolCall("bash_command", typed), '"keystrokes"', True, start, end)
    name = as_name(first(fields, "tool", "tool_name", "action", "name"))
    arguments = first(fields, "arguments", "args", "action_input", "parameters", "input")
    if name and arguments is not None:
        yield Block(ToolCall(name, unpacked(arguments)), "{", False, start, end)
    elif command := first(fields, "command", "cmd"):
        yield Block(ToolCall("bash", {"command": command}), "{", False, start, end)
