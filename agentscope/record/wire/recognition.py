"""Telling model traffic from the rest. A path is only a hint, since many services have a `/messages`."""

import re
from urllib.parse import unquote

from agentscope.knowledge.endpoints import MODEL_ENDPOINTS, Api
from agentscope.transcripts.jsontext import Json

_CONVERSATION_KEYS = (b'"messages"', b'"contents"', b'"model"')


def api_at(path: str) -> Api | None:
    return next((api for ending, api in MODEL_ENDPOINTS.items() if path.endswith(ending)), None)


def model_in(path: str) -> str | None:
    """Gemini, Vertex, Bedrock and Azure name the model in the URL."""
    match = re.search(r"/(?:models?|deployments)/([\w.:@%-]{1,200}?)(?::[A-Za-z]+$|/)", path)
    return unquote(match[1]) if match else None


def reply_id_in(path: str) -> str | None:
    """The id in a request for a reply that the provider has been making in the background."""
    folder, _, name = path.rpartition("/")
    return name if folder.endswith(("/responses", "/interactions")) else None


def may_hold_conversation(opening: bytes | bytearray) -> bool:
    return any(key in opening for key in _CONVERSATION_KEYS)


def is_request(api: Api, request: Json) -> bool:
    messages = request.get("messages")
    has_messages = isinstance(messages, list) and any(isinstance(m, dict) and "role" in m for m in messages)
    match api:
        case "openai-chat":
            return has_messages or "prompt" in request
        case "openai-responses":
            return "input" in request and not request.keys().isdisjoint(
                ("model", "prompt", "previous_response_id")
            )
        case "anthropic":
            return has_messages and ("model" in request or "anthropic_version" in request)
        case "gemini":
            wrapped = request.get("request")
            is_interaction = "input" in request and ("model" in request or "agent" in request)
            return is_interaction or "contents" in (wrapped if isinstance(wrapped, dict) else request)
        case "ollama":
            return "model" in request and (has_messages or "prompt" in request)


def api_of_reply(reply: Json | None) -> Api | None:
    match reply:
        case {"choices": list()}:
            return "openai-chat"
        case {"object": "response", "output": list()}:
            return "openai-responses"
        case {"type": "message", "content": list()}:
            return "anthropic"
        case {"candidates": list()} | {"response": {"candidates": list()}}:
            return "gemini"
        case {"done": bool(), "model": str()}:
            return "ollama"
    return None
