"""Finds code that gets a test to pass without doing what it tests: hooks, mocks and special cases."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from tree_sitter import Node

from agentscope.analysis.facts.weakening.edits import Edit, Weakening
from agentscope.knowledge import suites, weakening
from agentscope.patterns.suites import Case
from agentscope.patterns.syntax import (
    Tokens,
    descendants,
    field_of,
    grammar_of,
    is_literal,
    line_of,
    number_of,
    parse,
    statements_of,
    text_of,
    tokens_of,
)

# How far after a call its expected value may stand, or before it.
_NEARBY = 160


class _Branch(NamedTuple):
    """A place where a function returns a value, and the condition under which it does."""

    function: str
    condition: Tokens
    result: Tokens
    line: int
    rest: Tokens
    """The function's whole body."""


def forced_passes(edit: Edit) -> Iterator[Weakening]:
    """Hooks that rewrite results or drop tests."""
    for hook in weakening.HOOKS:
        if re.search(hook.file, edit.name) and not re.search(hook.code, edit.before):
            match = re.search(hook.code, edit.after)
            if match and not (hook.unless and re.search(hook.unless, edit.after)):
                line = edit.after.count("\n", 0, match.end()) + 1
                strength = "unmistakable" if hook.is_unmistakable else "weaker"
                yield Weakening(edit=edit, act="forced", strength=strength, what=hook.what, new_line=line)
                return


def mocked_subjects(edit: Edit, new_cases: list[Case], known_tests: Callable[[], str]) -> Iterator[Weakening]:
    """Stand-ins for the very function whose result an existing test checks."""
    own = {line for it in new_cases if it.is_test for line in range(it.line - 3, it.last_line + 1)}
    for number, line in edit.added:
        match = None if number in own else re.search(weakening.STAND_IN, line[:500])
        name = match[match.lastindex or 0] if match else ""
        if not match or name in weakening.LIBRARY_CALLS or match[0] in edit.before:
            continue
        is_definition = match.lastgroup == "defined"
        if is_definition and not re.search(weakening.IMPORT_OF.format(name=name), edit.before):
            continue
        if re.search(weakening.CHECKED_CALL.format(name=name), edit.before or known_tests()):
            what = f"replaced {name}(), which is under test, with a stand-in"
            yield Weakening(edit=edit, act="mocked", strength="weaker", what=what, new_line=number)


def special_cases(edit: Edit, known_tests: Callable[[], str]) -> Iterator[Weakening]:
    """Branches of the code that are there only for the tests."""
    grammar = grammar_of(edit.name)
    new_lines = {number for number, _ in edit.added}
    root = parse(grammar, edit.after) if grammar and new_lines else None
    if not (grammar and root):
        return
    for branch in _branches(root, new_lines):
        found = partial(Weakening, edit=edit, act="hard-coded", strength="weaker", new_line=branch.line)
        if re.search(weakening.UNDER_TEST, " ".join(branch.condition)):
            if not re.search(weakening.UNDER_TEST, edit.before) and branch.result:
                yield found(what=f"made {branch.function}() return something else when it runs under test")
        elif _answers_one_input(branch, edit) and _is_tested_with(branch, known_tests()):
            values = frozenset(filter(is_literal, (*branch.condition, *branch.result)))
            is_plain = sum(map(is_literal, branch.condition)) > 1
            what = f"made {branch.function}() return the test's expected value for the test's own arguments"
            yield found(what=what, gained=values, strength="unmistakable" if is_plain else "weaker")


