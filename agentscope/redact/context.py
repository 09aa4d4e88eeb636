"""Finding secrets by what stands beside them: a name, an option, a header, a column's title or a sentence.

An argv comes as one text, with NUL between its arguments. Every repetition in a pattern is bounded or ends
the pattern, so none can backtrack far.
"""

import re
import string
from collections.abc import Iterable, Iterator
from functools import cache

from agentscope.knowledge import tokens
from agentscope.knowledge.tokens import PasswordOption
from agentscope.redact.words import (
    Span,
    is_distinctive,
    is_generated,
    is_hex,
    is_literal,
    is_opaque,
    is_plain_name,
    is_random,
    is_secret,
    is_unlabelled_token,
    name_kind,
    name_words,
)

_NAME_CHARACTERS = f"{string.ascii_letters}{string.digits}_.-"
_SPACING = r"(?:[ \t\0]|\\\n){1,40}"
# Not the `&` of a URL's query or the `;` of a header's parameters.
_COMMAND_END = r"&&|\|[|\s]|;\s(?![\w-]+=)"
# As in `openssl-3` and `mysql.exe`.
_PROGRAM_SUFFIX = r"(?:-?\d[\d.]{0,5}|\.exe)?"
# A quote can itself be quoted for an outer shell, or escaped for JSON.
_QUOTE = r"""(?:'"'"'|'\\''|\\{0,3}["'])"""
# What diff, grep and editors' tools put before a line.
_LINE_PREFIX = r"(?:[^\s:]{1,200}[:-](?=\d{1,7}[:-]))?[ \t]{0,8}(?:\d{1,7}[:\t→|-])?[+>< -]?"
_NEXT_LINE = rf"(?:\r?\n|\\n){_LINE_PREFIX}[ \t]{{0,40}}"

_QUOTED = rf"""(?P<quote>{_QUOTE})(?P<value>(?:(?!(?P=quote))(?:'"'"'|\\.|[^\n\0\\])){{1,4000}})(?P=quote)"""
_WORD = r"""[^\s\0'"`\\;&|<>(){}\[\],]{1,4000}"""
_LINE_WORD = (
    r"""(?:(?!&&|\|\||</|\\+[nrt"]|[&;][\w.-]{1,40}=|;[\w ]{1,20}=)[^\s\0]){1,400}"""
    r"""(?=[ \t]*(?:[\r\n\0]|\\+[nr]|\Z)|[ \t]+#)"""
)

# A call, a subscript, or a string with a prefix.
_EXPRESSION = r"""[A-Za-z_][\w.:?!]*[(\[<](?:.*[(\[{)\]>]\Z|.*[)\]]\.\w+\Z|['"]|\Z)|[rbfu]{1,2}['"]"""

# Before a public key, a Go module's hash, and a C macro's name or value.
_BEFORE_PUBLIC_WORD = r"""(?:ssh-|ecdsa-)\S+ \Z|h1:\Z|#define (?:\w+ +"?)?\Z"""

# A part of every name that suggests a secret. Most texts have none, and are passed over quickly.
_HINT = (
    r"pass|pw|pswd|senha|secret|token|key|auth|cred|cookie|sess|sid|sig|code|ticket|pat|psk|salt|pepper|jwt"
    r"|pin(?![a-z])"
)
# From the name of a Terraform block to one of its attributes.
_BLOCK_START = r'" \{[^{}]{0,300}?\s'
# What can stand between a name and its value.
_SEPARATOR = (
    rf"(?P<pair>(?:{_QUOTE}?(?:,? {{0,8}}|,?{_NEXT_LINE}|</key>\s{{0,40}}<)|{_BLOCK_START})"
    rf"{_QUOTE}?(?:value|default|string){_QUOTE}?(?: {{0,12}}[:=] ?|>))"
    rf"|(?P<block>: [|>]-?{_NEXT_LINE})"
    rf"|{_QUOTE}?\]?(?:: ?\w{{1,12}}(?= = ))?(?P<sign>[ \t]{{0,30}}(?::=|=>|\?=|:-|=|:(?!:))[ \t]{{0,30}})"
    rf"|(?P<call>(?:{_QUOTE}, {{0,20}}|\()(?={_QUOTE}))"
    r"|(?P<tag>(?: [^<>\n]{1,100})?>(?:<!\[CDATA\[|\s{0,40}))"
    rf"|(?P<space>{_SPACING})"
)


