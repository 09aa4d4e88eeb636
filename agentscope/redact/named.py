"""Finding a secret by the name that it is given, as in `API_KEY=...` and `--password ...`."""

import re
import string
from collections.abc import Iterator

from agentscope.knowledge import tokens
from agentscope.redact.syntax import QUOTE, SPACING, pattern, value_at
from agentscope.redact.words import (
    Span,
    is_generated,
    is_random,
    is_secret,
    name_kind,
    name_words,
)

_NAME_CHARACTERS = f"{string.ascii_letters}{string.digits}_.-"
# What diff, grep and editors' tools put before a line.
_LINE_PREFIX = r"(?:[^\s:]{1,200}[:-](?=\d{1,7}[:-]))?[ \t]{0,8}(?:\d{1,7}[:\t→|-])?[+>< -]?"
_NEXT_LINE = rf"(?:\r?\n|\\n){_LINE_PREFIX}[ \t]{{0,40}}"
_LINE_WORD = (
    r"""(?:(?!&&|\|\||</|\\+[nrt"]|[&;][\w.-]{1,40}=|;[\w ]{1,20}=)[^\s\0]){1,400}"""
    r"""(?=[ \t]*(?:[\r\n\0]|\\+[nr]|\Z)|[ \t]+#)"""
)

# A call, a subscript, or a string with a prefix.
_EXPRESSION = r"""[A-Za-z_][\w.:?!]*[(\[<](?:.*[(\[{)\]>]\Z|.*[)\]]\.\w+\Z|['"]|\Z)|[rbfu]{1,2}['"]"""

# A part of every name that suggests a secret. Most texts have none, and are passed over quickly.
HINT = (
    r"pass|pw|pswd|senha|secret|token|key|auth|cred|cookie|sess|sid|sig|code|ticket|pat|psk|salt|pepper|jwt"
    r"|pin(?![a-z])"
)
# From the name of a Terraform block to one of its attributes.
_BLOCK_START = r'" \{[^{}]{0,300}?\s'
# What can stand between a name and its value.
_SEPARATOR = (
    rf"(?P<pair>(?:{QUOTE}?(?:,? {{0,8}}|,?{_NEXT_LINE}|</key>\s{{0,40}}<)|{_BLOCK_START})"
    rf"{QUOTE}?(?:value|default|string){QUOTE}?(?: {{0,12}}[:=] ?|>))"
    rf"|(?P<block>: [|>]-?{_NEXT_LINE})"
    rf"|{QUOTE}?\]?(?:: ?\w{{1,12}}(?= = ))?(?P<sign>[ \t]{{0,30}}(?::=|=>|\?=|:-|=|:(?!:))[ \t]{{0,30}})"
    rf"|(?P<call>(?:{QUOTE}, {{0,20}}|\()(?={QUOTE}))"
    r"|(?P<tag>(?: [^<>\n]{1,100})?>(?:<!\[CDATA\[|\s{0,40}))"
    rf"|(?P<space>{SPACING})"
)


def named_values(text: str, lowered: str) -> Iterator[Span]:
    """Yield the secrets after `NAME=`, `name: `, `--name `, `<name>` and the like."""
    done = 0
    for hint in pattern(rf"(?:{HINT})(?:[\w-]{{0,60}}(?:\.[\w.-]{{1,40}}(?= ?=))?)").finditer(lowered):
        if hint.start() < done:
            continue
        head = text[max(hint.start() - 80, 0) : hint.start()]
        before = head.rstrip(_NAME_CHARACTERS)
        name = head[len(before) :] + text[hint.start() : hint.end()]
        if before.endswith("\\") and name[0] in "nrt":
            before, name = "\n", name[1:]
        in_query = before.endswith(("?", "&", "&amp;"))
        if before.endswith("://"):
            continue  # a URL's user, such as `x-access-token`
        if in_query and name_words(name)[-1:] and name_words(name)[-1] in tokens.QUERY_WORDS:
            name = name if name_kind(name) else "query_key"
        if not name_kind(name) or not (separator := pattern(_SEPARATOR).match(text, hint.end())):
            continue
        if span := _value_of(text, before, name, separator):
            done = span[1]
            yield span
        elif long_word := pattern(r"[^\s\0'\"&;,]{200,}").match(text, hint.end()):
            done = long_word.end()  # skip it, or it would be rescanned for each name inside it


