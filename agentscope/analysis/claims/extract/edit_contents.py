"""What an edit is said to have put in or taken out: names, and numbers of files, lines and tests.

The tags are explained in `knowledge/phrases/tags.py`.
"""

import re
from dataclasses import replace

from agentscope.analysis.claims.extract.counts import is_approximate, value_of
from agentscope.analysis.claims.extract.details import is_commit_id
from agentscope.analysis.claims.extract.names import file_name
from agentscope.analysis.claims.extract.statement import Sizes, Statement
from agentscope.analysis.claims.extract.verbs import VerbClause
from agentscope.analysis.claims.extract.words import Phrase, Word
from agentscope.knowledge.phrases.tags import ADVERBS, AUXILIARIES, JOINERS, NOUNS, PREPOSITIONS, Tag

_NAME = re.compile(r"(?:--|@)?[A-Za-z_$][\w$-]*(?:(?:\.|::|#)[A-Za-z_$][\w$]*)*[?!]?(?:\(.*\))?")
_OBJECT_ENDS: tuple[Tag, ...] = (*PREPOSITIONS, "colon", "bracket", "relative", "plan", "gerund", "but")
# Beside its names and numbers, a clause of only these says nothing more about the edit.
_PLAIN: tuple[Tag, ...] = (
    *ADVERBS, *AUXILIARIES, "and", "comma", "colon", "article", "fresh", "naming", "file", "bracket", "in",
    "to", "from", "self",
)  # fmt: skip


def unnamed_edit(action: VerbClause) -> Statement | None:
    """An edit that names no file: "added a `total()` method". "Fixed the bug" says too little."""
    things = _object_of(action)
    place = action.target[len(things) :].until(*JOINERS, "relative")
    if (things + place).has("path", "tracker") or (action.passive and not _is_news(action, things)):
        return None
    # "We changed it" recalls a discussion, and "the tests I wrote" only refers to them.
    speaker = Phrase(word for word in action.sentence if word.end <= action.verb.start).tagged("self").last
    is_reference = not action.passive and things.last.end < action.verb.start
    if (
        speaker.text.startswith("we")
        or is_reference
        or (things[0].has(*PREPOSITIONS) and not things.has("code"))
    ):
        return None
    counts_files = things.has("number", "numeral") and things.last.has("file") and not things.has("none")
    is_code = things.has("code_noun", "definition", "tests", "test") or things.last.has("line")
    names_code = any(not is_commit_id(it) for it in (things + place).tagged("code"))
    is_code |= names_code and not action.verb.has("saved", "created")
    is_code |= (
        action.verb.has("revised") and not action.verb.has("repaired") and things.has(*NOUNS, "pronoun")
    )
    # With no article, "Updated output" may be a title.
    is_code &= (
        bool(speaker)
        or action.verb.has("adds", "deleted", "moved")
        or (things + place).has("article", "code", "number", "numeral", "all", "tests")
    )
    is_code |= action.verb.has("adds", "deleted") and action.rest.texts() == (":",) and bool(speaker)
    if not (is_code or counts_files) or (action.verb.has("repaired") and things.has("tests", "test")):
        return None
    is_definition = things.last.has("definition", "tests", "test") or things.last.text.endswith(")")
    firm = not (action.passive or action.verb.has("weak", "repaired")) and (
        (counts_files and action.own) or (is_definition and (action.own or things.has("code", "number")))
    )
    return Statement(kind="file_written", part=not counts_files, about_content=not counts_files, firm=firm)


def with_contents(statement: Statement, action: VerbClause) -> Statement:
    """The statement with the names and numbers that the verb's object gives."""
    verb, things = action.verb, _object_of(action)
    names = _names(things, action.target.skip("colon"))
    added = names if verb.has("adds") else ()
    removed = names if verb.has("deleted") else ()
    if verb.has("renamed") and len(names) == 1:
        goal = action.rest.after("to", "arrow")
        new = _names(goal.until(*_OBJECT_ENDS, *JOINERS), goal)
        added, removed = (new, names) if len(new) == 1 else ((), ())
    sizes, numbers = _sizes(action, things)
    if not (added or removed or numbers):
        return statement
    said = action.target + action.rest if action.passive else action.target
    checked = {index for index, it in enumerate(said) if it.text in added + removed or it in numbers}

    def is_plain(index: int) -> bool:
        if said[index].has("path"):
            return file_name(said[index].text) in statement.names
        # "A method" is an edit of its own, unless it stands by its name or number.
        is_beside = said[index].has("definition", "tests", "test", "line") and (
            index + 1 in checked
            or index - 1 in checked
            or (index - 2 in checked and said[index - 1].has("fresh"))
        )
        return is_beside or index in checked or said[index].has(*_PLAIN)

    says_more = not all(map(is_plain, range(len(said))))
    return replace(statement, added=added, removed=removed, sizes=sizes, about_content=says_more)


def _object_of(action: VerbClause) -> Phrase:
    words = action.target.skip("colon")
    start = len(words) - len(words.skip("article")) + 1
    return words[:start] + words[start:].until(*_OBJECT_ENDS)


def _is_news(action: VerbClause, things: Phrase) -> bool:
    """Whether a passive reports work: "`f()` has been added" or "3 files changed", not "it was added"."""
    is_headline = things[0].has("number") and not action.auxiliaries.has(*AUXILIARIES)
    return action.auxiliaries.has("been") or is_headline


def _names(things: Phrase, words: Phrase) -> tuple[str, ...]:
    """The names in "`f()` and a `G` class". In "`None` handling", the name is not what was added.

    `words` are `things` and what follows them.
    """

    def is_head(index: int) -> bool:
        # The names of a list share the noun after the last of them.
        rest = words[index + 1 :].skip("and", "comma", "code")
        rest = Phrase() if rest[0].has("article") else rest.until(*JOINERS, *PREPOSITIONS).without(*ADVERBS)
        rest = (
            rest[:1] + rest[1:].until(*_OBJECT_ENDS) if rest[0].has("gerund") else rest.until(*_OBJECT_ENDS)
        )
        start = max(things[:index].positions(*JOINERS), default=-1) + 1
        return rest.is_only("definition", "test", "tests") and not things[start:index].has("did", "none")

    coded = (index for index in things.positions("code") if not things[index].has("path"))
    return tuple(things[it].text for it in coded if _NAME.fullmatch(things[it].text) and is_head(it))


def _sizes(action: VerbClause, things: Phrase) -> tuple[Sizes, list[Word]]:
    """The sizes that the clause gives, and the words that give them."""
    verb, sizes = action.verb, Sizes()
    used: list[Word] = []
    words = action.sentence if things.last.has("file") and action.passive else things
    for index in words.positions("number", "numeral"):
        value = value_of(words[index])
        noun = words[index + 1 :].skip("fresh", "more", "formal", "test_sort")[0]
        if value is None or is_approximate(words, index) or words[index].has("fraction"):
            continue
        if noun.has("insertions") or (noun.has("line") and verb.has("adds")):
            sizes = sizes._replace(lines_added=value)
        elif noun.has("deletions") or (noun.has("line") and verb.has("deleted")):
            sizes = sizes._replace(lines_removed=value)
        elif noun.has("tests", "test") and not noun.has("file", "test_group") and verb.has("adds"):
            sizes = sizes if words.last.has("content") else sizes._replace(tests_added=value)
        else:
            continue
        used += words[index : index + 3].tagged("number", "numeral", "formal", "test_sort", "insertions")
        used += words[index : index + 2].tagged("deletions")
    return sizes, used if sizes != Sizes() else []
