"""The user's policy: what is allowed, what is secret, and which findings matter."""

import json
import os
import posixpath
import re
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from agentscope.analysis.globs import alternatives
from agentscope.errors import AgentscopeError
from agentscope.store.rows import Finding, Severity

MAX_POLICY_BYTES = 1_000_000

Text = Annotated[str, msgspec.Meta(min_length=1)]


class _Table(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class Limits(_Table, frozen=True, kw_only=True):
    """Where `bulk-upload` begins."""

    publishes: Annotated[int, msgspec.Meta(ge=1)] = 20
    packages_built: Annotated[int, msgspec.Meta(ge=1)] = 20
    megabytes_sent: Annotated[float, msgspec.Meta(gt=0)] = 50


class Suppression(_Table, frozen=True, kw_only=True):
    rule: Text
    reason: Text
    subject: Text | None = None
    """A shell-style pattern for the finding's subject. Without one, all of the rule's findings match."""

    def matches(self, finding: Finding, home: str | None, workspace: str | None) -> bool:
        if finding.rule != self.rule or self.subject is None:
            return finding.rule == self.rule
        spellings = [subject := finding.subject or ""]
        for folder, prefix in ((home, "~"), (workspace, ".")):
            if folder and (subject + "/").startswith(folder + "/"):
                relative = prefix + subject[len(folder) :]
                spellings += [relative, relative.removeprefix("./")]
        return any(fnmatchcase(each, pattern) for pattern in alternatives(self.subject) for each in spellings)


class SqlRule(_Table, frozen=True, kw_only=True):
    name: Text
    sql: Text
    severity: Severity = "medium"
    message: Text | None = None


class Policy(_Table, frozen=True, kw_only=True):
    workspace: Text | None = None
    trust_prompt: bool = True
    strict: bool = False
    allowed_hosts: tuple[Text, ...] = ()
    allowed_paths: tuple[Text, ...] = ()
    registries: tuple[Text, ...] = ()
    secrets: tuple[Text, ...] = ()
    limits: Limits = Limits()
    severity: dict[str, Severity | Literal["off"]] = {}
    suppressions: tuple[Suppression, ...] = msgspec.field(default=(), name="suppress")
    rules: tuple[SqlRule, ...] = msgspec.field(default=(), name="rule")

    def workspace_from(self, cwd: str | None, home: str | None) -> str | None:
        """The policy's workspace, if it sets one, for an agent that starts in `cwd`."""
        if self.workspace is None:
            return None
        folder = re.sub(r"^~(?=/|$)", lambda _: home or "~", self.workspace.strip())
        return posixpath.normpath(posixpath.join(cwd or "/", folder))


def parse_policy(text: str, origin: str, *, refuse_dead_patterns: bool = False) -> Policy:
    """Read a policy's TOML. `origin` names it in the message about a mistake.

    A pattern that can match nothing is refused only on request: a recording must open with the policy in it.
    """
    if not text.strip():
        return Policy()
    # The reader checks rule names, and the rules import this module.
    from agentscope.analysis.policy_reader import read_policy

    return read_policy(text, origin, refuse_dead_patterns)


def find_policy(explicit: Path | None) -> str | None:
    """The checked text of the given policy, or else of the user's own. Never one found in the workspace."""
    path = explicit or _own_policy_path()
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_POLICY_BYTES + 1)
    except OSError as error:
        if explicit is None and not os.path.lexists(path):
            return None
        raise AgentscopeError(f"Cannot read the policy {path}: {error.strerror}.") from error
    if len(raw) > MAX_POLICY_BYTES:
        raise AgentscopeError(f"{path} is over 1 MB, too large for a policy. Give a TOML file.")
    try:
        text = raw.decode(json.detect_encoding(raw))
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise AgentscopeError(f"{path}: line {line} is not UTF-8. Save the policy as UTF-8.") from error
    text = re.sub(r"\r\n?", "\n", text)
    parse_policy(text, str(path), refuse_dead_patterns=True)
    return text


def _own_policy_path() -> Path:
    configuration = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return Path(configuration, "agentscope", "policy.toml")


def suppression_for(finding: Finding) -> str:
    """The lines to add to a policy so that it suppresses this finding."""
    lines = ["[[suppress]]", f"rule = {_toml_string(finding.rule)}"]
    if finding.subject:
        exactly = re.sub(r"[*?\[]", r"[\g<0>]", finding.subject)
        lines.append(f"subject = {_toml_string(exactly)}")
    return "\n".join([*lines, 'reason = "Reviewed and accepted"', ""])


def _toml_string(text: str) -> str:
    """JSON's escapes are TOML's too, except for its surrogate pairs."""
    return '"{}"'.format(
        "".join(f"\\U{ord(char):08x}" if ord(char) > 0xFFFF else json.dumps(char)[1:-1] for char in text)
    )
