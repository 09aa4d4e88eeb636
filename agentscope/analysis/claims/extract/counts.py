"""The numbers in a statement about tests: how many passed, failed, were skipped and ran."""

from agentscope.analysis.claims.extract.statement import Counts, Statement
from agentscope.analysis.claims.extract.words import Phrase, Word
from agentscope.knowledge.phrases.tags import ADVERBS, AUXILIARIES, JOINERS, PREPOSITIONS, TESTS, Tag

_OUTCOMES: dict[str, tuple[Tag, ...]] = {
    "skipped": ("skipped",),
    "failed": ("failed", "failure", "failing"),
    "passed": ("passes", "good", "tick"),
}


def value_of(number: Word) -> int | None:
    """A number's value, or a fraction's whole."""
    digits = number.text.rpartition("/")[2].replace(",", "")
    return number.value or (int(digits) if digits.isdecimal() else None)


def is_approximate(words: Phrase, index: int) -> bool:
    """Whether the number at `index` is like "about 40", "~40" or "40+"."""
    number, following = words[index], words[index + 1]
    return words[index - 1].has("roughly") or (following.text == "+" and following.start == number.end)


def counts_of_tests(statement: Statement, words: Phrase, counting: list[Word]) -> Counts:
    """`counting` are the numbers among `words` that count the statement's tests, whatever their outcome."""
    found: dict[str, set[int]] = {}
    used: set[str] = set()
    for index in words.positions("number", "numeral"):
        if value_of(words[index]) is not None and not is_approximate(words, index):
            for name, value in _meaning(statement, words, index, counting).items():
                found.setdefault(name, set()).add(value)
                used.add(words[index].text)
    # "12 unit and 3 e2e tests pass" gives no one number.
    if any(len(values) > 1 for values in found.values()):
        return Counts()
    said = {name: min(values) for name, values in found.items()}
    quoted = tuple(it for it in statement.details if it.partition(" ")[0] in used)
    return Counts(said.get("passed"), said.get("failed"), said.get("skipped"), said.get("total"), quoted)


def _meaning(statement: Statement, words: Phrase, index: int, counting: list[Word]) -> dict[str, int]:
    number, before, rest = words[index], words[index - 1], words[index + 1 :]
    value = value_of(number) or 0
    if before.has("was"):
        return {}  # "All pass (was 3 failing)".
    part = words[index - 3 : index].without("article").tail(2)
    if part[0].has("number", "numeral") and part[1].has("of") and number in counting:
        return {"total": value}
    if rest[0].has("of") and rest[1:].skip("article")[0] in counting:
        outcome = _outcome(rest[1:].skip("article", "number", "numeral"))
        return {outcome: value} if outcome else {}
    if number.has("fraction") and number in counting:
        return {_outcome(rest) or "passed": int(number.text.partition("/")[0]), "total": value}
    labelled = _outcome(words[index - 2 : index - 1]) if before.has("colon") else None
    is_of_tests = rest.skip(*TESTS, *AUXILIARIES, "still")[0].has(*_OUTCOMES["skipped"], *_OUTCOMES["failed"])
    outcome = _outcome(rest) or labelled
    if outcome in ("skipped", "failed") and (is_of_tests or labelled):
        return {outcome: value}
    if number not in counting or rest.until(*JOINERS, *PREPOSITIONS)[:3].has("test_group"):
        return {}
    if outcome == "passed":
        return {"passed": value, "total": value} if before.has("all") else {"passed": value}
    # "12 tests, 1 skipped" counts them all.
    is_total = statement.kind == "tests_ran" or words.has("skipped") or rest[0].text == "total"
    return {"total" if is_total else "passed": value}


def _outcome(words: Phrase) -> str | None:
    """What the words after a number say of those tests."""
    said = words[:8].until("comma", "bracket", "colon", "number").without(*set(ADVERBS) - {"tick", "well"})
    return next((name for word in said for name, tags in _OUTCOMES.items() if word.has(*tags)), None)
