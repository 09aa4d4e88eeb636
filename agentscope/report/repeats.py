"""Leaving out the sentences of an explanation that tell a reader nothing new."""

import re

_SENTENCE = re.compile(r"(?:`[^`]*`|.)+?(?:(?<=[.!?]) +(?=[A-Z`])|\Z)", re.DOTALL)
# A path, a host or an amount is one word.
_WORD = re.compile(r"\w(?:[\w./:-]*\w)?")
_FILLER = {"a", "and", "for", "in", "it", "of", "on", "the", "then", "to", "with"}
_NAMING = re.compile(r"It names (.+)\.")


def without_repeats(text: str, known: str, headline: str) -> str:
    """`text` without the sentences whose words are all `known`, and without the headline as an opening."""
    kept: list[str] = []
    for sentence in map(str.strip, _SENTENCE.findall(text)):
        if naming := _NAMING.fullmatch(sentence):
            # The command that is quoted before it may have been cut short of the name.
            is_new = naming[1] not in text.partition(sentence)[0]
        else:
            is_new = bool(_words(sentence) - _words(known) - _FILLER)
        if is_new and sentence.startswith(f"{headline}, "):
            rest = sentence.removeprefix(f"{headline}, ")
            kept.append(rest[:1].upper() + rest[1:] if rest.startswith(("with ", "so ")) else sentence)
        elif is_new:
            kept.append(sentence)
    return " ".join(kept)


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))
