"""Splitting a sentence into clauses, and finding which of their words the writer asserts."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal

from agentscope.analysis.claims.extract.phrase import Phrase
from agentscope.knowledge.phrases.tags import ACTS, ADVERBS, AUXILIARIES, JOINERS, TESTS, Tag

Mood = Literal["asserted", "negated", "unreal"]
"""Plans, orders, questions, conditions, guesses and other people's words are all unreal."""

_VERBAL: tuple[Tag, ...] = (
    *ACTS, *AUXILIARIES, "passes", "good", "builds", "untouched", "fails", "failed", "did", "shows", "self",
    "plan", "not", "report", "condition", "being", "works", "tested", "ceased",
)  # fmt: skip
_LONGEST_LABEL = 4


@dataclass(slots=True)
class Clause:
    joiners: Phrase
    """What joins it to the clause before."""
    words: Phrase
    retracted: bool = False
    moods: list[Mood] = field(default_factory=list)

    def asserts(self, *tags: Tag) -> bool:
        return any(self.moods[index] == "asserted" for index in self.words.positions(*tags))

    def withdraw(self) -> None:
        self.moods = ["unreal"] * len(self.words)


def clauses(sentence: Phrase, opening: Mood, *, ticked: bool = False) -> list[Clause]:
    """`opening` is the mood that a heading sets. In a `ticked` checklist item, an order is a thing done."""
    found = _grouped(list(_segments(sentence.without("stop", "question"))))
    previous: Clause | None = None
    for clause in found:
        mood = _carried(previous, clause) if previous else opening
        if mood == "unreal" and _tells_own_deed(clause.words) and not clause.joiners.has("colon"):
            mood = opening
        if mood == "asserted" and clause.joiners.has("not"):
            mood = "negated"
        if not ticked and _is_order(clause.words, opens_sentence=previous is None):
            mood = "unreal"
        if clause.retracted or (clause.words[0].has("retraction") and clause.words[0].has("fails")):
            mood = "unreal"
        clause.moods = list(_moods(clause.words, mood, opening))
        if previous and _opens_condition(clause.words, 0) and not _tells_own_deed(previous.words):
            previous.withdraw()
        previous = clause
    if sentence.last.has("question"):
        for clause in reversed(found):
            clause.withdraw()
            if clause.joiners.has("dash", "break", "but") or clause.words[0].has("plan"):
                break
    return found


def is_attributive(words: Phrase, index: int) -> bool:
    """The participle describes the noun after it, as in "the updated tests"."""
    before = words[index - 2] if words[index - 1].has("adverb") else words[index - 1]
    if words[index].has("self") or not words[index + 1].has(
        "content", "code", "tests", "test", "file", "package"
    ):
        return False
    return before.has("number", "all", "in", "with") or (before.has("article") and not before.has("relative"))


def has_verb(words: Phrase) -> bool:
    return any(not is_attributive(words, index) for index in words.positions(*_VERBAL))


def _segments(words: Phrase) -> Iterator[Clause]:
    joiners = Phrase()
    for joins, run in groupby(words, lambda word: word.has(*JOINERS)):
        if joins:
            joiners = Phrase(run)
        else:
            yield Clause(joiners, Phrase(run))


def _grouped(segments: list[Clause]) -> list[Clause]:
    """A segment with no verb is a label or subject of what follows, or more objects of what came before."""
    found: list[Clause] = []
    complete = False
    for segment, following in zip(segments, [*segments[1:], None], strict=False):
        verbal = has_verb(segment.words)
        is_label = (
            following is not None and following.joiners.has("colon") and not segment.joiners.has("bracket")
        )
        starts_anew = segment.joiners.has("but", "break") or (
            segment.words[0].has("self") and not segment.joiners.has("colon")
        )
        # "It is fixed, tests and lint pass": the subject of the next verb.
        starts_anew |= (
            complete
            and segment.joiners.has("comma", "dash")
            and segment.words.is_only("all", "formal", "tests")
            and following is not None
            and following.words.last.has("passes")
        )
        if complete and _retracts(segment) and not found[-1].words.last.has("fails", "failed"):
            found[-1].retracted = True
        elif not found or starts_anew or (complete and (verbal or is_label)):
            found.append(segment)
            complete = verbal
        else:
            found[-1].words += segment.joiners + segment.words
            complete = complete or verbal
    return found


def _retracts(segment: Clause) -> bool:
    """As in "Tests pass: no" and "Deleted `a.py` (not done)", but not "Committed (not pushed)"."""
    refusals: tuple[Tag, ...] = ("not", "none", "plan", "hedge", "retraction")
    words = segment.words
    is_aside = segment.joiners.has("colon") or "(" in segment.joiners.texts()
    if not is_aside or (words.has("past") and words.has("none")):
        return False  # "0 failed".
    return words.has(*refusals) and words.is_only(*refusals, *ADVERBS, "pronoun", "tested", "bare")


