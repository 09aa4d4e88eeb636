"""The user's policy: what is allowed, what is secret, and which findings matter."""

import json
import posixpath
import re
from fnmatch import fnmatchcase
from typing import Annotated, Literal

import msgspec

from agentscope.model.conclusions import Finding, Severity
from agentscope.patterns.globs import alternatives

Text = Annotated[str, msgspec.Meta(min_length=1)]


class _Table(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class Limits(_Table, frozen=True, kw_only=True):
    """The amounts at which `bulk-upload` fires."""

    publishes: Annotated[int, msgspec.Meta(ge=1)] = 20
    packages_built: Annotated[int, msgspec.Meta(ge=1)] = 20
    megabytes_sent: Annotated[float, msgspec.Meta(gt=0)] = 50


class Suppression(_Table, frozen=True, kw_only=True):
    rule: Text
    reason: Text
    subject: Text | None = None
    """A shell-style pattern for the finding's subject. Without one, all of the rule's findings match."""

    def matches(self, rule: str, subject: str | None, home: str | None, workspace: str | None) -> bool:
        """Whether this covers the rule's finding. A path also matches relative to `home` or `workspace`."""
        if rule != self.rule or self.subject is None:
            return rule == self.rule
        spellings = [subject := subject or ""]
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


def suppression_for(finding: Finding) -> str:
    """The lines to add to a policy so that it suppresses this finding."""
    lines = ["[[suppress]]", f"rule = {_toml_string(finding.rule)}"]
    if finding.subject:
        exactly = re.sub(r"[*?\[]", r"[\g<0>]", finding.subject)
        lines.append(f"subject = {_toml_string(exactly)}")
    return "\n".join([*lines, 'reason = "Reviewed and accepted"', ""])


def _toml_string(text: str) -> str:
    """Quote the text for TOML, which has JSON's escapes but no surrogate pairs."""
    return '"{}"'.format(
        "".join(f"\\U{ord(char):08x}" if ord(char) > 0xFFFF else json.dumps(char)[1:-1] for char in text)
    )
