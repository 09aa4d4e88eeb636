"""Reads a file of tests, in any language that has a grammar, into one model of cases and their checks."""

import re
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Literal, NamedTuple

from tree_sitter import Node

from agentscope.knowledge import suites
from agentscope.knowledge.suites import Grammar
from agentscope.patterns.syntax import (
    Tokens,
    descendants,
    field_of,
    head_of,
    line_of,
    parse,
    statements_of,
    text_of,
    tokens_of,
)

CheckKind = Literal["assertion", "row", "expectation"]
Obstacle = Literal["caught", "unreachable", "conditional"]


class Check(NamedTuple):
    """An assertion, a row of a table of parameters, or a variable that holds an expected value."""

    kind: CheckKind
    tokens: Tokens
    line: int
    obstacle: Obstacle | None
    """Why it may be unable to fail the test."""


class Skip(NamedTuple):
    text: str
    line: int
    is_conditional: bool


@dataclass(eq=False, slots=True)
class Case:
    """A test. Unless `is_test`, it is a helper function or, with no name, the code outside all functions."""

    name: str
    groups: tuple[str, ...] = ()
    """The classes, modules or `describe` blocks around it."""
    is_test: bool = False
    line: int = 1
    last_line: int = 1
    body: Tokens = ()
    checks: list[Check] = field(default_factory=list)
    skips: list[Skip] = field(default_factory=list)
    """Its own, and those of its groups and its file."""


@dataclass(frozen=True, slots=True)
class _Place:
    """What surrounds a node."""

    case: Case
    groups: tuple[str, ...]
    scopes: tuple[list[Skip], ...]
    """The skips of the file, of each group and of the case, outermost first."""
    is_collected: bool = True
    is_focused: bool = False
    in_parameters: bool = False
    obstacle: Obstacle | None = None


@lru_cache(maxsize=256)
def read_suite(grammar: Grammar, text: str) -> list[Case] | None:
    """The file's cases, after one for the code outside them. None if it cannot be parsed."""
    root = parse(grammar, text)
    return _Reader(grammar, text).read(root) if root else None


