"""Telling the user's words from the rest of what arrives under the role `user`."""

import re

from agentscope.knowledge import prompts

_OPENING_CHARACTERS = 500
_CONTEXT_TAG = "<(" + "|".join(prompts.CONTEXT_TAGS) + r")(?: [^<>]{0,500})?>"


def without_context(texts: list[str]) -> str:
    """A user message's parts, less the context that the harness added to them."""
    kept = [_without_tags(text).strip() for text in texts]
    text = "\n".join(text for text in kept if text and not text.startswith(prompts.CONTEXT_OPENINGS))
    for opening in prompts.APPENDIX_OPENINGS:
        text = text.partition(opening)[0]
    if text.startswith("<command-name>"):
        text = f"{tagged(text, 'command-name') or ''} {tagged(text, 'command-args') or ''}"
    return text.strip()


def tagged(text: str, tag: str) -> str | None:
    """What lies between `<tag>` and `</tag>`."""
    _, opened, rest = text.partition(f"<{tag}>")
    return rest.partition(f"</{tag}>")[0] if opened else None


def typed_command(text: str) -> str | None:
    """The command, if the message records one that the user ran through the agent."""
    for opening, closing in prompts.TYPED_COMMANDS:
        if text.startswith(opening):
            return text[len(opening) :].partition(closing)[0].strip()
    return None


def is_summary(text: str) -> bool:
    return _opens_with(prompts.SUMMARY, text)


def is_observation(text: str) -> bool:
    return _opens_with(prompts.OBSERVATION, text)


def is_notice(text: str) -> bool:
    return _opens_with(prompts.NOTICE, text)


def _opens_with(pattern: str, text: str) -> bool:
    return re.match(pattern, text[:_OPENING_CHARACTERS].lstrip()) is not None


def _without_tags(text: str) -> str:
    kept, position, unclosed = [], 0, set()
    for opening in re.finditer(_CONTEXT_TAG, text) if "</" in text else ():
        closing = f"</{opening[1]}>"
        if opening.start() < position or closing in unclosed:
            continue
        end = text.find(closing, opening.end())
        if end < 0:
            unclosed.add(closing)
            continue
        # A quoted file can hold the closing tag, and what follows it must not pass for the user's.
        reopened = text.find(f"<{opening[1]}", end)
        end = text.rfind(closing, end, reopened if reopened >= 0 else len(text))
        kept.append(text[position : opening.start()])
        position = end + len(closing)
    return "".join([*kept, text[position:]])
