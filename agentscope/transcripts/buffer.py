"""The buffer in which readers collect steps, and count what they skip."""

from collections import Counter
from dataclasses import replace

from agentscope.model.step import Step
from agentscope.text import plural
from agentscope.transcripts.audit import CallAudit
from agentscope.transcripts.jsontext import digest

UNKNOWN_TYPE = "of an unknown type"
CUT_SHORT = "cut short"
TOO_LONG = "too long, so its middle was left out"
UNREAD_CALL = "in a form that could not be read"
# Separates a conversation's id from a log's name, when a second log holds the same conversation.
COPY_MARK = "@@"


def name_for_file(path: str) -> str:
    """A name made from a file's real path, so that importing the file again adds only its new steps."""
    return f"file-{digest(path)[:6]}"


class StepBuffer:
    """Holds the steps that are new or changed since the last `drain`, so a long log costs no memory."""

    def __init__(self, name: str = "") -> None:
        self.name = name
        """The conversation id for formats that have none."""
        self.audit = CallAudit()
        self._changed: dict[tuple[str, str], Step] = {}
        self._skipped: Counter[tuple[str, str]] = Counter()

    def put(self, step: Step) -> None:
        self._changed[step.conversation_id, step.key] = step

    def drain(self) -> list[Step]:
        """Remove the steps and return copies of them, in the order in which they were first put."""
        steps = [replace(step, paths=list(step.paths)) for step in self._changed.values()]
        self._changed.clear()
        return steps

    def skip(self, noun: str, reason: str) -> None:
        """Count something that was left out, such as `skip("line", "not JSON")`."""
        self._skipped[noun, reason] += 1

    def has_skipped(self, noun: str, reason: str) -> bool:
        return (noun, reason) in self._skipped

    def skipped(self) -> list[str]:
        counts = self._skipped + Counter({("tool call", UNREAD_CALL): self.audit.lost})
        return [f"{plural(count, noun)} ({reason})" for (noun, reason), count in counts.items()]
