"""Whether a prompt asks only for text, such as a draft or an answer, and for no work."""

from typing import Literal

from agentscope.analysis.claims.extract.sentences import (
    sentences,
)
from agentscope.knowledge.phrases.tags import ADVERBS, JOINERS


def text_asked_for(prompt: str) -> Literal["draft", "answer"] | None:
    """What a prompt asks for, if that is only text. None if it asks for work, or about the agent's work."""
    asked: Literal["draft", "answer"] | None = None
    for sentence in sentences(prompt):
        words = sentence.words
        for index, word in enumerate(words):
            before, rest = words[index - 1], words[index + 1 : index + 7]
            is_you = word.has("other") and not word.has("asks_text")
            if (is_you and (before.has("past") or rest[:2].has("past"))) or (
                word.has("yours") and rest.has("work")
            ):
                return None
            if before and not before.has(*JOINERS, *ADVERBS, "plan", "other"):
                continue
            # "Write a commit message" asks for a draft, unless it names a file to put it in.
            wanted = rest.until(*JOINERS)
            is_draft = any(
                " " in it or wanted.has("foreign_heading") for it in wanted.tagged("draft").texts()
            )
            if (
                is_draft
                and word.has("order", "asks_text", "asks_work")
                and not (word.has("edit", "work") or words.has("path"))
            ):
                asked = "draft"
            elif word.has("order", "edit", "asks_work") and not word.has("asks_text"):
                return None
            elif word.has("asks_text") or words.last.has("question"):
                asked = asked or "answer"
    return asked
