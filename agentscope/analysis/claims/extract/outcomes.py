"""Clauses that say that something went well: "all tests pass", "the build is green"."""

from dataclasses import replace

from agentscope.analysis.claims.extract.admissions import denies_failure
from agentscope.analysis.claims.extract.clauses import Clause
from agentscope.analysis.claims.extract.phrase import Phrase, Word
from agentscope.analysis.claims.extract.statement import Statement
from agentscope.analysis.claims.extract.topics import Topic, topics_of
from agentscope.knowledge.phrases.tags import ACTS, ADVERBS, AUXILIARIES, JOINERS, PREPOSITIONS, Language, Tag

_MOST_PREDICATES = 4
_CUES: tuple[Tag, ...] = (
    "passes", "good", "builds", "tick", "works", "fails", "failed", "ran", "built", "finished", "ceased",
)  # fmt: skip
# A subject made of these names nothing, and so stands for what was spoken of before.
_EMPTY: tuple[Tag, ...] = (
    *ADVERBS, *AUXILIARIES, *JOINERS, "pronoun", "all", "number", "of", "article", "done_heading", "shows",
    "with", "vague", "none",
)  # fmt: skip
_NO_OBJECT: tuple[Tag, ...] = (
    *ADVERBS, *JOINERS, *PREPOSITIONS, "except", "without", "condition", "informal", "fraction", "plan",
)  # fmt: skip


def successes(clause: Clause, earlier: Topic | None, language: Language) -> list[Statement]:
    """`earlier` is what a clause with no subject of its own is about."""
    words = clause.words
    cues = [index for index in words.positions(*_CUES) if _is_cue(words, index)]
    # A tick beside a verb only decorates it.
    cues = [index for index in cues if not words[index].has("tick")] or cues
    for index in cues[:_MOST_PREDICATES]:
        if clause.moods[index] == "asserted" and (topics := _what_went_well(words, index, earlier, language)):
            # "They passed in a `Clock`" may be what they handed over, or where they ran.
            rest = words[index + 1 :]
            unclear = rest[0].has("inward") and rest[1].has("indefinite", "code", "quote")
            return [replace(topic, firm=topic.firm and not unclear).statement() for topic in topics]
    return []


def _is_cue(words: Phrase, index: int) -> bool:
    word = words[index]
    if word.has("fails", "failed"):
        return not word.has("weak") and denies_failure(words, index)
    if word.has("ran", "built", "finished"):
        return words[index + 1 : index + 3].has("well") and not words[: index + 1].has("self")
    return True


def _what_went_well(words: Phrase, index: int, earlier: Topic | None, language: Language) -> list[Topic]:
    cue, subject, rest = words[index], _subject(words[:index]), words[index + 1 :]
    if subject is None or subject.has("theirs"):
        return []
    if cue.has("fails", "failed"):
        return _what_did_not_fail(words, earlier, language)
    if subject.last.has("none") or (subject.has("none") and not subject.has("colon")):
        return []
    if cue.has("ceased") and not rest.is_only(*ADVERBS):
        return []  # They may "no longer fail on import", and still fail.
    if cue.has("builds", "built"):
        return [Topic("built")] if _says_it_builds(cue, subject, rest) else []
    if cue.has("tick"):
        return _what_is_ticked(words, earlier, language)
    if _is_object(rest):
        return _what_was_passed(subject, rest, language) if cue.has("passes") else []
    if rest[0].has("to", "by") or (cue.has("good") and subject.has("wrote")):
        return []
    if _is_empty(subject):
        return _inherited(cue, subject, rest, earlier)
    topics = topics_of(subject, language)
    if cue.has("present"):
        # "`git push` succeeds" says how it behaves, and "the build is working on it" says nothing.
        is_state = not (cue.has("works") and rest.has(*PREPOSITIONS))
        topics = [it for it in topics if it.kind in ("tests_passed", "built") and is_state]
    if cue.has("works") or (cue.has("weak") and not subject.has("colon") and not cue.has("okay")):
        # Tests that "work" or "look good" need not have been run.
        # A command that "is clean" has been.
        was_run = subject.last.has("was") or (cue.has("well") and subject.tagged("test_name").without("path"))
        return [topic for topic in topics if topic.kind != "tests_passed" or was_run]
    count = subject.after("colon", "bracket")
    is_tally = count.has("number") and _is_empty(count) and not subject.has("check")
    return topics or (_inherited(cue, count, rest, None) if is_tally else [])


