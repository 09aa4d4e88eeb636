"""Finding secrets by what stands beside them: a name, an option, a header, a column's title or a sentence."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from agentscope.knowledge import tokens
from agentscope.knowledge.tokens import PasswordOption
from agentscope.redact.named import HINT, named_values
from agentscope.redact.syntax import QUOTE, SPACING, pattern, value_at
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
)

# Not the `&` of a URL's query or the `;` of a header's parameters.
_COMMAND_END = r"&&|\|[|\s]|;\s(?![\w-]+=)"
# As in `openssl-3` and `mysql.exe`.
_PROGRAM_SUFFIX = r"(?:-?\d[\d.]{0,5}|\.exe)?"

# Before a public key, a Go module's hash, and a C macro's name or value.
_BEFORE_PUBLIC_WORD = r"""(?:ssh-|ecdsa-)\S+ \Z|h1:\Z|#define (?:\w+ +"?)?\Z"""


def secrets_in_context(text: str, lowered: str) -> Iterator[Span]:
    """Yield the span of each secret that its context reveals. `lowered` is `fold(text)`."""
    if pattern(HINT).search(lowered):
        yield from named_values(text, lowered)
        yield from _passwords_in_prose(text, lowered)
        yield from _columns(text, lowered)
    if pattern(tokens.MENTIONS).search(lowered):
        yield from _random_words_after_mention(text, lowered)
    if "kind: secret" in lowered or '"kind": "secret"' in lowered:
        yield from _kubernetes_secrets(text)
    yield from _option_values(text)
    yield from _piped_values(text)
    yield from url_credentials(text)
    yield from _headers(text, lowered)
    yield from _login_passwords(text, lowered)
    for clue, position in tokens.SECRET_POSITIONS:
        for match in pattern(position).finditer(text) if clue in lowered else ():
            if is_generated(match[1]) and is_literal(match[1]):
                yield match.span(1)
    for match in pattern(r"=([\w+/-]{24,500}=*)(?![^\s\0'\"])").finditer(text):
        name = re.search(r"(?<![\w-])[A-Z][A-Z0-9_]+\Z", text[max(match.start() - 80, 0) : match.start()])
        if name and is_unlabelled_token(name[0], match[1]):
            yield match.span(1)


def _after_options(text: str, options: Iterable[PasswordOption]) -> Iterator[re.Match[str]]:
    """Yield a match that ends after each of these options, where it follows its program."""
    for programs, option in options:
        mention = rf"\b(?:{programs}){_PROGRAM_SUFFIX}(?=[\s\0])"
        if any(program.split()[-1] in text for program in programs.split("|")):
            # Stopping at the program's next mention keeps this linear.
            between = rf"(?:(?!{mention}|{_COMMAND_END})(?:\\\n|.)){{0,4000}}?"
            spaced = pattern(rf"{mention}{between}[\s\0]{option}".replace(" ", SPACING))
            yield from spaced.finditer(text)


def _option_values(text: str) -> Iterator[Span]:
    if not _any_program().search(text):
        return
    for match in _after_options(text, tokens.PASSWORD_OPTIONS):
        span = value_at(text, match.end(), whole_argument="\0" in match[0])
        # In `-u 'me:a&b'`, the quote opened before the user's name.
        if opened := re.search(r"""(?<!["'\\])(["'])(?:[\w.@-]*[:%,=]|-p)\Z""", match[0]):
            rest = pattern(rf"[^\n\0{opened[1]}]{{1,500}}(?={opened[1]})").match(text, match.end())
            span = rest.span() if rest else span
        # `docker run --name mongo -p 27017:27017` publishes a port.
        if span and is_literal(value := text[span[0] : span[1]]) and not re.fullmatch(r"[\d.:]+:\d+", value):
            yield span
    for match in _after_options(text, tokens.TOKEN_OPTIONS):
        token = pattern(rf"{QUOTE}?([\w.~+/=-]{{12,4000}})").match(text, match.end())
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
    for reader in pattern(tokens.READS_SECRET).finditer(text):
        line_start = max(reader.start() - 1000, 0)
        printers = pattern(rf"\b(?:echo|printf)(?: -[ne]+| {QUOTE}?%s(?:\\+n)?{QUOTE}?)? ")
        starts = [match.end() for match in printers.finditer(text, line_start, reader.start())][-1:]
        if here_string := pattern(r"[^\n\0|;<]{0,300}<<< ?").match(text, reader.end()):
            starts = [here_string.end()]
        for start in starts:
            span = value_at(text, start, whole_argument=False)
            piped = span and re.fullmatch(r"""[\\'"\s]*\|[^|;&\n]*""", text[span[1] : reader.start()])
            if span and (piped or here_string) and is_literal(text[span[0] : span[1]]):
                yield span


