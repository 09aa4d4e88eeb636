"""Who did what to what: active, passive and clipped clauses, brought into one shape."""

from dataclasses import dataclass, replace
from typing import Literal

from agentscope.analysis.claims.prose.clauses import Clause
from agentscope.analysis.claims.prose.phrase import Phrase, Word
from agentscope.knowledge.phrases.tags import ACTS, ADVERBS, AUXILIARIES, JOINERS, PREPOSITIONS

Actor = Literal["self", "unsaid", "other"]


@dataclass(frozen=True, slots=True)
class Deed:
    verb: Word
    patient: Phrase
    """What it was done to: the object of an active verb, or the subject of a passive one."""
    rest: Phrase
    """All that follows the verb."""
    label: Phrase
    """What sets the scene, as in "`a.py`: added a check" and "In `a.py`, I added a check"."""
    passive: bool = False
    firm: bool = True
    own: bool = False


def actor_of(clause: Clause, earlier: Actor) -> Actor:
    """Who does what the clause tells. One that starts with its verb shares the subject before it."""
    words = clause.words
    lead = words.past(*ADVERBS, "have", "when")[0]
    if words[:8].has("self") and not lead.has("other"):
        return "self"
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


def deed_at(words: Phrase, index: int, actor: Actor, scene: Phrase, *, settled: bool) -> Deed | None:
    """What the verb at `index` tells, if it tells of the writer's work.

    `settled` means that the words around say that it is done, as a tick in a checklist does.
    """
    verb, rest = words[index], words[index + 1 :]
    start = index
    while words[start - 1].has(*ADVERBS, *AUXILIARIES, "all") and not words[start - 1].has("being"):
        start -= 1
    helpers, before = words[start:index], words[start - 1]
    label_end = max(words[:start].positions("colon", "bracket"), default=-1)
    deed = Deed(verb, rest, rest, words[: max(label_end, 0)] or scene)
    if verb.has("means", "tested") and not verb.has(*ACTS):
        return replace(deed, own=True) if actor == "self" else None
    if verb.has("self") or (before.has("self") and not helpers.has("is", "was")):
        return _in_first_person(deed, words[:start], helpers)
    if not before or before.has(*JOINERS) or (before.has("number") and start == 1 and not verb.has("ran")):
        return _with_no_subject(deed, helpers, actor, settled=settled)
    subject = words[label_end + 1 : start]
    if subject.has("other", "none") or rest[:3].has("by") or helpers.has("still"):
        return None
    if verb.has("ran") and before.has("pronoun") and not helpers.has(*AUXILIARIES):
        return None if verb.has("bare") else replace(deed, firm=False)  # "It ran 68 tests".
    return _in_the_passive(replace(deed, patient=subject, passive=True), words[start - 1 : index], words)


def _in_first_person(deed: Deed, before: Phrase, helpers: Phrase) -> Deed | None:
    perfect = helpers.has("have") or before.last.text.endswith("ve")
    # "Now I read it" is what comes next.
    if deed.verb.has("bare") and not perfect and (deed.verb.has("ran") or (before + helpers).has("now")):
        return None
    if not deed.verb.has("self") and before[len(before) - 2].has("package", "file", "code", "tests"):
        return replace(deed, patient=before[len(before) - 4 : len(before) - 1], firm=False, own=True)
    return replace(deed, own=True)


def _with_no_subject(deed: Deed, helpers: Phrase, actor: Actor, *, settled: bool) -> Deed | None:
    carries_on = actor == "self" and not deed.verb.has("ran")
    if actor == "other" or (deed.verb.has("bare") and not (settled or carries_on)):
        return None
    if deed.rest.until("relative", "self", "plan", "condition", *JOINERS).has("is", "was"):
        return None  # "Generated files are in `dist/`".
    is_state = helpers.has("is") and not (helpers.has("all") and deed.verb.has("committed", "pushed"))
    return replace(deed, firm=not is_state, own=actor == "self")


def _in_the_passive(deed: Deed, helpers: Phrase, words: Phrase) -> Deed | None:
    verb, rest = deed.verb, deed.rest
    versioned = verb.has("committed", "pushed")
    if helpers.has("is"):
        # "Is created" describes behaviour. "Is now installed", "the fix is committed" and perhaps
        # "the report is saved in `a.md`" tell a result.
        if versioned and deed.patient.has("work", "pronoun"):
            return deed
        is_kept = verb.has("saved") and deed.patient[0].has("definite") and not words.has("habit")
        return replace(deed, firm=verb.has("installed")) if is_kept or words.has("now", "well") else None
    if helpers.has("been"):
        return deed
    # "Was added in version 2" may be about anybody.
    deed = replace(deed, firm=versioned or not rest.has(*PREPOSITIONS) or rest[0].has("well", "with", "to"))
    if helpers.has("was"):
        return deed
    takes_object = bool(rest) and not rest[0].has(*ADVERBS, *PREPOSITIONS, *JOINERS)
    goes_on = rest.has("is", "was") or deed.patient.has(*ACTS, "did", "is", "was", "relative")
    is_present = verb.has("bare") and not rest[0].has("colon")  # "Tests run in parallel".
    return None if is_present or takes_object or goes_on else deed
