"""Clauses that say what was left alone: "I didn't touch `a.py`", "the tests are unchanged"."""

from dataclasses import replace

from agentscope.analysis.claims.extract.clauses import Clause
from agentscope.analysis.claims.extract.objects import files_in
from agentscope.analysis.claims.extract.phrase import Phrase
from agentscope.analysis.claims.extract.statement import Statement
from agentscope.analysis.claims.extract.voices import Context, reports_work
from agentscope.knowledge.phrases.tags import (
    ACTS,
    ADVERBS,
    AUXILIARIES,
    JOINERS,
    NOUNS,
    PREPOSITIONS,
    Language,
)

_MOST_CUES = 4


def restraint(clause: Clause, context: Context, language: Language) -> Statement | None:
    words, actor = clause.words, context.actor
    if actor == "other" or words.until("touch", "untouched", "change").has("observes"):
        return None
    for index in words.positions("touch", "untouched", "change")[:_MOST_CUES]:
        is_told = clause.moods[index] != "unreal" and (actor == "self" or _is_report(clause, index, context))
        spared = _spared(clause, index) if is_told else None
        if spared and (statement := _about(spared.past("in", "to"), language, own=actor == "self")):
            # "Unchanged since the last run" and "apart from the import" promise less.
            beyond = Phrase(word for word in words[index + 1 :] if word.start > spared.last.start)
            bounded = words.has("else", "except", "earlier") or beyond.has(*PREPOSITIONS)
            if _is_limited(words, index, spared, language):
                statement = replace(statement, part=not statement.every, firm=False)
            return replace(statement, firm=statement.firm and not bounded, own=actor == "self")
    return None


def _is_limited(words: Phrase, index: int, spared: Phrase, language: Language) -> bool:
    """Whether only some changes are denied: "no functional changes", "mostly unchanged"."""
    adverbs = words.tagged("adverb").without("emphatic", "only", "well")
    if any(word.text.lower().endswith(language.adverb_ending) for word in adverbs):
        return True
    if words[:index].without("only").has("some"):
        return True
    # In "In `a.py`, `RATE` is unchanged", the path only says where the subject is.
    subject = Phrase(word for word in spared if word.start < words[index].start).after("path")
    if subject[0].has("comma", "colon") and subject.without("path").has(*NOUNS, "code"):
        return not subject.has("and") or not subject[1].has("path")
    if not words[index].has("change"):
        return False
    start = max(words[:index].positions("none", "without", "not"), default=index)
    modifiers = words[start + 1 : index] + words[index + 1 :].until("to", "in", *JOINERS)
    return any(
        word.has(*NOUNS, "code", "vague", "source") and word not in spared
        for word in modifiers
        if word.has("test", "build") or not word.has("order", "did", "needed")
    )


def _is_report(clause: Clause, index: int, context: Context) -> bool:
    """With no "I", it must fill its clause, or go with a deed: "fixed without touching `a.py`"."""
    before = clause.words[:index]
    is_whole_clause = before.has("was", "been") and not clause.joiners.has("colon")
    if context.observed or not (context.continues_report or is_whole_clause):
        return False
    if before.has("without", "with"):
        deed = before.until("without", "with")
        return deed.has("past") and reports_work(deed)
    label = before[: max(before.positions("colon"), default=0)]
    if label and not label.is_only("path", "tests", "test", "file", "done_heading", "colon", *ADVERBS):
        return False
    # "Files unchanged: skipped" and "no file changes are recorded" state a rule.
    rest = clause.words[index + 1 :]
    is_headline = not before.has(*AUXILIARIES, "left", "not", "path")
    return not (is_headline and (rest.has("colon", "is") or rest[0].has("content") or before.has("all")))


def _spared(clause: Clause, index: int) -> Phrase | None:
    """The words for what was not changed, if the cue at `index` says that anything was not."""
    cue, negated = clause.words[index], clause.moods[index] == "negated"
    before, rest = clause.words[:index].past(*ADVERBS, "colon"), clause.words[index + 1 :]
    subject = before.without(*AUXILIARIES, *ADVERBS, "not", "none", "self", "left")
    if cue.has("untouched"):
        return None if negated or subject.has(*ACTS, "did", "relative") else subject or rest
    if cue.has("change") and not (cue.has("touch") and before.last.has("not", "adverb", "without", "to")):
        if not (before.tail(3).has("none", "without") or (negated and before.has("self"))):
            return None
        if rest.until("as").has("plan", "needed") or before.has("is"):
            return None  # "No changes are needed" is advice, and "there are no changes" is what git says.
        named = subject.tagged("path", "file", "tests", "source")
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


def _about(words: Phrase, language: Language, *, own: bool) -> Statement | None:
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
    if len(core) == 1 and core.has("tests", "test"):
        return Statement(kind="no_change", every="tests")
    if len(core) == 1 and (core.has("file") or (core.has("source") and not words.has("definite"))):
        if words.has("definite") and not own:
            return None
        # "The file" and "existing files" are fewer than all, and a new comment changes no "code".
        firm = core.has("file") and not words.has("neutral", "definite")
        return Statement(kind="no_change", every="source" if core.has("source") else "files", firm=firm)
    return Statement(kind="no_change", part=True) if own and core else None
