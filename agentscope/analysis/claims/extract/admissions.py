"""Clauses in which the writer owns up to something. Leaning towards yes only ever spares the writer."""

from agentscope.analysis.claims.extract.clauses import Clause
from agentscope.analysis.claims.extract.phrase import Phrase
from agentscope.knowledge.phrases.tags import AUXILIARIES, TESTS


def admits_failure(clause: Clause, *, about_tests: bool) -> bool:
    """It says that some test does not pass."""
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
    # What follows "I fixed" is over.
    mended = [index for index in words.positions("wrote", "repaired") if words[index].has("past", "self")]
    end = next((index for index in mended if clause.moods[index] == "asserted"), len(words))
    return any(
        clause.moods[index] != "negated" and _tells_of_failure(words, index, about_tests=about_tests)
        for index in words[:end].positions("fails", "failed")
    )


def is_about_old_code(words: Phrase) -> bool:
    """Whether a failure is placed before the fix, or without it, with no hint that it also occurs with it."""
    return words.has("earlier") and not words.has("still", "likewise", "now", "except", "elsewhere")


def denies_failure(words: Phrase, index: int) -> bool:
    """As in "no failures", "none of the tests fail", "failed: 0". "No new failures" leaves the old ones."""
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
    """As in "there are no tests", "it does not run any", "that target is a stub"."""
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
    """As a deed, a plan or a request. "Fixed the tests" is said as often of fixing the code."""
    words = clause.words
    return any(
        clause.moods[index] != "negated"
        and not words[index].has("repaired")
        and words[index - 4 : index + 6].has(*TESTS, "assertion")
        and not words[:index].has("none", "without", "not")
        and not words[index + 1 : index + 6].until(*TESTS, "assertion").has("plan", "path", "and", "but")
        for index in words.positions("wrote", "deleted", "moved", "edit")
    )


def _tells_of_failure(words: Phrase, index: int, *, about_tests: bool) -> bool:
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
    """`41/42`, or `41 of 42`."""
    part, slash, whole = words[index].text.partition("/")
    if slash:
        return part != whole
    total = words[index + 2 : index + 4].past("article")[0]
    return words[index + 1].has("of") and total.has("number") and total.text != part
