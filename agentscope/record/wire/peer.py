"""The far end of one stream, and what is reported about it."""

from agentscope.journal.entries import Entry, Gap, ModelCalled, StepSeen
from agentscope.record.wire.hosts import host_and_port
from agentscope.transcripts.exchanges import Conversations, Exchange, usage_of


class Peer:
    """Appends what it has to report to `entries`."""

    def __init__(self, process: int, scheme: str, conversations: Conversations, entries: list[Entry]) -> None:
        self.process = process
        self.host: str | None = None
        self.port: int | None = None
        self.now = 0
        """The time of the latest payload."""
        self.conversations = conversations
        self._scheme, self._entries = scheme, entries
        self._request_began: int | None = None
        self._is_model = False
        self._worth_a_gap = True

    def request_began(self, authority: str | None) -> None:
        named = None if authority is None else host_and_port(authority, self._scheme)
        if named and named != (self.host, self.port):
            self.host, self.port = named
            self._is_model = False
        self._request_began, self._worth_a_gap = self.now, True

    def request_was_not_for_a_model(self) -> None:
        self._worth_a_gap = self._worth_a_gap and self._is_model

    def called(self, exchange: Exchange, began: int, ended: int) -> None:
        self._is_model = True
        self._entries += [StepSeen(step) for step in self.conversations.add(exchange)]
        usage = usage_of(exchange)
        self._entries.append(
            ModelCalled(
                ts=began,
                ended=ended,
                process=self.process,
                host=self.host or "",
                port=self.port,
                api=exchange.api,
                model=usage.model,
                input_tokens=usage.input_tokens,
                output_tokens=usage.output_tokens,
            )
        )

    def unreadable(self, reason: str, lost_calls: int | None = None) -> None:
        """Report a gap: once for a request, and not for a peer that is plainly no model."""
        if self._worth_a_gap or lost_calls:
            self._worth_a_gap = False
            detail = f"Traffic with {self.host or 'an unknown host'} could not be read: {reason}."
            began = self._request_began or self.now
            self._entries.append(
                Gap(
                    kind="payload",
                    detail=detail,
                    ts=began,
                    ended=self.now,
                    process=self.process,
                    count=lost_calls,
                )
            )
