"""What a format's module provides."""

from abc import ABC, abstractmethod
from typing import ClassVar

from agentscope.transcripts.buffer import UNKNOWN_TYPE, StepBuffer
from agentscope.transcripts.conversation import Conversation
from agentscope.transcripts.jsontext import Json


class Reader(ABC):
    """Takes a file's records in order, as they are written, and puts steps in a ledger."""

    name: ClassVar[str]
    clues: ClassVar[tuple[str, ...]]
    """One of these keys is near the start of every such file. Looking for them is cheaper than parsing."""
    in_order: ClassVar[bool] = True
    """If not, a later record can undo steps, and each `flush` makes all of them afresh."""

    def __init__(self, ledger: StepBuffer) -> None:
        self.ledger = ledger
        self._conversations: dict[str, Conversation] = {}

    @staticmethod
    @abstractmethod
    def recognises(record: Json) -> bool:
        """Whether this record shows a file to be in this format."""

    def read(self, record: Json) -> None:
        """`feed`, with a check that no tool call in the record goes unnoticed."""
        self.feed(record)
        self.ledger.audit.search(record)

    @abstractmethod
    def feed(self, record: Json) -> None: ...

    def flush(self) -> None:  # noqa: B027
        """There are no more records for now. For formats whose records come in no order."""

    def conversation(self, conversation_id: str, *, delegated: bool = False) -> Conversation:
        if conversation_id not in self._conversations:
            self._conversations[conversation_id] = Conversation(self.ledger, conversation_id)
        conversation = self._conversations[conversation_id]
        conversation.delegated |= delegated
        return conversation

    def skip_unknown(self) -> None:
        self.ledger.skip("record", UNKNOWN_TYPE)
