"""The bounds on what is held of network traffic, and the error for traffic that cannot be read."""

MIB = 1024 * 1024

BODY_BYTES = 128 * MIB
"""The largest request or response, once decompressed."""
HELD_BYTES = 256 * MIB
"""The most that all unfinished requests and responses may take together."""
HEADER_BYTES = 256 * 1024
SNIFF_BYTES = 64 * 1024
"""How far into a body sent to an unknown URL to look for signs of a conversation."""
STREAMS = 4096
"""The most connections followed at once. Closes are not reported, so the least recent is dropped."""


class Unreadable(Exception):
    """The message completes the sentence "Traffic with HOST could not be read: ..."."""
