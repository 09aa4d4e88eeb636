"""Parses source code with tree-sitter, and turns nodes into tokens that formatting does not change."""

import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module

from tree_sitter import Language, Node, Parser

from agentscope.knowledge import suites
from agentscope.knowledge.suites import Grammar

LONGEST_SOURCE = 1_000_000
_HEAD = 200

Tokens = tuple[str, ...]
"""Words, operators and literals. A string is its text after one double quote, however it was quoted."""


def grammar_of(path: str) -> Grammar | None:
    return suites.GRAMMARS.get(path.rpartition(".")[2])


def parse(grammar: Grammar, text: str) -> Node | None:
    """The root of the syntax tree. None if the text is too long or has a syntax error."""
    if len(text) > LONGEST_SOURCE:
        return None
    root = Parser(_language(grammar.loader)).parse(text.encode(errors="replace")).root_node
    return None if root.has_error else root


@cache
def _language(loader: str) -> Language:
    module, _, function = loader.partition(".")
    return Language(getattr(import_module(module), function)())


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def head_of(node: Node) -> str:
    """The start of the node's text, which is enough to tell what it is."""
    return (node.text or b"")[:_HEAD].decode(errors="replace")


def line_of(node: Node) -> int:
    return node.start_point[0] + 1


def field_of(node: Node, *names: str) -> Node | None:
    """The first of these fields that the node has. Grammars name the same part differently."""
    return next(filter(None, map(node.child_by_field_name, names)), None)


def descendants(node: Node) -> Iterator[Node]:
    """The node and all below it in the order of the text, but for the parts of strings and comments."""
    pending = [node]
    while pending:
        yield (current := pending.pop())
        if current.type not in suites.STRINGS and current.type not in suites.COMMENTS:
            pending += reversed(current.children)


def statements_of(block: Node | None) -> list[Node]:
    """The statements directly in a block, or the one that stands in its place."""
    if block is None or block.type in suites.COMMENTS:
        return []
    if block.type not in suites.BLOCKS:
        return [block]
    return [statement for child in block.named_children for statement in statements_of(child)]


def tokens_of(*nodes: Node | None) -> Tokens:
    found = []
    for leaf in (it for node in nodes if node for it in descendants(node)):
        if leaf.type in suites.STRINGS and leaf.is_named:
            found.append('"' + re.sub(r"""^\w{0,2}#*["'`]+|["'`]+#*$|\\(?=["'])""", "", text_of(leaf)))
        elif not leaf.child_count and leaf.type not in suites.COMMENTS:
            found.append(text_of(leaf))
    return tuple(token for token in found if token and token not in suites.PUNCTUATION)


def is_literal(token: str) -> bool:
    """Whether the token is a string or a number."""
    return token[0] == '"' or token.lstrip(".")[:1].isdigit()


def number_of(token: str) -> float | None:
    try:
        return float(re.sub(r"_|[fiu]\d+$|[fFLdn]$", "", token)) if is_literal(token) else None
    except ValueError:
        return None
