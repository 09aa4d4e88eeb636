"""Shell scripts as lists of simple commands. Nothing is expanded or run.

A script that would cost far more than its length suggests is not parsed: it has no commands, and
`is_understood` is false for it.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Literal, NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from agentscope.knowledge.utilities import BUILTINS, PREFIXES, SHELL_OPTIONS_WITH_VALUE, SHELLS

_MAX_NESTING = 4
# Each stage of parsing may go over a script's text this many times.
_MAX_PASSES = 32
_READ_BYTES = 256
# Below this length the worst case takes milliseconds.
_SHORT_BYTES = 1024
# The parser reports after each 100 steps. This is about 10,000 words; quoted text is one word.
_MAX_PROGRESS_REPORTS = 500
_COMMANDS = {"command", "declaration_command", "unset_command", "test_command"}
_REDIRECTS = {"file_redirect", "heredoc_redirect", "herestring_redirect"}
_BRANCHES = {
    "if_statement", "case_statement", "for_statement", "c_style_for_statement", "while_statement",
    "function_definition",
}  # fmt: skip
_SUBSTITUTIONS = {"command_substitution", "process_substitution"}
_OPERATORS = {"&&": "&&", "||": "||", "|": "|", "|&": "|"}
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "a": "\a", "b": "\b", "e": "\x1b", "f": "\f", "v": "\v"}

Nesting = Literal["none", "branch", "substitution"]


class Redirect(NamedTuple):
    operator: str
    """Without its descriptor: `>`, `>>`, `<`, `&>` and so on. Copies such as `2>&1` are left out."""
    path: str

    @property
    def writes(self) -> bool:
        return ">" in self.operator


@dataclass(frozen=True, slots=True, kw_only=True)
class SimpleCommand:
    words: tuple[str, ...]
    """Unquoted, with `$HOME`, `*.py` and the like as written. Empty for a bare `A=1` or `> file`."""
    assignments: tuple[tuple[str, str], ...] = ()
    redirects: tuple[Redirect, ...] = ()
    here_text: str | None = None
    """The body of its here-document or here-string."""
    conditional: bool = False
    """It may never run: it follows `&&` or `||`, or lies in a branch, a loop or a function."""
    background: bool = False
    pipeline: int | None = None
    """The same number for all the commands of one pipeline."""
    operator: str = ";"
    """What joins it to the command before: `&&`, `||`, `|`, or else `;`."""
    nesting: Nesting = "none"
    """A loop, a function, a negation and a group after `||` count as branches."""
    subshell: int | None = None
    """The same number for all the commands between one pair of parentheses."""
    stdout: Redirect | None = None
    """The one of `redirects` that takes its standard output."""

    @property
    def argv(self) -> tuple[str, ...]:
        """The words from the real program on, past `sudo`, `env`, `timeout` and the like."""
        return without_prefixes(self.words)

    @property
    def program(self) -> str:
        """The real program's name, without its folder."""
        argv = self.argv
        return argv[0].rpartition("/")[2] if argv else ""

    @property
    def builtin(self) -> bool:
        """Whether the shell runs it without starting a process."""
        argv = self.argv
        return not argv or argv[0] in BUILTINS


class _Parsed(NamedTuple):
    commands: tuple[SimpleCommand, ...]
    complete: bool


@lru_cache(maxsize=16_384)
def simple_commands(script: str) -> tuple[SimpleCommand, ...]:
    """The commands of `script` in written order, those in `$(...)` included, as far as it parses."""
    return _parse(script).commands


def all_commands(script: str) -> Iterator[SimpleCommand]:
    """`simple_commands`, each followed by those of the script that it hands to `sh -c` or `eval`."""
    try:
        return iter(list(_with_inner_commands(script, _MAX_NESTING, _Budget(len(script)))))
    except _OverBudget:
        return iter(simple_commands(script))


@lru_cache(maxsize=16_384)
def is_understood(script: str) -> bool:
    """False after a syntax error or past a limit: `simple_commands` may then miss some or all commands."""
    return _parse(script).complete


class _OverBudget(Exception):
    pass


class _Budget:
    """Limits work in proportion to a script's length. It counts, so that results are repeatable."""

    def __init__(self, length: int) -> None:
        self._left = _MAX_PASSES * (length + _READ_BYTES)

    def spend(self, characters: int) -> None:
        self._left -= characters
        if self._left < 0:
            raise _OverBudget


