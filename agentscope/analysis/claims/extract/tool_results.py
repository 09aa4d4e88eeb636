"""Statements that a tool other than the tests had nothing to object to: linters, git hooks, a deployment.

The tags are explained in `knowledge/phrases/tags.py`.
"""

from dataclasses import replace

from agentscope.analysis.claims.extract.actions import MOST_CUES
from agentscope.analysis.claims.extract.clauses import Clause
from agentscope.analysis.claims.extract.noun_phrases import topics_of
from agentscope.analysis.claims.extract.outcomes import subject_before, takes_object
from agentscope.analysis.claims.extract.statement import Statement
from agentscope.analysis.claims.extract.words import Phrase
from agentscope.knowledge.phrases.tags import (
    ACTION_VERBS,
    ADVERBS,
    AUXILIARIES,
    JOINERS,
    LINTS,
    PREPOSITIONS,
    TESTS,
    Language,
    Tag,
)

_SORTS: tuple[Tag, ...] = ("lint", "format", "types")
_TOOLS: tuple[Tag, ...] = (*LINTS, "checks", "hook", "deployment")
_SUCCESS: tuple[Tag, ...] = ("passes", "good", "satisfied")
# What may follow the name of a tool that is the subject, and not a modifier as in "the lint config".
_AFTER_SUBJECT: tuple[Tag, ...] = (
    *JOINERS, *ADVERBS, *AUXILIARIES, *PREPOSITIONS, *_TOOLS, *_SUCCESS, "all", "none", "shows", "observes",
    "ran", "finished", "complaint",
)  # fmt: skip
_FILLERS: tuple[Tag, ...] = (
    *JOINERS,
    *ADVERBS,
    *AUXILIARIES,
    "all",
    "pronoun",
    "article",
    "shows",
    "observes",
)


def tool_results(clause: Clause, earlier: Phrase, language: Language) -> list[Statement]:
    """What the clause says went well. `earlier` names the tools that "both are clean" would refer to."""
    words = clause.words
    if not (words.has(*_TOOLS) or earlier):
        return []
    for index in words.positions(*_SUCCESS, "tick", "none", "well", "linted")[: MOST_CUES * 2]:
        if clause.moods[index] == "asserted" and (tools := _tools_that_passed(words, index, earlier)):
            # "It is formatted and linted" and "✅ Linting" may only say that the tools ran.
            firm = not (words[index].has("linted") or (index == 0 and words[0].has("tick")))
            firm |= words[0].has("tick") and words.has("code", "colon", "complaint", *_SUCCESS)
            found = _statements(tools, words, language)
            return [replace(it, firm=it.firm and firm) for it in found]
    return []


def tools_in(words: Phrase) -> Phrase:
    """The tools that the words are about. Not "a fix for the linter", nor "the hook's tests"."""

    def is_head(index: int) -> bool:
        before, following = words[index - 4 : index], words[index + 1]
        before = before[max(before.positions(*JOINERS), default=-1) + 1 :]
        is_governed = before.has(*PREPOSITIONS) and not words[index].has("code")
        # A format and types are also things in a program: "the date format", "both types".
        is_other_sense = words[index].has("everyday") and before.last.has("content", "article", "all", "code")
        is_other_sense &= not following.has("checks") and not before.last.has("source")
        return not (is_governed or is_other_sense) and (not following or following.has(*_AFTER_SUBJECT))

    return Phrase(words[index] for index in words.positions(*_TOOLS) if is_head(index))


def _tools_that_passed(words: Phrase, index: int, earlier: Phrase) -> Phrase:
    cue, subject, rest = words[index], subject_before(words[:index]), words[index + 1 :]
    if subject is None or subject.has("theirs", "none"):
        return Phrase()
    subject = subject.after("after").after("comma") if subject.has("after") else subject
    if cue.has("linted"):
        is_of_code = subject.has("source") or not (subject or rest.without(*ADVERBS))
        return words.tagged("linted") if is_of_code and cue.has("lint") else Phrase()
    if cue.has("none"):
        named = rest[:4].until("complaint")
        if not rest[len(named)].has("complaint") or not named.is_only(*LINTS, "and", "more", "still"):
            return Phrase()
        if named.has(*LINTS):
            return named.tagged(*LINTS)  # "No type errors".
    elif cue.has("tick"):
        if words.has(*ACTION_VERBS, "did", "fails", "failed", "plan", "not", "repaired"):
            return Phrase()
        subject = subject or rest.until("colon")
    elif cue.has("passes") and takes_object(rest):
        return tools_in(rest) if subject.is_only(*_FILLERS, "source", "work") else Phrase()
    elif (
        rest[0].has("to", "by")
        or (takes_object(rest) and not rest[0].has("tick"))
        or (not cue.has(*_SUCCESS) and not (subject.last.has("finished", "types") or subject.has("ran")))
    ):
        return Phrase()
    if subject.has("wrote", "deleted", "indefinite") or (cue.has("satisfied") and not subject.has(*LINTS)):
        return Phrase()
    if subject.is_only(*_FILLERS):
        # "All green: format, lint and tests".
        return tools_in(rest) if rest[0].has("colon") and subject.has("all") else earlier
    return tools_in(subject)


def _statements(tools: Phrase, words: Phrase, language: Language) -> list[Statement]:
    found, listed = [], Phrase()
    if tools.has("deployment"):
        found.append(Statement(kind="deployed", qualifiers=("deploy",), firm=words.has("past", "well")))
    if tools.has("hook"):
        # A program may have hooks of its own: "the session hook succeeded".
        described = words.until("hook").tail(1) if words.has("hook") else Phrase()
        if described.is_only("git_hook", "work", "article", "all", "number", "tick", *JOINERS):
            found.append(Statement(kind="hooks_passed", qualifiers=words.tagged("git_hook").texts()))
        tools = tools.without("git_hook", "checks")
    if tools.has("checks") and not tools.has(*LINTS):
        # "All checks pass (vet, lint)" says which. "The bounds checks pass" is about something else.
        if not words.until("checks").tail(1).is_only("all", "article", "colon", "and", "neutral", "tick"):
            return found
        listed = words.after("checks").after("bracket", "colon")
        tools += listed.tagged(*LINTS)
        found += [it for it in topics_of(listed, language) if it.kind == "tests_passed"]
    if tools.has(*LINTS, "checks"):
        sorts = tuple(sort for sort in _SORTS if tools.without("linter").has(sort))
        names = tuple(dict.fromkeys(tools.tagged("linter").texts()))
        # A format that "is clean" or "passes" may be the output's.
        is_sure = tools.tagged(*LINTS).without("everyday") or len(tools) > 1 or words.has(*TESTS, "complaint")
        firm = bool(sorts or names) and bool(is_sure)
        others = listed.tagged("content", "code", "build").without(*LINTS, *TESTS, "formal").texts()
        found.append(Statement(kind="lint_passed", names=names, qualifiers=sorts, firm=firm, details=others))
    return found
