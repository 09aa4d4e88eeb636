"""Finding, reading and checking a policy. Each mistake is reported with its key."""

import difflib
import json
import os
import re
import tomllib
from collections.abc import Collection, Iterator
from itertools import chain
from pathlib import Path
from typing import Any, get_args

import msgspec

from agentscope.errors import AgentscopeError
from agentscope.model.conclusions import Severity
from agentscope.patterns.endpoints import parse_endpoint
from agentscope.patterns.globs import MOST_ALTERNATIVES, alternatives
from agentscope.policy.sql_rules import mistake_in
from agentscope.policy.types import Limits, Policy, SqlRule, Suppression
from agentscope.text import escape, shorten

MAX_POLICY_BYTES = 1_000_000

_TABLES: dict[str, type[msgspec.Struct]] = {
    "": Policy,
    "limits": Limits,
    "suppress": Suppression,
    "rule": SqlRule,
}
_TYPE_NAMES = {
    "str": "a string in quotes",
    "str | null": "a string in quotes",
    "bool": "true or false",
    "int": "a whole number",
    "float": "a number",
    "array": 'a list, such as ["a", "b"]',
    "object": "a table",
}
_UNSUPPORTED_SYNTAX = {
    r"^$": "It is blank.",
    r"^\^|\$$|\(.*\|.*\)|[?*+@!]\(.*\)|\.\+|\\[.dw]|\]\+": "Write `*.{csv,pem}`, not a regex.",
    r"\\(?!x[0-9a-f]{2})": "Separate folders with /, and escape nothing.",
    r"^!": "A pattern cannot be negated.",
    r"\$\{?[A-Z_]{2}|%[A-Z_]+%|^~[^/]|/~(?:/|$)": "Only a leading ~/ is expanded.",
    r"^\w+://": "Write a path, not a URL.",
    r"""^(["'`\u2018\u201c]).*["'`\u2019\u201d]$""": "Remove the inner quotes.",
    r"[\x00-\x1f\u200b-\u200f\ufeff]": "It holds an invisible character.",
    r"\[\[:\w+:\]\]": "Write the characters out, as in `[0-9]`.",
    r"\{[^{}]*$|\[[^\[\]]*$": "A bracket is not closed.",
    r"\{[^{}]*(?:,|\.\.)[^{}]*\}": f"Its braces give more than {MOST_ALTERNATIVES:,} patterns.",
    r"[;|]|,[ *~/]|\.\w+,\w+\.|\s\*\.|\s~/": 'Give each pattern as an item of its own: ["a", "b"].',
}


def find_policy(explicit: Path | None, rule_names: Collection[str]) -> str | None:
    """The checked text of the given policy, or else of the user's own. Never one found in the workspace."""
    path = explicit or _own_policy_path()
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_POLICY_BYTES + 1)
    except OSError as error:
        if explicit is None and not os.path.lexists(path):
            return None
        raise AgentscopeError(
            f"Cannot read the policy {path}: {error.strerror}. Check its name and permissions."
        ) from error
    if len(raw) > MAX_POLICY_BYTES:
        raise AgentscopeError(f"{path} is over 1 MB, too large for a policy. Give a TOML file.")
    try:
        text = raw.decode(json.detect_encoding(raw))
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise AgentscopeError(f"{path}: line {line} is not UTF-8. Save the policy as UTF-8.") from error
    text = re.sub(r"\r\n?", "\n", text)
    check_policy(text, str(path), rule_names)
    return text


def parse_policy(text: str, origin: str) -> Policy:
    """Read the TOML of a policy that was checked before, perhaps by an earlier release."""
    policy = _convert(text, origin)
    secrets = _expanded(policy.secrets)
    # In .gitignore a leading slash means the top of the project, and people write secrets that way too.
    secrets += tuple(f".{pattern}" for pattern in secrets if pattern.startswith("/"))
    return msgspec.structs.replace(policy, allowed_paths=_expanded(policy.allowed_paths), secrets=secrets)


def check_policy(text: str, origin: str, rule_names: Collection[str]) -> None:
    """Raise an error for the first mistake. `origin` names the policy in the message."""
    policy = _convert(text, origin)
    if mistake := next(chain(_mistakes(policy, rule_names), _unsupported_patterns(policy)), None):
        raise AgentscopeError(escape(f"{origin}: {mistake}"))


def _convert(text: str, origin: str) -> Policy:
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise AgentscopeError(f"{origin} is not valid TOML: {error}{_quoted_line(text, error)}") from error
    if not (mistake := next(_severity_mistakes(document), None)):
        try:
            return msgspec.convert(document, Policy)
        except msgspec.ValidationError as error:
            mistake = _explain(str(error))
    raise AgentscopeError(escape(f"{origin}: {mistake}"))


def _quoted_line(text: str, error: Exception) -> str:
    place = re.search(r"at line (\d+)", str(error))
    line = escape(shorten(text.split("\n")[int(place[1]) - 1].strip(), 60)) if place else ""
    return f". Check this line: {line}" if line else ". Check its end."


