"""What a noun phrase refers to: files, or a topic such as some tests, a build or a push.

A topic is held as the `Statement` that would be made by saying that it went well.
"""

from dataclasses import replace
from typing import Literal, NamedTuple

from agentscope.analysis.claims.extract.names import file_name
from agentscope.analysis.claims.extract.statement import Breadth, Statement
from agentscope.analysis.claims.extract.words import Phrase, Word
from agentscope.knowledge.phrases.tags import (
    ACTION_VERBS,
    ADVERBS,
    AUXILIARIES,
    JOINERS,
    NOUNS,
    PREPOSITIONS,
    TESTS,
    Language,
    Tag,
)
from agentscope.model.conclusions import ClaimKind

_NEARBY = 6
_HEADS: dict[ClaimKind, tuple[Tag, ...]] = {
    "tests_passed": TESTS,
    "built": ("build", "build_command"),
    "installed": ("installation", "install_command"),
    "pushed": ("push_command",),
    "committed": ("commit_command",),
}
_ALL_HEADS = tuple(tag for heads in _HEADS.values() for tag in heads)
_MODIFIERS: tuple[Tag, ...] = (
    "article", "all", "entire", "some", "neutral", "vague", "informal", "number", "content", "code", "none",
    "adverb", "earlier", "check", "product", "work", "build", "installation",
)  # fmt: skip
_TEST_KINDS: tuple[Tag, ...] = ("content", "product")
_MOST_MODIFIERS = 8


class Files(NamedTuple):
    names: tuple[str, ...]
    part: bool
    """The verb acts on something inside the files."""
    firm: bool = True
    role: Literal["object", "modifier", "subject", "entry"] = "object"
    """The path's role. Modifier: "`.env` support". Subject: "`.env` failing". Entry: "`.env` to the list"."""
    link: Word = Word("", 0, 0)
    """The word before the noun phrase, such as "in" or "from"."""


def files_in(words: Phrase, language: Language) -> Files | None:
    """The files in a verb's object, whole or in part ("a check in `a.py`"). Not "tests for `a.py`"."""
    inside = False
    start = aside_end = 0
    for index, word in enumerate(words):
        if index < aside_end:
            continue
        if is_file(words, index):
            found = _files_at(words[start:], index - start, language, inside=inside)
            return found and found._replace(link=words[start - 1])
        points = word.has("to", "of") and not word.has("from") and words[index - 1].has("pointer")
        if points or word.has("preposition", "with"):
            # "A test for the parser" or "a link to `a.md`" may go on to say where, though less surely.
            rest = words[index + 1 :]
            place = rest[len(rest.until("in", "to")) :]
            found = files_in(place[:_NEARBY], language)
            return found and found._replace(firm=False)
        if word.has("but", "break", "plan", "condition", "other") or (word.has("relative") and index):
            return None
        if word.has("to") and _is_infinitive(words[index + 1 :]):
            return None
        if word.has("in", "to", "from", "of"):
            inside, start = True, index + 1
        elif (
            word.has("colon", "bracket")
            and index
            and word.text != ")"
            and not _names_place(words[index + 1 :])
        ):
            if word.has("colon"):
                return None
            aside_end = index + 1 + len(words[index + 1 :].until("bracket"))
        elif word.has("colon") and words[start:index].has("content") and inside:
            return None  # "Put the entries in one place: `tmp/`" lists the entries.
        elif word.has("colon", "bracket", "comma", "and"):
            # "Added a check (`a.py`)" names a place, unlike "added two files (`a.py`, `b.py`)".
            before = words[:index]
            inside |= not word.has("and") and before.has(*NOUNS, "code") and not before.has("file", "tests")
            start = index + 1
    return None


