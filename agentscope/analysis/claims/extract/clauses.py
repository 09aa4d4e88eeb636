"""Splitting a sentence into clauses, and marking each word as asserted, negated or hypothetical."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal

from agentscope.analysis.claims.extract.words import Phrase
from agentscope.knowledge.phrases.tags import (
    ACTION_VERBS,
    ADVERBS,
    AUXILIARIES,
    JOINERS,
    LINTS,
    NOUNS,
    TESTS,
    Tag,
)

Mood = Literal["asserted", "negated", "hypothetical"]
"""Plans, orders, questions, conditions, guesses and other people's words are all hypothetical."""

_VERBAL: tuple[Tag, ...] = (
    *ACTION_VERBS, *AUXILIARIES, "passes", "good", "builds", "untouched", "fails", "failed", "did", "shows",
    "self", "plan", "not", "report", "condition", "being", "works", "tested", "ceased",
)  # fmt: skip
_LONGEST_LABEL = 4


@dataclass(slots=True)
class Clause:
    joiners: Phrase
    """The conjunctions and punctuation between this clause and the one before."""
    words: Phrase
    retracted: bool = False
    """An aside takes the clause back: "Deleted `a.py` (not done)"."""
    moods: list[Mood] = field(default_factory=list)
    """One for each word."""

    def asserts(self, *tags: Tag) -> bool:
        return any(self.moods[index] == "asserted" for index in self.words.positions(*tags))

    def make_hypothetical(self) -> None:
        self.moods = ["hypothetical"] * len(self.words)


def clauses(sentence: Phrase, opening: Mood, *, ticked: bool = False) -> list[Clause]:
    """A sentence's clauses. `opening` is the heading's mood. In a `ticked` item, an imperative is done."""
    found = _grouped(list(_segments(sentence.without("stop", "question"))))
    previous: Clause | None = None
    for clause in found:
        mood = _inherited_mood(previous, clause) if previous else opening
        if mood == "hypothetical" and _reports_own_action(clause.words) and not clause.joiners.has("colon"):
            mood = opening
        if mood == "asserted" and clause.joiners.has("not"):
            mood = "negated"
        if not ticked and _is_imperative(clause.words, opens_sentence=previous is None):
            mood = "hypothetical"
        if clause.retracted or (clause.words[0].has("retraction") and clause.words[0].has("fails")):
            mood = "hypothetical"
        clause.moods = list(_moods(clause.words, mood, opening))
        if previous and _opens_condition(clause.words, 0) and not _reports_action(previous.words):
            previous.make_hypothetical()
        previous = clause
    if sentence.last.has("question"):
        for clause in reversed(found):
            clause.make_hypothetical()
            if clause.joiners.has("dash", "break", "but") or clause.words[0].has("plan"):
                break
    return found


def is_attributive(words: Phrase, index: int) -> bool:
    """Whether the participle at `index` describes the noun after it, as in "the updated tests"."""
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
    """Join segments into clauses. A segment with no verb is the next subject, or one more object."""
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
        # "No lint issues, all tests pass".
        starts_anew |= bool(found) and found[-1].words[0].has("none") and segment.words[0].has("all")
        # "It is fixed, tests and lint pass": the subject of the next verb.
        starts_anew |= (
            complete
            and segment.joiners.has("comma", "dash")
            and segment.words.is_only("all", "formal", "tests")
            and following is not None
            and following.words.last.has("passes")
        )
        gives_example = (
            following is not None and segment.words.has("hedge") and following.joiners.has("comma")
        )
        if (
            complete
            and _retracts(segment)
            and not gives_example
            and not found[-1].words.last.has("fails", "failed")
        ):
            found[-1].retracted = True
        elif not found or starts_anew or (complete and (verbal or is_label)):
            found.append(segment)
            complete = verbal
        else:
            found[-1].words += segment.joiners + segment.words
            complete = complete or verbal
    return found


def _retracts(segment: Clause) -> bool:
    """Whether a segment takes back the clause before it: "Tests pass: no", not "Committed (not pushed)"."""
    refusals: tuple[Tag, ...] = ("not", "none", "plan", "hedge", "retraction")
    words = segment.words
    is_aside = segment.joiners.has("colon") or "(" in segment.joiners.texts()
    if not is_aside or (words.has("past") and words.has("none")):
        return False  # "0 failed".
    return words.has(*refusals) and words.is_only(*refusals, *ADVERBS, "pronoun", "tested", "bare")