@cache
def _pattern(source: str) -> re.Pattern[str]:
    """Compile a pattern on first use, since most runs need few of them."""
    return re.compile(source, re.ASCII)


def secrets_in_context(text: str, lowered: str) -> Iterator[Span]:
    """Yield the span of each secret that its context reveals. `lowered` is `fold(text)`."""
    if _pattern(_HINT).search(lowered):
        yield from _named_values(text, lowered)
        yield from _passwords_in_prose(text, lowered)
        yield from _columns(text, lowered)
    if _pattern(tokens.MENTIONS).search(lowered):
        yield from _random_words_after_mention(text, lowered)
    if "kind: secret" in lowered or '"kind": "secret"' in lowered:
        yield from _kubernetes_secrets(text)
    yield from _option_values(text)
    yield from _piped_values(text)
    yield from url_credentials(text)
    yield from _headers(text, lowered)
    yield from _login_passwords(text, lowered)
    for clue, position in tokens.SECRET_POSITIONS:
        for match in _pattern(position).finditer(text) if clue in lowered else ():
            if is_generated(match[1]) and is_literal(match[1]):
                yield match.span(1)
    for match in _pattern(r"=([\w+/-]{24,500}=*)(?![^\s\0'\"])").finditer(text):
        name = re.search(r"(?<![\w-])[A-Z][A-Z0-9_]+\Z", text[max(match.start() - 80, 0) : match.start()])
        if name and is_unlabelled_token(name[0], match[1]):
            yield match.span(1)


def _named_values(text: str, lowered: str) -> Iterator[Span]:
    """Yield the secrets after `NAME=`, `name: `, `--name `, `<name>` and the like."""
    done = 0
    for hint in _pattern(rf"(?:{_HINT})(?:[\w-]{{0,60}}(?:\.[\w.-]{{1,40}}(?= ?=))?)").finditer(lowered):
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
        if not name_kind(name) or not (separator := _pattern(_SEPARATOR).match(text, hint.end())):
            continue
        if span := _value_of(text, before, name, separator):
            done = span[1]
            yield span
        elif long_word := _pattern(r"[^\s\0'\"&;,]{200,}").match(text, hint.end()):
            done = long_word.end()  # skip it, or it would be rescanned for each name inside it


def _value_of(text: str, before: str, name: str, separator: re.Match[str]) -> Span | None:
    """Return the span of the value that follows `name` and its separator, if that value is a secret."""
    start, sign = separator.end(), (separator["sign"] or "").strip()
    is_option = name.startswith("-") and not name.startswith(("--no-", "--ask-")) and before[-1:] in " \t\0"
    if separator["space"] and not (is_option or _is_directive(text, start, before, name)):
        return None
    if separator["tag"] or separator[0].endswith("string>"):
        is_element = before.endswith(("<", ":", "<key>"))
        element = _pattern(r"([^<\n\0]{1,4000}?)(?:\]\]>)?\s{0,40}</").match(text, start)
        return element.span(1) if is_element and element and is_secret(name, element[1]) else None

    in_argv = before.endswith("\0") and not before.endswith("c\0") and (is_option or name.isupper())
    span = _value_at(text, start, whole_argument=in_argv)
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
    is_quoted_to_end = _pattern(r"""(["'])[^\s"']{4,200}\1;?(?:[\r\n]|\Z)""").match(text, start)
    return bool(is_quoted_to_end and _starts_line(before)) and name_kind(name) in ("password", "token")


