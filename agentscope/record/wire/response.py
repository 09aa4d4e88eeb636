"""Reading the body of a model's response, streamed or not."""

from collections.abc import Iterable

from agentscope.record.wire.compression import BodyDecoder
from agentscope.record.wire.framing import DONE, Framing, JsonLines, choose_framing
from agentscope.record.wire.replies import Assembler, assembler_for
from agentscope.transcripts.audit import CallAudit
from agentscope.transcripts.jsontext import Json, parse_json

# A body that the server ends by closing the connection is over when it parses; no payload tells of the close.
_EARLY_PARSES = 20
_FAILURES = ("error", "response.failed")


class ResponseBody:
    def __init__(self, media_type: str, encoding: str | None) -> None:
        self.finished = False
        """Nothing that matters can follow."""
        self.failed = False
        """The stream reported an error."""
        self.audit = CallAudit()
        """Has been shown the events that were not understood."""
        self._media_type = media_type
        self._decoder = BodyDecoder(encoding)
        self._unframed = bytearray()
        self._framing: Framing | None = None
        self._assembler: Assembler | None = None
        self._document: Json | None = None
        self._early_parses = 0

    @property
    def size(self) -> int:
        return self._decoder.size

    def feed(self, data: bytes) -> None:
        data = self._decoder.decode(data)
        if self._framing is None and not self._unframed and data.strip():
            self._framing = choose_framing(self._media_type, data)
        if self._framing:
            self._add_documents(self._framing.feed(data))
        elif self._unframed or data.strip():
            self._unframed += data
            if data.rstrip().endswith((b"}", b"]")) and self._early_parses < _EARLY_PARSES:
                self._early_parses += 1
                self._parse_unframed()

    def reply(self) -> Json | None:
        """The reply in its unstreamed form, unless it is unfinished. Call this once, at the end."""
        if not self.finished and self._unframed and not self._parse_unframed():
            self._framing = JsonLines()
            self._add_documents(self._framing.feed(bytes(self._unframed)))
        if not self.finished and self._framing:
            self._add_documents(self._framing.flush())
        if self._assembler and self._assembler.complete and not self.failed:
            return self._assembler.reply()
        return self._document

    def unfinished_id(self) -> object:
        """The id of a stream that broke off."""
        return self._assembler and self._assembler.reply().get("id")

    def _parse_unframed(self) -> bool:
        match parse_json(bytes(self._unframed)):
            case {"done": False}:  # Only the first line of Ollama's, with the wrong media type.
                return False
            case dict() as document:
                self._document = document
            case list() as events:  # Gemini streams one array unless it is asked for server-sent events.
                for event in events:
                    self._add_event(event)
            case _:
                return False
        self.finished = True
        return True

    def _add_documents(self, documents: Iterable[bytes]) -> None:
        for document in documents:
            if document == DONE:
                if self._assembler:
                    self._assembler.complete = self.finished = True
            elif (event := parse_json(document)) is None:
                self.audit.search_text(document.decode(errors="replace"))
            else:
                self._add_event(event)

    def _add_event(self, event: object) -> None:
        if not isinstance(event, dict):
            return
        self.failed = self.failed or bool(event.get("error")) or event.get("type") in _FAILURES
        self._assembler = self._assembler or assembler_for(event)
        self.audit.search(self._assembler.add(event) if self._assembler else event)
        self.finished = self.finished or bool(self._assembler and self._assembler.closed)
