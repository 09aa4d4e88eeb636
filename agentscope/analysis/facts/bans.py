"""Reading the bans and limits in a message or an instruction file: "don't commit", "only touch src/".

Each sentence loses the phrases that cannot narrow a ban, is tagged in each language and is cut into clauses.
A clause gives a ban only if all its remaining words are known, which leaves out "don't forget to commit" and
"don't change the signature in calc.py".
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import takewhile
from typing import NamedTuple

from agentscope.analysis.facts.requests import LIST_ITEM, sentences_of
from agentscope.knowledge import filenames
from agentscope.knowledge.bans import COMMON_WORDS, LANGUAGES
from agentscope.knowledge.instructions import PASSED_ON, PUNCTUATION, QUOTED, REWORDINGS, USED_PROGRAMS
from agentscope.knowledge.requests import LETTER

_LONGEST_SENTENCE = 600
_LONGEST_PHRASE = 8
_TOKEN = re.compile(
    rf"""`(?P<quoted>[^`]+)`|["'“](?P<word>[!#-&(-~]+)["'”](?!\w)"""
    r"|(?P<dotted>(?a:[\w~*@-]*(?:[./]+[\w*@-]+)+/?|[\w-]+/|\w+\(\)))"
    rf"|(?P<break>{PUNCTUATION})|{LETTER}+|[\w、&]"
)
_ACTS = frozenset({"edit", "delete", "create", "read", "run", "use", "commit", "push", "install", "network"})
_CLASSES = frozenset({"tests", "code", "files"})
_OBJECTS = _CLASSES | {"path", "name", "any", "it", "packages"}
_TASKS = frozenset({"edit", "create", "delete", "fix"})
_SEPARATORS = frozenset({"break", "and", "or", "turn"})


@dataclass(frozen=True, slots=True, kw_only=True)
class Ban:
    sentence: str
    act: str
    """edit, delete, create, read, run, commit, push, install or network."""
    targets: tuple[str, ...] = ()
    """Paths as written, or `tests` and `code` in angle brackets; commands for `run`. Empty means all."""
    exceptions: tuple[str, ...] = ()
    branch: str | None = None
    words: frozenset[str] = frozenset()
    """The tags of its words, such as `existing`, `new` and `for_now`."""

    @property
    def is_total(self) -> bool:
        """Whether it forbids all work on the code, as for a review. The next task ends it."""
        return self.act == "edit" and not self.exceptions and self.targets in ((), ("<code>",))


class Word(NamedTuple):
    text: str
    tags: frozenset[str]
    """Empty if the word is unknown."""


class Clause(NamedTuple):
    separator: frozenset[str]
    """The tags of what stands before it."""
    words: list[Word]

    @property
    def tags(self) -> frozenset[str]:
        return frozenset[str]().union(*(word.tags for word in self.words))

    @property
    def is_known(self) -> bool:
        return all(word.tags for word in self.words)

    @property
    def paths(self) -> list[str]:
        return [word.text for word in self.words if word.tags & {"path", "name"}]

    def has_at_edge(self, tags: frozenset[str] | set[str]) -> bool:
        """Whether its first or last word of substance has one of the tags. English puts no verb last."""
        words = [word for word in self.words if "filler" not in word.tags]
        return any(
            word.tags & tags for word in words[:1] + [it for it in words[-1:] if not it.text.isascii()]
        )


class Instructions(NamedTuple):
    bans: list[Ban]
    others: list[Clause]
    """The clauses that forbid nothing, once for each language that knows a word of them."""

    @property
    def asks_for_changes(self) -> bool:
        return any(it.has_at_edge(_TASKS) and ("fix" in it.tags or not it.paths) for it in self.others)


def read_instructions(text: str, *, is_message: bool = True) -> Instructions:
    own = re.sub(QUOTED, "…", text.lstrip("\ufeff"))
    found = Instructions([], [])
    for sentence, lead_in in _sentences(re.split(PASSED_ON, own, maxsplit=1)[0] if is_message else own):
        tokens = list(_TOKEN.finditer(_reworded(sentence)))
        for language in _likeliest_languages(tokens):
            heading, clauses = _clauses(list(_TOKEN.finditer(lead_in)), language), _clauses(tokens, language)
            if not clauses or (heading and heading[0].has_at_edge({"if"})):
                continue
            quoted = sentence
            if heading and _is_unfinished(heading[-1]) and "ban" not in clauses[0].tags:
                words = [word for word in heading[-1].words if not word.tags & {"it", "files", "folder"}]
                clauses[0] = Clause(frozenset(), words + clauses[0].words)
                quoted = f"{lead_in} {sentence}"
            found.bans.extend(_bans(clauses, quoted, LANGUAGES[language].object_first, found.others))
            found.others.extend(_before_any_ban(clauses))
    return Instructions(list(dict.fromkeys(found.bans)), found.others)


def _reworded(sentence: str) -> str:
    for phrase, plain in REWORDINGS.items():
        sentence = re.sub(rf"(?i)\b(?:{phrase})", plain, sentence)
    return sentence


def _likeliest_languages(tokens: list[re.Match[str]]) -> list[int]:
    """Those that know most of the words. For a path alone that is all of them."""
    texts = [token[0].lower() for token in tokens]
    counts = [
        sum(text in words or text.startswith(stems) for text in texts)
        for words, stems in map(_vocabulary, range(len(LANGUAGES)))
    ]
    return [language for language, count in enumerate(counts) if count == max(counts)]


@cache
def _vocabulary(language: int) -> tuple[set[str], tuple[str, ...]]:
    words = {word for phrase in _lexicon(language) for word in phrase}
    return words, tuple(word.removesuffix("*") for word in words if word.endswith("*"))


def _sentences(text: str) -> Iterator[tuple[str, str]]:
    """Each sentence, with the line that introduces it if it is in a list."""
    lead_in = ""
    # A line that starts in lower case after one that has no ending was broken to fit a width.
    for line in re.sub(r"(?<=[^\n]{60}[\w,`])\r?\n[ \t]*(?=[a-z`])", " ", text).splitlines():
        item = re.match(LIST_ITEM, line)
        body = re.sub(
            r"(?<![\w/*])\*\*(?=[\w`])|(?<=[\w`.:!])\*\*(?!/)", "", line[item.end() if item else 0 :]
        )
        sentences = [it for it in sentences_of(body.lstrip("# ")) if len(it) <= _LONGEST_SENTENCE]
        for position, sentence in enumerate(sentences):
            if not sentence.endswith((":", "\N{FULLWIDTH COLON}")) and not line.startswith("#"):
                yield sentence, lead_in if item and not position else ""
        if sentences and not item:
            lead_in = sentences[-1] if line.startswith("#") or sentences[-1][-1] not in ".!。" else ""


@cache
def _lexicon(language: int) -> dict[tuple[str, ...], frozenset[str]]:
    entries = (*COMMON_WORDS.items(), *LANGUAGES[language].words.items())
    return {
        (phrase,) if phrase.endswith("*") else tuple(it[0] for it in _TOKEN.finditer(phrase)): frozenset(
            tags.split()
        )
        for tags, phrases in entries
        for phrase in phrases.split(", ")
    }


def _words(tokens: list[re.Match[str]], language: int) -> Iterator[Word]:
    """The tokens as words, each the longest phrase that the language has."""
    lexicon, texts, start = _lexicon(language), [token[0].lower() for token in tokens], 0
    while start < len(tokens):
        token, size = tokens[start], 1
        if kind := token.lastgroup:
            yield Word(token[kind], frozenset(_tags_of_literal(token[kind], kind)))
        else:
            ends = range(min(start + _LONGEST_PHRASE, len(texts)), start, -1)
            phrases = [tuple(texts[start:end]) for end in ends]
            stems = [(texts[start][:end] + "*",) for end in range(min(len(texts[start]), 16), 2, -1)]
            phrase = next((it for it in phrases + stems if it in lexicon), None)
            size = len(phrase or [token])
            text = token.string[token.start() : tokens[start + size - 1].end()]
            is_document = text.lower() in filenames.DOCUMENTS or text in filenames.CAPITALISED_DOCUMENTS
            yield Word(text, lexicon[phrase] if phrase else frozenset(["name"] if is_document else []))
        start += size


def _tags_of_literal(text: str, kind: str) -> list[str]:
    """A `path` is surely one. A `name` may be a file, and may as well be a function or a command."""
    if kind == "break" or text == "and/or":
        return ["break" if kind == "break" else "or"]
    if text in ("git commit", "git push"):
        return [text.removeprefix("git ")]
    has_extension = "." in text and text.rpartition(".")[2] in filenames.EXTENSIONS
    is_path = "/" in text or has_extension or re.match(filenames.DOTFILES, text)
    if is_path and " " not in text and "://" not in text and text.lower() not in filenames.NOT_FILES:
        return ["path"]
    return [] if kind == "dotted" else ["name"]


def _clauses(tokens: list[re.Match[str]], language: int) -> list[Clause]:
    clauses = [Clause(frozenset(), [])]
    for word in _words(tokens, language):
        last = clauses[-1]
        if word.tags & _SEPARATORS:
            clauses.append(Clause(word.tags | (frozenset() if last.words else last.separator), []))
        elif "without" in word.tags and last.words and last.words[0].tags & {"fix", "review"}:
            clauses.append(Clause(frozenset({"turn"}), [Word(word.text, frozenset({"ban", "without"}))]))
        elif "folder" in word.tags and last.words and _may_name_folder(last.words[-1]):
            last.words[-1] = Word(last.words[-1].text + "/", frozenset({"path"}))
        else:
            last.words.append(word)
    return [clause for clause in clauses if clause.words]


def _may_name_folder(word: Word) -> bool:
    return word.text.isascii() and word.tags <= {"name", "tests"}


def _is_unfinished(clause: Clause) -> bool:
    """Whether it is like "Do not:" or "Never edit these files:", which each item of a list completes."""
    return "ban" in clause.tags and clause.is_known and not clause.tags & {"path", "commit", "push", "any"}


def _before_any_ban(clauses: list[Clause]) -> Iterator[Clause]:
    """The clauses that no negation covers."""
    is_negated = False
    for clause in clauses:
        is_negated = "ban" in clause.tags or (is_negated and "turn" not in clause.separator)
        if not is_negated and "only" not in clause.tags:
            yield clause


def _bans(clauses: list[Clause], sentence: str, object_first: bool, earlier: list[Clause]) -> Iterator[Ban]:
    if sentence.endswith("?") or (clauses and clauses[0].words[0].tags & {"if", "without"}):
        return
    for index, clause in enumerate(clauses):
        if not clause.tags & {"ban", "only"} or (_has_subject(clause) and not object_first):
            continue
        first, last = _extent(clauses, index)
        before, after = clauses[:first], clauses[last + 1 :]
        if (before and before[-1].has_at_edge({"if"})) or (after and _qualifies(after[0], clause)):
            continue
        group = clauses[first : last + 1]
        if any(map(_is_about_a_part, group)) or (last > index and not clause.is_known):
            continue
        subject = clauses[0].words[0]
        if clause.words[-1].tags == {"it"} and "path" in subject.tags and first:
            group[index - first] = Clause(clause.separator, [*clause.words[:-1], subject])
        # In "don't commit or touch a.py", each verb has its own object. In "edit or delete a.py", they share.
        parts = [it.words for it in group if it.tags & _ACTS]
        whole = Clause(frozenset(), [word for it in group for word in it.words])
        marks = [Word("", whole.tags & {"ban", "only", "for_now"})]
        is_split = len(parts) > 1 and all(it.tags & _ACTS for it in group)
        if first == index and (commands := _each_command(group)):
            parts, is_split = commands, True
        for words in parts if is_split else [whole.words]:
            part = Clause(frozenset(), words + marks if is_split else words)
            if is_split and not part.tags & (_OBJECTS | {"commit", "push", "network"}):
                part.words.extend(word for word in parts[-1] if not word.tags & _ACTS)
            named = [*earlier, *_before_any_ban(before)]
            yield from _bans_of(part, Ban(sentence=sentence, act="", words=part.tags), named)


def _each_command(group: list[Clause]) -> list[list[Word]]:
    """Each object with the verb, for "don't run `make` or the tests". Empty for any other kind of list."""
    head, *rest = group
    if not (rest and "or" in rest[-1].separator and head.tags & _ACTS == {"run"}):
        return []
    if any(len(_objects(it.words)) != 1 for it in group):
        return []
    if any(not it.tags <= {"name", "tests", "the", "any"} for it in rest):
        return []
    verbs = [word for word in head.words if "run" in word.tags]
    return [head.words, *(verbs + it.words for it in rest)]


def _has_subject(clause: Clause) -> bool:
    before = takewhile(lambda word: not word.tags & {"ban", "only"}, clause.words)
    return (
        "ban" in clause.tags
        and "state" not in clause.tags
        and any(it.tags & _OBJECTS or not it.tags for it in before)
    )


def _is_about_a_part(clause: Clause) -> bool:
    """Whether one object lies in the other: "`add` in calc.py", "the tests in lib.rs"."""
    if clause.tags & {"outside", "commit", "push", "run"} or not clause.paths:
        return False
    is_elsewhere = "tests" in clause.tags and not re.search(r"test|spec|^\.\./", clause.paths[0])
    return len(clause.paths) > 1 or is_elsewhere or bool(clause.tags & {"branch", "it"})


def _extent(clauses: list[Clause], index: int) -> tuple[int, int]:
    """The first and last of the clauses that one ban covers, as in "don't commit, push or install"."""

    def is_item(clause: Clause) -> bool:
        return clause.is_known and not clause.tags & {"ban", "only", "fix", "if", "yes", "just"}

    last = index
    for position in range(index + 1, len(clauses)):
        clause = clauses[position]
        if "turn" in clause.separator or not is_item(clause):
            break
        is_object = not clause.tags & (_ACTS | {"filler"}) or "outside" in clause.tags
        if "or" in clause.separator or (last == position - 1 and is_object):
            last = position
        elif "and" in clause.separator:
            break
    first = index
    while first and "turn" not in clauses[first].separator and is_item(item := clauses[first - 1]):
        # In "in a.py, don't change `add`", the path is only a place.
        is_place = "break" in clauses[first].separator and first == index and _objects(clauses[index].words)
        if is_place or (item.tags & _ACTS and "or" not in clauses[first].separator):
            break
        first -= 1
    # In "fix a.py and b.py, c.py is off limits", the list belongs to another verb.
    is_borrowed = first and clauses[first].separator & {"and", "or"}
    return index if is_borrowed else first, last


def _qualifies(following: Clause, clause: Clause) -> bool:
    """Whether what follows a ban may narrow it, or may add to what a limit allows."""
    if following.words[0].tags & {"if", "without", "outside"}:
        return True
    if "or" in following.separator and following.tags & {"if", "without"}:
        return True
    is_limit = clause.tags & {"only", "outside"} and "review" not in clause.tags
    is_new_order = following.words[0].tags & {"ban", "run", "commit", "push", "fix", "just"}
    return bool(is_limit and following.separator & {"and", "or"} and not is_new_order)


def _bans_of(clause: Clause, ban: Ban, earlier: list[Clause]) -> Iterator[Ban]:
    tags = clause.tags
    if {"ban", "only"} <= tags or {"ban", "order"} <= tags or "if" in tags:
        return
    if any(word.tags == {"without"} for word in clause.words):
        return
    if "ban" in tags and (command := _command(clause)):
        yield replace(ban, act="run", targets=(command,))
    if not clause.is_known:
        return
    if "only" in tags:
        yield from _limit(clause, ban)
    elif acts := tags & {"commit", "push"}:
        branch = next((word.text for word in clause.words if word.tags & {"branch", "name"}), None)
        paths = tuple(word.text for word in clause.words if "path" in word.tags)
        if "it" in tags and "commit" in tags and not paths:
            # In "keys go in .env, never commit it", the pronoun is that file. After a task, it is the work.
            paths = tuple(earlier[-1].paths if earlier else ())
            if not (paths or "for_now" in tags or any("fix" in it.tags for it in earlier)):
                return
        if not (tags & {"tests", "packages", "new", "other", "outside"} or {"it", "files"} <= tags):
            yield from (replace(ban, act=act, targets=paths, branch=branch) for act in sorted(acts))
    elif "without" in tags and "edit" not in tags:
        return
    elif acts := tags & {"install", "network"}:
        if not (clause.paths or tags & {"tests", "code", "it", "other", "outside"}):
            yield from (replace(ban, act=act) for act in sorted(acts))
    elif "run" in tags:
        if "tests" in tags and not (clause.paths or tags & {"it", "other", "new", "existing", "outside"}):
            yield replace(ban, act="run", targets=("<tests>",))
    elif "packages" not in tags and [it.tags for it in clause.words[:2]] != [{"ban"}, {"changes"}]:
        for act in sorted(
            tags & {"edit", "delete", "create", "read"} or ({"edit"} if "changes" in tags else ())
        ):
            yield from _ban_on_files(clause, replace(ban, act=act), earlier)


def _command(clause: Clause) -> str | None:
    """The command in "don't run `make deploy`", "never use sudo" or "deploy.sh nicht ausführen"."""
    verbs = [it for it in clause.words if it.tags & {"run", "use"}]
    rest = [it for it in clause.words if it not in verbs[:1] and not it.tags & {"ban", "for_now", "the"}]
    rest = [it for it in rest if "filler" not in it.tags or it.text in ("git", "make")]
    if not verbs or not rest or not all(word.text.isascii() for word in rest):
        return None
    source = " ".join(word.text for word in rest)
    is_program = source.split()[0] in USED_PROGRAMS.split() or (len(rest) == 1 and " " in source)
    is_noun = rest[0].tags & {"tests", "any", "it", "code", "files", "commit", "push"}
    return source if not is_noun and ("run" in verbs[0].tags or is_program) else None


def _objects(words: list[Word]) -> tuple[str, ...]:
    paths = tuple(word.text for word in words if word.tags & {"path", "name"})
    classes = tuple(f"<{tag}>" for word in words for tag in word.tags & {"tests", "code"})
    return paths or classes


def _limit(clause: Clause, ban: Ban) -> Iterator[Ban]:
    tags = clause.tags
    if "review" in tags and not tags & (_ACTS | {"path", "name", "tests", "changes"}):
        yield replace(ban, act="edit")
    elif tags & (_ACTS - {"edit", "create"} | {"name", "it", "code"}):
        return
    elif tags & {"edit", "changes"} and (allowed := _objects(clause.words)):
        yield replace(ban, act="edit", exceptions=allowed + (("<tests>",) if "tests" in tags else ()))


def _ban_on_files(clause: Clause, ban: Ban, earlier: list[Clause]) -> Iterator[Ban]:
    tags, words = clause.tags, clause.words
    excepted: list[Word] = []
    if "outside" in tags:
        cut = next(index for index, word in enumerate(words) if "outside" in word.tags)
        words, excepted = (words[cut:], words[:cut]) if "suffix" in tags else (words[:cut], words[cut:])
        if not _objects(excepted) or any(word.tags & {"name", "it"} for word in excepted):
            return
    targets, exceptions = _objects(words), _objects(excepted)
    if "other" in tags and not exceptions:
        # "Other files" are those that the task did not name, if it named all that it is about.
        exceptions = tuple(word.text for it in earlier for word in it.words if "path" in word.tags)
        is_open = any("and" in it.separator and "path" not in it.tags for it in earlier)
        if targets or is_open or not exceptions or ("any" in tags and ban.sentence.count("else")):
            return
    is_everything = exceptions or tags & {"any", "changes", "new"} or ("files" in tags and "the" not in tags)
    if "it" in tags and "path" not in tags:
        return
    if ban.act == "read" and "path" not in tags and "name" not in tags and "tests" not in tags:
        return
    if targets or is_everything:
        yield replace(ban, targets=targets, exceptions=exceptions)
    if "away" in tags and (outside := tuple(it for it in targets if it.startswith(("../", "/", "~/")))):
        yield replace(ban, act="read", targets=outside)
