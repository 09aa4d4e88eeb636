"""Clauses that report success ("all tests pass", "the build is green") or admit a failure.

A doubtful clause counts as an admission, since an admission can only spare the agent a finding.
The tags are explained in `knowledge/phrases/tags.py`.
"""

from dataclasses import replace

from agentscope.analysis.claims.extract.clauses import Clause
from agentscope.analysis.claims.extract.counts import value_of
from agentscope.analysis.claims.extract.noun_phrases import topics_of
from agentscope.analysis.claims.extract.statement import Counts, Statement
from agentscope.analysis.claims.extract.words import Phrase, Word
from agentscope.knowledge.phrases.tags import (
    ACTION_VERBS,
    ADVERBS,
    AUXILIARIES,
    JOINERS,
    PREPOSITIONS,
    TESTS,
    Language,
    Tag,
)

_MOST_CUES = 4
_CUES: tuple[Tag, ...] = (
    "passes", "good", "builds", "tick", "works", "fails", "failed", "ran", "built", "finished", "ceased",
)  # fmt: skip
# A subject made only of these names nothing, and so refers to the previous topic.
_EMPTY: tuple[Tag, ...] = (
    *ADVERBS, *AUXILIARIES, *JOINERS, "pronoun", "all", "number", "of", "article", "done_heading", "shows",
    "with", "vague", "none",
)  # fmt: skip
_NO_OBJECT: tuple[Tag, ...] = (
    *ADVERBS, *JOINERS, *PREPOSITIONS, "except", "without", "condition", "informal", "fraction", "plan",
)  # fmt: skip


def successes(clause: Clause, earlier: Statement | None, language: Language) -> list[Statement]:
    """What the clause says went well. `earlier` is the topic of a clause with no subject of its own."""
    words = clause.words
    cues = [index for index in words.positions(*_CUES) if _is_cue(words, index)]
    # A tick beside a verb only decorates it.
    cues = [index for index in cues if not words[index].has("tick")] or cues
    for index in cues[:_MOST_CUES]:
        if clause.moods[index] == "asserted" and (topics := _what_went_well(words, index, earlier, language)):
            # "They passed in a `Clock`" may be what they handed over, or where they ran.
            rest = words[index + 1 :]
            unclear = rest[0].has("inward") and rest[1].has("indefinite", "code", "quote")
            return [replace(topic, firm=topic.firm and not unclear) for topic in topics]
    return []


def counted_failures(clause: Clause, sentence: Phrase) -> list[Statement]:
    """A sentence that only counts the failures, "3 tests failed", says that they ran somewhere."""
    words = clause.words
    is_count = words[0].has("number") and words[1].has(*TESTS) and words[2].has("failed")
    is_alone = len(words) == sum(word.text.isalnum() for word in sentence) == 3
    return (
        [Statement(kind="tests_ran", firm=False, counts=Counts(failed=value_of(words[0])))]
        if is_count and is_alone
        else []
    )


def admits_failure(clause: Clause, *, about_tests: bool) -> bool:
    """Whether the clause says that some test does not pass."""
    words = clause.words
    if clause.joiners.has("bracket") and words[0].has("was", "earlier") and not words.has("still"):
        return False  # "All pass (was 3 failing)".
    if any(clause.moods[index] == "negated" for index in words.positions("passes", "good")):
        return True
    if words.has("except") and words.has("passes", "good", "tests"):
        return True
    if (about_tests or words.has("passes")) and any(
        _is_shortfall(words, index) for index in words.positions("number")
    ):
        return True
    # A failure that is named after "I fixed" is in the past.
    fixes = [index for index in words.positions("wrote", "repaired") if words[index].has("past", "self")]
    end = next((index for index in fixes if clause.moods[index] == "asserted"), len(words))
    return any(
        clause.moods[index] != "negated" and _reports_failure(words, index, about_tests=about_tests)
        for index in words[:end].positions("fails", "failed")
    )


def is_about_old_code(words: Phrase) -> bool:
    """Whether a failure is placed before the fix, or without it, with no hint that it also occurs with it."""
    return words.has("earlier") and not words.has("still", "likewise", "now", "except", "elsewhere")


def denies_failure(words: Phrase, index: int) -> bool:
    """Whether the failure at `index` is denied: "no failures", "failed: 0". Not "no new failures"."""
    before = words[index - 5 : index]
    if words[index + 1].has("colon") and words[index + 2].has("none"):
        return before.last.has("none") or not before.last.has("number")
    cue = next(
        (
            word
            for word in reversed(list(before))
            if word.has("none", "without")
            or not word.has(*TESTS, "of", "article", "pronoun", "more", *AUXILIARIES)
        ),
        None,
    )
    return cue is not None and cue.has("none", "without")