def url_credentials(text: str) -> Iterator[Span]:
    if "@" not in text:
        return
    # The last `@` before a host ends the password. In `http://a:80/@b` and `?to=me@b`, there is no password.
    for match in pattern(r"""://[^\s\0/:'"\[]{0,200}:((?:(?!://)[^\s\0'"\\]){1,500})@""").finditer(text):
        password = match[1]
        if in_path := re.fullmatch(r"(?:([^/?#]+)@[\w.:-]+|\d+|\$\{?\w+\}?|\{\w*\})([/?#].*)", password):
            is_password = re.fullmatch(r"/[A-Za-z0-9+]+", in_path[2]) and not in_path[2][1:].islower()
            password = password if is_password else in_path[1] or ""
        if is_literal(password.lstrip("/")):
            yield match.start(1), match.start(1) + len(password)
    for match in pattern(r"://([\w-]{16,500})(?::[\w-]{0,20})?@").finditer(text):
        if is_random(match[1]) and is_literal(match[1]):  # a token for a user name
            yield match.span(1)
    for match in pattern(r":([^\s\0:@'\"]{4,200})@(?:tcp|unix)\(").finditer(text):  # Go's MySQL driver
        if is_literal(match[1]):
            yield match.span(1)


def _headers(text: str, lowered: str) -> Iterator[Span]:
    if "authorization" in lowered or "bearer " in lowered:
        schemes = "|".join(tokens.AUTHORIZATION_SCHEMES)
        header = rf"authorization{QUOTE}?\]?(?: ?[:=] ?|, ?){QUOTE}?(?:({schemes})[ \0]|[a-z-]{{2,20}} )?"
        credentials = r"((?:[\w.~+/=:!-]|\|(?=\w{8})){8,4000})"
        for match in pattern(rf"(?:{header}|bearer ){credentials}").finditer(lowered):
            value = text[match.start(2) : match.end(2)]
            is_encoded = match[1] == "basic" and not value[1:].islower()
            if is_literal(value) and (is_generated(value) or is_encoded) and "credential=" not in match[2]:
                yield match.span(2)
    if "cookie" in lowered:
        for match in pattern(rf"cookie{QUOTE}?: {QUOTE}?").finditer(lowered):
            yield from _cookies(text, match.end())


def _cookies(text: str, start: int) -> Iterator[Span]:
    cookie = pattern(r"""([\w.-]{1,100})=([^\s\0;'"`\\]{1,4000})(?:; ?)?""")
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
        for match in pattern(rf"\b(?:{clause})(?={QUOTE})").finditer(lowered):
            is_sql = match[0].startswith(("identified", "set")) or re.search(
                r"(?:create|alter) \Z", lowered[max(match.start() - 7, 0) : match.start()]
            )
            span = value_at(text, match.end(), whole_argument=False)
            if is_sql and span and is_literal(text[span[0] : span[1]]):
                yield span
    if "auth=(" in lowered or "login(" in lowered or "basicauth(" in lowered:
        for match in pattern(rf"(?:auth=|login|basicauth)\([^\s,()]{{1,100}}, ?(?={QUOTE})").finditer(
            lowered
        ):
            span = value_at(text, match.end(), whole_argument=False)
            if span and is_generated(text[span[0] : span[1]], 6) and is_literal(text[span[0] : span[1]]):
                yield span
    if text.count(":") >= 4:
        name = r"(?:[A-Za-z_][\w.@-]{0,60}|\*)"
        line = rf""":(?:\d{{4,5}}|\*):{name}:{name}:((?:\\:|[^\s\0:'"\\]){{4,200}})(?=[\r\n'"]|\\n|\Z)"""
        for match in pattern(line).finditer(text):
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
    for match in pattern(rf"{noun}(?=(?:{verb})[ \t]{{1,8}}{word})").finditer(lowered):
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
    for match in pattern(r"(?<![\w+])\w[\w+-]{15,500}(?:[./][\w+-]{6,500}){0,8}=*").finditer(text):
        word, start = match[0], match.start()
        before = lowered[max(start - 100, 0) : start]
        if (word.isalpha() and word.islower()) or text.startswith("(", match.end()):  # a word or a function
            continue
        mentions = pattern(tokens.MENTIONS).findall(before)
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
    header = pattern(r"""(?m)^([^A-Za-z"\n]{0,40})"?(?:stringData|data)"?: ?\{?\r?$""")
    item = pattern(r"""\n([^A-Za-z"\n]{0,60})"?([\w.-]{1,250})"?: ["']?([^\s"']+)[^\n]*""")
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
            if len(line) < 1000 and pattern(HINT).search(lowered, start, end):
                delimiter = max(",|;\t", key=line.count)
                titles = [cell.strip(' "\r\ufeff').rpartition(":")[2] for cell in line.split(delimiter)]
                width = len(titles)
                # Lists in source code have a space after each comma, or a comma at the end.
                is_code = delimiter != "|" and (f"{delimiter} " in line or not titles[-1])
                if width > 1 and not is_code and all(re.fullmatch(r"[\w +→\t-]{0,40}", it) for it in titles):
                    secret_columns = [(at, title) for at, title in enumerate(titles) if name_kind(title)]