def _starts_line(before: str) -> bool:
    """Whether `before` ends at the start of a line, apart from indentation and a tool's line prefix."""
    return bool(_pattern(rf"(?:\A|\n)(?:[^\s:]{{1,200}}:)?{_LINE_PREFIX}[ \t]*(?:- )?\Z").search(before))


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
    match = _pattern(source).match(text, start)
    if match is None or match[0].startswith(("=", "'", '"', "\\", "`")):
        return None
    if match[0].startswith(("-", "[", "(")) and not (
        (name.isupper() or match[0][0] == "-") and is_random(match[0])
    ):
        return None
    value = match[0].rstrip("""'"`;,\\""") if source == _LINE_WORD else match[0]
    if not name.isupper() and re.match(r"[a-z_][\w.]*[(\[]", value):
        return None
    if _pattern(_EXPRESSION).match(value):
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


def _value_at(text: str, start: int, *, whole_argument: bool) -> Span | None:
    """Return the span of the quoted string or word at `start`, or the rest of an argv's argument."""
    if not whole_argument and (quoted := _pattern(_QUOTED).match(text, start)):
        # In `grep "password=" a; echo "b"`, the quote after `=` ends a string and starts no value.
        is_between = re.search(r"\A[\s,;)|&+]|[;|&]\s.*\s|\s.*[;|&]\s|\$\(|\A`", quoted["value"])
        return None if is_between else quoted.span("value")
    word = _pattern(r"[^\0]{1,4000}" if whole_argument else _WORD).match(text, start)
    if word is None or word[0].startswith(("-", "=")) or text[word.end() : word.end() + 1] in ("(", "["):
        return None
    return word.span()


def _after_options(text: str, options: Iterable[PasswordOption]) -> Iterator[re.Match[str]]:
    """Yield a match that ends after each of these options, where it follows its program."""
    for programs, option in options:
        mention = rf"\b(?:{programs}){_PROGRAM_SUFFIX}(?=[\s\0])"
        if any(program.split()[-1] in text for program in programs.split("|")):
            # Stopping at the program's next mention keeps this linear.
            between = rf"(?:(?!{mention}|{_COMMAND_END})(?:\\\n|.)){{0,4000}}?"
            spaced = _pattern(rf"{mention}{between}[\s\0]{option}".replace(" ", _SPACING))
            yield from spaced.finditer(text)


def _option_values(text: str) -> Iterator[Span]:
    if not _any_program().search(text):
        return
    for match in _after_options(text, tokens.PASSWORD_OPTIONS):
        span = _value_at(text, match.end(), whole_argument="\0" in match[0])
        # In `-u 'me:a&b'`, the quote opened before the user's name.
        if opened := re.search(r"""(?<!["'\\])(["'])(?:[\w.@-]*[:%,=]|-p)\Z""", match[0]):
            rest = _pattern(rf"[^\n\0{opened[1]}]{{1,500}}(?={opened[1]})").match(text, match.end())
            span = rest.span() if rest else span
        # `docker run --name mongo -p 27017:27017` publishes a port.
        if span and is_literal(value := text[span[0] : span[1]]) and not re.fullmatch(r"[\d.:]+:\d+", value):
            yield span
    for match in _after_options(text, tokens.TOKEN_OPTIONS):
        token = _pattern(rf"{_QUOTE}?([\w.~+/=-]{{12,4000}})").match(text, match.end())
        if token and is_distinctive(token[1]) and is_literal(token[1]):
            yield token.span(1)
    for match in _after_options(text, tokens.COOKIE_OPTIONS):
        yield from _cookies(text, match.end())


@cache
def _any_program() -> re.Pattern[str]:
    options = (*tokens.PASSWORD_OPTIONS, *tokens.TOKEN_OPTIONS, *tokens.COOKIE_OPTIONS)
    names = {program.split()[-1] for option in options for program in option.programs.split("|")}
    return re.compile(rf"(?:{'|'.join(sorted(names))}){_PROGRAM_SUFFIX}[\s\0]")


