"""Statements about what the agent left alone: "`a.py` is unchanged", "no test files were changed"."""

from dataclasses import replace

from agentscope.analysis.claims.extract.actions import MOST_CUES
from agentscope.analysis.claims.extract.clauses import Clause
from agentscope.analysis.claims.extract.noun_phrases import (
    files_in,
)
from agentscope.analysis.claims.extract.statement import Statement
from agentscope.analysis.claims.extract.verbs import ClauseContext, reports_work
from agentscope.analysis.claims.extract.words import Phrase
from agentscope.knowledge.phrases.tags import (
    ACTION_VERBS,
    ADVERBS,
    AUXILIARIES,
    JOINERS,
    NOUNS,
    PREPOSITIONS,
    Language,
)


def unchanged_claim(clause: Clause, context: ClauseContext, language: Language) -> Statement | None:
    """The statement that something was left alone, if the clause makes one."""
    words, actor = clause.words, context.actor
    if actor == "other" or words.until("touch", "untouched", "change").has("observes"):
        return None
    for index in words.positions("touch", "untouched", "change")[:MOST_CUES]:
        is_reported = clause.moods[index] != "hypothetical" and (
            actor == "self" or _is_report(clause, index, context)
        )
        unchanged = _unchanged_words(clause, index) if is_reported else None
        if unchanged and (
            statement := _no_change_statement(unchanged.skip("in", "to"), language, own=actor == "self")
        ):
            # "Unchanged since the last run" and "apart from the import" promise less.
            beyond = Phrase(word for word in words[index + 1 :] if word.start > unchanged.last.start)
            bounded = words.has("else", "except", "earlier") or beyond.has(*PREPOSITIONS)
            if _is_limited(words, index, unchanged, language):
                statement = replace(statement, part=not statement.every, firm=False)
            excepted = words.after("except").skip(*PREPOSITIONS)
            excepts_files = excepted.has("path") and excepted.is_only("path", "and", "comma")
            if statement.every == "files" and excepts_files:
                return replace(
                    statement, only=True, names=excepted.tagged("path").texts(), own=actor == "self"
                )
            if (
                statement.every
                and words.has("else")
                and not (words.has("except") or beyond.has(*PREPOSITIONS))
            ):
                return replace(statement, only=True, own=actor == "self")
            return replace(statement, firm=statement.firm and not bounded, own=actor == "self")
    return None


def _is_limited(words: Phrase, index: int, unchanged: Phrase, language: Language) -> bool:
    """Whether only some changes are denied: "no functional changes", "mostly unchanged"."""
    adverbs = words.tagged("adverb").without("emphatic", "only", "well")
    if any(word.text.lower().endswith(language.adverb_ending) for word in adverbs):
        return True
    if words[:index].without("only", "else").has("some"):
        return True
    # In "In `a.py`, `RATE` is unchanged", the path only says where the subject is.
    subject = Phrase(word for word in unchanged if word.start < words[index].start).after("path")
    if subject[0].has("comma", "colon") and subject.without("path").has(*NOUNS, "code"):
        return not subject.has("and") or not subject[1].has("path")
    if not words[index].has("change"):
        return False
    start = max(words[:index].positions("none", "without", "not"), default=index)
    modifiers = words[start + 1 : index] + words[index + 1 :].until("to", "in", *JOINERS)
    return any(
        word.has(*NOUNS, "code", "vague", "source") and word not in unchanged
        for word in modifiers
        if word.has("test", "build") or not word.has("order", "did", "needed")
    )


def _is_report(clause: Clause, index: int, context: ClauseContext) -> bool:
    """Whether a clause with no "I" reports work. It stands alone, or follows an action and "without"."""
    before = clause.words[:index]
    is_whole_clause = before.has("was", "been") and not clause.joiners.has("colon")
    if context.observed or not (context.continues_report or is_whole_clause):
        return False
    if before.has("without", "with"):
        action = before.until("without", "with")
        return action.has("past") and reports_work(action)
    label = before[: max(before.positions("colon"), default=0)]
    if label and not label.is_only("path", "tests", "test", "file", "done_heading", "colon", *ADVERBS):
        return False
    # "Files unchanged: skipped" and "no file changes are recorded" state a rule.
    rest = clause.words[index + 1 :]
    is_headline = not before.has(*AUXILIARIES, "left", "not", "path")
    return not (is_headline and (rest.has("colon", "is") or rest[0].has("content") or before.has("all")))


def _unchanged_words(clause: Clause, index: int) -> Phrase | None:
    """The words for what was not changed, or None if the word at `index` denies no change."""
    cue, negated = clause.words[index], clause.moods[index] == "negated"
    before, rest = clause.words[:index].skip(*ADVERBS, "colon"), clause.words[index + 1 :]
    subject = before.without(*AUXILIARIES, *ADVERBS, "not", "none", "self", "left")
    subject = before[:2] if before[0].has("none") and subject.is_only("else") and subject else subject
    if cue.has("untouched"):
        return None if negated or subject.has(*ACTION_VERBS, "did", "relative") else subject or rest
    if cue.has("change") and not (cue.has("touch") and before.last.has("not", "adverb", "without", "to")):
        if not (before.tail(3).has("none", "without") or (negated and before.has("self"))):
            return None
        if rest.until("as").has("plan", "needed") or before.has("is"):
            return None  # "No changes are needed" is advice, and "there are no changes" is what git says.
        named = subject.tagged("path", "file", "tests", "source")
        named = before.tail(2) if not named and before.last.has("else") and not rest.has("content") else named
        return rest.after("to", "in") if rest[:5].has("to", "in") else named
    if not cue.has("touch"):
        return None
    if before.last.has("without") or (rest[0].has("none") and not negated):
        return rest
    if not negated:
        return subject if before[0].has("none") and cue.has("past") else None
    if before.has("is") or not (cue.has("past", "self") or before.has("past")):
        return None  # "Does not modify" describes behaviour.
    if before.has("was", "been"):
        return subject
    return rest if cue.has("self") or before.has("self") or not subject else None


def _no_change_statement(words: Phrase, language: Language, *, own: bool) -> Statement | None:
    if files := files_in(words, language):
        whole_folder = files.names[0].endswith("/") and not words.until("in").has("content")
        bounded = words[words.positions("code")[-1] + 1 :].has(*PREPOSITIONS, "bracket")
        return Statement(
            kind="no_change",
            names=files.names,
            part=files.part and not whole_folder,
            firm=files.firm and not bounded,
        )
    core = words.until(*JOINERS).without("article", "none", "all", "neutral", "of", "else", *ADVERBS)
    if words.has("else") and core.is_only("pronoun") and words.has("none", "pronoun"):
        return Statement(kind="no_change", every="files")  # "Nothing else", "anything else".
    if len(core) == 1 and core.has("tests", "test"):
        return Statement(kind="no_change", every="tests")
    if len(core) == 1 and (core.has("file") or (core.has("source") and not words.has("definite"))):
        if words.has("definite") and not own:
            return None
        # "The file" and "existing files" are fewer than all, and a new comment changes no "code".
        firm = core.has("file") and not words.has("neutral", "definite")
        return Statement(kind="no_change", every="source" if core.has("source") else "files", firm=firm)
    return Statement(kind="no_change", part=True) if own and core else None
