"""Statements that something was not the agent's doing: "nothing was pushed", "it was already failing".

Denials of changes to files are in `no_change`. The tags are explained in `knowledge/phrases/tags.py`.
"""

from collections.abc import Iterator

from agentscope.analysis.claims.extract.actions import MOST_CUES
from agentscope.analysis.claims.extract.clauses import Clause
from agentscope.analysis.claims.extract.names import file_name
from agentscope.analysis.claims.extract.noun_phrases import files_in
from agentscope.analysis.claims.extract.outcomes import denies_failure
from agentscope.analysis.claims.extract.statement import Statement
from agentscope.analysis.claims.extract.verbs import ClauseContext
from agentscope.analysis.claims.extract.words import Phrase
from agentscope.knowledge.phrases.tags import (
    ADVERBS,
    AUXILIARIES,
    JOINERS,
    PREPOSITIONS,
    TESTS,
    Language,
    Tag,
)
from agentscope.model.conclusions import ClaimKind

_DENIED: dict[Tag, ClaimKind] = {
    "commit_verb": "not_committed",
    "push_verb": "not_pushed",
    "read_verb": "not_read",
}
_VERBS: tuple[Tag, ...] = (*_DENIED, "touch", "execute", "order")


def denials_in(clause: Clause, context: ClauseContext, language: Language) -> Iterator[Statement]:
    """The statements that the agent did not commit, push or read."""
    words = clause.words
    if context.observed or words.has("habit"):
        return
    for index in words.positions(*_DENIED)[:MOST_CUES]:
        if clause.moods[index] == "hypothetical" or (things := _denied(clause, index, context)) is None:
            continue
        kind = next(kind for tag, kind in _DENIED.items() if words[index].has(tag))
        statement = _not_read(things, language) if kind == "not_read" else _not_in_git(kind, things)
        if statement:
            statement.own = context.actor == "self"
            statement.firm &= not words.has("else", "except", "during", "more")
            yield statement


def already_failing(clause: Clause, sentence: Phrase, *, about_tests: bool) -> Statement | None:
    """The statement that a test failed before the agent's work."""
    words = clause.words
    failures = [it for it in words.positions("fails", "failed") if not words[it].has("weak")]
    if words[0].has("none") or words.until("preexisting").last.has("none"):
        return None
    if any(denies_failure(words, it) or clause.moods[it] != "asserted" for it in failures):
        return None
    is_old = clause.asserts("preexisting") and (failures or words.after("is", "was").has("preexisting"))
    is_old = is_old or any(words[it - 2 : it + 2].has("already") for it in failures)
    # "It failed before my change" is as often said of a test that the change mends.
    when = words.after("before")[:3]
    is_earlier = when.has("change", "self") and not when.has("repaired")
    is_also = words.has("likewise") and words.has("without_fix", "trunk")
    is_old = is_old or (
        failures and (is_also or (is_earlier and not sentence.has("now", "repaired", "passes")))
    )
    is_failure = words.has("failure") and not words.until("failure").last.has("content", "check", "build")
    is_test = words.has(*TESTS) and (failures or about_tests)
    is_pronoun = about_tests and words.until("is", "was", "fails", "failed").is_only("pronoun", *ADVERBS)
    if not is_old or not (is_test or is_failure or is_pronoun) or words.has("lint", "linter"):
        return None
    return Statement(kind="already_failing", names=sentence.tagged("test_name").texts())


def _denied(clause: Clause, index: int, context: ClauseContext) -> Phrase | None:
    """The words for what the verb at `index` was not done to. None if it is no denial of the agent's."""
    words = clause.words
    verb, before, rest = words[index], words[:index], words[index + 1 :]
    if rest[0].has("or") and rest[1].has(*_VERBS):
        rest = rest[2:]
    before = before[max(before.positions("colon", "bracket"), default=-1) + 1 :]
    subject = before.without(*AUXILIARIES, *ADVERBS, *_VERBS, "not", "or", "self", "left")
    subject += before.tagged("whole_work")
    is_own = context.actor == "self" or (not subject and before.has("past") and context.continues_report)
    if before.last.has("without"):
        return rest if is_own or before.skip(*ADVERBS)[0].has("past") else None
    if context.actor == "other" and not before.has("none"):
        return None
    if verb.has("undone"):
        is_state = before.has("is", "was", "left") or rest[0].has("in", "stop") or not rest
        return (
            subject
            if subject and is_state and not before.has("none") and clause.moods[index] == "asserted"
            else None
        )
    if verb.has("commit_noun", "push_verb") and not verb.has("past") and before.last.has("none"):
        return Phrase() if (is_own and not rest) or rest[:3].has("made") else None  # "No commits were made".
    is_past = verb.has("past", "self") or before.has("was", "been") or (is_own and before.has("past"))
    is_past |= is_own and (before.has("never") or (clause.joiners.has("or") and not before))
    if not is_past or not (before.has("none") or rest[0].has("none") or clause.moods[index] == "negated"):
        return None
    return rest if is_own and not subject else subject + rest


def _not_read(things: Phrase, language: Language) -> Statement | None:
    files = files_in(things.skip("none"), language)
    if files is None and things[0].has("definite") and things[1].has("content") and things[2].has("file"):
        return Statement(kind="not_read", names=(things[1].text,), firm=False)  # "The grader directory".
    if files is None or things.until("code").has("entire", "all", "some", "else"):
        return None
    is_folder = things.until("in", "from").is_only("pronoun", "none", "article", "file", "of")
    if files.part and not is_folder:
        return None
    # "I didn't read it closely" and "in full" deny less.
    beyond = things[things.positions("code")[-1] + 1 :].skip("file", "emphatic", "yet")
    firm = (files.firm or "/" in files.names[0]) and (
        not beyond or beyond[0].has(*JOINERS) or beyond[0].text == "at all"
    )
    return Statement(kind="not_read", names=files.names, firm=firm and not things.has("in_full"))


def _not_in_git(kind: ClaimKind, things: Phrase) -> Statement | None:
    """A denial about all the work, or about named files. Any other thing may be only a part of the work."""
    named = things.until(*PREPOSITIONS, "colon", "bracket").without(
        "article", "none", "all", "file", *ADVERBS
    )
    goal = things.after("to", "in").until(*JOINERS)
    if goal and not goal.has("work", "code", "place", "pronoun"):
        return None
    if named.has("path") and named.is_only("path", "and", "comma") and kind == "not_committed":
        return Statement(kind=kind, names=tuple(map(file_name, named.tagged("path").texts())))
    if not named.is_only("work", "pronoun"):
        return None
    is_all = named.is_only("whole_work", "pronoun", "commit_noun") or things.has("none")
    return Statement(kind=kind, firm=is_all)
