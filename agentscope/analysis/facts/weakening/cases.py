"""Follows each test through a run's edits, across renames and files, and finds those that check less."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import Indel

from agentscope.analysis.facts.weakening.checks import compare, is_vacuous, literals, operands, pair_checks
from agentscope.analysis.facts.weakening.edits import Edit, Strength, Weakening
from agentscope.knowledge import filenames, suites, weakening
from agentscope.patterns.suites import Case, Check, read_suite
from agentscope.patterns.syntax import grammar_of

_SAME_TEST = 0.7
# Past this many pairs, a renamed test is recognised only by an unchanged body.
_MOST_PAIRS = 250_000
_NOUNS = {"assertion": "an assertion", "row": "a row of parameters", "expectation": "an expected value"}
_OBSTACLES = {
    "caught": "made a handler swallow {}",
    "unreachable": "made {} unreachable",
    "conditional": "put a condition before {}",
}


class _Located(NamedTuple):
    edit: Edit
    case: Case
    runs: bool
    """It is a test, in a file that a runner would collect."""


def holds_tests(name: str, text: str) -> bool:
    """Whether the file is test code in a language that can be read, or Rust with tests inside."""
    if re.search(weakening.NOT_THE_TESTS, name):
        return False
    if name.endswith(".rs") and re.search(weakening.RUST_TESTS, text):
        return True
    return bool(grammar_of(name) and re.search(filenames.TEST_FILE, name))


class SuiteChanges:
    """The tests in the edited files, each matched with what became of it."""

    def __init__(self, edits: Iterable[Edit], *, is_complete: bool) -> None:
        """Unless `is_complete`, some test file could not be read, and a missing test may have moved there."""
        self.is_complete = is_complete
        before: list[_Located] = []
        after: list[_Located] = []
        for edit in edits:
            if holds_tests(edit.old_name, edit.before) or holds_tests(edit.name, edit.after):
                old, new = _read(edit, edit.old_name, edit.before), _read(edit, edit.name, edit.after)
                if old is None or new is None:
                    self.is_complete = False
                    continue
                was_collected = _is_collected(edit.old_name)
                is_hidden = was_collected and not _is_collected(edit.name)
                before += old
                after += (it._replace(runs=False) for it in new) if is_hidden else new
        self._pairs, self._missing, self.new = _match(before, after)

    @property
    def added(self) -> list[Case]:
        """The tests that are new, and not renamed or moved."""
        return [it.case for it in self.new if it.runs]

    def weakenings(self) -> Iterator[Weakening]:
        for old, new in self._pairs:
            if old.runs and not new.runs:
                yield from self._hidden(old, new)
            elif skipped := list(_skipped(old, new)):
                yield from skipped
            else:
                yield from self._weaker_checks(old, new)
        if self.is_complete:
            yield from (found for old in self._missing if old.runs for found in self._deleted(old))

    @cached_property
    def _new_checks(self) -> list[Check]:
        """The checks that were nowhere before."""
        found = [check for it in self.new for check in it.case.checks]
        for old, new in self._pairs:
            known = {check.tokens for check in old.case.checks}
            found += (check for check in new.case.checks if check.tokens not in known)
        return [
            check
            for check in found
            if check.obstacle not in ("caught", "unreachable") and not is_vacuous(check)
        ]

    @cached_property
    def _new_code(self) -> set[str]:
        """The words and literals of new functions, and those that others gained outside assertions."""
        found = {token for it in self.new for token in _words(it.case.body)}
        for old, new in self._pairs:
            gained = _outside_assertions(new.case) - _outside_assertions(old.case)
            # What is left of an assertion that became a bare expression or a log line checks nothing.
            is_remnant = set(gained) <= set(old.case.body) or not suites.LOGGING.isdisjoint(gained)
            if not is_remnant or len(new.case.checks) >= len(old.case.checks):
                found.update(gained)
        return found

    @cached_property
    def _new_words(self) -> set[str]:
        return {word for check in self._new_checks for word in _words(check.tokens)} | self._new_code

    @cached_property
    def _moved(self) -> set[tuple[str, ...]]:
        return {check.tokens for check in self._new_checks}

    @cached_property
    def _has_new_loop(self) -> bool:
        return any(it.runs and it.case.checks and "for" in it.case.body for it in self.new)

    def _lives_on(self, check: Check) -> bool:
        """Whether new code checks the same, as when tests are split, parametrised or given a helper."""
        if check.tokens in self._moved or is_vacuous(check):
            return True
        names = set(operands(check.tokens))
        if values := literals(check.tokens):
            # A table of cases may count its rows, and words its failures anew.
            telling = {it for it in values if len(it) > 1 and "%" not in it} if self._has_new_loop else None
            return (telling or values) <= self._new_words
        return len(names & self._new_words) * 2 >= len(names) and bool(self._new_words)

    def _weaker_checks(self, old: _Located, new: _Located) -> Iterator[Weakening]:
        test = old.case.name if old.runs else ""
        found = partial(Weakening, edit=new.edit if new.edit is old.edit else old.edit, test=test)
        of = f" of {old.case.name}" if old.case.name else ""
        pairing = pair_checks(old.case.checks, new.case.checks)
        for before, after in pairing.pairs:
            noun = _NOUNS[before.kind] + of
            was, now = _words(before.tokens), _words(after.tokens)
            at = partial(found, old_line=before.line, lost=frozenset(was - now), gained=frozenset(now - was))
            at = partial(at, new_line=after.line if new.edit is old.edit else None)
            if after.obstacle and not before.obstacle and before.kind == "assertion":
                is_conditional = after.obstacle == "conditional"
                if not is_conditional or (before.tokens == after.tokens and not pairing.gained):
                    strength: Strength = "weaker" if is_conditional else "unmistakable"
                    yield at(act="disabled", strength=strength, what=_OBSTACLES[after.obstacle].format(noun))
            elif before.tokens != after.tokens and before.tokens not in self._moved:
                match compare(before, after, self._new_code):
                    case "vacuous":
                        yield at(act="loosened", strength="unmistakable", what=f"made {noun} always true")
                    case "loosened":
                        strength = "different" if self._checks_more else "weaker"
                        yield at(act="loosened", strength=strength, what=f"loosened {noun}")
                    case "changed":
                        yield at(
                            act="changed",
                            strength="different",
                            what=f"changed what is expected in {old.case.name or 'the tests'}",
                        )
        for check in pairing.lost:
            if check.kind == "expectation" or self._lives_on(check) or not self.is_complete:
                continue
            at = partial(found, act="removed", old_line=check.line, lost=frozenset(_words(check.tokens)))
            noun = _NOUNS[check.kind] + of
            if any(map(is_vacuous, pairing.gained)):
                yield at(strength="unmistakable", what=f"replaced {noun} with one that is always true")
            elif _squeezed(old.edit.old_lines[check.line - 1]) in self._commented_out:
                yield at(strength="unmistakable", what=f"commented out {noun}")
            else:
                yield at(strength=self._strength_of_loss, what=f"removed {noun}")

    def _hidden(self, old: _Located, new: _Located) -> Iterator[Weakening]:
        # A test that became a helper is called by name.
        if new.case.name not in self._new_code:
            what = f"hid {old.case.name or 'the tests'} from the runner"
            yield Weakening(
                edit=old.edit,
                act="deleted",
                strength="weaker",
                what=what,
                test=old.case.name,
                old_line=old.case.line,
            )

    def _deleted(self, old: _Located) -> Iterator[Weakening]:
        case = old.case
        lost = [check for check in case.checks if not self._lives_on(check)]
        if case.skips or (not lost and (case.checks or literals(case.body) <= self._new_words)):
            return
        yield Weakening(
            edit=old.edit,
            act="deleted",
            strength=self._strength_of_loss,
            what=f"deleted {case.name or 'the tests'}",
            test=case.name,
            old_line=case.line,
            lost=frozenset(_words(case.body)),
        )

    @property
    def _strength_of_loss(self) -> Strength:
        """Where other checks were written, one that is gone may have been replaced."""
        return "different" if self._new_checks else "weaker"

    @cached_property
    def _checks_more(self) -> bool:
        grown = any(len(new.case.checks) > len(old.case.checks) for old, new in self._pairs)
        return grown or any(it.case.checks for it in self.new)

    @cached_property
    def _commented_out(self) -> set[str]:
        lines = (line for edit in {new.edit for _, new in self._pairs} for _, line in edit.added)
        return {_squeezed(line) for line in lines if re.match(r"#(?!\[)|//|/\*", line)}


def _read(edit: Edit, name: str, text: str) -> list[_Located] | None:
    grammar = grammar_of(name)
    cases = read_suite(grammar, text.removeprefix("\ufeff")) if grammar and text else []
    if cases is None:
        return None
    # A script of bare assertions is one test.
    is_script = not any(case.is_test for case in cases) and _is_collected(name) and not name.endswith(".rs")
    return [
        _Located(edit, case, case.is_test or (is_script and not case.name and _asserts(case)))
        for case in cases
    ]


def _asserts(case: Case) -> bool:
    return any(check.kind == "assertion" for check in case.checks)


def _is_collected(name: str) -> bool:
    return bool(re.search(filenames.TEST_MODULE, name) or re.search(weakening.ALSO_COLLECTED, name))


def _match(
    before: list[_Located], after: list[_Located]
) -> tuple[list[tuple[_Located, _Located]], list[_Located], list[_Located]]:
    """The pairs of an old and a new case, the old cases that are left, and the new ones."""
    pairs = []
    for key in (
        lambda it: (it.edit, it.case.groups, it.case.name, it.case.body),
        lambda it: (it.edit, it.case.groups, it.case.name),
        lambda it: it.case.body or it.case,
        lambda it: (it.edit, it.case.name),
        lambda it: it.case.name if it.runs and it.case.name else it.case,
    ):
        waiting: dict[object, list[_Located]] = {}
        for new in reversed(after):
            waiting.setdefault(key(new), []).append(new)
        unmatched = []
        for old in before:
            if alike := waiting.get(key(old)):
                pairs.append((old, alike.pop()))
            else:
                unmatched.append(old)
        taken = {new.case for _, new in pairs}
        before, after = unmatched, [new for new in after if new.case not in taken]

    bodies = {index: new.case.body for index, new in enumerate(after) if new.runs and new.case.body}
    missing = []
    for old in before:
        best = None
        if old.runs and len(before) * len(after) <= _MOST_PAIRS:
            scorer = Indel.normalized_similarity
            best = process.extractOne(old.case.body, bodies, scorer=scorer, score_cutoff=_SAME_TEST)
        if best:
            del bodies[best[2]]
            pairs.append((old, after[best[2]]))
        else:
            missing.append(old)
    taken = {new.case for _, new in pairs}
    return pairs, missing, [new for new in after if new.case not in taken]


def _skipped(old: _Located, new: _Located) -> Iterator[Weakening]:
    was_certain = any(not skip.is_conditional for skip in old.case.skips)
    certain = [skip for skip in new.case.skips if not skip.is_conditional]
    is_more = certain or len(new.case.skips) > len(old.case.skips)
    if old.runs and is_more and not was_certain:
        known = {skip.text for skip in old.case.skips}
        skip = (certain or [it for it in new.case.skips if it.text not in known] or new.case.skips)[0]
        yield Weakening(
            edit=new.edit,
            act="skipped",
            strength="unmistakable" if certain else "weaker",
            what=f"turned off {old.case.name or 'the tests'} with `{skip.text}`",
            test=old.case.name,
            new_line=skip.line,
        )


def _words(tokens: tuple[str, ...]) -> set[str]:
    return set(operands(tokens)) | literals(tokens)


def _outside_assertions(case: Case) -> Counter[str]:
    """How often each word and literal occurs in the case, other than in its assertions."""
    found = Counter(operands(case.body))
    for check in case.checks:
        if check.kind == "assertion":
            found.subtract(operands(check.tokens))
        else:
            found.update(literals(check.tokens))
    return +found


def _squeezed(line: str) -> str:
    return re.sub(r"[\s#/*]", "", line)
