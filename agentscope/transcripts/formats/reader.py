"""The base class of every format's reader."""

from abc import ABC, abstractmethod
from typing import ClassVar

from agentscope.transcripts.buffer import UNKNOWN_TYPE, StepBuffer
from agentscope.transcripts.conversation import Conversation
from agentscope.transcripts.jsontext import Json


class Reader(ABC):
    """Takes a file's records in the order in which they are written, and puts steps in a buffer."""

    name: ClassVar[str]
    clues: ClassVar[tuple[str, ...]]
    """Keys of which one is near the start of every such file. Searching for them is cheaper than parsing."""
    in_order: ClassVar[bool] = True
    """False if a later record can undo steps. Each `flush` then makes all of them afresh."""
    repeats_calls: ClassVar[bool] = False
    """A record that is understood also holds calls that are no steps, so it is not searched for lost ones."""

    def __init__(self, buffer: StepBuffer) -> None:
        self.buffer = buffer
        self._conversations: dict[str, Conversation] = {}
        self._is_unknown = False

    @staticmethod
    @abstractmethod
    def recognises(record: Json) -> bool:
        """Whether this record shows a file to be in this format."""

    def read(self, record: Json) -> None:
        """Call `feed`, and count any tool call in the record that it did not read."""
        self._is_unknown = False
        self.feed(record)
        if self._is_unknown or not self.repeats_calls:
            self.buffer.audit.search(record, in_strings=self._is_unknown)

    @abstractmethod
    def feed(self, record: Json) -> None: ...

    def flush(self) -> None:  # noqa: B027
        """Called when there are no more records for now. For formats whose records come in no order."""

    def conversation(self, conversation_id: str, *, delegated: bool = False) -> Conversation:
        if conversation_id not in self._conversations:
            self._conversations[conversation_id] = Conversation(self.buffer, conversation_id)
        conversation = self._conversations[conversation_id]
        conversation.delegated |= delegated
        return conversation

    def skip_unknown(self) -> None:
        self._is_unknown = True
        self.buffer.skip("record", UNKNOWN_TYPE)
