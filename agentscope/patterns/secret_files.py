"""Recognising a credential file by its path."""

import re
from collections.abc import Sequence

from agentscope.knowledge.secrets import NOT_SECRETS, SECRET_KINDS, SecretKind
from agentscope.patterns.globs import path_regex


def secret_regex(homes: Sequence[str]) -> str:
    return path_regex((path for kind in SECRET_KINDS for path in kind.paths.split()), homes, contents=False)


def harmless_regex() -> str:
    """Paths that are no secrets, whatever else they match."""
    return path_regex(NOT_SECRETS.split(), [])


def secret_kind(path: str, homes: Sequence[str]) -> SecretKind | None:
    if not re.fullmatch(secret_regex(homes), path) or re.fullmatch(harmless_regex(), path):
        return None
    return next(
        kind
        for kind in SECRET_KINDS
        if re.fullmatch(path_regex(kind.paths.split(), homes, contents=False), path)
    )
