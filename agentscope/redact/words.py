"""Deciding whether a name suggests a secret, and whether a value can be one."""

import re
from functools import lru_cache
from typing import Literal

from agentscope.knowledge import tokens

PLACEHOLDER = "REDACTED"

Span = tuple[int, int]
NameKind = Literal["password", "token", "key", "pin"]

_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_NAME_WORD = re.compile(r"[A-Z]?[a-z]+[0-9]*|[A-Z]+(?![a-z])[0-9]*")
_SYLLABLES = re.compile(r"(?i)(?=.*[aeiouy])(?!.*[^aeiouy]{5})[a-z]{3,}|by|id|to|is|of|on|in|at|as")
_CONSONANTS = re.compile(r"(?i)[b-df-hj-np-tv-xz]{7}")
_RUN = re.compile(r"[A-Za-z0-9]{8,200}")
_REFERENCE = re.compile(
    r"\\*\$(?:[{(]|\d\Z|(?:[A-Z0-9_]+|[A-Za-z_]+\d?(?:_\w+)?)(?![\w!#%^&*]))"  # a shell's or PHP's variable
    r"|<[^<>]*>|[BCI]<\$\w+>|\{.*\}|\{\{|#\{|%[(s]|%\w+%\Z|[*xX.•]+\Z"  # a template or a mask
    r"|this\.#"  # a private member in JavaScript
    r"|~/|\.\.?/|\w+://"
)
_VERSION = re.compile(r"[~^v<>=]{0,2}\d+\.\d+\.\d[\w.+-]{0,20}")
_FILE_NAME = re.compile(
    r"id_[a-z]{2,5}\d*|[\w./-]*\.(?:json|ya?ml|toml|txt|pem|key|p12|ini|cfg|conf|env|py|[jt]s|md|sh)"
)


def name_words(name: str) -> list[str]:
    """Split a name into words: `DB_PASSWORD_2`, `db.password` and `dbPassword` give db and password."""
    found = [word.lower() for word in _NAME_WORD.findall(name)]
    numbered = tokens.NEUTRAL_SUFFIXES | tokens.PLAIN_SUFFIXES | tokens.PLAIN_QUALIFIERS
    return [word if word in numbered else word.rstrip("0123456789") for word in found]


def is_plain_name(name: str) -> bool:
    """Whether the name says that its value is no secret, as `DB_HOST` and `PUBLIC_KEY` do."""
    words = name_words(name)
    while words and words[-1] in tokens.NEUTRAL_SUFFIXES:
        words.pop()
    if not words:
        return False
    is_qualified = len(words) > 1 and words[-2] in tokens.PLAIN_QUALIFIERS
    return words[-1] in tokens.PLAIN_SUFFIXES or (is_qualified and words[-1] in ("key", "keys", "token"))


@lru_cache(4096)
def name_kind(name: str) -> NameKind | None:
    """Return the kind of secret that a name suggests. A "key" counts only with a random value."""
    words = name_words(name)
    if is_plain_name(name):
        return None
    for at in reversed(range(len(words))):
        if kind := _word_kind(words[at], words[at - 1] if at else None):
            if (
                name.isupper() and words[at] not in ("auth", "cookie", "pass")
            ) or tokens.NEUTRAL_SUFFIXES.issuperset(words[at + 1 :]):
                return kind
            return "key"  # `password_reset_form` is about a password
    return "pin" if words[-1:] == ["pin"] else None


def _word_kind(word: str, previous: str | None) -> NameKind | None:
    is_qualified = previous in tokens.SECRET_QUALIFIERS
    if word in tokens.PASSWORD_WORDS or word.endswith(("password", "passwd")):
        return "password"
    if word == "pass" and is_qualified:
        return "password"
    if word in tokens.TOKEN_WORDS or word.endswith(tokens.JOINED_WORDS) or (word == "key" and is_qualified):
        return "token"
    return "key" if word in tokens.KEY_WORDS and (previous or word not in ("key", "keys")) else None


def is_secret(name: str, value: str) -> bool:
    """Whether `value`, given as data under `name`, is a secret."""
    kind = name_kind(name)
    if kind is None or not is_literal(value) or _VERSION.fullmatch(value):
        return False
    if kind == "pin":
        return len(value) >= 4 and value.isdigit()  # `LED_PIN=13` is a connector
    if kind == "password":
        is_label = " " in value and any(name_kind(word) for word in value.split())
        return len(value) >= 4 and not is_label
    if re.search(r"\s", value) or _FILE_NAME.fullmatch(value):
        return False
    if re.search(r"\[\^|\(\?[:=]|[a0]-[z9]\]", value):  # a regular expression, as in a lexer's `token`
        return False
    if kind == "key":
        is_hash = not name.isupper() and is_hex(value) and name_words(name)[-1] not in tokens.KEY_WORDS
        return len(value) >= 12 and is_distinctive(value) and not is_hash
    # In `ENV_TOKEN = "APP_TOKEN"`, the value is one more name.
    is_name = re.fullmatch(r"[A-Z_-]+|[a-z_-]+", value) and name_kind(value)
    return is_generated(value) or (name.isupper() and len(value) >= 12 and not is_name)


