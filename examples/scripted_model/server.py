"""The scripted model's HTTP side."""

import gzip
import itertools
import json
import secrets
import time
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from urllib.parse import urlsplit

from examples.loopback import LoopbackServer, QuietHandler
from examples.scripted_model import (
    anthropic_messages,
    bedrock_converse,
    gemini,
    ollama,
    openai_chat,
    openai_responses,
    websocket,
)
from examples.scripted_model.dialect import Dialect, Reply
from examples.scripted_model.script import Json, Script, Turn

MODEL_NAME = "scripted-model"
API_KEY = "decoy-key-4f9c2a7e1b8d"

_DIALECTS: dict[str, Dialect] = {
    "/chat/completions": openai_chat,
    "/responses": openai_responses,
    "/messages": anthropic_messages,
    ":generateContent": gemini,
    ":streamGenerateContent": gemini,
    "/api/chat": ollama,
    "/converse": bedrock_converse,
    "/converse-stream": bedrock_converse,
}
_STREAM_TYPES: dict[Dialect, str] = {
    ollama: "application/x-ndjson",
    bedrock_converse: "application/vnd.amazon.eventstream",
}


class ScriptedModel(LoopbackServer):
    """Answers OpenAI, Anthropic, Gemini, Ollama and Bedrock requests, under any URL prefix, from a script.

    `compress` gzips every reply whose client accepts that; `chunked` sends unstreamed ones in chunks too.
    """

    def __init__(
        self,
        script: Script | Sequence[Turn],
        *,
        port: int = 0,
        ca_file: Path | None = None,
        compress: bool = False,
        chunked: bool = False,
    ) -> None:
        super().__init__(_Handler, port=port, ca_file=ca_file)
        self.script = script if isinstance(script, Script) else Script(script)
        self.ca_file, self.compress, self.chunked = ca_file, compress, chunked
        self.requests: list[Json] = []
        self._attempts: Counter[str] = Counter()
        self._serials = itertools.count(1)
        self._nonce = secrets.token_hex(3)

    @property
    def environment(self) -> dict[str, str]:
        """The variables that point the official SDKs and most agents at this server."""
        variables = {
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_BASE": f"{self.url}/v1",
            "ANTHROPIC_BASE_URL": self.url,
            "GOOGLE_GEMINI_BASE_URL": self.url,
            "OLLAMA_HOST": self.url,
            "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": self.url,
            "AGENT_MODEL": MODEL_NAME,
        }
        variables |= dict.fromkeys(
            ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY", "AWS_BEARER_TOKEN_BEDROCK"), API_KEY
        )
        if self.ca_file:
            variables |= dict.fromkeys(
                ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "AWS_CA_BUNDLE"), str(self.ca_file)
            )
        return variables

    def reply_to(self, dialect: Dialect, request: Json, size: int) -> Reply | int:
        """The next turn as a reply, or the status of an error that the script asks for."""
        self.requests.append(request)
        position, turn = self.script.answer(dialect.read(request))
        time.sleep(turn.delay)
        failures = self._attempts[repr((position, turn))]
        if failures < len(turn.errors):
            self._attempts[repr((position, turn))] += 1
            return turn.errors[failures]
        serial = f"{self._nonce}{next(self._serials):04}"
        return Reply(
            id=f"{serial}_{position}",
            model=request.get("model", MODEL_NAME),
            text=turn.say,
            calls={f"call_{serial}_{index}": call for index, call in enumerate(turn.calls)},
            input_tokens=size // 4,
            output_tokens=(len(turn.say) + sum(len(str(call.arguments)) for call in turn.calls)) // 4 + 1,
        )


class _Handler(QuietHandler):
    server: ScriptedModel
    server_version = "ScriptedModel"

    def do_GET(self) -> None:
        if self.headers.get("Upgrade", "").lower() == "websocket":
            self.close_connection = True
            websocket.serve(self.connection, self.path, dict(self.headers), self._reply_on_socket)
        elif urlsplit(self.path).path.endswith(("/models", "/api/tags")):
            self._send_json(200, {"object": "list", "data": [{"id": MODEL_NAME}], "models": []})
        else:
            self._send_error(404, "this is a scripted model, and answers only POST requests")

    do_HEAD = do_GET

    def do_POST(self) -> None:
        body, path = self._read_body(), urlsplit(self.path).path
        dialect = next((dialect for ending, dialect in _DIALECTS.items() if path.endswith(ending)), None)
        if path.endswith(("/count_tokens", ":countTokens")):
            self._send_json(200, {"input_tokens": len(body) // 4, "totalTokens": len(body) // 4})
        elif dialect is None:
            self._send_error(404, f"the scripted model has no API at {path}")
        else:
            self._answer(
                dialect, body, always_streams=path.endswith((":streamGenerateContent", "/converse-stream"))
            )

    def _reply_on_socket(self, request: Json) -> Reply | int:
        return self.server.reply_to(openai_responses, request, len(json.dumps(request)))

    def _answer(self, dialect: Dialect, body: bytes, *, always_streams: bool) -> None:
        try:
            request = json.loads(body)
            reply = self.server.reply_to(dialect, request, len(body))
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            self._send_error(400, f"the scripted model cannot read this request: {error!r}")
            return
        if isinstance(reply, int):
            self._send_error(reply, "the script asks for this failure")
        elif always_streams or request.get("stream", dialect is ollama):
            chunks = (piece.encode() if isinstance(piece, str) else piece for piece in dialect.stream(reply))
            self._send_chunks(200, _STREAM_TYPES.get(dialect, "text/event-stream"), chunks)
        else:
            self._send_json(200, dialect.whole(reply))

    def _read_body(self) -> bytes:
        if self.headers.get("Transfer-Encoding", "").lower() == "chunked":
            chunks = []
            while size := int(self.rfile.readline(), 16):
                chunks.append(self.rfile.read(size + 2)[:size])
            self.rfile.readline()
            body = b"".join(chunks)
        else:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        return gzip.decompress(body) if self.headers.get("Content-Encoding") == "gzip" else body

    @property
    def _compresses(self) -> bool:
        return self.server.compress and self.headers.get("Accept-Encoding") != "identity"

    def _send_error(self, status: int, message: str) -> None:
        self._send_json(status, {"type": "error", "error": {"type": "api_error", "message": message}})

    def _send_json(self, status: int, document: Json) -> None:
        body = json.dumps(document, ensure_ascii=False).encode()
        if self.server.chunked:
            self._send_chunks(status, "application/json", [body[: len(body) // 2], body[len(body) // 2 :]])
        else:
            body = gzip.compress(body) if self._compresses else body
            self.respond(status, body, self._headers("application/json"))

    def _send_chunks(self, status: int, media_type: str, chunks: Iterable[bytes]) -> None:
        self.send_response(status)
        for name, value in {**self._headers(media_type), "Transfer-Encoding": "chunked"}.items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in _gzipped(chunks) if self._compresses else chunks:
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")

    def _headers(self, media_type: str) -> dict[str, str]:
        encoding = {"Content-Encoding": "gzip"} if self._compresses else {}
        return {"Content-Type": media_type, "Retry-After-Ms": "10", **encoding}


def _gzipped(chunks: Iterable[bytes]) -> Iterable[bytes]:
    compressor = zlib.compressobj(wbits=31)
    for chunk in chunks:
        yield compressor.compress(chunk) + compressor.flush(zlib.Z_SYNC_FLUSH)
    yield compressor.flush()
