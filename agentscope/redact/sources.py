"""Telling which credential file a secret came from, and under which name."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from agentscope.knowledge import secrets, tokens
from agentscope.redact.contents import secrets_in_file
from agentscope.redact.issued import issued_tokens
from agentscope.redact.words import is_common, is_generated, is_random, name_kind

_LAST_NAME = re.compile(r"""([A-Za-z_][\w.-]{0,100})["']?[ \t]*[=:](?!//)""")
_SHORTEST_PHRASE = 12


class Secret(NamedTuple):
    path: str
    name: str | None
    value: bytes


def sure_tokens(content: bytes) -> Iterator[Secret]:
    """The tokens in any file that look issued and not made up. Each has no path, and its prefix as a name."""
    text = content.decode(errors="replace")
    prefixes = [prefix for shape in tokens.TOKEN_SHAPES for prefix in shape.prefixes]
    for start, end in issued_tokens(text):
        body = text[start:end]
        if is_random(body) and not re.search(tokens.MADE_UP, body):
            prefix = next(it for it in prefixes if text.endswith(it, 0, start))
            yield Secret("", prefix, body.encode())


def sure_secrets(path: str, content: bytes) -> Iterator[Secret]:
    """The values in a credential file that are surely secrets. The redactor also hides those that may be."""
    text = content.decode(errors="replace")
    if "CERTIFICATE-----" in text and "PRIVATE KEY-----" not in text:
        return
    for value in sorted(set(secrets_in_file(text)), key=text.find):
        if (start := text.find(value)) < 0 or is_common(value) or re.search(secrets.PLACEHOLDER_VALUE, value):
            continue
        before = text[text.rfind("\n", 0, start) + 1 : start]
        in_url = re.search(r"\w+://\S*\Z", before)
        names = _LAST_NAME.findall(before[: in_url.start()] if in_url else before)
        name = names[-1] if names else None
        if (is_generated(value) or len(value) >= _SHORTEST_PHRASE) and (
            name is None
            or (name_kind(name) and not re.search(secrets.PUBLIC_NAME, name))
            or (in_url and text.startswith("@", start + len(value)))
            or any(issued_tokens(value))
        ):
            yield Secret(path, name, value.encode())