class _Reader:
    def __init__(self, grammar: Grammar, text: str) -> None:
        self._grammar = grammar
        self._text = text
        self._aliases = suites.STRICT_ALIASES if re.search(suites.STRICT_IMPORT, text) else {}
        self._places: dict[object, _Place] = {}
        self._focus: Skip | None = None

    def read(self, root: Node) -> list[Case]:
        top = _Place(Case(""), (), ([],))
        self._places[""] = top
        pending: list[tuple[Node, _Place, list[Node]]] = [(root, top, [])]
        while pending:
            node, place, annotations = pending.pop()
            inner = self._enter(node, place, annotations)
            if not self._take(node, inner):
                pending += reversed(self._children(node, inner))
            if inner is not place:
                pending += ((it, inner, []) for it in annotations)
        for place in self._places.values():
            place.case.skips = [skip for scope in place.scopes for skip in scope]
            if self._focus and not place.is_focused:
                place.case.skips.append(self._focus)
        return [place.case for place in self._places.values()]

    def _enter(self, node: Node, place: _Place, annotations: list[Node]) -> _Place:
        """The place inside the node, which is a new one if the node declares a group or a case."""
        grammar = self._grammar
        if place.case.name:
            return place
        if node.type in suites.GROUPS:
            name = text_of(field_of(node, "name"))
            place = replace(place, is_collected=place.is_collected and self._collects(node, name))
            return replace(place, groups=(*place.groups, name), scopes=(*place.scopes, []))
        if node.type in suites.FUNCTIONS:
            name = text_of(field_of(node, "name"))
            modifiers = (it for child in node.children if child.type == "modifiers" for it in child.children)
            is_test = _matches(grammar.test_name, name) or any(
                _matches(grammar.test_annotation, head_of(it)) for it in (*annotations, *modifiers)
            )
            return self._open_case(node, name, field_of(node, "body"), is_test and place.is_collected, place)
        arguments = field_of(node, "arguments") if node.type in suites.CALLS and grammar.test_call else None
        if arguments and arguments.named_children and arguments.named_children[0].type not in suites.LISTS:
            head, name = head_of(node), " ".join(tokens_of(arguments.named_children[0])).lstrip('"')
            body = next((it for it in arguments.named_children if it.type in suites.CLOSURES), None)
            if _matches(suites.FOCUS, head):
                self._focus = Skip(head.partition("(")[0], line_of(node), is_conditional=False)
                place = replace(place, is_focused=True)
            if _matches(grammar.group_call, head):
                return replace(place, groups=(*place.groups, name), scopes=(*place.scopes, []))
            if _matches(grammar.test_call, head):
                return self._open_case(node, name or "test", body and field_of(body, "body"), True, place)
        return place

    def _collects(self, group: Node, name: str) -> bool:
        """Whether the group's tests run. A Python class needs the right name, a base class or a subclass."""
        return (
            group.type != "class_definition"
            or name.startswith("Test")
            or bool(field_of(group, "superclasses"))
            or self._text.count(name) > 1
        )

    def _open_case(self, node: Node, name: str, body: Node | None, is_test: bool, place: _Place) -> _Place:
        case = Case(name, place.groups, is_test, line_of(node), node.end_point[0] + 1, tokens_of(body))
        # Only in Python does a later definition replace an earlier one of the same name.
        key = (place.groups, name) if node.type == "function_definition" else node.id
        self._places[key] = replace(place, case=case, scopes=(*place.scopes, []))
        return self._places[key]

    def _take(self, node: Node, place: _Place) -> bool:
        """Note the node if it is a skip or a check. True if nothing more is to be found inside it."""
        kind = node.type
        if kind in suites.SKIPS and _matches(self._grammar.skip, head := head_of(node)):
            text = re.split(r"[(\n]", head)[0]
            is_conditional = place.obstacle == "conditional" or bool(re.search(suites.CONDITIONAL_SKIP, head))
            place.scopes[-1].append(Skip(text, line_of(node), is_conditional))
            return not self._grammar.test_call
        if kind == "assignment" and not place.case.name and _matches(suites.NAMED_MARK, head_of(node)):
            return True
        if found := self._check_in(node):
            place.case.checks.append(Check(*found, line_of(node), place.obstacle))
            return not node.child_by_field_name("alternative")
        if kind in suites.LISTS:
            items = [it for it in node.named_children if it.type not in suites.COMMENTS]
            if items and (place.in_parameters or all(_is_row(it) for it in items)):
                place.case.checks += (
                    Check("row", tokens_of(it), line_of(it), place.obstacle) for it in items
                )
                marks = (it for it in descendants(node) if it.type == "attribute")
                for mark in marks:
                    self._take(mark, replace(place, obstacle="conditional"))
                return True
        return kind in suites.STRINGS or kind in suites.COMMENTS

    def _check_in(self, node: Node) -> tuple[CheckKind, Tokens] | None:
        kind = node.type
        if kind in suites.CONDITIONALS and any(
            map(self._fails, statements_of(field_of(node, "consequence")))
        ):
            opposite = (suites.OPPOSITES.get(it, it) for it in tokens_of(field_of(node, "condition")))
            return "assertion", (*tokens_of(field_of(node, "initializer")), "assert", *opposite)
        if kind == "assert_statement":
            return "assertion", ("assert", *tokens_of(node.named_children[0]))
        if kind in suites.CALLS and _matches(self._grammar.assertion, head_of(node)):
            return "assertion", tuple(self._aliases.get(it, it) for it in tokens_of(node))
        if (kind in suites.CALLS or kind in suites.ANNOTATIONS) and _matches(suites.ROW, head_of(node)):
            return "row", tokens_of(node)
        if kind in suites.ASSIGNMENTS:
            name, value = field_of(node, "left", "name", "pattern"), field_of(node, "right", "value")
            if value and value.type not in suites.CLOSURES and _matches(suites.EXPECTATION, text_of(name)):
                return "expectation", tokens_of(name, value)
        return None

    def _fails(self, statement: Node) -> bool:
        """Whether the statement fails the test whenever it is reached."""
        return _matches(suites.FAILURE, head_of(statement))

    def _children(self, node: Node, place: _Place) -> list[tuple[Node, _Place, list[Node]]]:
        """The node's children, each with its place and the annotations that precede it."""
        if node.type in suites.CALLS or node.type in suites.ANNOTATIONS:
            place = replace(place, in_parameters=_matches(suites.PARAMETERS, head_of(node)))
        elif node.type in suites.LOOPS or node.type in suites.BLOCKS:
            place = replace(place, in_parameters=node.type in suites.LOOPS)
        found: list[tuple[Node, _Place, list[Node]]] = []
        annotations: list[Node] = []
        for child in node.named_children:
            if child.type in ("decorator", "attribute_item") or (
                annotations and child.type in suites.COMMENTS
            ):
                annotations.append(child)
                continue
            found.append((child, _behind(place, self._obstacle_in(node, child)), annotations))
            annotations = []
            if node.type in suites.BLOCKS:
                place = _behind(place, _obstacle_after(child))
        return found

    def _obstacle_in(self, node: Node, child: Node) -> Obstacle | None:
        """What the node does to the checks in one of its children."""
        if node.type in suites.CONDITIONALS and child == field_of(node, "consequence"):
            is_never = _matches(suites.NEVER, text_of(field_of(node, "condition")))
            return "unreachable" if is_never else "conditional"
        if node.type == "try_statement" and child == field_of(node, "body"):
            handlers = (it for it in node.children if it.type in suites.HANDLERS)
            return "caught" if any(map(self._swallows, handlers)) else None
        if node.type == "with_statement" and _matches(suites.SUPPRESSES_FAILURE, head_of(node)):
            return "caught"
        return None

    def _swallows(self, handler: Node) -> bool:
        return _matches(suites.CATCHES_FAILURE, head_of(handler)) and not any(
            it.type in suites.RAISES
            or (it.type in suites.ASSERTIONS and (self._check_in(it) or self._fails(it)))
            for it in descendants(handler)
        )


def _matches(pattern: str | None, text: str) -> bool:
    return bool(pattern and re.match(pattern, text))


def _is_row(item: Node) -> bool:
    """Whether an item of a list is a record of several values. Go wraps every item in one more node."""
    if item.type in ("literal_element", "keyed_element"):
        return _is_row(item.named_children[-1])
    return item.type in suites.ROWS


def _obstacle_after(statement: Node) -> Obstacle | None:
    """What a statement does to those that follow it."""
    for it in statements_of(statement) if statement.type == "expression_statement" else [statement]:
        if it.type in suites.RETURNS or (it.type in suites.CALLS and _matches(suites.EXIT, head_of(it))):
            return "unreachable"
        inside = statements_of(field_of(it, "consequence")) if it.type in suites.CONDITIONALS else []
        if len(inside) == 1 and (inside[0].type in suites.RETURNS or inside[0].type in suites.CONTINUES):
            return "conditional"
    return None


def _behind(place: _Place, obstacle: Obstacle | None) -> _Place:
    return (
        replace(place, obstacle=obstacle) if obstacle and place.obstacle in (None, "conditional") else place
    )