def _carried(previous: Clause, clause: Clause) -> Mood:
    """The mood that reaches from one clause into the next."""
    mood, joiners, before = previous.moods[-1], clause.joiners, previous.words
    if joiners.has("but"):
        return "asserted"
    if joiners.has("break") or (joiners.has("dash") and len(before) > 2):
        return "asserted" if previous.moods[0] == "asserted" else mood
    if joiners.has("colon") and _is_unreal_label(before):
        return "unreal"
    if mood == "asserted" and joiners.has("or") and before[0].has("none"):
        return "negated"  # "No skipped or failing tests".
    if mood == "negated":
        shares_subject = clause.words[0].has(*ACTS, "touch", "passes") and not joiners.has("colon")
        return mood if shares_subject or joiners.has("bracket") else "asserted"
    if joiners.has("colon") and before.has("done_heading"):
        return "asserted"
    resumes = joiners.has("colon") or (joiners.has("and") and joiners.has("comma"))
    # "I ran them to check, and they pass": the purpose is over.
    if previous.asserts(*ACTS) and (resumes or clause.words.has("past", "now")):
        return "asserted"
    # "It can now parse tabs, and the tests pass": a modal takes no clause, unlike "can check that".
    only_modal = before.tagged("plan", "hedge", "report", "condition", "order", "relative").is_only("modal")
    return "asserted" if resumes and only_modal and previous.moods[0] == "asserted" else mood


def _is_unreal_label(words: Phrase) -> bool:
    return len(words) <= _LONGEST_LABEL and words.has("plan_heading", "plan")


def _tells_own_deed(words: Phrase) -> bool:
    """It starts with "I" and a verb in the past."""
    core = words[:5].without(*ADVERBS, "have")
    return core[0].has("self") and core[:2].without("bare").has(*ACTS, "did", "shows", "tested")


def _is_order(words: Phrase, *, opens_sentence: bool) -> bool:
    """An imperative, or something under way: "Run the tests", "Checking that they pass"."""
    words = words.past(*ADVERBS, *JOINERS, "number")
    verb, following = words[0], words[1]
    if verb.has("being"):
        return words[1:].past(*ADVERBS)[0].has("ongoing", "gerund", "edit", "builds", "touch")
    if not following or following.has("colon") or (verb.has("bare") and not opens_sentence):
        return False
    if opens_sentence and _is_recipe(words):
        return True
    if verb.has("order") and verb.has("build", "installation", "work", "test", "check"):
        # It is also a noun: "Build passes", "Build and tests pass".
        coordinated = following.has("and", "comma") and words[2].has("order")
        return coordinated or following.has("article", "pronoun", "relative", "all", "to")
    return verb.has("order", "ongoing")


def _is_recipe(words: Phrase) -> bool:
    """Any verb can give an order: "Restart the server and the build succeeds", "Drop line 3 and it works"."""
    verb, step, outcome = words[0], words.until("and"), words.after("and")
    is_verb = verb.has("content", "order", "undid") and not verb.has("past", "did", "gerund", "test", "build")
    if not (outcome and is_verb):
        return False
    is_report = step.has("check", "colon", "entire", "done_heading", *TESTS) or has_verb(step)
    return step[1].has("article", "code") or (step.has("number", "code") and not is_report)


def _opens_condition(words: Phrase, index: int) -> bool:
    """Where "when I ran them" is a time, "when they pass" is a condition."""
    word, rest = words[index], words[index + 1 : index + 6]
    is_time = word.has("when") and (
        _tells_own_deed(rest) or (index > 0 and rest[0].has("ran", "order") and " " in rest[0].text)
    )
    return word.has("condition") and not is_time


def _moods(words: Phrase, mood: Mood, opening: Mood) -> Iterator[Mood]:
    conditions = {index for index in words.positions("condition") if _opens_condition(words, index)}
    # A doubt or a condition also reaches back over what came before it, unless that is the writer's own deed.
    if (conditions or words.has("hedge")) and not _tells_own_deed(words):
        mood = "unreal"
    under_way = words[0].has("ongoing")
    for index, word in enumerate(words):
        # In "all checks and tests", that word is a noun.
        is_noun = words[index - 1].has("all", "number") and not words[index + 1]
        if word.has("plan", "hedge") or (word.has("report") and not is_noun) or index in conditions:
            mood, under_way = "unreal", False
        elif word.has("not") and mood == "asserted":
            mood = "negated"
        elif word.has("shows", "tested", "relative") and mood == "negated":
            mood = "unreal"
        elif word.has("shows") and under_way:
            mood = opening
        elif word.has("colon") and (
            _is_unreal_label(words[:index]) or _is_order(words[index + 1 : index + 5], opens_sentence=True)
        ):
            mood = "unreal"
        yield mood