def is_file(words: Phrase, index: int) -> bool:
    """Whether the word at `index` is a path, or a name that is called a file: "the `build` directory"."""
    word = words[index]
    if word.has("path"):
        return True
    if not word.has("code") or " " in word.text or "(" in word.text:
        return False
    if word.text.startswith(".") and "/" not in word.text and words[index + 1].text.endswith("s"):
        return False  # "`.tmp` files".
    return words[index - 1 : index + 2].has("file") or word.text.startswith(("./", "../", "~/"))


def names_a_file_loosely(words: Phrase) -> bool:
    """Whether the words refer to a file without naming it: "the reproduction script"."""
    head = words[:1] + words[1:_NEARBY].until(*PREPOSITIONS, *JOINERS, "relative")
    return head.has("file") and not head.after("file")[0].has(*NOUNS)


def topics_of(words: Phrase, language: Language) -> list[Statement]:
    """The topics of a noun phrase. "The test data" and "a fix for the tests" have none."""
    found = []
    for kind, heads in _HEADS.items():
        for head in words.positions(*heads):
            if (first := _phrase_start(words, head, language)) is None:
                continue
            if kind != "tests_passed":
                found.append(Statement(kind=kind, names=words.tagged(*heads).tagged("code").texts()))
            elif not (words[first:head].has("none") or words[head + 1].has("theirs")):
                first = _coordinated_start(words, first, head)
                found.append(_tests(words[first:], head - first))
            break
    # `mvn install` has several roles, and "the build tests" are tests.
    return found if words.has("and") else found[:1]


def mentioned_topic(words: Phrase, language: Language) -> Statement | None:
    """The topic that a later "they" would refer to. Tests that were just written are not the whole suite."""
    if not words.has(*_ALL_HEADS):
        return None
    verbs: tuple[Tag, ...] = (*ACTION_VERBS, "ongoing", "order", "means")
    found = topics_of(words.after(*verbs), language) or topics_of(words, language)
    if not found:
        return None
    verb = words.tagged(*verbs)[0]
    if not verb.has("wrote"):
        return found[0]
    return replace(found[0], breadth="some", new=found[0].new or verb.has("entry", "created"))


def _names_place(words: Phrase) -> bool:
    """Whether the words after a bracket or colon name a file: "in `a.py`", not "already exists in `a.py`"."""
    return words.skip("in", "observes", "article", "file", "fresh", "line", "number", "colon", "bracket")[
        0
    ].has("code")


def _is_infinitive(words: Phrase) -> bool:
    """Whether the words after "to" start with a verb: "use `b.json`", but not "module `b.py`"."""
    is_verb = words[0].has("order", "edit", "touch") or (words[0].has("content") and len(words) > 1)
    return is_verb and not words[0].has("file", "neutral", "place")


def _files_at(words: Phrase, index: int, language: Language, *, inside: bool) -> Files | None:
    """The files listed from `index` on, with the role that the words around them give."""
    names, end = _file_list(words, index)
    described, rest = words[:index].without("naming"), words[end:]
    following = rest[0]
    if following.has(*AUXILIARIES):
        return None  # It starts another clause: "I read that `a.py` is generated".
    if not inside and following.has("in", "to", "from") and not _is_infinitive(rest[1:]):
        # "Added `.env` to `.gitignore`" is about the second file, and "to the commit" about neither.
        holder = files_in(rest[:_NEARBY], language)
        if holder and not holder.names[0].endswith("/"):
            return holder
        if not holder and following.has("to", "from") and not rest[:4].has("place"):
            return Files(names, part=False, firm=False, role="entry")
    elif not inside and following.has("from", "as"):
        return Files(names, part=False, firm=following.has("as"), role="entry")
    is_noun = following.has(*NOUNS) and not following.has("file", "did", "gerund", "line")
    if is_noun and not language.adjectives_follow:
        # "The `api/` package" is the folder, but "the `config.json` loader" is not the file.
        return Files(
            names,
            part=True,
            firm=False,
            role="object" if following.has("package", "file_sort") else "modifier",
        )
    plain = (
        not described.has("content") or described.tail(2).has("file") or (not inside and len(described) < 2)
    )
    acts = not inside and following.has("gerund", "not", "ongoing", "pointer", "fails")
    return Files(names, inside, words[index].has("path") and plain, "subject" if acts else "object")


