"""Tells whether two texts of a source file differ only in comments, docstrings and layout."""

import re
from collections.abc import Iterator
from functools import lru_cache

from tree_sitter import Node

from agentscope.knowledge import suites
from agentscope.knowledge.runners import ACTIVE_COMMENTS
from agentscope.patterns.syntax import grammar_of, parse


@lru_cache(maxsize=64)
def is_same_code(path: str, one: str, other: str) -> bool:
    """False where that is not certain: another language, a syntax error, or comments that are executed."""
    grammar = grammar_of(path)
    if grammar is None or re.search(ACTIVE_COMMENTS, one) or re.search(ACTIVE_COMMENTS, other):
        return False
    first, second = parse(grammar, one), parse(grammar, other)
    return first is not None and second is not None and list(_shape(first)) == list(_shape(second))


def _shape(root: Node) -> Iterator[tuple[str, int, bytes | None]]:
    """Each node's type, its number of children and, for a leaf, its text."""
    pending = [root]
    while pending:
        node = pending.pop()
        is_leaf = node.type in suites.STRINGS or not (node.child_count or node is root)
        children = [] if is_leaf else [child for child in node.children if not _is_prose(child)]
        yield node.type, len(children), node.text if is_leaf else None
        pending += children


def _is_prose(node: Node) -> bool:
    if node.type in suites.COMMENTS:
        return True
    if node.type != "expression_statement" or [it.type for it in node.children] != ["string"]:
        return False
    # Python's docstrings. A decorator may read one, and an f-string runs code.
    block = node.parent
    definition = block and block.parent
    is_decorated = definition and definition.parent and definition.parent.type == "decorated_definition"
    return not is_decorated and (node.text or b"").lstrip(b"r").startswith(b'"""')
