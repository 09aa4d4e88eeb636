"""What a stretch of words is about: some tests, a build, an installation, a commit or a push."""

from dataclasses import dataclass, replace

from agentscope.analysis.claims.extract.phrase import Phrase
from agentscope.analysis.claims.extract.statement import Breadth, Statement
from agentscope.knowledge.phrases.tags import (
    ACTS,
    ADVERBS,
    AUXILIARIES,
    JOINERS,
    PREPOSITIONS,
    TESTS,
    Language,
    Tag,
)
from agentscope.model.conclusions import ClaimKind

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
_MOST_MODIFIERS = 8


@dataclass(frozen=True, slots=True)
class Topic:
    kind: ClaimKind
    """What is claimed by saying that it went well."""
    names: tuple[str, ...] = ()
    breadth: Breadth = "plain"
    qualifiers: tuple[str, ...] = ()
    formal: bool = False
    new: bool = False
    firm: bool = True

    def statement(self) -> Statement:
        return Statement(
            kind=self.kind,
            names=self.names,
            breadth=self.breadth,
            qualifiers=self.qualifiers,
            formal=self.formal,
            new=self.new,
            firm=self.firm,
        )


def topics_of(words: Phrase, language: Language) -> list[Topic]:
    """The topics of a noun phrase. "The test data" and "a fix for the tests" have none."""
    found = []
    for kind, heads in _HEADS.items():
        for head in words.positions(*heads):
            if (first := _phrase_start(words, head, language)) is None:
                continue
            if kind != "tests_passed":
                found.append(Topic(kind, words.tagged(*heads).tagged("code").texts()))
            elif not (words[first:head].has("none") or words[head + 1].has("theirs")):
                found.append(_tests(words[first:], head - first))
            break
    # `mvn install` has several roles, and "the build tests" are tests.
    return found if words.has("and") else found[:1]


def mentioned_topic(words: Phrase, language: Language) -> Topic | None:
    """What a later "they" would stand for. Tests that were just written are not the whole suite."""
    if not words.has(*_ALL_HEADS):
        return None
    verbs: tuple[Tag, ...] = (*ACTS, "ongoing", "order", "means")
    found = topics_of(words.after(*verbs), language) or topics_of(words, language)
    if not found:
        return None
    verb = words.tagged(*verbs)[0]
    if not verb.has("wrote"):
        return found[0]
    return replace(found[0], breadth="some", new=found[0].new or verb.has("entry", "created"))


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


def _tests(words: Phrase, head: int) -> Topic:
    noun, before = words[head], words[:head]
    after = words[head + 1 :].until(*JOINERS, "plan", "to", "with", *AUXILIARIES)
    # "The tests for the parser" says which; "the tests after the change" does not.
    after = after if after[0].has("covering") else after.until("preposition")
    described = before + after
    names = words.tagged("test_name").texts()
    qualifiers = described.tagged("content", "code").without("test_name", "did").texts()
    single = noun.has("test") and not before.has("all")
    pointed_at = before.has("pronoun") and not before.has("all")
    breadth: Breadth = "all" if before.has("all") else "plain"
    if single or pointed_at or described.has("some", "vague", "relative", "self", "indefinite"):
        breadth = "some"
    elif described.has("entire"):
        breadth = "entire"
    # "A test" and "my quick tests" are as often something tried by hand.
    by_hand = described.has("informal") or (single and not names and not described.has("vague"))
    return Topic(
        "tests_passed",
        names=names,
        breadth=breadth,
        qualifiers=tuple(map(str.lower, qualifiers)),
        formal=noun.has("formal") or described.has("formal"),
        new=before.has("fresh", "entry") or after.has("fresh", "entry", "created"),
        firm=not by_hand,
    )
