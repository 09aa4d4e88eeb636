"""The stop hook's message as it comes back in a transcript, and the form of its lines."""

import html
import json
import re
from contextlib import suppress
from typing import NamedTuple

from agentscope.knowledge.stop_hooks import FEEDBACK_OPENING
from agentscope.model.step import Step
from agentscope.text import escape, shorten

_LONGEST_QUOTE = 400
_HEADLINE = re.compile(r'^\d+\. ([\w-]+): (".*")$', re.MULTILINE)


class Told(NamedTuple):
    rule: str
    message: str


def is_feedback(step: Step) -> bool:
    return step.kind == "user" and not step.by_human and FEEDBACK_OPENING in step.text


def quoted(text: str) -> str:
    """Recorded text as a JSON string, which can end neither its line nor a tag around it."""
    return json.dumps(escape(shorten(text, _LONGEST_QUOTE)), ensure_ascii=False).replace("<", r"\u003c")


def headline(number: int, rule: str, message: str) -> str:
    return f"{number}. {rule}: {quoted(message)}"


def told_in(step: Step) -> list[Told]:
    """The findings that a feedback step lists. Codex escapes them as XML."""
    text = html.unescape(step.text) if step.text.startswith("<") else step.text
    found = []
    for rule, message in _HEADLINE.findall(text):
        with suppress(ValueError):
            found.append(Told(rule, json.loads(message).encode(errors="replace").decode()))
    return found
