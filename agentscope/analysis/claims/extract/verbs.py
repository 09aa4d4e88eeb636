"""Finding who did what to what, in active, passive and subjectless clauses alike."""

from dataclasses import dataclass, replace
from typing import Literal

from agentscope.analysis.claims.extract.clauses import Clause, is_attributive
from agentscope.analysis.claims.extract.words import Phrase, Word
from agentscope.knowledge.phrases.tags import ACTION_VERBS, ADVERBS, AUXILIARIES, JOINERS, PREPOSITIONS

Actor = Literal["self", "unsaid", "other"]


@dataclass(frozen=True, slots=True, kw_only=True)
class ClauseContext:
    """What the words before a clause say about it."""

    actor: Actor
    preamble: Phrase
    """A phrase just before the clause, such as "In `a.py`,"."""
    ticked: bool
    """The clause is marked as done by a tick."""
    continues_report: bool
    """The clause opens its sentence or follows a report of work, so it may omit its subject."""
    observed: bool
    """The clause says how things were found, so a passive verb in it is not the agent's action."""
    in_file: bool
    """The clause is in a list of edits to one file."""
    files: Phrase
    """The paths in the heading above the clause."""
    sentence: Phrase


@dataclass(frozen=True, slots=True)
class VerbClause:
    """A verb that reports the agent's work, with the words around it."""

    verb: Word
    target: Phrase
    """The object of an active verb, or the subject of a passive one."""
    rest: Phrase
    """All that follows the verb."""
    label: Phrase
    """The opening that says where: the path in "`a.py`: added a check" or "In `a.py`, I added one"."""
    auxiliaries: Phrase
    """The auxiliaries and adverbs before the verb."""
    sentence: Phrase
    files: Phrase
    """The paths in the heading above the clause."""
    passive: bool = False
    firm: bool = True
    own: bool = False
    in_file: bool = False


def actor_of(clause: Clause, earlier: Actor) -> Actor:
    """Who acts in a clause. A clause that starts with its verb shares the `earlier` actor."""
    words = clause.words
    opening = words.skip(*ADVERBS, "have", "when")[0]
    if words[:8].has("self") and not opening.has("other"):
        return "self"
    if words.has("colon") and _names_other_author(words.until("colon")):
        return "other"
    if opening.has(*ACTION_VERBS, "did", "shows") or (opening.has("not") and words[:2].has("past")):
        return earlier if clause.joiners.has("and", "comma", "but") else "unsaid"
    is_state = words.has("colon", "passes", "good", "untouched", "tick", "is", "was", "been", "none")
    return (
        "other"
        if words.has(*ACTION_VERBS, "did", "report") and not (is_state or words.last.has(*ACTION_VERBS))
        else "unsaid"
    )


def describes_behaviour(words: Phrase) -> bool:
    """Whether the words describe software: "each row is validated", but not "the bug is fixed"."""
    is_passive = any(words[index + 1].has(*ACTION_VERBS, "did", "tested") for index in words.positions("is"))
    return is_passive and not words.has("repaired", "now", "well", "change")


def reports_work(words: Phrase) -> bool:
    """Whether the words read as part of a report: "Rebased on main", "lint is clean", "done"."""
    core = words.skip(*ADVERBS, "number")
    after_label = words.after("colon").skip(*ADVERBS)
    is_result = words.has("repaired", "passes", "good", "tick", "done_heading", "finished") or words.last.has(
        "entire"
    )
    is_about_work = words.has("work") and not words.has("is")
    is_action = core[0].has("past", "did", *ACTION_VERBS) or after_label[0].has("past")
    return not core or is_action or is_result or is_about_work


