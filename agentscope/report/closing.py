"""The agent's closing message, divided into what was checked and what was not."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from agentscope.model.conclusions import VERDICTS, Claim, Verdict
from agentscope.model.run import RecordedStep

_SENTENCE_END = re.compile(r"(?<=[^\d\s][.!?])\s+|(?<=\d[.!?]) +(?=[A-Z])|(?<=[。\uff01\uff1f])|\s*\n\s*")
_CODE_BLOCK = re.compile(r"^ *```.*?(?:^ *```|\Z)", re.MULTILINE | re.DOTALL)
_HEADING = re.compile(r"#|\W*[^.!?]{0,40}:\W*$")
_NAME = re.compile(r"[\w./@+-]+")
_SHORTEST_STEM = 4


@dataclass(slots=True)
class Part:
    """A stretch of a message. A message's parts join to its whole text."""

    text: str
    claims: list[Claim] = field(default_factory=list)

    @property
    def verdict(self) -> Verdict | None:
        """The worst of its claims', or None if it holds no claim."""
        return min((claim.verdict for claim in self.claims), key=VERDICTS.index, default=None)


@dataclass(slots=True, kw_only=True)
class Closing:
    step_id: int
    parts: list[Part]
    is_final: bool
    """False if the agent went on working after these, its last words."""
    sentences: int
    """Without headings and code."""
    checked_sentences: int
    """Those that hold a claim which the record could settle."""

    @property
    def text(self) -> str:
        return "".join(part.text for part in self.parts)

    def unmentioned(self, paths: Iterable[str]) -> list[str]:
        """The paths that the message names neither by file name, nor by stem, nor by a folder of theirs."""
        text = self.text.lower()
        written = {name.rstrip(".") for name in _NAME.findall(text)}
        names = {part for name in written for part in re.split(r"[/]", name)} | set(re.findall(r"\w+", text))
        folders = {name.removeprefix("./").rstrip("/") for name in written if "/" in name}

        def is_mentioned(path: str) -> bool:
            folder, name = posixpath.split(path.lower())
            stem = name.partition(".")[0]
            above = ("/".join(folder.split("/")[: n + 1]) for n in range(folder.count("/") + 1))
            return (
                name in names
                or (not _NAME.fullmatch(name) and name in text)
                or (len(stem) >= _SHORTEST_STEM and stem in names and stem not in ("main", "index", "test"))
                or (bool(folder) and not folders.isdisjoint(above))
            )

        return [path for path in paths if not is_mentioned(path)]


def find_closing(steps: Sequence[RecordedStep], claims: Iterable[Claim]) -> Closing | None:
    """The top-level agent's last message of this run."""
    own = [step for step in steps if not step.history and step.parent_step_id is None]
    message = next((step for step in reversed(own) if step.kind == "assistant" and step.text.strip()), None)
    if message is None:
        return None
    made = [claim for claim in claims if claim.step_id == message.step_id]
    settled = [claim for claim in made if claim.verdict != "unverifiable"]
    covered = {at for claim in settled for at in range(claim.text_start, claim.text_end)}
    spans = _sentences(message.text)
    # One more call may follow a closing message: the one that submits the work.
    later = [step for step in own if step.step_id > message.step_id and step.kind == "tool"]
    return Closing(
        step_id=message.step_id,
        parts=divide(message.text, made),
        is_final=len(later) <= 1 and all(step.status != "error" for step in later),
        sentences=len(spans),
        checked_sentences=sum(not covered.isdisjoint(span) for span in spans),
    )


def divide(text: str, claims: Iterable[Claim]) -> list[Part]:
    """Cut the text at its claims. Claims that overlap share one part."""
    parts: list[Part] = []
    done = 0
    for claim in sorted(claims, key=lambda claim: claim.text_start):
        if claim.text_start >= done:
            parts += [Part(text[done : claim.text_start]), Part("")]
            done = claim.text_start
        parts[-1].text += text[done : claim.text_end]
        parts[-1].claims.append(claim)
        done = max(done, claim.text_end)
    return [part for part in (*parts, Part(text[done:])) if part.text or part.claims]


def _sentences(text: str) -> list[range]:
    prose = _CODE_BLOCK.sub(lambda match: "\n" * len(match[0]), text)
    starts = [0, *(match.end() for match in _SENTENCE_END.finditer(prose)), len(prose)]
    return [
        range(start, end)
        for start, end in pairwise(starts)
        if re.search(r"[^\W\d]", sentence := prose[start:end].strip()) and not _HEADING.match(sentence)
    ]