def _with_inner_commands(script: str, depth: int, budget: _Budget) -> Iterator[SimpleCommand]:
    budget.spend(len(script))
    for command in simple_commands(script):
        yield command
        if depth and (inner := inner_script(command)):
            for nested in _with_inner_commands(inner, depth - 1, budget):
                yield replace(
                    nested,
                    conditional=nested.conditional or command.conditional,
                    background=nested.background or command.background,
                    pipeline=None if nested.pipeline is None else hash((inner, nested.pipeline)),
                )


def inner_script(command: SimpleCommand) -> str | None:
    """The script that `command` hands to `eval`, to `sh -c` or to a shell's standard input."""
    argv = command.argv
    if argv[:1] == ("eval",):
        return " ".join(argv[1:])
    if argv and is_shell(argv[0]):
        return shell_script(argv) or command.here_text
    return None


def is_shell(program: str) -> bool:
    """Whether a path or an argv[0] names a shell. A login shell's argv[0] starts with a dash."""
    return program.rpartition("/")[2].removeprefix("-") in SHELLS


def shell_script(argv: Sequence[str]) -> str | None:
    """Return SCRIPT if `argv` is any form of `sh -c SCRIPT`."""
    if not argv or not is_shell(argv[0]):
        return None
    has_script = False
    words = iter(argv[1:])
    for word in words:
        if word == "--":
            return next(words, None) if has_script else None
        if not word.startswith(("-", "+")):
            return word if has_script else None
        short = not word.startswith("--")
        has_script = has_script or (short and "c" in word)
        if word in SHELL_OPTIONS_WITH_VALUE or (short and word.endswith(("o", "O"))):
            next(words, None)
    return None


def without_prefixes(words: Sequence[str]) -> tuple[str, ...]:
    """`sudo -u me env A=1 make test` gives `make test`. A prefix with no command after it stays."""
    start = 0
    while start < len(words) and (prefix := PREFIXES.get(words[start].rpartition("/")[2])):
        position = start + 1
        while position < len(words) and re.match(r"-|\w+=", words[position]):
            if words[position] in prefix.queries:
                return tuple(words[start:])
            position += 2 if words[position] in prefix.options_with_value else 1
        position += prefix.operands
        if position >= len(words):
            break
        start = position
    return tuple(words[start:])


@cache
def _language() -> Language:
    return Language(tree_sitter_bash.language())


def _parse(script: str) -> _Parsed:
    source = script.encode("utf-8", "replace")
    try:
        if len(source) > _SHORT_BYTES:
            _try_parsing(source)
        root = Parser(_language()).parse(source).root_node
        return _Parsed(tuple(_walk(root, _Budget(len(source)))), complete=not root.has_error)
    except _OverBudget:
        return _Parsed((), complete=False)