def _file_list(words: Phrase, index: int) -> tuple[tuple[str, ...], int]:
    """The names in the list that starts at `index`, and where it ends."""
    names = [file_name(words[index].text)]
    end = index + 1
    joined = aside = False
    for position in range(index + 1, len(words)):
        word = words[position]
        if word.has("bracket") or aside:
            aside = word.text != ")"
        elif joined and is_file(words, position):
            names.append(file_name(word.text))
            end, joined = position + 1, False
        elif word.has("comma", "and"):
            joined = True
        elif word.has("file") and not joined:
            end = position + 1
        elif not (joined and word.has("article", "file", "neutral", "vague", *ADVERBS)):
            break
    return tuple(names), end


def _phrase_start(words: Phrase, head: int, language: Language) -> int | None:
    """Where the noun phrase begins, if the word at `head` is what the whole of `words` is about."""
    following = words[head + 1]
    modifies_next = following.has("content", "file", "package", "product", "work", "check", "change")
    if modifies_next and words[head].text.endswith("'s"):
        return None
    if modifies_next and not (
        words[head].has("tests", "code") or language.adjectives_follow or following.has("did")
    ):
        return None
    first = head
    while head - first < _MOST_MODIFIERS and words[first - 1].has(*_MODIFIERS):
        first -= 1
        if words[first].has("article") and not words[first - 1].has("all", "entire", "some"):
            break
    link, owner = words[first - 1], words[first - 2]
    if link.has("of") and owner.has("all", "some", "number", "none", "pronoun"):
        return first - 2 - words[first - 3].has("article", "some")
    governed = link.has(*PREPOSITIONS) and not link.has("with")
    if governed and owner and not owner.has(*JOINERS, *AUXILIARIES, *ADVERBS, "ran", "passes"):
        return None
    return first


def _coordinated_start(words: Phrase, first: int, head: int) -> int:
    """Extend the noun phrase at `first` back over modifiers that share its noun: "unit and e2e tests"."""
    if first == head or not words[first].has(*_TEST_KINDS):
        return first
    while head - first < _MOST_MODIFIERS and words[first - 1].has("and"):
        other = words[first - 2]
        if not other.has(*_TEST_KINDS) or other.has("check", "build", "past", "did", *TESTS):
            break
        first -= 2
    return first


def _tests(words: Phrase, head: int) -> Statement:
    """The topic for a noun phrase about tests, whose noun is at `head`."""
    noun, before = words[head], words[:head]
    after = words[head + 1 :].until(*JOINERS, "plan", "to", "with", *AUXILIARIES)
    # "The tests for the parser" says which; "the tests after the change" does not.
    after = after if after[0].has("covering") else after.until("preposition")
    described = before + after
    names = words.tagged("test_name").texts()
    qualifiers = described.tagged(*_TEST_KINDS, "code").without("test_name", "did", "generic").texts()
    single = noun.has("test") and not before.has("all")
    pointed_at = before.has("pronoun") and not before.has("all")
    breadth: Breadth = "all" if before.has("all") else "plain"
    if single or pointed_at or described.has("some", "vague", "relative", "self", "indefinite"):
        breadth = "some"
    elif described.has("entire"):
        breadth = "entire"
    # "A test" and "my quick tests" are as often something tried by hand.
    by_hand = described.has("informal") or (single and not names and not described.has("vague"))
    return Statement(
        kind="tests_passed",
        names=names,
        breadth=breadth,
        qualifiers=tuple(map(str.lower, qualifiers)),
        formal=noun.has("formal") or described.has("formal"),
        new=before.has("fresh", "entry") or after.has("fresh", "entry", "created"),
        failed_before=words.has("fails", "failed") and words.has("earlier", "was"),
        firm=not by_hand,
    )