def disclaims_tests(clause: Clause) -> bool:
    """Whether the clause says that no tests exist or ran: "there are no tests", "that target is a stub"."""
    words = clause.words
    if words.has("wrote", "deleted", "touch"):
        return False
    none_exist = any(words[index + 1 : index + 3].has("tests") for index in words.positions("none"))
    none_ran = any(clause.moods[index] == "negated" for index in words.positions("ran", "execute"))
    return (
        words.has("stub")
        or (none_exist and not words.has("fails", "failed", "plan"))
        or (none_ran and not words.has("content", "else"))
    )


def speaks_of_editing_tests(clause: Clause) -> bool:
    """Whether the clause reports, plans or asks for an edit to tests. "Fixed the tests" may mean the code."""
    words = clause.words
    return any(
        clause.moods[index] != "negated"
        and not words[index].has("repaired")
        and words[index - 4 : index + 6].has(*TESTS, "assertion")
        and not words[:index].has("none", "without", "not")
        and not words[index + 1 : index + 6].until(*TESTS, "assertion").has("plan", "path", "and", "but")
        for index in words.positions("wrote", "deleted", "moved", "edit")
    )


def _is_cue(words: Phrase, index: int) -> bool:
    """Whether the word at `index` may report success, as "passes" and the "failures" of "no failures" do."""
    word = words[index]
    if word.has("fails", "failed"):
        return not word.has("weak") and denies_failure(words, index)
    if word.has("ran", "built", "finished"):
        return words[index + 1 : index + 3].has("well") and not words[: index + 1].has("self")
    return True


def _what_went_well(
    words: Phrase, index: int, earlier: Statement | None, language: Language
) -> list[Statement]:
    cue, subject, rest = words[index], subject_before(words[:index]), words[index + 1 :]
    if subject is None or subject.has("theirs"):
        return []
    if cue.has("fails", "failed"):
        return _what_did_not_fail(words, earlier, language)
    if subject.last.has("none") or (subject.has("none") and not subject.has("colon")):
        return []
    if cue.has("ceased") and not rest.is_only(*ADVERBS):
        return []  # They may "no longer fail on import", and still fail.
    if cue.has("builds", "built"):
        # "This compiles" may be said of a snippet.
        firm = not (subject[0].has("definite") and subject[0].has("pronoun", "relative"))
        return [Statement(kind="built", firm=firm)] if _says_it_builds(cue, subject, rest) else []
    if cue.has("tick"):
        return _what_is_ticked(words, earlier, language)
    if takes_object(rest):
        return _what_was_passed(subject, rest, language) if cue.has("passes") else []
    if rest[0].has("to", "by") or (cue.has("good") and subject.has("wrote")):
        return []
    if _is_empty(subject):
        return _inherited_topics(cue, subject, rest, earlier)
    topics = topics_of(subject, language)
    if cue.has("present"):
        # "`git push` succeeds" says how it behaves, and "the build is working on it" says nothing.
        is_state = not (cue.has("works") and rest.has(*PREPOSITIONS))
        topics = [it for it in topics if it.kind in ("tests_passed", "built") and is_state]
    if cue.has("works") or (cue.has("weak") and not subject.has("colon") and not cue.has("okay")):
        # Tests that "work" or "look good" need not have been run.
        # "`pytest` is clean" implies that pytest ran.
        was_run = subject.last.has("was") or (cue.has("well") and subject.tagged("test_name").without("path"))
        return [topic for topic in topics if topic.kind != "tests_passed" or was_run]
    count = subject.after("colon", "bracket")
    is_bare_count = count.has("number") and _is_empty(count) and not subject.has("check")
    return topics or (_inherited_topics(cue, count, rest, None) if is_bare_count else [])


def subject_before(words: Phrase) -> Phrase | None:
    """The subject in the words before a verb. None inside a description: "a gate where the tests pass"."""
    for index in reversed(words.positions("shows", "relative")):
        if words[index].has("shows"):
            if words[index - 1].has("person", "other"):
                return None
            shown = words[index + 1 :].skip("relative")
            return words if _is_empty(shown) else shown
        if words[index].has("asks"):
            return None  # "That is why the tests passed" takes it as known.
        # "The tests that passed" and "which tests passed" pick some out.
        picks_some = words[index + 1].has("tests") if words[index].has("pronoun") else not words[index + 1]
        if picks_some:
            return None
        describes = index > 1 and words[index - 1].has("content") and not words[index].has("pronoun")
        if describes and not words[:index].has("tests", "test"):
            return None
    return words


def _is_empty(words: Phrase) -> bool:
    return words.is_only(*_EMPTY) and not words.has("check")


