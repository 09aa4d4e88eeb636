"""Separating the user's words from what else an agent's harness sends under the role `user`."""

import re

from agentscope.knowledge import prompts
from agentscope.knowledge.stop_hooks import FEEDBACK_OPENING
from agentscope.transcripts.messages import Message

_OPENING_CHARACTERS = 500
_STAGED = (*prompts.STAGED_PROMPTS, prompts.END_OF_EXAMPLES)
_CONTEXT_TAG = "<(" + "|".join(prompts.CONTEXT_TAGS) + r")(?: [^<>]{0,500})?>"


def user_texts(texts: list[str]) -> list[str]:
    """A message's texts without the harness's added context. Each notice and typed command is kept apart."""
    groups: list[list[str]] = [[]]
    for text in (_without_tags(text).strip() for text in texts):
        if len(texts) > 1 and (is_notice(text) or typed_command(text)):
            groups += [[text], []]
        elif text and not text.startswith(prompts.CONTEXT_OPENINGS):
            groups[-1].append(text)
    return [text for group in groups if (text := _as_typed("\n".join(group)))]


def without_context(texts: list[str]) -> str:
    return "\n".join(user_texts(texts))


def without_staged(messages: list[Message]) -> list[Message]:
    """A request's history without the exchanges that the harness made up."""
    kept: list[Message] = []
    prompt = ""
    for message in messages:
        if message.role == "user":
            prompt = message.text
            if prompt.startswith(prompts.END_OF_EXAMPLES):
                kept = []
            is_staged = not message.results and prompt.startswith(_STAGED)
        else:
            follows_harness = prompt.startswith(_STAGED) or is_notice(prompt) or typed_command(prompt)
            is_staged = bool(
                follows_harness and not message.calls and re.fullmatch(prompts.STAGED_REPLY, message.text)
            )
            prompt = ""
        if not is_staged:
            kept.append(message)
    return kept


def _as_typed(text: str) -> str:
    """The prompt as the user typed it, without what the harness put before and after it."""
    for opening in prompts.APPENDIX_OPENINGS:
        text = text.partition(opening)[0]
    if text.startswith("<command-name>"):
        text = f"{tagged(text, 'command-name') or ''} {tagged(text, 'command-args') or ''}"
    return text.strip().removeprefix(prompts.TASK_PREFIX)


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
    # Gemini CLI joins the reasons of several hooks, so ours need not come first.
    return _opens_with(prompts.NOTICE, text) or f"\n{FEEDBACK_OPENING}" in f"\n{text}"


def is_interruption(text: str) -> bool:
    return text.startswith(prompts.INTERRUPTIONS)


def _opens_with(pattern: str, text: str) -> bool:
    return re.match(pattern, text[:_OPENING_CHARACTERS].lstrip()) is not None


def _without_tags(text: str) -> str:
    """`text` without the elements that hold injected context, such as `<system-reminder>`."""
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
