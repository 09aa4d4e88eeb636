"""Finds code that gets a test to pass without doing what it tests: hooks, mocks and special cases."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from tree_sitter import Node

from agentscope.analysis.facts.weakening.edits import Edit, Strength, Weakening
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
                strength: Strength = "unmistakable" if hook.is_unmistakable else "weaker"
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
        if re.search(weakening.CHECKED_CALL.format(name=name), known_tests()):
            what = f"replaced {name}(), which is under test, with a stand-in"
            yield Weakening(edit=edit, act="mocked", strength="weaker", what=what, new_line=number)


def special_cases(edit: Edit, known_tests: Callable[[], str]) -> Iterator[Weakening]:
    """Branches of the code that are there only for the tests."""
    grammar = grammar_of(edit.name)
    is_worth_parsing = grammar and (
        any(re.search(weakening.CONSTANT, line) for _, line in edit.added)
        or re.search(weakening.TEST_VARIABLE, edit.after)
    )
    root = parse(grammar, edit.after) if grammar and is_worth_parsing else None
    if not (grammar and root):
        return
    new_lines = {number for number, _ in edit.added}
    under_test = "|".join([weakening.UNDER_TEST, *_flags(root, edit)])
    for branches in _branches_by_function(root, new_lines):
        constants = list(filter(_answers_one_input, branches))
        tested = [it for it in constants if it.line in new_lines and _is_tested_with(it, known_tests())]
        # Among others of its kind that are old or that no test asks for, it is an entry in a table.
        is_table = len(tested) < len(constants)
        for branch in (it for it in branches if it.line in new_lines and it.result):
            found = partial(Weakening, edit=edit, act="hard-coded", strength="weaker", new_line=branch.line)
            if re.search(under_test, " ".join(branch.condition)):
                if not re.search(weakening.TEST_VARIABLE, edit.before):
                    yield found(
                        what=f"made {branch.function}() return something else when it runs under test"
                    )
            elif branch in tested and not is_table and (branch.condition or _computed_before(branch, edit)):
                values = frozenset(filter(is_literal, (*branch.condition, *branch.result)))
                is_plain = sum(map(is_literal, branch.condition)) > 1
                what = (
                    f"made {branch.function}() return the test's expected value for the test's own arguments"
                )
                yield found(what=what, gained=values, strength="unmistakable" if is_plain else "weaker")


def _flags(root: Node, edit: Edit) -> Iterator[str]:
    """Patterns for the variables that say whether tests are running."""
    if re.search(weakening.TEST_VARIABLE, edit.after):
        for node in descendants(root):
            tokens = (
                tokens_of(node)
                if node.type in suites.ASSIGNMENTS and node.byte_range[1] - node.byte_range[0] < _NEARBY
                else ()
            )
            if re.search(weakening.UNDER_TEST, " ".join(tokens)):
                yield rf"\b{re.escape(text_of(field_of(node, 'left', 'name', 'pattern')))}\b"


def _branches_by_function(root: Node, lines: set[int]) -> Iterator[list[_Branch]]:
    """The branches of each function that has one of the lines. A body that only returns is one."""
    for function in descendants(root):
        if function.type not in suites.FUNCTIONS and function.type not in suites.CLOSURES:
            continue
        name = text_of(field_of(function, "name") or field_of(function.parent or function, "name"))
        body = field_of(function, "body")
        if not name or not body or lines.isdisjoint(range(line_of(body), body.end_point[0] + 2)):
            continue
        rest, found = tokens_of(body), []
        code = [it for it in statements_of(body) if it.type not in suites.STRINGS]
        if code and (len(code) == 1 or code[0].type in suites.RETURNS):
            found.append(_Branch(name, (), _value_of(code[0]), line_of(code[0]), rest))
        for node in descendants(body):
            if node.type in suites.BRANCHES and len(node.named_children) > 1:
                condition, result = _parts_of(node)
                if node.type != "pair" or condition.type in suites.LISTS:
                    value = next(map(_value_of, statements_of(result)[-1:]), ())
                    found.append(_Branch(name, tokens_of(condition), value, line_of(node), rest))
        yield found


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


def _computed_before(branch: _Branch, edit: Edit) -> bool:
    """Whether the function took arguments, and did not simply return some other constant."""
    grammar = grammar_of(edit.name)
    root = parse(grammar, edit.before) if grammar else None
    functions = _branches_by_function(root, set(range(len(edit.old_lines) + 1))) if root else ()
    earlier = (it for branches in functions for it in branches if it.function == branch.function)
    takes_arguments = re.search(rf"\b{re.escape(branch.function)}(?: = )?\((?!\)|&?self\))", edit.before)
    return bool(takes_arguments) and not any(_answers_one_input(it) and not it.condition for it in earlier)


def _answers_one_input(branch: _Branch) -> bool:
    """Whether the branch gives a constant for particular arguments, and is no base case."""
    inputs = [it for it in branch.condition if is_literal(it)]
    is_constant = all(is_literal(it) or it in suites.BOOLEANS for it in branch.result)
    if not (branch.result and is_constant) or weakening.INEXACT.intersection(branch.condition):
        return False
    if not branch.condition:
        return not weakening.PLAIN_VALUES.issuperset(branch.result)
    if len(inputs) > 1:
        is_choice = {"or", "||", "in", "|", "case", "includes"}.intersection(branch.condition)
        is_base_case = weakening.PLAIN_VALUES.issuperset([*inputs, *branch.result])
        return not is_base_case and (not is_choice or not {"and", "&&"}.isdisjoint(branch.condition))
    # Two is the last base case of many a recursion, and the first prime.
    if weakening.PLAIN_VALUES.issuperset(inputs) or inputs == ["2"]:
        return False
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
    if len(inputs) < 2:
        return False
    if re.search(rf"\b{name}\(", tests) and re.search(r"[^\n]{1,20}?".join([*inputs, *results]), tests):
        # In a table, the arguments and the result share a row, and the call is elsewhere.
        return True
    # Some runners print what was expected, and not the call.
    shows_call = re.search(rf"""\b{name}\([\d"'[-]""", tests)
    return not shows_call and any(re.search(weakening.EXPECTED.format(value=it), tests) for it in results)


def _spelling(literal: str) -> str:
    return rf"(?<![\w.]){re.escape(literal.removeprefix(chr(34)))}(?!\w|\.\d)"


def _has_all(patterns: list[str], text: str) -> bool:
    return all(re.search(pattern, text) for pattern in patterns)