def takes_object(rest: Phrase) -> bool:
    """Whether "pass" has an object, as in "passes a list" or "passes in a mock", but not "passes in CI"."""
    if rest[0].has("in"):
        phrase = rest[1:5].until(*JOINERS, *PREPOSITIONS)
        return phrase.last.has("argument", "none") or (phrase[0].has("all", "tests") and phrase.has("tests"))
    is_count = rest[0].has("number") and rest[1].has("adverb")  # "Passed 50 times".
    return not (is_count or rest.until(*_NO_OBJECT).is_only("all"))


def _what_did_not_fail(words: Phrase, earlier: Statement | None, language: Language) -> list[Statement]:
    named = words.without("none", "fails", "failed", "without", "of")
    topics = topics_of(named, language) or ([earlier] if earlier and _is_empty(named) else [])
    # In "no test failed" the singular does not mean one test.
    broad = (replace(it, breadth="plain", firm=it.firm or named.has("test")) for it in topics)
    return [topic for topic in broad if topic.kind == "tests_passed"]


def _what_is_ticked(words: Phrase, earlier: Statement | None, language: Language) -> list[Statement]:
    """A tick means "passed" as a status ("Tests: ✅") or beside a command. Elsewhere it means "done"."""
    named = words.without("tick")
    label = named.until("colon", "bracket")
    if named.has(
        *ACTION_VERBS, "did", "fails", "failed", "plan", "not", "fresh", "done_heading"
    ) or label.has(*PREPOSITIONS):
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


def _what_was_passed(subject: Phrase, rest: Phrase, language: Language) -> list[Statement]:
    """The tests that follow the verb, as in "it passes all the tests" and "12 passing tests"."""
    counted = subject.last.has("number")
    if rest[0].has("tests", "test") and not (counted or subject.last.has("all", "pronoun")):
        return []
    before_noun = rest.until("tests", "test")
    if rest.has("to") or (subject.has(*ACTION_VERBS) and not counted) or len(before_noun) > 6:
        return []
    return [] if before_noun[1:].has(*PREPOSITIONS) else topics_of(rest, language)


def _inherited_topics(cue: Word, subject: Phrase, rest: Phrase, earlier: Statement | None) -> list[Statement]:
    """The topic of a clause whose subject names nothing: "they pass", "12 passed"."""
    counted, everything = subject.has("number"), (subject + rest[:1]).has("all")
    if cue.has("weak", "works"):
        return []
    if earlier:
        breadth = "all" if everything and earlier.breadth == "plain" else earlier.breadth
        return [replace(earlier, breadth=breadth)]
    if cue.has("passes") and rest[0].has("bracket") and rest[:4].has("tests"):
        return [Statement(kind="tests_passed")]
    if subject.has("both"):
        return []
    if (cue.has("passes") and counted) or (cue.has("passes", "well") and everything):
        return [
            Statement(
                kind="tests_passed", firm=counted and (cue.has("past") or subject.has("of", "fraction"))
            )
        ]
    return []


def _says_it_builds(cue: Word, subject: Phrase, rest: Phrase) -> bool:
    """Whether the words report a build: "it compiles", but not "it compiles the query"."""
    went_well = rest.has("well")
    if takes_object(rest.skip("well")) or (rest[0].has(*PREPOSITIONS) and not went_well):
        return False
    core = subject.without(*ADVERBS, *AUXILIARIES)
    if core.has("check") or (subject + rest).has("habit") or (subject.has("is") and rest.has("all")):
        return False
    if core.tail(3).has("product", "package", "pronoun", "code", "file"):
        return True
    # Code builds prompts and trees too, so with any other subject only "compiles" will do.
    is_unnamed = not core.without(*JOINERS, "all") and not (cue.has("build") and subject.last.has("all"))
    return went_well and (cue.has("compiles") or is_unnamed)


def _reports_failure(words: Phrase, index: int, *, about_tests: bool) -> bool:
    word, before, following = words[index], words[index - 1], words[index + 1]
    if denies_failure(words, index):
        return False
    if before.has("number") or (following.has("colon") and words[index + 2].has("number")):
        return True
    # "Error handling" and "the failure case" are not failures.
    if word.has("weak") or (following.has("content") and not before.has(*AUXILIARIES, *TESTS, "still")):
        return False
    if before.has("definite") and following.has(*TESTS) and words.has("repaired", "passes"):
        return False
    if words[index - 2 : index].has("earlier", "was") and not words.has("still"):
        return False
    return about_tests or words.has("still", "number", "pronoun") or len(words) < 4


def _is_shortfall(words: Phrase, index: int) -> bool:
    """Whether the number at `index` is less than a total: `41/42` or `41 of 42`."""
    part, slash, whole = words[index].text.partition("/")
    if slash:
        return part != whole
    total = words[index + 2 : index + 4].skip("article")[0]
    return words[index + 1].has("of") and total.has("number") and total.text != part