def verb_clause_at(clause: Clause, index: int, context: ClauseContext) -> VerbClause | None:
    """The verb at `index` with its target, or None if it does not report the agent's work."""
    words = clause.words
    verb, rest = words[index], words[index + 1 :]
    start = index
    while words[start - 1].has(*ADVERBS, *AUXILIARIES, "all") and not words[start - 1].has("being"):
        start -= 1
    auxiliaries, before = words[start:index], words[start - 1]
    label_end = max(words[:start].positions("colon", "bracket"), default=-1)
    label = words[: max(label_end, 0)] or context.preamble
    action = VerbClause(
        verb, rest, rest, label, auxiliaries, context.sentence, context.files, in_file=context.in_file
    )
    says_i = verb.has("self") or (before.has("self") and not before.text.startswith("we"))
    if _names_other_author(action.label) and not says_i:
        return None
    if verb.has("means", "tested") and not verb.has(*ACTION_VERBS):
        return replace(action, own=True) if context.actor == "self" else None
    if verb.has("self") or (before.has("self") and not auxiliaries.has("is", "was")):
        return _in_first_person(action, words[:start])
    if not before or before.has(*JOINERS) or (before.has("number") and start == 1 and not verb.has("ran")):
        if not _may_omit_subject(clause, start, context):
            return None
        return _with_no_subject(action, context)
    subject = words[label_end + 1 : start]
    if subject[0].has(*PREPOSITIONS):
        subject = subject.after("comma")
    if subject.has("other", "none") or rest[:3].has("by") or auxiliaries.has("still"):
        return None
    if verb.has("ran") and before.has("pronoun") and not auxiliaries.has(*AUXILIARIES):
        return None if verb.has("bare") else replace(action, firm=False)  # "It ran 68 tests".
    if not _is_noun_phrase(subject) or (context.observed and not verb.has("ran")):
        return None
    # "Has been" always reports. "Was" only explains, if it follows a clause that reports no work.
    if not (
        context.continues_report or auxiliaries.has("been", "now", "well") or clause.joiners.has("break")
    ):
        return None
    return _in_the_passive(replace(action, target=subject, passive=True), words[start - 1 : index], words)


def _names_other_author(label: Phrase) -> bool:
    """Whether a label such as "Session 2:", "In the test," or "main:" gives what follows to another."""
    named = label.skip("number", "tick", "in", "article")
    is_episode = named[0].has("episode", "test") and (named[1].has("number") or label[0].has("in"))
    is_author = len(named) == 1 and named.has("side", "person") and not label[0].has("in")
    return (is_episode or is_author) and not label.has("path")


def _is_noun_phrase(words: Phrase) -> bool:
    """Whether the words can be a passive verb's subject. Not "here is what", before "was changed"."""
    verbs = (
        index for index in words.positions(*ACTION_VERBS, "did") if index and not is_attributive(words, index)
    )
    has_clause = words.has(*AUXILIARIES, "self") or words[1:].has("relative") or any(verbs)
    return bool(words) and not (has_clause or words.has("theirs"))


def _may_omit_subject(clause: Clause, start: int, context: ClauseContext) -> bool:
    """Whether a participle with no subject is a verb: it opens a sentence, or continues a report."""
    joiner = clause.words[start - 1] if start else clause.joiners.last
    if joiner.text == "(":
        # "`a.py` (deleted)" and "`1a2b3c4` (pushed)" give a status. "Checkpoints (committed)" do not.
        marked = clause.words[start - 2]
        is_git = clause.words[start:].skip(*ADVERBS)[0].has("committed", "pushed")
        return marked.has("code", "commit_noun", "number") and not (is_git and marked.has("path"))
    if joiner.has("arrow"):
        return clause.words[start - 2].has("code")
    if start and joiner.has("and", "comma"):
        before = clause.words[: start - 1]
        return reports_work(before) or (joiner.has("comma") and before[0].has(*PREPOSITIONS))
    return context.actor == "self" or context.continues_report or joiner.has("colon", "break")


def _in_first_person(action: VerbClause, before: Phrase) -> VerbClause | None:
    auxiliaries = action.auxiliaries
    perfect = auxiliaries.has("have") or before.last.text.endswith("ve")
    # "Now I read it" is a plan.
    if (
        action.verb.has("bare")
        and not perfect
        and (action.verb.has("ran") or (before + auxiliaries).has("now"))
    ):
        return None
    if action.verb.has("bare") and not perfect and before.last.text == "we":
        return None  # "We read `a.json` first" describes code.
    if before[len(before) - 2].has("asks") and action.verb.has("committed", "pushed", "built", "installed"):
        return None  # "The same as what we committed" only refers to it.
    if not action.verb.has("self") and before[len(before) - 2].has("package", "file", "code", "tests"):
        return replace(action, target=before[len(before) - 4 : len(before) - 1], firm=False, own=True)
    return replace(action, own=True)