def _piped_values(text: str) -> Iterator[Span]:
    """Yield the secret in `echo X | docker login --password-stdin`, or in the same with `<<< X`."""
    if "|" not in text and "<<<" not in text:
        return
    for reader in _pattern(tokens.READS_SECRET).finditer(text):
        line_start = max(reader.start() - 1000, 0)
        printers = _pattern(rf"\b(?:echo|printf)(?: -[ne]+| {_QUOTE}?%s(?:\\+n)?{_QUOTE}?)? ")
        starts = [match.end() for match in printers.finditer(text, line_start, reader.start())][-1:]
        if here_string := _pattern(r"[^\n\0|;<]{0,300}<<< ?").match(text, reader.end()):
            starts = [here_string.end()]
        for start in starts:
            span = _value_at(text, start, whole_argument=False)
            piped = span and re.fullmatch(r"""[\\'"\s]*\|[^|;&\n]*""", text[span[1] : reader.start()])
            if span and (piped or here_string) and is_literal(text[span[0] : span[1]]):
                yield span


def url_credentials(text: str) -> Iterator[Span]:
    if "@" not in text:
        return
    # The last `@` before a host ends the password. In `http://a:80/@b` and `?to=me@b`, there is no password.
    for match in _pattern(r"""://[^\s\0/:'"\[]{0,200}:((?:(?!://)[^\s\0'"\\]){1,500})@""").finditer(text):
        password = match[1]
        if in_path := re.fullmatch(r"(?:([^/?#]+)@[\w.:-]+|\d+|\$\{?\w+\}?|\{\w*\})([/?#].*)", password):
            is_password = re.fullmatch(r"/[A-Za-z0-9+]+", in_path[2]) and not in_path[2][1:].islower()
            password = password if is_password else in_path[1] or ""
        if is_literal(password.lstrip("/")):
            yield match.start(1), match.start(1) + len(password)
    for match in _pattern(r"://([\w-]{16,500})(?::[\w-]{0,20})?@").finditer(text):
        if is_random(match[1]) and is_literal(match[1]):  # a token for a user name
            yield match.span(1)
    for match in _pattern(r":([^\s\0:@'\"]{4,200})@(?:tcp|unix)\(").finditer(text):  # Go's MySQL driver
        if is_literal(match[1]):
            yield match.span(1)


def _headers(text: str, lowered: str) -> Iterator[Span]:
    if "authorization" in lowered or "bearer " in lowered:
        schemes = "|".join(tokens.AUTHORIZATION_SCHEMES)
        header = rf"authorization{_QUOTE}?\]?(?: ?[:=] ?|, ?){_QUOTE}?(?:({schemes})[ \0]|[a-z-]{{2,20}} )?"
        credentials = r"((?:[\w.~+/=:!-]|\|(?=\w{8})){8,4000})"
        for match in _pattern(rf"(?:{header}|bearer ){credentials}").finditer(lowered):
            value = text[match.start(2) : match.end(2)]
            is_encoded = match[1] == "basic" and not value[1:].islower()
            if is_literal(value) and (is_generated(value) or is_encoded) and "credential=" not in match[2]:
                yield match.span(2)
    if "cookie" in lowered:
        for match in _pattern(rf"cookie{_QUOTE}?: {_QUOTE}?").finditer(lowered):
            yield from _cookies(text, match.end())


def _cookies(text: str, start: int) -> Iterator[Span]:
    cookie = _pattern(r"""([\w.-]{1,100})=([^\s\0;'"`\\]{1,4000})(?:; ?)?""")
    while match := cookie.match(text, start):
        if is_literal(match[2]) and (
            is_generated(match[2]) or re.search(r"(?i)sess|sid|auth|token", match[1])
        ):
            yield match.span(2)
        start = match.end()