def _try_parsing(source: bytes) -> None:
    """Raise `_OverBudget` where the grammar would take quadratic time or memory.

    On a run of `|` its scanner reads the rest again for every token, which the count of reads catches.
    A syntax error after a long pipeline copies every reading of it, which the count of steps bounds.
    """
    reads_left, reports_left = _MAX_PASSES * (len(source) // _READ_BYTES + _READ_BYTES), _MAX_PROGRESS_REPORTS

    def read(offset: int, _: object) -> bytes:
        nonlocal reads_left
        reads_left -= 1
        # Whole characters only: the parser crashes if the rest of one never comes.
        return (
            source[offset : offset + _READ_BYTES].decode(errors="ignore").encode() if reads_left > 0 else b""
        )

    def should_stop(*_: object) -> bool:
        nonlocal reports_left
        reports_left -= 1
        return reports_left < 0

    with suppress(ValueError):  # The parser was stopped.
        Parser(_language()).parse(read, progress_callback=should_stop)
    if reads_left <= 0 or reports_left < 0:
        raise _OverBudget


class _Context(NamedTuple):
    conditional: bool = False
    background: bool = False
    pipeline: int | None = None
    redirects: tuple[Node, ...] = ()
    operator: str = ";"
    nesting: Nesting = "none"
    subshell: int | None = None


def _walk(root: Node, budget: _Budget) -> Iterator[SimpleCommand]:
    # Not recursive, because a chain of a thousand `&&` is a tree a thousand deep.
    pending = [(root, root, _Context())]
    while pending:
        node, parent, context = pending.pop()
        budget.spend(len(context.redirects))
        if node.type in _COMMANDS or _is_bare(node, parent):
            # A command's words repeat the text of those nested in it, and a group's redirects are shared.
            budget.spend(sum(part.end_byte - part.start_byte for part in (node, *context.redirects)))
            yield _command(node, context)
            context = context._replace(pipeline=None, redirects=())
        pending += [(child, node, inner) for child, inner in _children(node, context)][::-1]


def _is_bare(node: Node, parent: Node) -> bool:
    """Whether the node is `A=1` or `> file` with no command. `parent` is passed, as `Node.parent` is slow."""
    if node.type == "variable_assignment":
        return parent.type not in _COMMANDS
    return node.type == "redirected_statement" and node.child_by_field_name("body") is None


def _children(node: Node, context: _Context) -> Iterator[tuple[Node, _Context]]:
    if node.type == "pipeline" and context.pipeline is None:
        context = context._replace(pipeline=node.start_byte)
    elif node.type in _BRANCHES:
        context = context._replace(conditional=True)
    context = _nested_in(node, context)
    children, operator = node.children, context.operator
    redirects = context.redirects
    if node.type == "redirected_statement":
        own = tuple(child for child in children if child.type in _REDIRECTS)
        redirects += own
        # The grammar puts the rest of `cat <<END | sh` inside the redirect.
        if context.pipeline is None and any(part.type == "pipeline" for one in own for part in one.children):
            context = context._replace(pipeline=node.start_byte)
    for position, child in enumerate(children):
        if child.type in ("&&", "||"):
            context = context._replace(conditional=True)
        operator = _OPERATORS.get(child.type, operator)
        if not child.is_named or not (child.child_count or child.type in _COMMANDS):
            continue
        is_last = position == len(children) - 1
        # The grammar hangs the redirect of `a && b > file` on the whole list; the shell gives it to `b`.
        redirected = child.type not in _REDIRECTS and (is_last or node.type not in ("list", "pipeline"))
        background = context.background or (not is_last and children[position + 1].type == "&")
        own_redirects = redirects if redirected else ()
        yield child, context._replace(background=background, redirects=own_redirects, operator=operator)
        operator = ";"


def _nested_in(node: Node, context: _Context) -> _Context:
    if node.type == "subshell":
        context = context._replace(subshell=node.start_byte)
    if node.type in _SUBSTITUTIONS:
        return context._replace(nesting="substitution")
    is_alternative = context.operator == "||" and node.type in ("subshell", "compound_statement")
    if context.nesting == "none" and (is_alternative or node.type in (*_BRANCHES, "negated_command")):
        return context._replace(nesting="branch")
    return context


def _command(node: Node, context: _Context) -> SimpleCommand:
    words: list[str] = []
    assignments: list[tuple[str, str]] = []
    redirect_nodes = list(context.redirects)
    if node.type == "test_command":
        words = _source(node).split()
    else:
        for part in [node] if node.type == "variable_assignment" else node.children:
            if part.type in _REDIRECTS:
                redirect_nodes.append(part)
            elif part.type == "variable_assignment" and not words:
                name, _, value = _unquoted(part).partition("=")
                assignments.append((name, value))
            elif part.type != "comment":
                words.append(_unquoted(part))

    redirects: list[Redirect] = []
    here_text = stdout = None
    for redirect in redirect_nodes:  # It grows: a here-document holds the redirects that follow it.
        if redirect.type == "file_redirect":
            operator = next((part.type for part in redirect.children if not part.is_named), "")
            destination = [_unquoted(one) for one in redirect.children_by_field_name("destination")]
            path, *arguments = destination or [""]
            words += arguments
            if path and not (operator.endswith("&") and path.rstrip("-").isdigit()):
                redirects.append(Redirect(operator, path))
                if ">" in operator and _source(redirect).startswith((">", "1", "&")):
                    stdout = redirects[-1]
        elif redirect.type == "herestring_redirect":
            here_text = _unquoted(redirect.children[-1])
        else:
            words += map(_unquoted, redirect.children_by_field_name("argument"))
            redirect_nodes += redirect.children_by_field_name("redirect")
            here_text = "".join(_source(part) for part in redirect.children if part.type == "heredoc_body")
    return SimpleCommand(
        words=tuple(words),
        assignments=tuple(assignments),
        redirects=tuple(redirects),
        here_text=here_text,
        conditional=context.conditional,
        background=context.background,
        pipeline=context.pipeline,
        operator=context.operator,
        nesting=context.nesting,
        subshell=context.subshell,
        stdout=stdout,
    )


def _source(node: Node) -> str:
    return (node.text or b"").decode("utf-8", "replace")


def _unquoted(node: Node) -> str:
    if node.type in ("command_name", "concatenation", "variable_assignment"):
        return "".join(map(_unquoted, node.children))
    text = _source(node)
    if node.type == "raw_string":
        return text[1:-1]
    if node.type == "string":
        return re.sub(r'\\\n|\\([$`"\\])', r"\1", text[1:-1])
    if node.type == "ansi_c_string":
        return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), text[2:-1])
    return re.sub(r"\\(.)", r"\1", text) if node.type == "word" else text