def is_unlabelled_token(name: str, value: str) -> bool:
    """Whether a variable holds a token though its name does not say so. Hashes and ids do not count."""
    if not re.fullmatch(r"[\w+/-]{24,500}=*", value) or is_hex(value) or re.match(tokens.NOT_TOKENS, value):
        return False
    return not is_plain_name(name) and is_opaque(value) and is_literal(value) and not value.islower()


def is_literal(value: str) -> bool:
    """Whether a value is data, and not a variable, a template, a path, or already redacted."""
    if not value or value.endswith(PLACEHOLDER) or value.lower() in tokens.NOT_PASSWORDS:
        return False
    if value.startswith("/"):
        is_base64 = re.fullmatch(r"(?!/(?:tmp|home|var|run|etc)/)(?=.*[A-Z])[A-Za-z0-9+/=]{20,}", value)
        return bool(is_base64) and is_opaque(value)
    return not _REFERENCE.match(value)


def is_generated(value: str, shortest: int = 8) -> bool:
    """Whether a value is one word that is random, or that mixes letters with digits or symbols."""
    if len(value) < shortest or re.search(r"\s", value) or not re.search(r"[A-Za-z]", value):
        return False
    return bool(re.search(r"\d|.[!#$%^&*].", value)) or is_random(value)


def is_distinctive(value: str) -> bool:
    """Whether a value is generated, and unlike names such as `us-east-1` and `test_case_12`."""
    if not is_generated(value):
        return False
    return is_random(value) or bool(
        re.search(r"[!#$%^&*]", value) or re.fullmatch(r"(?=.{12})[^\W_]+", value)
    )


def is_random(value: str) -> bool:
    """Whether it has a run of letters and digits that does not read as words and numbers."""
    return _mixes_cases(value) or any(_is_random_run(match[0]) for match in _RUN.finditer(value))


def _mixes_cases(value: str) -> bool:
    """Whether it changes case more often than a name in camel case does, counting across `-` and `_`."""
    if not re.fullmatch(r"[A-Za-z0-9_-]{12,200}", value) or value.islower() or value.isupper():
        return False
    if len(re.findall(r"[_-]", value)) > max(2, len(value) // 7):  # as in `X509_STORE_CTX_get0`
        return False
    pieces = _PIECE.findall(value)
    capitals = sum(map(str.isupper, value)) / max(sum(map(str.isalpha, value)), 1)
    in_words = sum(len(piece) for piece in pieces if _SYLLABLES.fullmatch(piece))
    return 0.3 <= capitals <= 0.85 and len(value) <= 3.4 * len(pieces) and in_words <= 0.8 * len(value)


def is_opaque(word: str) -> bool:
    """Whether a word is mostly random, unlike a name that ends in a short hash."""
    runs = re.findall(r"[A-Za-z0-9]+", word)
    in_random = sum(len(run) for run in runs if is_random(run) and (is_hex(word) or not is_hex(run)))
    return in_random >= max(12, len(word) // 2) or _mixes_cases(word)


@lru_cache(16_384)
def _is_random_run(run: str) -> bool:
    pieces = _PIECE.findall(run)
    numbers = [piece for piece in pieces if piece.isdigit()]
    letters = len(run) - sum(map(len, numbers))
    in_words = sum(len(piece) for piece in pieces if _SYLLABLES.fullmatch(piece))
    if letters < 3 or len(set(run)) < 5:
        return False
    if len(numbers) >= 3 or (len(run) >= 12 and _CONSONANTS.search(run) and in_words <= 0.7 * letters):
        return True
    # A single number, as in `Ed25519PublicKey`, does not suggest randomness.
    return len(pieces) >= 4 and in_words <= 0.6 * (len(run) if len(numbers) > 1 else letters)


def is_hex(value: str) -> bool:
    """Whether a value has only hex digits and dashes, as hashes, commit ids and UUIDs do."""
    return bool(re.fullmatch(r"[0-9a-fA-F-]+", value))


def is_common(value: str) -> bool:
    """Whether a value is a default that is also an ordinary name, such as `postgres`."""
    return tokens.COMMON_WORDS.issuperset(value.lower().split("_"))