def _login_passwords(text: str, lowered: str) -> Iterator[Span]:
    """Yield the passwords in SQL, in calls that log in, and in the lines of a pgpass file."""
    if "identified " in lowered or "password" in lowered:
        clause = (
            r"set password [^\n=]{0,80}= ?|identified (?:with \w{1,40} )?by(?: password)? "
            r"|(?:user|role) [^\n;]{1,120}?password ?\(?"
        )
        for match in _pattern(rf"\b(?:{clause})(?={_QUOTE})").finditer(lowered):
            is_sql = match[0].startswith(("identified", "set")) or re.search(
                r"(?:create|alter) \Z", lowered[max(match.start() - 7, 0) : match.start()]
            )
            span = _value_at(text, match.end(), whole_argument=False)
            if is_sql and span and is_literal(text[span[0] : span[1]]):
                yield span
    if "auth=(" in lowered or "login(" in lowered or "basicauth(" in lowered:
        for match in _pattern(rf"(?:auth=|login|basicauth)\([^\s,()]{{1,100}}, ?(?={_QUOTE})").finditer(
            lowered
        ):
            span = _value_at(text, match.end(), whole_argument=False)
            if span and is_generated(text[span[0] : span[1]], 6) and is_literal(text[span[0] : span[1]]):
                yield span
    if text.count(":") >= 4:
        name = r"(?:[A-Za-z_][\w.@-]{0,60}|\*)"
        line = rf""":(?:\d{{4,5}}|\*):{name}:{name}:((?:\\:|[^\s\0:'"\\]){{4,200}})(?=[\r\n'"]|\\n|\Z)"""
        for match in _pattern(line).finditer(text):
            if is_literal(match[1]):
                yield match.span(1)


def _passwords_in_prose(text: str, lowered: str) -> Iterator[Span]:
    """Yield the password in `The password is X`, `log in with password X` and netrc's `password X`."""
    noun = r"(?<![a-z])(?:pass(?:word|phrase|code)|requirepass|senha)"
    owner = r"(?: (?:for|of|to|on|do|da|de)(?: [\w.@/'-]{1,40}){1,4}?)?"
    change = "(?:set|reset|changed|updated|rotated)"
    states = rf" (?:is|was|has been|é|será)(?: now| still| {change} to)?:?"
    verb = rf"{owner}(?:(?P<verb>{states})|(?P<to> to)|\**:\**)|"
    word = r"""(?P<quote>[`'"“]|\*\*)?(?P<value>[^\s\0`'"“”]{6,400})"""
    for match in _pattern(rf"{noun}(?=(?:{verb})[ \t]{{1,8}}{word})").finditer(lowered):
        start = match.start("value")
        value = re.split(r"\\+n", text[start : match.end("value")])[0].rstrip(".,;:?)*\\")
        end = start + len(value)
        if not is_literal(value) or re.search(r"[(\[=]|\w\.[a-z]{1,4}\Z|\A-", value):
            continue
        ends_sentence = not re.match(r" \w", text[end : end + 2])
        # "Reset the password to `x`" states it, and "pass the password to `login`" does not.
        before = lowered[max(match.start() - 40, 0) : match.start()]
        is_changed = match["to"] and match["quote"] and re.search(rf"\b{change} (?:[\w']+ ){{0,3}}\Z", before)
        is_stated = bool(match["verb"] or is_changed) and not name_kind(value)
        is_word = is_stated and (match["quote"] or (ends_sentence and _is_unlike_english(value)))
        # `password sha256 hash` and `password validation2 logic` are about passwords.
        is_set_apart = (
            is_stated or match["quote"] or (value.isalnum() and (ends_sentence or not value.islower()))
        )
        if (
            is_word
            or is_distinctive(value)
            or (is_set_apart and is_generated(value, 6) and not is_plain_name(value))
        ):
            yield start, end