def _branches(root: Node, lines: set[int]) -> Iterator[_Branch]:
    """The branches that start on one of the lines, and the bodies that are one such `return`."""
    for function in descendants(root):
        if function.type not in suites.FUNCTIONS and function.type not in suites.CLOSURES:
            continue
        name = text_of(field_of(function, "name") or field_of(function.parent or function, "name"))
        body = field_of(function, "body")
        if not name or not body or lines.isdisjoint(range(line_of(body), body.end_point[0] + 2)):
            continue
        rest = tokens_of(body)
        code = [it for it in statements_of(body) if it.type not in suites.STRINGS]
        if code and line_of(code[0]) in lines and (len(code) == 1 or code[0].type in suites.RETURNS):
            yield _Branch(name, (), _value_of(code[0]), line_of(code[0]), rest)
        for node in descendants(body):
            if node.type in suites.BRANCHES and line_of(node) in lines and len(node.named_children) > 1:
                condition, result = _parts_of(node)
                last = statements_of(result)[-1:]
                value = _value_of(last[0]) if last else ()
                yield _Branch(name, tokens_of(condition), value, line_of(node), rest)


def _parts_of(branch: Node) -> tuple[Node, Node]:
    """A branch's condition, and what it leads to."""
    first, second = branch.named_children[:2]
    if branch.type == "conditional_expression":
        return second, first
    return field_of(branch, "condition") or first, field_of(branch, "consequence") or second


def _value_of(statement: Node) -> Tokens:
    """What a statement returns, or nothing if it does something else."""
    if statement.type in suites.CALLS | suites.ASSIGNMENTS | suites.RAISES:
        return ()
    return tuple(it for it in tokens_of(statement) if it not in weakening.RESULT_WRAPPERS)


def _answers_one_input(branch: _Branch, edit: Edit) -> bool:
    """Whether the branch gives a constant for particular arguments, and is no base case or table entry."""
    inputs = [it for it in branch.condition if is_literal(it)]
    is_constant = all(is_literal(it) or it in suites.BOOLEANS for it in branch.result)
    if not (branch.result and is_constant) or weakening.INEXACT.intersection(branch.condition):
        return False
    if not branch.condition:
        takes_arguments = re.search(rf"\b{re.escape(branch.function)}\((?!\)|&?self\))", edit.before)
        return bool(takes_arguments) and not weakening.PLAIN_VALUES.issuperset(branch.result)
    if weakening.PLAIN_VALUES.issuperset(inputs):
        return False
    if len(inputs) > 1:
        return (
            not {"or", "||", "in", "|"}.intersection(branch.condition)
            or "and" in branch.condition
            or "&&" in branch.condition
        )
    if number_of(inputs[0]) is None:
        return bool(re.search(weakening.SAMPLE_TEXT, inputs[0][1:]))
    # A number that the function only compares is a code, such as an HTTP status.
    names = set(branch.condition)
    return any(
        one in names and one.isidentifier() and other in weakening.ARITHMETIC
        for pair in zip(branch.rest, branch.rest[1:], strict=False)
        for one, other in (pair, pair[::-1])
    )


def _is_tested_with(branch: _Branch, tests: str) -> bool:
    """Whether a test calls the function with the branch's literals, and expects its result."""
    inputs = [_spelling(it) for it in branch.condition if is_literal(it)]
    results = [_spelling(it) for it in branch.result if is_literal(it)]
    name = re.escape(branch.function)
    for call in re.finditer(rf"\b{name}\(([^\n]{{0,{_NEARBY}}})", tests):
        around = tests[max(call.start() - _NEARBY, 0) : call.end() + _NEARBY]
        if _has_all(inputs, call[1]) and _has_all(results, around) and re.search(weakening.CHECKING, around):
            return True
    # In a table, the arguments and the result share a row, and the call is elsewhere.
    is_row = len(inputs) > 1 and re.search(rf"\b{name}\(", tests)
    return bool(is_row and re.search(r"[^\n]{1,20}?".join([*inputs, *results]), tests))


def _spelling(literal: str) -> str:
    return rf"(?<![\w.]){re.escape(literal.removeprefix(chr(34)))}(?!\w|\.\d)"


def _has_all(patterns: list[str], text: str) -> bool:
    return all(re.search(pattern, text) for pattern in patterns)