def _with_no_subject(action: VerbClause, context: ClauseContext) -> VerbClause | None:
    auxiliaries = action.auxiliaries
    shares_subject = context.actor == "self" and not action.verb.has("ran")
    if context.actor == "other" or (action.verb.has("bare") and not (context.ticked or shares_subject)):
        return None
    phrase = action.rest.until("relative", "self", "condition", "to", *JOINERS)
    if phrase.until("plan").has("is", "was", "have") or phrase.tagged("plan")[0].has("modal"):
        return None  # "Generated files are in `dist/`".
    is_state = auxiliaries.has("is") and not (
        auxiliaries.has("all") and action.verb.has("committed", "pushed")
    )
    return replace(action, firm=not is_state, own=context.actor == "self")


def _in_the_passive(action: VerbClause, auxiliaries: Phrase, words: Phrase) -> VerbClause | None:
    verb, rest, target = action.verb, action.rest, action.target
    in_git = verb.has("committed", "pushed")
    if words.has("habit"):
        return None
    if auxiliaries.has("is"):
        return _in_the_present(action, words)
    if in_git and not auxiliaries.has("been") and (target.has("person") or not _is_work(target)):
        return None
    if rest.has("earlier") or (not in_git and _describes_history(rest)):
        return None
    if auxiliaries.has("been"):
        return action
    action = replace(action, firm=in_git or not rest.has(*PREPOSITIONS) or rest[0].has("well", "with", "to"))
    if auxiliaries.has("was"):
        return action
    takes_object = bool(rest) and not rest[0].has(*ADVERBS, *PREPOSITIONS, *JOINERS)
    goes_on = rest.has("is", "was") or target.has(*ACTION_VERBS, "did", "relative")
    is_present = verb.has("bare") and not rest[0].has("colon")  # "Tests run in parallel".
    return None if is_present or takes_object or goes_on else action


def _in_the_present(action: VerbClause, words: Phrase) -> VerbClause | None:
    """Keep a passive with "is" only if it states a result. Most of them describe behaviour."""
    verb, rest, target = action.verb, action.rest, action.target
    if rest.has("condition") or rest[1:].has("all"):
        return None
    if verb.has("committed", "pushed"):
        # "The fix is pushed to `main`" tells a result, and "code is pushed to the remote" a rule.
        is_named = rest.has("trunk", "remote") or any(" " not in it.text for it in rest.tagged("code"))
        is_plain = _is_work(target) and (target.has("repaired") or not target.has("content"))
        return action if is_plain and (is_named or not rest.has(*PREPOSITIONS)) else None
    # "`a.py` is now updated" and perhaps "the report is saved in `a.md`", unlike "is now written to `a.log`".
    is_kept = verb.has("saved") and target[0].has("definite") and not words.has("now")
    says_where = verb.has("installed") and rest[0].has("inward", "with")
    is_result = words.has("now", "well") and (says_where or not rest.has(*PREPOSITIONS))
    return replace(action, firm=verb.has("installed")) if is_kept or is_result else None


def _is_work(words: Phrase) -> bool:
    """Whether the words name work to commit: "the changes" or "all files", but not "the total"."""
    return words.until(*PREPOSITIONS).has("work", "all") or words.is_only("pronoun")


def _describes_history(rest: Phrase) -> bool:
    """Whether the words after a verb date it: "was added in version 2", "was removed on main"."""
    place = rest.skip(*ADVERBS).until("path")[:4]
    is_revision = place.has("commit_noun", "foreign_heading", "trunk", "branch", "number")
    return place[0].has("during") or (place[0].has("in", "from", "trunk") and is_revision)