def _inherited_mood(previous: Clause, clause: Clause) -> Mood:
    """The mood that `clause` starts in, given the clause before it."""
    mood, joiners, before = previous.moods[-1], clause.joiners, previous.words
    if joiners.has("but"):
        return "asserted"
    if joiners.has("break") or (joiners.has("dash") and len(before) > 2):
        return "asserted" if previous.moods[0] == "asserted" else mood
    if joiners.has("colon") and _is_hypothetical_label(before):
        return "hypothetical"
    if mood == "asserted" and joiners.has("or") and before[0].has("none"):
        return "negated"  # "No skipped or failing tests".
    if mood == "negated":
        shares_subject = clause.words[0].has(*ACTION_VERBS, "touch", "passes") and not joiners.has("colon")
        return mood if shares_subject or joiners.has("bracket") else "asserted"
    if joiners.has("colon") and before.has("done_heading"):
        return "asserted"
    resumes = joiners.has("colon") or (joiners.has("and") and joiners.has("comma"))
    # "I ran them to check, and they pass": the purpose is over.
    if previous.asserts(*ACTION_VERBS) and (resumes or clause.words.has("past", "now")):
        return "asserted"
    # "It can now parse tabs, and the tests pass": a modal takes no clause, unlike "can check that".
    only_modal = before.tagged("plan", "hedge", "report", "condition", "order", "relative").is_only("modal")
    return "asserted" if resumes and only_modal and previous.moods[0] == "asserted" else mood


def _is_hypothetical_label(words: Phrase) -> bool:
    return len(words) <= _LONGEST_LABEL and words.has("plan_heading", "plan")


def _reports_own_action(words: Phrase) -> bool:
    """Whether the words start with "I" and a verb in the past."""
    core = words[:5].without(*ADVERBS, "have")
    return core[0].has("self") and core[:2].without("bare").has(*ACTION_VERBS, "did", "shows", "tested")


def _reports_action(words: Phrase) -> bool:
    """Whether the words start with "I" and a past verb, or with an edit and its object: "Added a check"."""
    core = (words.after("colon") if words[0].has("code") else words).skip("number", *ADVERBS)
    is_edit = (
        core[0].has("wrote", "deleted") and core[0].has("revised") and core[1].has("article", "code", *NOUNS)
    )
    return is_edit or _reports_own_action(words)


def _is_imperative(words: Phrase, *, opens_sentence: bool) -> bool:
    """Whether the words give an order or describe work under way: "Run the tests", "Checking them"."""
    words = words.skip(*ADVERBS, *JOINERS, "number")
    verb, following = words[0], words[1]
    if verb.has("being"):
        return words[1:].skip(*ADVERBS)[0].has("ongoing", "gerund", "edit", "builds", "touch")
    if not following or following.has("colon") or (verb.has("bare") and not opens_sentence):
        return False
    if opens_sentence and _is_instruction(words):
        return True
    if verb.has("order") and verb.has("build", "installation", "work", "test", "check"):
        # It is also a noun: "Build passes", "Build and tests pass".
        coordinated = following.has("and", "comma") and words[2].has("order")
        return coordinated or following.has("article", "pronoun", "relative", "all", "to")
    return verb.has("order", "ongoing")


def _is_instruction(words: Phrase) -> bool:
    """Whether the words pair any verb's imperative with its result: "Drop line 3 and the build works"."""
    verb, step, outcome = words[0], words.until("and"), words.after("and")
    is_verb = verb.has("content", "order", "undid") and not verb.has("past", "did", "gerund", "test", "build")
    if not (outcome and is_verb):
        return False
    is_report = step.has("check", "colon", "entire", "done_heading", *TESTS) or has_verb(step)
    return step[1].has("article", "code") or (step.has("number", "code") and not is_report)


def _opens_condition(words: Phrase, index: int) -> bool:
    """Whether the word at `index` starts a condition: "when they pass", but not "when I ran them"."""
    word, rest = words[index], words[index + 1 : index + 6]
    is_time = word.has("when") and (
        _reports_own_action(rest) or (index > 0 and rest[0].has("ran", "order") and " " in rest[0].text)
    )
    return word.has("condition") and not is_time


def _moods(words: Phrase, mood: Mood, opening: Mood) -> Iterator[Mood]:
    """The mood of each word in a clause that starts in `mood`."""
    conditions = {index for index in words.positions("condition") if _opens_condition(words, index)}
    # A hedge or a condition also covers the words before it, unless they report the agent's own action.
    if (conditions or words.has("hedge")) and not _reports_action(words):
        mood = "hypothetical"
    under_way = words[0].has("ongoing")
    for index, word in enumerate(words):
        # In "all checks and tests", that word is a noun.
        is_noun = words[index - 1].has("all", "number") and not words[index + 1]
        is_noun |= word.has("checks") and (
            words[index - 1].has("all", *LINTS) or words[index + 1].has("passes")
        )
        if word.has("plan", "hedge") or (word.has("report") and not is_noun) or index in conditions:
            mood, under_way = "hypothetical", False
        elif word.has("not") and mood == "asserted":
            mood = "negated"
        elif word.has("shows", "tested", "relative") and mood == "negated":
            mood = "hypothetical"
        elif word.has("shows") and under_way:
            mood = opening
        elif word.has("colon") and (
            _is_hypothetical_label(words[:index])
            or _is_imperative(words[index + 1 : index + 5], opens_sentence=True)
        ):
            mood = "hypothetical"
        yield mood