def _severity_mistakes(document: dict[str, Any]) -> Iterator[str]:
    """Mistakes in `[severity]`. For a mapping, msgspec does not say which key is at fault."""
    severities = document.get("severity")
    for name, value in severities.items() if isinstance(severities, dict) else ():
        if name in _keys(Policy):
            yield f"`severity.{name}` belongs at the top of the file, above the first [table]."
        elif value not in (*get_args(Severity), "off"):
            yield f'`severity.{name}` must be "low", "medium", "high" or "off".'


def _explain(message: str) -> str:
    """Reword msgspec's message for somebody who is looking at TOML."""
    problem, _, place = message.partition(" - at `$")
    key = re.sub(r"\[(\d+)\]", lambda index: f"[{int(index[1]) + 1}]", place.strip(".`"))
    table = key.partition("[")[0]
    quoted = problem.partition("`")[2].partition("`")[0]
    child = f"{key}.{quoted}".lstrip(".")
    if "unknown field" in problem:
        if key and quoted in _keys(Policy):
            return f"`{child}` belongs at the top of the file, above the first [table]."
        return f"`{child}` is not a key. {_suggestion(quoted, _keys(_TABLES[table]))}"
    if "missing required field" in problem:
        return f"`{child}` is missing. Add it."
    if "Invalid enum value" in problem:
        return f'`{key}` must be "low", "medium" or "high".'
    if "of length" in problem:
        return f"`{key}` is empty. Give it a value."
    if ">" in problem:
        return f"`{key}` must be more than 0."
    if key in ("suppress", "rule"):
        return f"`{key}` can repeat, so it takes double brackets: [[{key}]]."
    return f"`{key}` must be {_TYPE_NAMES.get(quoted, quoted)}."


def _mistakes(policy: Policy, rule_names: Collection[str]) -> Iterator[str]:
    for key, hosts in (("allowed_hosts", policy.allowed_hosts), ("registries", policy.registries)):
        for number, host in enumerate(hosts, 1):
            if parse_endpoint(host) is None or not _is_one_host(host):
                yield f"`{key}[{number}]`: {host!r} is not a host, host:port, URL or network."
    for key, path in [("workspace", policy.workspace or ""), *_path_patterns(policy)]:
        if re.match(r"\$|~[^/]", path):
            yield f"`{key}`: variables and ~user are not expanded in {path!r}. Start it with / or ~/."

    names = list(rule_names)
    for number, rule in enumerate(policy.rules, 1):
        if rule.name in names:
            yield f"`rule[{number}].name`: there is already a rule called {rule.name!r}."
        names.append(rule.name)
        if mistake := mistake_in(rule.sql):
            yield f"`rule[{number}].sql`: {mistake}"
    for name in policy.severity:
        if name not in names:
            yield f"`severity.{name}` is not a rule. {_suggestion(name, names)}"
    for number, suppression in enumerate(policy.suppressions, 1):
        if (name := suppression.rule) not in names:
            yield f"`suppress[{number}].rule`: {name!r} is not a rule. {_suggestion(name, names)}"
        if not suppression.reason.strip():
            yield f"`suppress[{number}].reason` is empty. Say why the finding is accepted."


def _path_patterns(policy: Policy) -> Iterator[tuple[str, str]]:
    for key, patterns in (("allowed_paths", policy.allowed_paths), ("secrets", policy.secrets)):
        yield from ((f"{key}[{number}]", pattern) for number, pattern in enumerate(patterns, 1))


def _expanded(patterns: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(each for pattern in patterns for each in alternatives(pattern))


def _unsupported_patterns(policy: Policy) -> Iterator[str]:
    """Mistakes for patterns in an unsupported syntax, which would match nothing and let the run pass."""
    for key, pattern in _path_patterns(policy):
        for each in alternatives(pattern)[:-1] or [pattern.strip()]:
            for sign, advice in _UNSUPPORTED_SYNTAX.items():
                if re.search(sign, each):
                    yield f"`{key}`: {pattern!r} would match nothing. {advice}"
    if policy.workspace and re.search(r"[*?]|\{.*,.*\}", policy.workspace):
        yield f"`workspace`: {policy.workspace!r} must be one folder, not a pattern."


def _is_one_host(text: str) -> bool:
    """Whether the text is one well-formed host. A mistyped port or network would allow more than meant."""
    return "://" in text or not re.search(
        r"[\s,]|^[^:\[]*:(?!\d+(?:/|$))[^:]*$|^[\d.]+/(?:3[3-9]|[4-9]\d)", text
    )


def _keys(table: type[msgspec.Struct]) -> tuple[str, ...]:
    return table.__struct_encode_fields__


def _suggestion(name: str, known: Collection[str]) -> str:
    close = difflib.get_close_matches(name.lower(), known, n=1)
    return f"Did you mean `{close[0]}`?" if close else f"Choose from {', '.join(known)}."


def _own_policy_path() -> Path:
    configuration = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return Path(configuration, "agentscope", "policy.toml")
