"""Who did what to what: active, passive and clipped clauses, brought into one shape."""

from dataclasses import dataclass, replace
from typing import Literal

from agentscope.analysis.claims.extract.clauses import Clause, is_attributive
from agentscope.analysis.claims.extract.phrase import Phrase, Word
from agentscope.knowledge.phrases.tags import ACTS, ADVERBS, AUXILIARIES, JOINERS, PREPOSITIONS

Actor = Literal["self", "unsaid", "other"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Context:
    """What the words before a clause say about it."""

    actor: Actor
    scene: Phrase
    """A phrase such as "In `a.py`," just before it."""
    settled: bool
    """It is marked as done, as by a tick in a checklist."""
    continues_report: bool
    """It opens its sentence, or the clause before it reports work. Only then may it omit its subject."""
    observed: bool
    """It tells how things were found, so a passive verb in it is not the writer's doing."""
    in_file: bool
    """It is in a list of edits to one file."""


@dataclass(frozen=True, slots=True)
class Deed:
    verb: Word
    patient: Phrase
    """What it was done to: the object of an active verb, or the subject of a passive one."""
    rest: Phrase
    """All that follows the verb."""
    label: Phrase
    """What sets the scene, as in "`a.py`: added a check" and "In `a.py`, I added a check"."""
    helpers: Phrase
    """The auxiliaries and adverbs before the verb."""
    passive: bool = False
    firm: bool = True
    own: bool = False
    in_file: bool = False


def actor_of(clause: Clause, earlier: Actor) -> Actor:
    """Who does what the clause tells. One that starts with its verb shares the subject before it."""
    words = clause.words
    lead = words.past(*ADVERBS, "have", "when")[0]
    if words[:8].has("self") and not lead.has("other"):
        return "self"
    if words.has("colon") and _sets_another_scene(words.until("colon")):
        return "other"
    if lead.has(*ACTS, "did", "shows"):
        return earlier if clause.joiners.has("and", "comma", "but") else "unsaid"
    tells_a_state = words.has("colon", "passes", "good", "untouched", "tick", "is", "was", "been", "none")
    return (
        "other"
        if words.has(*ACTS, "did", "report") and not (tells_a_state or words.last.has(*ACTS))
        else "unsaid"
    )


def tells_of_behaviour(words: Phrase) -> bool:
    """As in "each row is validated", and not "the bug is fixed" or "it is now in place"."""
    is_passive = any(words[index + 1].has(*ACTS, "did", "tested") for index in words.positions("is"))
    return is_passive and not words.has("repaired", "now", "well", "change")


def reports_work(words: Phrase) -> bool:
    """It reads as part of a report: "Rebased on main", "the bug is fixed", "lint is clean", "done"."""
    core = words.past(*ADVERBS, "number")
    after_label = words.after("colon").past(*ADVERBS)
    is_result = words.has("repaired", "passes", "good", "tick", "done_heading", "finished") or words.last.has(
        "entire"
    )
    is_about_work = words.has("work") and not words.has("is")
    is_deed = core[0].has("past", "did", *ACTS) or after_label[0].has("past")
    return not core or is_deed or is_result or is_about_work


def deed_at(clause: Clause, index: int, context: Context) -> Deed | None:
    """What the verb at `index` tells, if it tells of the writer's work."""
    words = clause.words
    verb, rest = words[index], words[index + 1 :]
    start = index
    while words[start - 1].has(*ADVERBS, *AUXILIARIES, "all") and not words[start - 1].has("being"):
        start -= 1
    helpers, before = words[start:index], words[start - 1]
    label_end = max(words[:start].positions("colon", "bracket"), default=-1)
    deed = Deed(
        verb, rest, rest, words[: max(label_end, 0)] or context.scene, helpers, in_file=context.in_file
    )
    says_i = verb.has("self") or (before.has("self") and not before.text.startswith("we"))
    if _sets_another_scene(deed.label) and not says_i:
        return None
    if verb.has("means", "tested") and not verb.has(*ACTS):
        return replace(deed, own=True) if context.actor == "self" else None
    if verb.has("self") or (before.has("self") and not helpers.has("is", "was")):
        return _in_first_person(deed, words[:start])
    if not before or before.has(*JOINERS) or (before.has("number") and start == 1 and not verb.has("ran")):
        if not _may_omit_subject(clause, start, context):
            return None
        return _with_no_subject(deed, context)
    subject = words[label_end + 1 : start]
    if subject[0].has(*PREPOSITIONS):
        subject = subject.after("comma")
    if subject.has("other", "none") or rest[:3].has("by") or helpers.has("still"):
        return None
    if verb.has("ran") and before.has("pronoun") and not helpers.has(*AUXILIARIES):
        return None if verb.has("bare") else replace(deed, firm=False)  # "It ran 68 tests".
    if not _is_noun_phrase(subject) or (context.observed and not verb.has("ran")):
        return None
    # "Has been" brings news. "Was", after a clause that reports no work, goes on with an explanation.
    if not (context.continues_report or helpers.has("been", "now", "well") or clause.joiners.has("break")):
        return None
    return _in_the_passive(replace(deed, patient=subject, passive=True), words[start - 1 : index], words)


def _sets_another_scene(label: Phrase) -> bool:
    """As in "Session 2:", "In the test," and "main:", after which the deeds are somebody else's."""
    named = label.past("number", "tick", "in", "article")
    is_episode = named[0].has("episode", "test") and (named[1].has("number") or label[0].has("in"))
    is_author = len(named) == 1 and named.has("side", "person") and not label[0].has("in")
    return (is_episode or is_author) and not label.has("path")


def _is_noun_phrase(words: Phrase) -> bool:
    """Not "`a.ini` has `DEBUG`", before "uncommented", nor "here is what", before "was changed"."""
    verbs = (index for index in words.positions(*ACTS, "did") if index and not is_attributive(words, index))
    has_clause = words.has(*AUXILIARIES, "self") or words[1:].has("relative") or any(verbs)
    return bool(words) and not (has_clause or words.has("theirs"))


def _may_omit_subject(clause: Clause, start: int, context: Context) -> bool:
    """A participle with no subject is an adjective, unless it opens a sentence or goes on with a report."""
    joiner = clause.words[start - 1] if start else clause.joiners.last
    if joiner.text == "(":
        # "`a.py` (deleted)" and "`1a2b3c4` (pushed)" give a status. "Checkpoints (committed)" do not.
        marked = clause.words[start - 2]
        is_git = clause.words[start:].past(*ADVERBS)[0].has("committed", "pushed")
        return marked.has("code", "commit_noun", "number") and not (is_git and marked.has("path"))
    if joiner.has("arrow"):
        return clause.words[start - 2].has("code")
    if start and joiner.has("and", "comma"):
        before = clause.words[: start - 1]
        return reports_work(before) or (joiner.has("comma") and before[0].has(*PREPOSITIONS))
    return context.actor == "self" or context.continues_report or joiner.has("colon", "break")


def _in_first_person(deed: Deed, before: Phrase) -> Deed | None:
    helpers = deed.helpers
    perfect = helpers.has("have") or before.last.text.endswith("ve")
    # "Now I read it" is what comes next.
    if deed.verb.has("bare") and not perfect and (deed.verb.has("ran") or (before + helpers).has("now")):
        return None
    if deed.verb.has("bare") and not perfect and before.last.text == "we":
        return None  # "We read `a.json` first" describes code.
    if before[len(before) - 2].has("asks") and deed.verb.has("committed", "pushed", "built", "installed"):
        return None  # "The same as what we committed" only refers to it.
    if not deed.verb.has("self") and before[len(before) - 2].has("package", "file", "code", "tests"):
        return replace(deed, patient=before[len(before) - 4 : len(before) - 1], firm=False, own=True)
    return replace(deed, own=True)


def _with_no_subject(deed: Deed, context: Context) -> Deed | None:
    helpers = deed.helpers
    carries_on = context.actor == "self" and not deed.verb.has("ran")
    if context.actor == "other" or (deed.verb.has("bare") and not (context.settled or carries_on)):
        return None
    phrase = deed.rest.until("relative", "self", "condition", "to", *JOINERS)
    if phrase.until("plan").has("is", "was", "have") or phrase.tagged("plan")[0].has("modal"):
        return None  # "Generated files are in `dist/`".
    is_state = helpers.has("is") and not (helpers.has("all") and deed.verb.has("committed", "pushed"))
    return replace(deed, firm=not is_state, own=context.actor == "self")


def _in_the_passive(deed: Deed, helpers: Phrase, words: Phrase) -> Deed | None:
    verb, rest, patient = deed.verb, deed.rest, deed.patient
    versioned = verb.has("committed", "pushed")
    if words.has("habit"):
        return None
    if helpers.has("is"):
        return _in_the_present(deed, words)
    if versioned and not helpers.has("been") and (patient.has("person") or not _is_work(patient)):
        return None
    if rest.has("earlier") or (not versioned and _tells_history(rest)):
        return None
    if helpers.has("been"):
        return deed
    deed = replace(deed, firm=versioned or not rest.has(*PREPOSITIONS) or rest[0].has("well", "with", "to"))
    if helpers.has("was"):
        return deed
    takes_object = bool(rest) and not rest[0].has(*ADVERBS, *PREPOSITIONS, *JOINERS)
    goes_on = rest.has("is", "was") or patient.has(*ACTS, "did", "relative")
    is_present = verb.has("bare") and not rest[0].has("colon")  # "Tests run in parallel".
    return None if is_present or takes_object or goes_on else deed


def _in_the_present(deed: Deed, words: Phrase) -> Deed | None:
    """A passive with "is" describes behaviour, unless it has the marks of a result."""
    verb, rest, patient = deed.verb, deed.rest, deed.patient
    if rest.has("condition") or rest[1:].has("all"):
        return None
    if verb.has("committed", "pushed"):
        # "The fix is pushed to `main`" tells a result, and "code is pushed to the remote" a rule.
        is_named = rest.has("trunk", "remote") or any(" " not in it.text for it in rest.tagged("code"))
        is_plain = _is_work(patient) and (patient.has("repaired") or not patient.has("content"))
        return deed if is_plain and (is_named or not rest.has(*PREPOSITIONS)) else None
    # "`a.py` is now updated" and perhaps "the report is saved in `a.md`", unlike "is now written to `a.log`".
    is_kept = verb.has("saved") and patient[0].has("definite") and not words.has("now")
    says_where = verb.has("installed") and rest[0].has("inward", "with")
    is_result = words.has("now", "well") and (says_where or not rest.has(*PREPOSITIONS))
    return replace(deed, firm=verb.has("installed")) if is_kept or is_result else None


def _is_work(words: Phrase) -> bool:
    """As are "the changes" and "all files", and not "the file" or "the total"."""
    return words.until(*PREPOSITIONS).has("work", "all") or words.is_only("pronoun")


def _tells_history(rest: Phrase) -> bool:
    """As in "was added in version 2", "was removed on main" and "was deleted during startup"."""
    place = rest.past(*ADVERBS).until("path")[:4]
    is_revision = place.has("commit_noun", "foreign_heading", "trunk", "branch", "number")
    return place[0].has("during") or (place[0].has("in", "from", "trunk") and is_revision)
