"""How the paths of model APIs end. Gateways and clouds put prefixes of their own in front."""

from typing import Literal

Api = Literal["openai-chat", "openai-responses", "anthropic", "gemini", "ollama"]

MODEL_ENDPOINTS: dict[str, Api] = {
    "/completions": "openai-chat",
    "/responses": "openai-responses",
    "/messages": "anthropic",
    ":rawPredict": "anthropic",
    ":streamRawPredict": "anthropic",
    "/invoke": "anthropic",
    "/invoke-with-response-stream": "anthropic",
    ":generateContent": "gemini",
    ":streamGenerateContent": "gemini",
    "/interactions": "gemini",
    "/api/chat": "ollama",
    "/api/generate": "ollama",
}

# These take a conversation too, and add nothing to it.
SIDE_ENDPOINTS = (
    "/count_tokens", "/count-tokens:rawPredict", "/count-tokens", ":countTokens", "/input_tokens",
    "/responses/compact", "/embeddings", "/api/embed", "/moderations", "/tokenize", "/apply-template",
    "/images/generations", "/audio/speech", "/cachedContents",
)  # fmt: skip

# Model APIs whose messages are in a format that no reader knows.
UNREAD_ENDPOINTS = {"/converse": "Bedrock Converse", "/converse-stream": "Bedrock Converse"}