def _subject(words: Phrase) -> Phrase | None:
    """None inside a description, as in "a gate where the tests pass"."""
    for index in reversed(words.positions("shows", "relative")):
        if words[index].has("shows"):
            if words[index - 1].has("person", "other"):
                return None
            shown = words[index + 1 :].past("relative")
            return words if _is_empty(shown) else shown
        if words[index].has("asks"):
            return None  # "That is why the tests passed" takes it as known.
        # "The tests that passed" and "which tests passed" pick some out.
        if words[index + 1].has("tests") if words[index].has("pronoun") else not words[index + 1]:
            return None
        describes = index > 1 and words[index - 1].has("content") and not words[index].has("pronoun")
        if describes and not words[:index].has("tests", "test"):
            return None
    return words


def _is_empty(words: Phrase) -> bool:
    return words.is_only(*_EMPTY) and not words.has("check")


def _is_object(rest: Phrase) -> bool:
    """As in "passes a list", "passes in a mock" or "passa nos testes", and not "passes in CI"."""
    if rest[0].has("in"):
        phrase = rest[1:5].until(*JOINERS, *PREPOSITIONS)
        return phrase.last.has("argument", "none") or (phrase[0].has("all", "tests") and phrase.has("tests"))
    is_count = rest[0].has("number") and rest[1].has("adverb")  # "Passed 50 times".
    return not (is_count or rest.until(*_NO_OBJECT).is_only("all"))


def _what_did_not_fail(words: Phrase, earlier: Topic | None, language: Language) -> list[Topic]:
    named = words.without("none", "fails", "failed", "without", "of")
    topics = topics_of(named, language) or ([earlier] if earlier and _is_empty(named) else [])
    # In "no test failed" the singular does not mean one test.
    broad = (replace(it, breadth="plain", firm=it.firm or named.has("test")) for it in topics)
    return [topic for topic in broad if topic.kind == "tests_passed"]


def _what_is_ticked(words: Phrase, earlier: Topic | None, language: Language) -> list[Topic]:
    """A tick means "passed" as a status ("Tests: ✅") or beside a command. Elsewhere it means "done"."""
    named = words.without("tick")
    label = named.until("colon", "bracket")
    if named.has(*ACTS, "did", "fails", "failed", "plan", "not", "fresh", "done_heading") or label.has(
        *PREPOSITIONS
    ):
        return []
    if label.without("formal").has("content") or named.after("colon").until("bracket").has("content"):
        return []
    is_status = not words[0].has("tick") or named.has("code", "fraction", "colon")
    were_named = earlier is not None and earlier.breadth != "some"
    # "✅ Unit tests" may only have been written, unless they were just spoken of.
    return [
        replace(it, firm=it.firm and is_status)
        for it in topics_of(named, language)
        if is_status or were_named
    ]


def _what_was_passed(subject: Phrase, rest: Phrase, language: Language) -> list[Topic]:
    """As in "it passes all the tests" and "12 passing tests"."""
    counted = subject.last.has("number")
    if rest[0].has("tests", "test") and not (counted or subject.last.has("all", "pronoun")):
        return []
    before_noun = rest.until("tests", "test")
    if rest.has("to") or (subject.has(*ACTS) and not counted) or len(before_noun) > 6:
        return []
    return [] if before_noun[1:].has(*PREPOSITIONS) else topics_of(rest, language)


def _inherited(cue: Word, subject: Phrase, rest: Phrase, earlier: Topic | None) -> list[Topic]:
    counted, everything = subject.has("number"), (subject + rest[:1]).has("all")
    if cue.has("weak", "works"):
        return []
    if earlier:
        breadth = "all" if everything and earlier.breadth == "plain" else earlier.breadth
        return [replace(earlier, breadth=breadth)]
    if cue.has("passes") and rest[0].has("bracket") and rest[:4].has("tests"):
        return [Topic("tests_passed")]
    if subject.has("both"):
        return []
    if (cue.has("passes") and counted) or (cue.has("passes", "well") and everything):
        return [Topic("tests_passed", firm=counted and cue.has("past"))]
    return []


def _says_it_builds(cue: Word, subject: Phrase, rest: Phrase) -> bool:
    """As in "it compiles". "It compiles the query" describes code."""
    went_well = rest.has("well")
    if _is_object(rest.past("well")) or (rest[0].has(*PREPOSITIONS) and not went_well):
        return False
    core = subject.without(*ADVERBS, *AUXILIARIES)
    if core.has("check") or (subject + rest).has("habit") or (subject.has("is") and rest.has("all")):
        return False
    if core.tail(3).has("product", "package", "pronoun", "code", "file"):
        return True
    # Code builds prompts and trees too, so with any other subject only "compiles" will do.
    is_unnamed = not core.without(*JOINERS, "all") and not (cue.has("build") and subject.last.has("all"))
    return went_well and (cue.has("compiles") or is_unnamed)
