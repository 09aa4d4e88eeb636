"""How much of a transcript is read. Each limit is far above real use, and passing one is reported."""

MAX_FILE_BYTES = 512_000_000
MAX_LINE_CHARACTERS = 128_000_000
MAX_NESTING = 200
MAX_TEXT_CHARACTERS = 1_000_000


def clip(text: str) -> str:
    """Make `text` fit to store: valid Unicode, with the middle cut out if it is too long."""
    if len(text) > MAX_TEXT_CHARACTERS:
        kept = MAX_TEXT_CHARACTERS // 2 - 50
        text = f"{text[:kept]}\n[agentscope left out {len(text) - 2 * kept:,} characters]\n{text[-kept:]}"
    # JSON can spell half of a surrogate pair, and agents that cut strings short often do.
    return text if text.isascii() else text.encode("utf-8", "replace").decode()