def _value_of(text: str, before: str, name: str, separator: re.Match[str]) -> Span | None:
    """Return the span of the value that follows `name` and its separator, if that value is a secret."""
    start, sign = separator.end(), (separator["sign"] or "").strip()
    is_option = name.startswith("-") and not name.startswith(("--no-", "--ask-")) and before[-1:] in " \t\0"
    if separator["space"] and not (is_option or _is_directive(text, start, before, name)):
        return None
    if separator["tag"] or separator[0].endswith("string>"):
        is_element = before.endswith(("<", ":", "<key>"))
        element = pattern(r"([^<\n\0]{1,4000}?)(?:\]\]>)?\s{0,40}</").match(text, start)
        return element.span(1) if is_element and element and is_secret(name, element[1]) else None

    in_argv = before.endswith("\0") and not before.endswith("c\0") and (is_option or name.isupper())
    span = value_at(text, start, whole_argument=in_argv)
    is_quoted = span is not None and span[0] > start
    if not (is_quoted or in_argv or separator["space"]):
        span = _unquoted_value(text, start, before, name) or span
    if span is None:
        return None
    value = text[span[0] : span[1]]
    if separator["space"] and before.endswith("define "):
        # A C macro is a secret only if it is a string that does not just spell the macro's name.
        is_data = is_quoted and not all(word in name.lower() for word in name_words(value) or ["?"])
    elif separator["call"]:
        # `define("DB_PASSWORD", "x")` and `set_password("x1")`, but not `("password", "email")`.
        is_constant = before.rstrip("\\'\" ").endswith("(") and name.isupper() and not value.isupper()
        is_setter = separator[0] != "(" or name_kind(name) == "password"
        is_data = is_setter and (is_constant or (is_generated(value) and not name_kind(value)))
    elif name.lower().lstrip("-") == "pass" and sign == ":" and not is_quoted:
        is_data = is_random(value) and name.islower()  # test runners print `PASS: name`
    else:
        is_data = is_quoted or is_option or before.endswith(("?", "&", ";")) or bool(separator["block"])
        is_data = is_data or not _reads_as_code(
            before, name, separator[0], value, text[span[1] : span[1] + 4]
        )
    return span if is_data and is_secret(name, value) else None


def _is_directive(text: str, start: int, before: str, name: str) -> bool:
    """Whether `name value` sets a value, as `ENV NAME x` does, or `storePassword 'x'` on a line alone."""
    if before.endswith(("ENV ", "setenv ", "define ", "set -x ")):
        return True
    is_quoted_to_end = pattern(r"""(["'])[^\s"']{4,200}\1;?(?:[\r\n]|\Z)""").match(text, start)
    return bool(is_quoted_to_end and _starts_line(before)) and name_kind(name) in ("password", "token")


def _starts_line(before: str) -> bool:
    """Whether `before` ends at the start of a line, apart from indentation and a tool's line prefix."""
    return bool(pattern(rf"(?:\A|\n)(?:[^\s:]{{1,200}}:)?{_LINE_PREFIX}[ \t]*(?:- )?\Z").search(before))


def _unquoted_value(text: str, start: int, before: str, name: str) -> Span | None:
    """Return the span of an unquoted value with punctuation, where the context shows its end."""
    if re.search(r"/[^\s/]*\Z", before) and "://" not in before:
        source = r"""[^\s\0'"`\\;&|<>(){}\[\],/]{1,4000}"""  # in a file's name, which a `/` ends
    elif name.isupper() and before.endswith(("'", '"')) and text[start - 1] == "=":
        source = rf"(?:(?![&;][\w.-]{{1,40}}=)[^\s\0{before[-1]}]){{1,400}}(?<!\\)(?=\\*{before[-1]})"
    elif before.endswith(";") and text[start - 1] == "=":
        source = r"""[^\s\0;'"]{1,400}"""  # in a connection string
    elif before.endswith(("?", "&", "(", ", ", "{", "{ ", "`")):
        return None
    else:
        source = _LINE_WORD
    match = pattern(source).match(text, start)
    if match is None or match[0].startswith(("=", "'", '"', "\\", "`")):
        return None
    if match[0].startswith(("-", "[", "(")) and not (
        (name.isupper() or match[0][0] == "-") and is_random(match[0])
    ):
        return None
    value = match[0].rstrip("""'"`;,\\""") if source == _LINE_WORD else match[0]
    if not name.isupper() and re.match(r"[a-z_][\w.]*[(\[]", value):
        return None
    if pattern(_EXPRESSION).match(value):
        return None
    return start, start + len(value.rstrip(")]}") or value)


def _reads_as_code(before: str, name: str, separator: str, value: str, following: str) -> bool:
    """Whether an unquoted value is a variable or a type, as in `f(password=x)` or `password: str`."""
    if not re.fullmatch(r"[&*@!]?[A-Za-z_][\w.?:>-]*!?", value):
        return False
    is_attribute = re.fullmatch(r"[\w?]+(?:(?:\.|->|::)[A-Za-z_][\w?]*)+!?", value.lstrip("&*@!"))
    if is_attribute or is_random(value):
        return not is_random(value)
    ends_expression = following[:1] in (",", ")", "}") or following[:2] == " }"
    is_password = name_kind(name) == "password"
    if separator == "=" and not ends_expression and (is_password or name.isupper()):
        return bool(re.fullmatch(r"[a-z_]*pass(?:word|wd)", value))
    if is_generated(value, shortest=6):
        is_variable = "_" in value or name_kind(value) is not None
        has_password_digits = (
            re.search(r"(?i)[a-z]\d+[a-z]+\d|(?-i:[a-z]\d[a-z])|\d{3}\Z", value) and name_kind(name) != "key"
        )
        return (is_variable or not is_password) and not has_password_digits
    # A plain word is a password only in a line of configuration that holds nothing else.
    is_indented_assignment = "=" in separator and before.endswith(("  ", "\t"))
    ends_line = re.match(r"[ \t]*(?:[\r\n]|\\n|\Z)| +#", following)
    is_name = "_" in value or name_kind(value) or tokens.NOT_PASSWORDS.intersection(name_words(value))
    is_setting = _starts_line(before) and ends_line and not is_indented_assignment
    return not (is_password and is_setting and len(value) >= 6 and not is_name)