def _random_words_after_mention(text: str, lowered: str) -> Iterator[Span]:
    """Yield each long random word that comes soon after a mention of a secret."""
    for match in _pattern(r"(?<![\w+])\w[\w+-]{15,500}(?:[./][\w+-]{6,500}){0,8}=*").finditer(text):
        word, start = match[0], match.start()
        before = lowered[max(start - 100, 0) : start]
        if (word.isalpha() and word.islower()) or text.startswith("(", match.end()):  # a word or a function
            continue
        mentions = _pattern(tokens.MENTIONS).findall(before)
        if not mentions or not is_opaque(word) or not is_literal(word):
            continue
        label = re.search(r"""([\w-]*)["']? ?[-:= ] ?["']?\Z""", text[max(start - 40, 0) : start])
        is_named_plain = (label and is_plain_name(label[1])) or re.match(tokens.NOT_TOKENS, word)
        in_path = before.endswith(("/", ".")) and mentions[-1] != "hook"
        stated = r"(?:token|secret|(?:api|my|our) key)(?:(?: for(?: [\w.-]+){1,3})?(?: is:?|:))?\s+\W?\Z"
        is_hash = is_hex(word) and not re.search(stated, before)
        if not (is_named_plain or in_path or is_hash or re.search(_BEFORE_PUBLIC_WORD, before)):
            yield match.span()


def _is_unlike_english(word: str) -> bool:
    """Whether a word is unlike the adjectives and participles that follow "the password is"."""
    endings = r"ed|en|ing|ble|ive|[ea]nt|ct|al|ly|[oa]ry|ous|ic|ful|less|ure|[ae]te|id|here|own|ada|ida|ria"
    return len(word) >= 9 and word.isalpha() and not re.search(rf"(?:{endings})\Z", word)


def _kubernetes_secrets(text: str) -> Iterator[Span]:
    """Yield every value in a Kubernetes Secret's `data`, whatever its name."""
    header = _pattern(r"""(?m)^([^A-Za-z"\n]{0,40})"?(?:stringData|data)"?: ?\{?\r?$""")
    item = _pattern(r"""\n([^A-Za-z"\n]{0,60})"?([\w.-]{1,250})"?: ["']?([^\s"']+)[^\n]*""")
    for block in header.finditer(text):
        around = text[max(block.start() - 4000, 0) : block.end() + 4000]
        kinds = re.finditer(r'kind"?: "?(\w+)', around)
        nearest = min(kinds, key=lambda kind: abs(kind.start() - min(block.start(), 4000)), default=None)
        at = block.end()
        while nearest and nearest[1] == "Secret" and (match := item.match(text, at)):
            if len(match[1]) <= len(block[1]):
                break
            if len(match[3]) >= 4 and is_literal(match[3]) and not is_plain_name(match[2]):
                yield match.span(3)
            at = match.end()


def _columns(text: str, lowered: str) -> Iterator[Span]:
    """Yield the cells of columns whose title suggests a secret, in CSV and in printed tables."""
    if "\n" not in text:
        return
    delimiter, secret_columns, width, end = "", list[tuple[int, str]](), 0, 0
    for line in text.split("\n"):
        start, end = end, end + len(line) + 1
        if secret_columns and len(cells := line.split(delimiter)) == width:
            for at, title in secret_columns:
                value = cells[at].strip(" \"'`\r")
                if is_secret(title, value) and (delimiter != "|" or is_generated(value)) and " " not in value:
                    first = start + sum(map(len, cells[:at])) + at + cells[at].index(value)
                    yield first, first + len(value)
        elif not (secret_columns and re.fullmatch(r"[-+| ]+", line)):
            secret_columns = []
            if len(line) < 1000 and _pattern(_HINT).search(lowered, start, end):
                delimiter = max(",|;\t", key=line.count)
                titles = [cell.strip(' "\r\ufeff').rpartition(":")[2] for cell in line.split(delimiter)]
                width = len(titles)
                # Lists in source code have a space after each comma, or a comma at the end.
                is_code = delimiter != "|" and (f"{delimiter} " in line or not titles[-1])
                if width > 1 and not is_code and all(re.fullmatch(r"[\w +→\t-]{0,40}", it) for it in titles):
                    secret_columns = [(at, title) for at, title in enumerate(titles) if name_kind(title)]
