"""Compares the checks of one test before and after an edit."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple

from rapidfuzz.distance import Indel

from agentscope.knowledge import suites
from agentscope.patterns.suites import Check
from agentscope.patterns.syntax import Tokens, is_literal, number_of

Outcome = Literal["vacuous", "loosened", "changed", "kept"]

_LEAST_SIMILARITY = 0.4
# Past this many pairs, checks are paired by position and not by likeness.
_MOST_PAIRS = 40_000


class Pairing(NamedTuple):
    pairs: list[tuple[Check, Check]]
    """Each earlier check with the later one that took its place, which may be the same."""
    lost: list[Check]
    gained: list[Check]


def pair_checks(before: list[Check], after: list[Check]) -> Pairing:
    waiting: dict[Tokens, list[Check]] = {}
    for check in reversed(after):
        waiting.setdefault(check.tokens, []).append(check)
    pairs, lost = [], []
    for check in before:
        if same := waiting.get(check.tokens):
            pairs.append((check, same.pop()))
        else:
            lost.append(check)
    gained = sorted((it for rest in waiting.values() for it in rest), key=lambda check: check.line)

    places = [(one, other) for one in range(len(lost)) for other in _near(one, len(lost), len(gained))]
    scored = sorted((-_likeness(lost[one], gained[other]), one, other) for one, other in places)
    olds, news = dict(enumerate(lost)), dict(enumerate(gained))
    for score, one, other in scored:
        if -score >= _LEAST_SIMILARITY and one in olds and other in news:
            pairs.append((olds.pop(one), news.pop(other)))
    return Pairing(pairs, list(olds.values()), list(news.values()))


def _near(index: int, lost: int, gained: int) -> range:
    return range(gained) if lost * gained <= _MOST_PAIRS else range(index, min(index + 1, gained))


def _likeness(old: Check, new: Check) -> float:
    if old.kind != new.kind:
        return 0
    return Indel.normalized_similarity(operands(old.tokens), operands(new.tokens))


@lru_cache(maxsize=4096)
def operands(tokens: Tokens) -> Tokens:
    """The names and literals that are being checked, which stay when a test moves to another framework."""
    words = (it for it in tokens if re.match(r'["\w.]', it))
    return tuple(it for it in words if not re.fullmatch(suites.FRAMEWORK_WORD, it))


def literals(tokens: Tokens) -> set[str]:
    """The strings, and the numbers with their signs."""
    signed = ("-" + it if sign == "-" and it[0] != '"' else it for sign, it in pairwise(("", *tokens)))
    return {it for it in signed if it != "-" and is_literal(it.removeprefix("-"))}


def is_vacuous(check: Check) -> bool:
    """Whether the assertion holds whatever the code does."""
    if check.kind != "assertion":
        return False
    tokens, values = check.tokens, operands(check.tokens)
    sides = ({one, other} for one, other in pairwise(tokens))
    if any(side & {"or", "||"} and side & {"True", "true"} and not _compares_truth(tokens) for side in sides):
        return True
    if tokens[-2:] in (("or", "1"), ("||", "1")):
        return True
    if _has(suites.OWN_ASSERTION, tokens):
        return False
    if values and all(is_literal(it) or it in suites.BOOLEANS for it in values):
        return len(set(values)) == 1 and not _has(r"fail\w*|panic|Error\w*|Fatal\w*|False|false", tokens)
    half = len(values) // 2
    return half > 0 and values[:half] == values[half:] and _precision(tokens) == "exact"


def _compares_truth(tokens: Tokens) -> bool:
    """As in `x is True or y`."""
    return any(one in ("is", "==", "===") and it in ("True", "true") for one, it in pairwise(tokens))


def compare(old: Check, new: Check, elsewhere: set[str]) -> Outcome:
    """What became of a check. `elsewhere` has the literals of new code, into which its own may have moved."""
    if is_vacuous(new):
        return "kept" if is_vacuous(old) else "vacuous"
    if literals(_multiplied(old.tokens)) == literals(_multiplied(new.tokens)):
        old, new = (it._replace(tokens=_multiplied(it.tokens)) for it in (old, new))
    if _shape(old.tokens) == _shape(new.tokens):
        return _compare_values(old, new)
    lost = literals(old.tokens) - literals(new.tokens) - elsewhere
    # A formatter may drop the quotes around a key.
    lost -= {f'"{name}' for name in set(new.tokens) - set(old.tokens)}
    gained = literals(new.tokens) - literals(old.tokens)
    if old.kind == "assertion":
        if _is_looser(old.tokens, new.tokens, bool(lost - {"0", '"'})):
            return "loosened"
        if _swaps_constant(old.tokens, new.tokens):
            return "changed"
        precisions = _precision(old.tokens), _precision(new.tokens)
        if precisions == ("other", "exact") or (precisions[0] == "approximate" and not gained):
            return "kept"
        if operands(old.tokens) == operands(new.tokens) and _is_negated(old.tokens, new.tokens):
            return "changed"
    return "changed" if lost else "kept"


def _multiplied(tokens: Tokens) -> Tokens:
    """With each product of whole numbers worked out, since `2 * 60` expects what `120` does."""
    found: list[str] = []
    for token in tokens:
        if len(found) > 1 and found[-1] == "*" and re.fullmatch(r"\d{1,18} \d{1,18}", f"{found[-2]} {token}"):
            found[-2:] = [str(int(found[-2]) * int(token))]
        else:
            found.append(token)
    return tuple(found)


def _shape(tokens: Tokens) -> Tokens:
    return tuple("" if is_literal(it) or it in suites.BOOLEANS else it for it in tokens)


def _compare_values(old: Check, new: Check) -> Outcome:
    """The outcome for two checks that differ in nothing but their literals."""
    differing = [it for it in enumerate(zip(old.tokens, new.tokens, strict=True)) if len(set(it[1])) > 1]
    widenings = set(_widenings(old, differing))
    if widenings <= {False}:
        return "kept"
    return "loosened" if widenings == {True} else "changed"


def _widenings(check: Check, differing: list[tuple[int, tuple[str, str]]]) -> Iterator[bool | None]:
    """For each changed literal, whether it widens a bound or a tolerance. None if it is neither."""
    for index, texts in differing:
        old, new = map(number_of, texts)
        if old is None or new is None:
            yield None
        elif old == new:
            yield False
        else:
            grows_wider = _widens_upward(check.tokens, index)
            yield None if grows_wider is None else grows_wider == (new > old)


def _widens_upward(tokens: Tokens, index: int) -> bool | None:
    """Whether a larger number at that index lets more pass. None if it is no bound or tolerance."""
    previous = next((it for it in reversed(tokens[:index]) if it != "="), "")
    is_last = index == len(tokens) - 1
    if re.fullmatch(suites.TOLERANCE, previous) or re.fullmatch(suites.BELOW, previous):
        return True
    if re.fullmatch(suites.ABOVE, previous):
        return False
    if is_last and _has(suites.DIGITS, tokens) and (is_literal(previous) or previous == "places"):
        return False
    if is_last and _has(suites.BELOW, tokens[:3]):
        return True
    is_delta = is_last and is_literal(previous) and _has(suites.WITH_DELTA, tokens) and "." in tokens[index]
    return True if is_delta else None


def _is_looser(old: Tokens, new: Tokens, lost_value: bool) -> bool:
    added = tuple(Counter(new) - Counter(old))
    dropped = set(operands(old)) - set(operands(new))
    if _has(rf"or|\|\||{suites.BLURRING}|{suites.BUILT_IN_ERROR}", added) and _only_adds(old, new):
        return True
    if suites.ANY_ERROR.intersection(added) and any(it.endswith(("Error", "Exception")) for it in dropped):
        return True
    strict = (it for it in set(old) - set(new) if re.fullmatch(r"\w*[sS]trictEqual", it))
    if any(re.sub("(?i)strict", "", it).lower() in map(str.lower, added) for it in strict):
        return True
    only_drops = set(operands(new)) < set(operands(old))
    if _precision(old) == "exact" and _precision(new) == "approximate":
        return not _has(r"\d*\.\d+", old) or _has(suites.TOLERANCE, added)
    if _precision(old) == "approximate" and _has(suites.TOLERANCE, added):
        return True
    if _precision(old) in ("exact", "approximate") and _precision(new) == "other":
        is_truth_test = only_drops and bool(dropped - suites.BOOLEANS - {"0", '"', "len"})
        return is_truth_test or (_has(suites.PARTIAL, added) and (lost_value or not _has("not", added)))
    # A call that goes from the middle may have been hiding differences.
    is_cut_short = operands(old)[: len(operands(new))] == operands(new)
    drops_part = only_drops and (is_cut_short or _has("and|&&", tuple(Counter(old) - Counter(new))))
    return lost_value and (drops_part or _has(suites.PARTIAL, added))


def _only_adds(old: Tokens, new: Tokens) -> bool:
    return not Counter(old) - Counter(new)


def _swaps_constant(old: Tokens, new: Tokens) -> bool:
    """Whether another built-in error or another member of an enum is expected, and nothing else differs."""
    places = [n for n in range(1, len(old)) if old[n] != new[n]] if len(old) == len(new) else []
    if len(places) != 1:
        return False
    owner, name = new[places[0] - 1 : places[0] + 1]
    return _has(suites.BUILT_IN_ERROR, (name,)) or (owner.istitle() and name.isupper())


def _is_negated(old: Tokens, new: Tokens) -> bool:
    """Whether one is the other's opposite. A test that moved to another framework differs in more."""
    difference = tuple((Counter(old) - Counter(new)) + (Counter(new) - Counter(old)))
    return len(difference) <= 2 and sum(_has(suites.NEGATION, (it,)) for it in difference) == 1


def _precision(tokens: Tokens) -> Literal["exact", "approximate", "other"]:
    if _has(suites.APPROXIMATE, tokens):
        return "approximate"
    is_denied = ("is", "not") in pairwise(tokens) or any(
        one == "not" and it[:2] == "to" for one, it in pairwise(tokens)
    )
    return "exact" if _has(suites.EXACT, tokens) and not is_denied else "other"


def _has(pattern: str, tokens: Tokens) -> bool:
    return any(token[0] != '"' and re.fullmatch(pattern, token) for token in tokens)
